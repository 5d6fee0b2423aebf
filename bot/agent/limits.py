"""How many turns are worked on at once, and how many may wait."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary


class TurnLimiter:
    """One person can fill only a share of it, so nobody waits behind another's backlog."""

    def __init__(self, at_once: int, per_person: int, backlog: int) -> None:
        self._everyone = asyncio.Semaphore(at_once)
        self._people: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._per_person = per_person
        self._most = at_once + backlog
        self.capacity = self._most * 2
        self._waiting_of: dict[str, int] = {}
        self.present = 0

    def turns_away(self, user_id: str) -> bool:
        """Once the backlog is full, those who are in it already. At twice that, everyone."""
        own = self._waiting_of.get(user_id, 0)
        return self.present >= (self._most if own else self.capacity)

    @asynccontextmanager
    async def entered(self, user_id: str) -> AsyncIterator[None]:
        own = self._people.setdefault(user_id, asyncio.Semaphore(self._per_person))
        self.present += 1
        self._waiting_of[user_id] = self._waiting_of.get(user_id, 0) + 1
        try:
            async with own, self._everyone:
                yield
        finally:
            self.present -= 1
            if left := self._waiting_of.pop(user_id) - 1:
                self._waiting_of[user_id] = left
