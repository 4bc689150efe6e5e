"""Redis, through Celery. A message is a disposable hint that carries a batch of run ids."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import kombu.exceptions
import redis
from celery import Celery

from swarmsweep.core.errors import SwarmsweepError, UnavailableError
from swarmsweep.scheduler.batching import LOWEST_PRIORITY, Batch
from swarmsweep.scheduler.broker_address import BrokerAddress

TASK = "swarmsweep.train"
PREFIX = "swarmsweep."  # of every key, Celery's own too, so that one pattern in an ACL covers them
PRIORITIES = range(LOWEST_PRIORITY + 1)
SEPARATOR = ":"

_REFUSALS = (redis.AuthenticationError, redis.exceptions.NoPermissionError)
_WRONG_SETTING = ("certificate", "DB index", "No such file", "WRONG_VERSION_NUMBER")


class Broker:
    def __init__(self, url: str) -> None:
        self.address = address = BrokerAddress.parse(url)
        self.client = redis.Redis.from_url(address.url, retry=None, **address.socket_options, **address.tls_options)

    def __str__(self) -> str:
        return self.address.label

    def check(self) -> None:
        """Try what the queue needs, on a key of its own."""
        key, pipeline = f"{PREFIX}check.{uuid.uuid4().hex}", self.client.pipeline()
        with self.reachable():
            self.client.ping()
            pipeline.lpush(key, "")
            pipeline.llen(key)
            pipeline.brpop([key], 1)
            pipeline.execute()

    def queue(self, platform_id: str) -> Queue:
        return Queue(self, platform_id)

    @contextmanager
    def reachable(self) -> Iterator[None]:
        try:
            yield
        except (redis.RedisError, kombu.exceptions.OperationalError) as error:
            final = isinstance(error, _REFUSALS) or any(sign in str(error) for sign in _WRONG_SETTING)
            hint = f" Its user needs the keys {PREFIX}*." * isinstance(error, redis.exceptions.NoPermissionError)
            raise (SwarmsweepError if final else UnavailableError)(f"Cannot use {self}: {error}{hint}") from error


class Queue:
    """One database's messages. Several databases can share a broker."""

    def __init__(self, broker: Broker, name: str) -> None:
        self._broker, self._redis, self.name, self.key = broker, broker.client, name, PREFIX + name
        url = broker.address.url
        self.app = Celery("swarmsweep", set_as_current=False)
        self.app.conf.update(
            broker_read_url=url,  # unlike broker_url, these outrank a CELERY_BROKER_URL meant for another app
            broker_write_url=url,
            broker_use_ssl=broker.address.tls_options or False,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_channel_error_retry=True,
            broker_transport_options={
                "ack_emulation": False,  # the database's leases recover lost work
                "priority_steps": list(PRIORITIES),
                "sep": SEPARATOR,
                "health_check_interval": 5,
                "global_keyprefix": PREFIX,
                **broker.address.socket_options,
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
        key, pipeline = f"{self.key}.epoch", self._redis.pipeline()
        pipeline.setnx(key, uuid.uuid4().hex)
        pipeline.get(key)
        with self._broker.reachable():
            _, epoch = pipeline.execute()
        return str(epoch.decode())

    def lengths(self) -> list[int]:
        """The number of messages at each priority."""
        pipeline = self._redis.pipeline()
        for priority in PRIORITIES:
            pipeline.llen(f"{self.key}{SEPARATOR}{priority}" if priority else self.key)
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
