"""`provider = "none"`: the gate, forms and cards work, and there is no model."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from askfirst.bot.models.protocol import ErrorKind, Model, ModelError, ModelReply, ModelRequest
from askfirst.bot.models.settings import NO_PROVIDER, Endpoint


class NoModel:
    name = NO_PROVIDER

    async def reply(self, request: ModelRequest) -> ModelReply:
        raise ModelError(ErrorKind.MISCONFIGURED, f'the settings have provider = "{NO_PROVIDER}"')


@asynccontextmanager
async def open_none(endpoint: Endpoint, key: str | None) -> AsyncIterator[Model]:
    yield NoModel()
