"""A tool that a provider refuses for a reason we do not know never breaks the others."""

import asyncio

import pytest

from askfirst.bot.models import refusals
from askfirst.bot.models.protocol import (
    ErrorKind,
    ModelError,
    ModelRequest,
    ToolChoice,
    ToolMode,
    UserMessage,
)
from askfirst.bot.models.refusals import RefusalIsolator
from providers.stand_in import Step
from providers.tools import Echo, object_of
from world import words

TOOLS = [Echo(f"t{n}", object_of({"x" * (n + 1): {"type": "string"}})) for n in range(40)]
STOCK = ("check_stock", {"sku": "KET-BLU"})


@pytest.fixture
def isolated(model):
    return RefusalIsolator(model)


@pytest.fixture
def ask(api, isolated):
    yield lambda *choice: isolated.reply(
        ModelRequest("Be brief.", [UserMessage("hi")], TOOLS, ToolChoice(*choice))
    )
    api.refusals.clear()


def refusing(*odd):
    return lambda names: not names.isdisjoint(odd)


@pytest.mark.parametrize("odd", [["t0"], ["t39"], ["t3", "t4", "t27"]])
async def test_only_the_refused_tools_are_left_out(api, ask, isolated, odd):
    api.refuses = refusing(*odd)
    await ask()
    assert api.seen.tools == [tool.name for tool in TOOLS if tool.name not in odd]
    why = "HTTP 400: Request contains an invalid argument"
    assert isolated.refused_tools == dict.fromkeys(odd, why)
    assert odd[0] in api.seen.system


async def test_a_refused_tool_is_looked_for_once(api, ask):
    api.refuses = refusing("t7")
    await ask()
    assert len(api.requests) <= 12
    api.requests.clear()
    await ask()
    assert len(api.requests) == 1


async def test_turns_that_meet_the_same_refusal_share_its_trials(api, ask):
    api.refuses = refusing("t7")
    await asyncio.gather(*(ask() for _ in range(5)))
    assert len(api.requests) <= 10 + 5 * 2


async def test_the_tokens_of_trials_are_counted(api, ask):
    api.refuses = refusing("t7")
    reply = await ask()
    assert reply.tokens.input == 100 * (len(api.requests) - len(api.refusals))


async def test_a_refused_tool_is_tried_again_later(api, ask, isolated, monkeypatch):
    monkeypatch.setattr(refusals, "REMEMBER_SECONDS", 0)
    api.refuses = refusing("t7")
    await ask()
    api.refuses = refusing()
    await ask()
    assert "t7" in api.seen.tools
    assert isolated.refused_tools == {}


async def test_of_too_many_tools_the_largest_are_left_out(api, ask, isolated):
    api.refuses = lambda names: len(names) > 37
    await ask()
    assert list(isolated.refused_tools) == ["t37", "t38", "t39"]
    assert "too much at once" in isolated.refused_tools["t37"]


async def test_a_model_that_takes_no_tools_fails_with_its_own_error(api, ask):
    api.refuses = bool
    with pytest.raises(ModelError, match="invalid argument"):
        await ask()
    assert len(api.requests) == 3


async def test_a_search_that_reaches_its_limit_goes_on_at_the_next_request(api, ask, monkeypatch):
    monkeypatch.setattr(refusals, "MAX_TRIALS", 12)
    api.refuses = refusing("t3", "t27")
    with pytest.raises(ModelError, match="invalid argument"):
        await ask()
    await ask()
    assert len(api.seen.tools) == len(TOOLS) - 2


async def test_an_outage_during_the_search_blames_no_tool(api, ask):
    api.steps += ["refused", "down"]
    with pytest.raises(ModelError) as raised:
        await ask()
    assert raised.value.kind is ErrorKind.UNAVAILABLE
    await ask()
    assert len(api.seen.tools) == len(TOOLS)


async def test_a_forced_tool_that_is_refused_forces_no_other(api, ask):
    api.refuses = refusing("t7")
    await ask(ToolMode.ANY, ("t7",))
    assert api.seen.choice == "auto"


async def test_a_call_made_in_a_trial_never_runs(world, api):
    await world.start(model=api.table)
    api.steps += ["refused", Step(calls=[STOCK])]
    await world.rita.asks()
    assert not api.steps
    assert world.states == []


async def test_the_other_tools_still_work_and_an_admin_sees_which_was_left_out(world, api):
    await world.start(model=api.table, tools=[Echo("odd", object_of({}))])
    api.refuses = refusing("odd")
    assert world.answers(await world.rita.asks()) == ["Noted."]
    api.refusals.clear()

    mail = {"to": "ada@example.com", "subject": "Hi", "body": "Hello"}
    api.steps.append(Step(calls=[("email_send", mail)]))
    await world.rita.asks()
    await world.admin.clicks(world.cards()[0], "Approve")
    assert "Done" in words(world.cards()[0])

    status = await world.admin.runs("status")
    assert f"{api.model} refuses* `odd`" in status
    assert "invalid argument" in status
    assert "odd" not in await world.rita.runs("status")


async def test_a_reload_tries_a_refused_tool_again(world, api):
    await world.start(model=api.table)
    api.refuses = refusing("check_stock")
    await world.rita.asks()
    api.refusals.clear()
    api.refuses = refusing()
    await world.admin.runs("reload")
    await world.rita.asks()
    assert "check_stock" in api.seen.tools
    assert "refuses" not in await world.admin.runs("status")


async def test_a_fallback_is_offered_a_tool_that_the_first_model_refuses(world, providers):
    first, second = providers["gemini"], providers["openai"]
    await world.start(model=f"{first.table}attempts = 1\n[model.fallback]\n{second.table}")
    first.refuses = refusing("check_stock")
    await world.rita.asks()
    first.refusals.clear()
    first.steps.append("down")
    await world.rita.asks()
    assert "check_stock" in second.seen.tools
