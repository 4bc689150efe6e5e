#!/bin/sh
# Writes the owner-only .env file from which docker-compose.yml takes its passwords.
set -eu
cd "$(dirname "$0")/.."

if [ -e .env ]; then
    echo "Keeping $PWD/.env: the database accepts only the passwords that it was created with." >&2
    exit 0
fi

password() {
    od -An -N24 -tx1 /dev/urandom | tr -d ' \n'
}

umask 077
cat >.env <<SETTINGS
SWARMSWEEP_ADMIN_PASSWORD=$(password)
SWARMSWEEP_DB_PASSWORD=$(password)
SWARMSWEEP_READER_PASSWORD=$(password)
SWARMSWEEP_BROKER_PASSWORD=$(password)
SWARMSWEEP_DASHBOARD_TOKEN=$(password)
SWARMSWEEP_USER=$(id -u):$(id -g)
SWARMSWEEP_DB_PORT=15432
SWARMSWEEP_BROKER_PORT=16379

# For clients outside the containers: set -a; . ./.env; set +a
SWARMSWEEP_DB=postgresql://swarmsweep:\${SWARMSWEEP_DB_PASSWORD}@127.0.0.1:\${SWARMSWEEP_DB_PORT}/swarmsweep
SWARMSWEEP_READER_DB=postgresql://swarmsweep_reader:\${SWARMSWEEP_READER_PASSWORD}@127.0.0.1:\${SWARMSWEEP_DB_PORT}/swarmsweep
SWARMSWEEP_BROKER=redis://:\${SWARMSWEEP_BROKER_PASSWORD}@127.0.0.1:\${SWARMSWEEP_BROKER_PORT}/0
SETTINGS
echo "Wrote new passwords to $PWD/.env." >&2
