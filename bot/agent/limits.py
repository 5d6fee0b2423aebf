"""How many turns are worked on at once, and how many may wait."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary


class TurnLimiter:
    """One person can take only some of the slots, so nobody waits behind another's backlog."""

    def __init__(self, at_once: int, per_person: int, backlog: int) -> None:
        self._everyone = asyncio.Semaphore(at_once)
        self._people: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._per_person = per_person
        self._max_turns = at_once + backlog
        self.capacity = self._max_turns * 2
        self._turns_of: dict[str, int] = {}
        self._turns = 0

    def is_full_for(self, user_id: str) -> bool:
        """A full backlog refuses people who already have a turn. At twice that, it refuses all."""
        own = self._turns_of.get(user_id, 0)
        return self._turns >= (self._max_turns if own else self.capacity)

    @asynccontextmanager
    async def slot(self, user_id: str) -> AsyncIterator[None]:
        own = self._people.setdefault(user_id, asyncio.Semaphore(self._per_person))
        self._turns += 1
        self._turns_of[user_id] = self._turns_of.get(user_id, 0) + 1
        try:
            async with own, self._everyone:
                yield
        finally:
            self._turns -= 1
            if left := self._turns_of.pop(user_id) - 1:
                self._turns_of[user_id] = left
