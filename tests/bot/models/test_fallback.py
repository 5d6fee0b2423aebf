"""More than one model: a change of settings, a fallback, a comparison."""

import sys

import pytest

from askfirst.bot.config.errors import SettingsError
from askfirst.bot.models import retries
from providers.stand_in import PAIRS, Step

STOCK = ("check_stock", {"sku": "KET-BLU"})
MAIL = ("email_send", {"to": "ada@example.com", "subject": "Hi", "body": "Hello"})
CASE = """
turns:
  - say: is the blue kettle in stock?
    expect:
      - tool: check_stock
        args: {sku: KET-BLU}
"""


def with_fallback(first, second):
    return f"{first.table}attempts = 1\n[model.fallback]\n{second.table}attempts = 1\n"


@pytest.mark.parametrize("names", PAIRS)
async def test_a_pending_card_survives_a_change_of_provider(world, providers, names):
    old, new = map(providers.get, names)
    await world.start(model=old.table)
    old.steps += [Step("One moment.", [STOCK]), Step(calls=[STOCK, MAIL])]
    thread = await world.rita.asks()

    await world.start(model=new.table)
    await world.admin.clicks(world.cards()[0], "Approve")
    assert len(world.smtp.mails) == 1
    assert (len(new.seen.results), new.seen.thoughts) == (3, 0)

    await world.start(model=old.table)
    await world.rita.asks("and now?", thread=thread)
    assert world.answers(thread) == ["Noted."] * 2
    assert old.seen.thoughts == 2


async def test_the_fallback_takes_over_mid_turn_and_the_first_model_is_tried_again_later(
    world, providers, monkeypatch
):
    first, second = providers["anthropic"], providers["openai"]
    await world.start(model=with_fallback(first, second))
    first.steps += [Step(calls=[STOCK]), "down"]
    second.steps += [Step("Twelve."), Step("Still me."), "no quota"]
    first.steps.append(Step("Back again."))
    thread = await world.rita.asks()
    await world.rita.asks("more", thread=thread)
    await world.rita.asks("more", thread=thread)
    assert world.answers(thread) == ["Twelve.", "Still me.", "Back again."]

    monkeypatch.setattr(retries, "COOLDOWN_SECONDS", 0)
    first.steps.append("bad key")
    await world.rita.asks()
    await world.rita.asks()
    used = [first, second, second, first, second, first]
    assert world.rows("SELECT model FROM usage ORDER BY id") == [(api.model,) for api in used]


async def test_the_fallback_is_no_way_around_a_content_filter(world, providers):
    first, second = providers["gemini"], providers["openai"]
    await world.start(model=with_fallback(first, second))
    first.steps.append(Step(ending="refused"))
    assert "content filter" in world.answers(await world.rita.asks())[0]
    assert not second.requests


async def test_a_claude_that_cannot_be_forced_and_binds_its_thinking_is_detected_once(
    world, providers
):
    api = providers["anthropic"]
    api.is_newest = True
    await world.start(model=f'{api.table}tool_choice = "check_stock"')
    for _ in range(2):
        api.steps += [Step(calls=[STOCK]), Step("Twelve.")]
        assert world.answers(await world.rita.asks()) == ["Twelve."]
        assert api.seen.thoughts == 1
    forced = api.read(api.requests[-2])
    assert forced.tools == ["check_stock"]
    assert "Begin by calling" in forced.texts[-1]
    assert "bound to" in api.refusals.pop()
    assert "tool_choice" in api.refusals.pop()


async def test_a_self_hosted_server_needs_no_key(world, providers):
    api = providers["openai"]
    api.api_key = None
    await world.start(model=f'provider = "openai"\nname = "qwen3:8b"\nbase_url = "{api.url}"')
    assert world.answers(await world.rita.asks()) == ["Noted."]
    assert api.requests[0]["model"] == "qwen3:8b"


@pytest.mark.parametrize(
    ("table", "told"),
    [
        ('provider = "openai"', "give the model's `name`"),
        ('provider = "claude"\nname = "x"', "anthropic"),
        ('provider = "anthropic"\nname = "x"', "ANTHROPIC_API_KEY is not set"),
        ('provider = "openai"\nname = "x"\nvertex = true', "Gemini alone"),
        ('[model.fallback]\nprovider = "openai"\nname = "x"', "OPENAI_API_KEY is not set"),
    ],
)
async def test_a_mistake_in_the_settings_stops_the_start_and_is_named(world, table, told):
    with pytest.raises(SettingsError, match=told):
        await world.start(model=table)


async def test_a_missing_sdk_is_named_with_its_extra(world, providers, monkeypatch):
    monkeypatch.setitem(sys.modules, "askfirst.bot.models.openai", None)
    with pytest.raises(SettingsError, match=r"askfirst\[openai\]"):
        await world.start(model=providers["openai"].table)


async def test_doctor_tries_both_models_and_evals_compare_them(world, providers):
    first, second = providers["openai"], providers["anthropic"]
    world.configure(model=with_fallback(first, second))
    second.steps.append("bad key")
    status, output = await world.command("doctor")
    assert status == 1
    assert f"{first.model} answers" in output
    assert "[model.fallback]" in output

    (world.folder / "stock.yaml").write_text(CASE)
    first.steps += [Step(calls=[STOCK]), Step("Twelve.")]
    second.steps += [Step(calls=[("check_stock", '{"sku": ')]), Step("No idea.")]
    labels = (f"--model={first.model}", f"--model=anthropic:{second.model}")
    status, output = await world.command("eval", "run", "stock.yaml", "--repeats=1", *labels)
    print(output)
    assert status == 1
    assert "not a valid JSON object" in output
    assert first.model in output
    assert not first.steps
    assert not second.steps
