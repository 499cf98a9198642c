"""Redis: Celery's queues, and the news that wakes pollers. Any of it may be lost, because the sweeper sends again."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from celery import Celery
from kombu.exceptions import OperationalError
from pydantic_core import to_json
from redis import Redis, RedisError
from redis import asyncio as aioredis
from redis.asyncio.retry import Retry as AsyncRetry
from redis.backoff import NoBackoff
from redis.retry import Retry

from search_o1.core.steps import Stage
from search_o1.errors import UserError
from search_o1.store.steps import Ticket

log = logging.getLogger(__name__)

TASK = "search_o1.step"
NEWS = "search-o1:news"
TIMEOUT_SECONDS = 2
UNAVAILABLE = (RedisError, OperationalError, OSError)


@dataclass(frozen=True)
class News:
    job: UUID
    ended: bool = False
    text: str = ""
    """Reasoning as it is written, which is not in the trace yet."""


def connect_async(url: str) -> aioredis.Redis:
    """Callers bound their own waits, because the client's timeout costs a task for every command."""
    retry = AsyncRetry(NoBackoff(), 1)
    return aioredis.Redis.from_url(
        url, socket_timeout=None, socket_connect_timeout=TIMEOUT_SECONDS, retry=retry, max_connections=10_000
    )


class Broker:
    def __init__(self, url: str) -> None:
        try:
            self.redis = Redis.from_url(
                url, socket_timeout=TIMEOUT_SECONDS, retry=Retry(NoBackoff(), 1), max_connections=10_000
            )
        except ValueError:
            raise UserError("SEARCH_O1_REDIS_URL must look like redis://:password@host:6379/0.") from None
        self.celery = Celery("search_o1", broker=url, set_as_current=False)
        self.celery.conf.update(
            accept_content=["json"],
            task_serializer="json",
            task_ignore_result=True,
            task_acks_late=True,
            task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
            worker_redirect_stdouts=False,
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_channel_error_retry=True,
            broker_transport_options={
                "socket_timeout": TIMEOUT_SECONDS,
                "max_retries": 1,
                "priority_steps": [0],
                "ack_emulation": False,  # Redis need keep no copy of a message in hand: the lease covers it
            },
        )

    def send(self, tickets: Iterable[Ticket]) -> None:
        """Call it after the commit, or the worker may not find the row."""
        try:
            for ticket in tickets:
                self.celery.send_task(TASK, (str(ticket.job), ticket.attempt, ticket.suspect), queue=ticket.stage)
        except UNAVAILABLE as error:
            log.warning("Redis is unavailable, so the sweeper will send this step: %s", error)

    def announce(self, news: News) -> None:
        try:
            self.redis.publish(NEWS, to_json(news))
        except UNAVAILABLE as error:
            log.debug("Redis is unavailable, so pollers will find this at their next look: %s", error)

    def waiting(self, stage: Stage) -> int:
        return self.redis.llen(stage)

    def report_alive(self, stage: Stage) -> None:
        self.redis.set(f"search-o1:alive:{stage}", 1, ex=5)

    def is_served(self, stage: Stage) -> bool:
        return bool(self.redis.exists(f"search-o1:alive:{stage}"))
