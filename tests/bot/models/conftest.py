from contextlib import AsyncExitStack

import pytest

from askfirst.bot.models.anthropic import open_anthropic
from askfirst.bot.models.gemini import open_gemini
from askfirst.bot.models.openai import open_openai
from askfirst.bot.models.openai_compatible import open_openai_compatible
from askfirst.bot.models.settings import Endpoint
from providers.chat import LocalChat
from providers.gemini import ScriptedGemini
from providers.messages import LocalAnthropic
from providers.responses import LocalOpenAI

OPENERS = {
    "gemini": open_gemini,
    "openai": open_openai,
    "anthropic": open_anthropic,
    "openai-compatible": open_openai_compatible,
}


@pytest.fixture
async def providers():
    """All of them, by name. Each has `table`, the settings that reach it."""
    async with AsyncExitStack() as stack:
        found = {}
        for kind in (ScriptedGemini, LocalOpenAI, LocalAnthropic, LocalChat):
            found[kind.provider] = api = await stack.enter_async_context(kind().serving())
            api.table = (
                f'provider = "{api.provider}"\nname = "{api.model}"\n'
                f'base_url = "{api.url}"\napi_key = "{api.api_key}"\n'
            )
        yield found
        assert [refusal for api in found.values() for refusal in api.refusals] == []


@pytest.fixture(params=list(OPENERS))
def api(request, providers):
    return providers[request.param]


@pytest.fixture
async def model(api):
    """The provider's adapter, without the bot around it."""
    endpoint = Endpoint(provider=api.provider, name=api.model, base_url=api.url)
    async with OPENERS[api.provider](endpoint, api.api_key) as opened:
        yield opened
