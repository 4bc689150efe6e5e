"""The private Redis."""

import signal

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from swarmsweep.services.account import as_owner_of
from swarmsweep.services.network import listening_address
from swarmsweep.services.programs import redis_program
from swarmsweep.services.server import Server

# Nothing is saved, since the database can replace any message; nothing is evicted, which would drop a queue.
CONFIGURATION = """\
bind {address}
port {port}
requirepass {password}
save ""
appendonly no
maxmemory-policy noeviction
"""


class RedisServer(Server):
    name = "Redis"
    folder_name = "redis"
    port_option = "--broker-port"
    stop_signal = signal.SIGTERM

    @property
    def port(self) -> int:
        return self.config.broker_port

    def _launch(self) -> None:
        config = self.config
        configuration = CONFIGURATION.format(
            address=listening_address(config.host), port=self.port, password=config.broker_password
        )
        # Standard input keeps the password out of the process list.
        command = [*as_owner_of(self.folder, redis_program()), "-", "--dir", str(self.folder)]
        self._spawn(command, stdin=configuration)

    def _answers(self) -> bool:
        config = self.config
        try:
            with redis.Redis(
                config.local_host,
                self.port,
                password=config.broker_password,
                socket_timeout=2,
                retry=Retry(NoBackoff(), 0),
            ) as client:
                client.ping()
        except redis.RedisError as error:
            return isinstance(error, redis.AuthenticationError)  # a changed password is an answer too
        return True
