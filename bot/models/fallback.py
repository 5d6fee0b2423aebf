"""A second model, which takes over while the first is down."""

import time

import structlog

from askfirst.bot.models.protocol import ErrorKind, Model, ModelError, ModelReply, ModelRequest

log = structlog.get_logger()

COOLDOWN_SECONDS = 60.0  # so that not every step waits for the first model to fail again
# A blocked or refused request is not an outage, so it never goes to the fallback.
_DOWN = (ErrorKind.UNAVAILABLE, ErrorKind.OUT_OF_QUOTA, ErrorKind.MISCONFIGURED)


class FallbackModel:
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
