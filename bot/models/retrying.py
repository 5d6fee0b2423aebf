"""A model that tries again where that can help, a bounded number of times."""

import asyncio
import random
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import replace

import structlog

from askfirst.bot.models.protocol import Mode, Model, ModelError, Reply, Request, Trouble
from askfirst.storage.records import Tokens

log = structlog.get_logger()

Sleep = Callable[[float], Awaitable[None]]

MAX_WAIT = 90.0  # seconds of waiting in all, for one step


class Retrying:
    def __init__(
        self, model: Model, *, attempts: int, timeout: float, sleep: Sleep = asyncio.sleep
    ) -> None:
        self._model = model
        self._timeout = timeout
        self._sleep = sleep
        self._retries = {Trouble.UNAVAILABLE: attempts - 1, Trouble.MALFORMED: 2, Trouble.EMPTY: 1}

    @property
    def name(self) -> str:
        return self._model.name

    async def reply(self, request: Request) -> Reply:
        """The request is resent unchanged. Tokens of discarded replies are counted too."""
        failures: Counter[Trouble] = Counter()
        spent, waited = Tokens(), 0.0
        while True:
            try:
                reply = await self._once(request)
                return replace(reply, tokens=spent + reply.tokens)
            except ModelError as error:
                error.tokens = spent = spent + error.tokens
                failures[error.trouble] += 1
                pause = _pause(error, failures[error.trouble])
                waited += pause
                if failures[error.trouble] > self._retries.get(error.trouble, 0):
                    raise
                if waited > MAX_WAIT:
                    raise
                log.warning("asking the model again", cause=str(error), after=round(pause, 1))
                await self._sleep(pause)

    async def _once(self, request: Request) -> Reply:
        try:
            async with asyncio.timeout(self._timeout):
                reply = await self._model.reply(request)
        except TimeoutError:
            raise ModelError(Trouble.UNAVAILABLE, f"no reply in {self._timeout:g} s") from None
        if reply.proposals and request.choice.mode is Mode.NONE:
            raise ModelError(Trouble.MALFORMED, "it called a forbidden tool", tokens=reply.tokens)
        return reply


def _pause(error: ModelError, failures: int) -> float:
    if error.trouble is not Trouble.UNAVAILABLE:
        return 0
    return (error.retry_after or 2.0 ** (failures - 1)) + random.uniform(0, 0.5)
