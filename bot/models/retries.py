"""What follows a model's failure: a limited number of retries, and then a second model."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

import structlog
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type

from askfirst.bot.models.protocol import (
    ErrorKind,
    Model,
    ModelError,
    ModelReply,
    ModelRequest,
    ToolMode,
    UserMessage,
)
from askfirst.bot.models.text_calls import is_call

log = structlog.get_logger()

Sleep = Callable[[float], Awaitable[None]]

MAX_WAIT = 90.0  # total seconds between the attempts of one step
COOLDOWN_SECONDS = 60.0  # so that not every step waits for the first model to fail again
# A blocked or refused request is not an outage, so it never goes to the fallback.
_DOWN = (ErrorKind.UNAVAILABLE, ErrorKind.OUT_OF_QUOTA, ErrorKind.MISCONFIGURED)
_BAD_CALL = (
    "[System notice] Your last reply was discarded: it held a call that could not be read, and "
    "nothing ran. The only tools are: {names}. Call one of them, or say that you cannot do this."
)
_NO_CALLS = (
    "[System notice] Your last reply was discarded: it held a call, and no tool can be called now. "
    "Answer in plain words."
)


class RetryingModel:
    """Adds a timeout, and a limited number of retries for each kind of error."""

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
        """The model is told of a malformed reply. Tokens of discarded replies are counted too."""
        try:
            return await self._attempt(request)  # most calls end here, and skip tenacity's overhead
        except ModelError as error:
            errors = [error]
        async for attempt in self._retrying(errors):
            with attempt:
                if attempt.retry_state.attempt_number == 1:
                    raise errors[0]  # the attempt that was made above
                try:
                    reply = await self._attempt(_with_correction(request, errors))
                except ModelError as error:
                    error.tokens += errors[-1].tokens
                    errors.append(error)
                    raise
        return replace(reply, tokens=reply.tokens + errors[-1].tokens)

    def _retrying(self, errors: list[ModelError]) -> AsyncRetrying:
        def repeats() -> int:
            return sum(error.kind is errors[-1].kind for error in errors)

        def should_stop(state: RetryCallState) -> bool:
            waited = state.idle_for + state.upcoming_sleep
            return repeats() > self._retries.get(errors[-1].kind, 0) or waited > MAX_WAIT

        async def sleep(seconds: float) -> None:
            log.warning("asking the model again", cause=str(errors[-1]), after=round(seconds, 1))
            await self._sleep(seconds)

        return AsyncRetrying(
            retry=retry_if_exception_type(ModelError),
            wait=lambda _: _backoff(errors[-1], repeats()),
            stop=should_stop,
            sleep=sleep,
            reraise=True,
        )

    async def _attempt(self, request: ModelRequest) -> ModelReply:
        try:
            async with asyncio.timeout(self._timeout):
                reply = await self._model.reply(request)
        except TimeoutError:
            raise ModelError(ErrorKind.UNAVAILABLE, f"no reply in {self._timeout:g} s") from None
        if reply.proposals and request.choice.mode is ToolMode.NONE:
            raise ModelError(ErrorKind.MALFORMED, "it called a forbidden tool", tokens=reply.tokens)
        if not reply.proposals and is_call(reply.text, (tool.name for tool in request.tools)):
            raise ModelError(ErrorKind.MALFORMED, "it wrote a call as text", tokens=reply.tokens)
        return reply


def _with_correction(request: ModelRequest, errors: list[ModelError]) -> ModelRequest:
    """Asked the same thing again, a model tends to make the same mistake."""
    if not any(error.kind is ErrorKind.MALFORMED for error in errors):
        return request
    may_call = request.tools and request.choice.mode is not ToolMode.NONE
    # llama.cpp reports a call of an invented tool only as a reply that it cannot parse.
    names = ", ".join(request.choice.names or (tool.name for tool in request.tools))
    notice = UserMessage(_BAD_CALL.format(names=names) if may_call else _NO_CALLS)
    return replace(request, history=[*request.history, notice])


def _backoff(error: ModelError, failures: int) -> float:
    if error.kind is not ErrorKind.UNAVAILABLE:
        return 0
    return (error.retry_after or 2.0 ** (failures - 1)) + random.uniform(0, 0.5)


class FallbackModel:
    """The second model takes over while the first is down."""

    def __init__(self, first: Model, second: Model) -> None:
        self._first, self._second = first, second
        self.name = first.name
        self._cooldown_ends = 0.0

    async def reply(self, request: ModelRequest) -> ModelReply:
        models = [self._first, self._second]
        tried, other = reversed(models) if time.monotonic() < self._cooldown_ends else models
        try:
            return await tried.reply(request)
        except ModelError as error:
            if error.kind not in _DOWN:
                raise
            log.error("a model is down", model=tried.name, cause=str(error), trying=other.name)
        self._cooldown_ends = time.monotonic() + COOLDOWN_SECONDS if tried is self._first else 0.0
        return await other.reply(request)
