# Write the passwords once with `sh scripts/compose-env.sh`, then `docker compose up --build`.
# See docs/compose.md.

x-swarmsweep: &swarmsweep
  build: .
  init: true
  environment:
    SWARMSWEEP_DB: postgresql://swarmsweep:${SWARMSWEEP_DB_PASSWORD:?run sh scripts/compose-env.sh}@postgres:5432/swarmsweep
    SWARMSWEEP_BROKER: redis://:${SWARMSWEEP_BROKER_PASSWORD:?run sh scripts/compose-env.sh}@redis:6379/0
    SWARMSWEEP_DATA: ${SWARMSWEEP_DATA:-}
    XDG_CACHE_HOME: /tmp/cache  # the scheduler's user has no home
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${SWARMSWEEP_ADMIN_PASSWORD:?run sh scripts/compose-env.sh}
      SWARMSWEEP_DB_PASSWORD: ${SWARMSWEEP_DB_PASSWORD:?run sh scripts/compose-env.sh}
      SWARMSWEEP_READER_PASSWORD: ${SWARMSWEEP_READER_PASSWORD:?run sh scripts/compose-env.sh}
    volumes:
      - database:/var/lib/postgresql/data
      - ./db/roles.sql:/docker-entrypoint-initdb.d/roles.sql:ro
    ports:
      - 127.0.0.1:${SWARMSWEEP_DB_PORT:-15432}:5432
    shm_size: 256m  # parallel queries outgrow a container's default
    stop_grace_period: 1m
    healthcheck:
      # Over TCP: the temporary server that runs roles.sql already answers on the socket.
      test: [CMD, pg_isready, --quiet, --host=127.0.0.1, --username=postgres]
      interval: 2s
      retries: 30

  redis:
    image: redis:7.2
    restart: unless-stopped
    user: redis
    environment:
      REDISCLI_AUTH: ${SWARMSWEEP_BROKER_PASSWORD:?run sh scripts/compose-env.sh}
      REDIS_BIND: 0.0.0.0
      REDIS_PORT: "6379"
    # Standard input keeps the password out of the process list.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<CONFIGURATION
        bind $$REDIS_BIND
        port $$REDIS_PORT
        requirepass $$REDISCLI_AUTH
        save ""
        appendonly no
        maxmemory-policy noeviction
        CONFIGURATION
    ports:
      - 127.0.0.1:${SWARMSWEEP_BROKER_PORT:-16379}:6379
    healthcheck:
      test: [CMD-SHELL, redis-cli -p $$REDIS_PORT ping | grep -q PONG]
      interval: 2s
      retries: 30

  worker:
    <<: *swarmsweep
    restart: unless-stopped
    # One core each, so that `--scale worker=N` uses N cores.
    command: [worker, --concurrency, "${WORKER_CONCURRENCY:-1}"]
    deploy:
      replicas: 2
    stop_grace_period: 30s

  # Submits one study and exits. `docker compose run --rm scheduler COMMAND` runs any other command.
  scheduler:
    <<: *swarmsweep
    command: [submit, "${STUDY:-quickstart}"]
    # As the folder's owner, so that it can read study files there and write reports.
    user: ${SWARMSWEEP_USER:?run sh scripts/compose-env.sh}
    volumes:
      - ${STUDY_FOLDER:-.}:/studies
    working_dir: /studies

  dashboard:
    <<: *swarmsweep
    restart: unless-stopped
    command: [dashboard, --host, 0.0.0.0, --port, "8750"]
    environment:
      SWARMSWEEP_DB: postgresql://swarmsweep_reader:${SWARMSWEEP_READER_PASSWORD:?run sh scripts/compose-env.sh}@postgres:5432/swarmsweep
      SWARMSWEEP_DASHBOARD_TOKEN: ${SWARMSWEEP_DASHBOARD_TOKEN:?run sh scripts/compose-env.sh}
    ports:
      - 127.0.0.1:${SWARMSWEEP_DASHBOARD_PORT:-8750}:8750

volumes:
  database:
