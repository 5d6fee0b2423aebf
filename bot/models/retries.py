"""A model with a timeout, and a limited number of retries for each kind of error."""

import asyncio
import random
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import replace

import structlog

from askfirst.bot.models.protocol import (
    ErrorKind,
    Model,
    ModelError,
    ModelReply,
    ModelRequest,
    ToolMode,
)
from askfirst.storage.records import Tokens

log = structlog.get_logger()

Sleep = Callable[[float], Awaitable[None]]

MAX_WAIT = 90.0  # total seconds between the attempts of one step


class RetryingModel:
    def __init__(
        self, model: Model, *, attempts: int, timeout: float, sleep: Sleep = asyncio.sleep
    ) -> None:
        self._model = model
        self.name = model.name
        self._timeout = timeout
        self._sleep = sleep
        self._retries = {
            ErrorKind.UNAVAILABLE: attempts - 1,
            ErrorKind.MALFORMED: 2,
            ErrorKind.EMPTY: 1,
        }

    async def reply(self, request: ModelRequest) -> ModelReply:
        """The request is resent unchanged. Tokens of discarded replies are counted too."""
        failures: Counter[ErrorKind] = Counter()
        spent, waited = Tokens(), 0.0
        while True:
            try:
                reply = await self._attempt(request)
                return replace(reply, tokens=spent + reply.tokens)
            except ModelError as error:
                error.tokens = spent = spent + error.tokens
                failures[error.kind] += 1
                delay = _backoff(error, failures[error.kind])
                waited += delay
                allowed = self._retries.get(error.kind, 0)
                if failures[error.kind] > allowed or waited > MAX_WAIT:
                    raise
                log.warning("asking the model again", cause=str(error), after=round(delay, 1))
                await self._sleep(delay)

    async def _attempt(self, request: ModelRequest) -> ModelReply:
        try:
            async with asyncio.timeout(self._timeout):
                reply = await self._model.reply(request)
        except TimeoutError:
            raise ModelError(ErrorKind.UNAVAILABLE, f"no reply in {self._timeout:g} s") from None
        if reply.proposals and request.choice.mode is ToolMode.NONE:
            raise ModelError(ErrorKind.MALFORMED, "it called a forbidden tool", tokens=reply.tokens)
        return reply


def _backoff(error: ModelError, failures: int) -> float:
    if error.kind is not ErrorKind.UNAVAILABLE:
        return 0
    return (error.retry_after or 2.0 ** (failures - 1)) + random.uniform(0, 0.5)
