"""Waiting for calls to end. However many clients wait, one query at a time asks about them all."""

import asyncio
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress

from askfirst.storage.records import CallState
from askfirst.storage.sql import Unavailable
from askfirst.storage.store import Store

POLL_SECONDS = 0.5  # Another replica's commits send this process no event.
MAX_IDS_AT_ONCE = 5_000
_ENDINGS = frozenset(state.value for state in CallState if not state.is_open)


class Waiters:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: defaultdict[int, set[asyncio.Future[None]]] = defaultdict(set)
        self._unchecked: set[int] = set()
        self._woken = asyncio.Event()
        self._has_news = False
        self.is_closed = False

    def notice(self, event: str) -> None:
        """Takes the event of each audit entry that this process commits."""
        if self._waiting and event in _ENDINGS:
            self._has_news = True
            self._woken.set()

    async def until_ended(self, call_ids: Collection[int], seconds: float) -> None:
        """Or until the time is up, or the bot stops."""
        if not call_ids or seconds <= 0 or self.is_closed:
            return
        futures = {id_: asyncio.get_running_loop().create_future() for id_ in call_ids}
        for id_, future in futures.items():
            self._waiting[id_].add(future)
        self._unchecked.update(call_ids)  # They may have ended since the caller read them.
        self._woken.set()
        try:
            await asyncio.wait(futures.values(), timeout=seconds)
        finally:
            for id_, future in futures.items():
                self._waiting[id_].discard(future)
                if not self._waiting[id_]:
                    del self._waiting[id_]

    async def watch(self) -> None:
        """Runs for as long as the server does."""
        loop, polled_at = asyncio.get_running_loop(), 0.0
        while True:
            must_poll = self._waiting and (self._store.is_shared or self._has_news)
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS if must_poll else None):
                    await self._woken.wait()
            self._woken.clear()
            is_due = self._store.is_shared and loop.time() - polled_at >= POLL_SECONDS
            ids = list(self._unchecked)
            if self._has_news or is_due:
                ids, polled_at = list(self._waiting), loop.time()
            self._unchecked, self._has_news = set(), False
            try:
                for start in range(0, len(ids), MAX_IDS_AT_ONCE):
                    some = ids[start : start + MAX_IDS_AT_ONCE]
                    self._release(set(some) - await self._store.read.client_calls.open_among(some))
            except Unavailable:
                self._has_news = True

    def close(self) -> None:
        self.is_closed = True
        self._release(list(self._waiting))

    def _release(self, call_ids: Collection[int]) -> None:
        for id_ in call_ids:
            for future in self._waiting.get(id_, ()):
                if not future.done():
                    future.set_result(None)
