"""A second model, which takes over while the first is down."""

import time

import structlog

from askfirst.bot.models.protocol import Model, ModelError, Reply, Request, Trouble

log = structlog.get_logger()

REST_SECONDS = 60.0  # so that not every step waits for the first model to fail again
# Never a content filter or a refused request: those are answers.
_DOWN = (Trouble.UNAVAILABLE, Trouble.OUT_OF_QUOTA, Trouble.MISCONFIGURED)


class WithFallback:
    def __init__(self, first: Model, second: Model) -> None:
        self._first, self._second = first, second
        self._rests_until = 0.0

    @property
    def name(self) -> str:
        return self._first.name

    async def reply(self, request: Request) -> Reply:
        models = [self._first, self._second]
        tried, other = reversed(models) if time.monotonic() < self._rests_until else models
        try:
            return await tried.reply(request)
        except ModelError as error:
            if error.trouble not in _DOWN:
                raise
            log.error("a model is down", model=tried.name, cause=str(error), trying=other.name)
        self._rests_until = time.monotonic() + REST_SECONDS if tried is self._first else 0.0
        return await other.reply(request)
