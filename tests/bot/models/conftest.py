from contextlib import AsyncExitStack

import pytest

from providers.gemini import ScriptedGemini
from providers.messages import LocalAnthropic
from providers.responses import LocalOpenAI


@pytest.fixture
async def providers():
    """All three, by name. Each has `table`, the settings that reach it."""
    async with AsyncExitStack() as stack:
        found = {}
        for kind in (ScriptedGemini, LocalOpenAI, LocalAnthropic):
            found[kind.provider] = api = await stack.enter_async_context(kind().serving())
            api.table = (
                f'provider = "{api.provider}"\nname = "{api.model}"\n'
                f'base_url = "{api.url}"\napi_key = "{api.api_key}"\n'
            )
        yield found
        assert [refusal for api in found.values() for refusal in api.refusals] == []
