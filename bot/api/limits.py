"""Limits for each client, so that a looping program can flood neither the bot nor the approvers."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from askfirst.bot.api.clients import Client
from askfirst.bot.api.errors import ApiError
from askfirst.storage.store import Records

MAX_CONNECTIONS = 1_000  # one client's requests in progress, on one process


class RequestLimiter:
    """It counts HTTP requests by the minute, in this process."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._counts: Counter[str] = Counter()
        self._in_progress: Counter[str] = Counter()

    @contextmanager
    def admitting(self, client: Client) -> Iterator[None]:
        now, limit = time.monotonic(), client.settings.requests_per_minute
        if now - self._started >= 60:
            self._started, self._counts = now, Counter()
        if self._counts[client.name] >= limit:
            message = f"A client may send {limit:,} requests a minute."
            raise ApiError(429, "too_fast", message, math.ceil(self._started + 60 - now))
        if self._in_progress[client.name] >= MAX_CONNECTIONS:
            message = f"A client may have {MAX_CONNECTIONS:,} requests in progress."
            raise ApiError(429, "too_fast", message, 1)
        self._counts[client.name] += 1
        self._in_progress[client.name] += 1
        try:
            yield
        finally:
            self._in_progress[client.name] -= 1
            if not self._in_progress[client.name]:
                del self._in_progress[client.name]


async def require_room(records: Records, client: Client) -> None:
    """For a new write, or a read that needs a person. These hold across replicas."""
    settings = client.settings
    if await records.client_calls.recent_count(client.name, 60) >= settings.writes_per_minute:
        message = f"A client may ask for {settings.writes_per_minute:,} writes a minute."
        raise ApiError(429, "too_fast", message, 60)
    if len(await records.client_calls.open_requests(client.name)) >= settings.max_open:
        message = (
            f"This client has {settings.max_open:,} open requests, which is its limit. Wait for "
            "one to end, or withdraw one."
        )
        raise ApiError(429, "too_many_open", message, 60)
