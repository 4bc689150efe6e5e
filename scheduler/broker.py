"""Redis, through Celery. A message is a disposable hint that carries a batch of run ids."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import kombu.exceptions
import redis
from celery import Celery

from swarmsweep.scheduler.batching import LOWEST_PRIORITY, Batch
from swarmsweep.study.errors import SwarmsweepError, UnavailableError

TASK = "swarmsweep.train"
PRIORITIES = range(LOWEST_PRIORITY + 1)
SEPARATOR = ":"
TIMEOUTS = {"socket_connect_timeout": 5, "socket_timeout": 10}

_MALFORMED = (
    "The broker setting must be a URL of the form redis://:password@host:port/0. "
    "In a password, write / as %2F, ? as %3F and # as %23."
)


class Broker:
    def __init__(self, url: str) -> None:
        self._url = url.strip()
        try:
            parts = urlsplit(self._url)
            self._label = f"Redis at {parts.hostname}:{parts.port or 6379}"
        except ValueError:
            raise SwarmsweepError(_MALFORMED) from None
        if parts.scheme not in ("redis", "rediss") or not (parts.path.strip("/") or "0").isdigit():
            raise SwarmsweepError(_MALFORMED)
        if not parts.hostname or "@" in parts.query + parts.fragment:
            raise SwarmsweepError(_MALFORMED)
        try:
            self._redis = redis.Redis.from_url(self._url, retry=None, **TIMEOUTS)
        except ValueError as error:
            raise SwarmsweepError(f"The broker's URL has a faulty option: {error}") from None

    def __str__(self) -> str:
        return self._label

    def check(self) -> None:
        with self.reachable():
            self._redis.ping()

    def queue(self, platform_id: str) -> "Queue":
        return Queue(self, self._redis, self._url, f"swarmsweep.{platform_id}")

    @contextmanager
    def reachable(self) -> Iterator[None]:
        try:
            yield
        except (redis.RedisError, kombu.exceptions.OperationalError) as error:
            raise UnavailableError(f"Cannot use {self}: {error}") from error


class Queue:
    """One database's messages. Several databases can share a broker."""

    def __init__(self, broker: Broker, client: redis.Redis, url: str, name: str) -> None:
        self._broker, self._redis, self.name = broker, client, name
        self.app = Celery("swarmsweep", set_as_current=False)
        self.app.conf.update(
            broker_read_url=url,  # unlike broker_url, these outrank a CELERY_BROKER_URL meant for another app
            broker_write_url=url,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_channel_error_retry=True,
            broker_transport_options={
                "ack_emulation": False,  # the database's leases recover lost work
                "priority_steps": list(PRIORITIES),
                "sep": SEPARATOR,
                "health_check_interval": 5,
                **TIMEOUTS,
            },
            accept_content=["json"],
            task_serializer="json",
            task_default_queue=name,
            task_ignore_result=True,
            task_publish_retry=False,
            worker_prefetch_multiplier=1,
            worker_disable_prefetch=True,
            worker_enable_prefetch_count_reduction=False,
            worker_enable_remote_control=False,
            worker_cancel_long_running_tasks_on_connection_loss=True,  # ours ack early, so none is cancelled
        )

    def epoch(self) -> str:
        """A token that lasts as long as the messages do: a new one shows that Redis has lost them."""
        key, pipeline = f"{self.name}.epoch", self._redis.pipeline()
        pipeline.setnx(key, uuid.uuid4().hex)
        pipeline.get(key)
        with self._broker.reachable():
            _, epoch = pipeline.execute()
        return str(epoch.decode())

    def lengths(self) -> list[int]:
        """The number of messages at each priority."""
        pipeline = self._redis.pipeline()
        for priority in PRIORITIES:
            pipeline.llen(f"{self.name}{SEPARATOR}{priority}" if priority else self.name)
        with self._broker.reachable():
            return list(pipeline.execute())

    def publish(self, batches: Iterable[Batch], priority: int) -> None:
        with self._broker.reachable(), self.app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            producer = self.app.amqp.Producer(connection)
            with producer.batch():
                for batch in batches:
                    # No exchange and nothing to declare: the routing key is the list, also after a flush.
                    producer.publish(
                        [[batch], {}, {}],
                        headers={"lang": "py", "task": TASK, "id": str(uuid.uuid4())},
                        exchange="",
                        routing_key=self.name,
                        priority=priority,
                        serializer="json",
                    )
