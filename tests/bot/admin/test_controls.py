import asyncio

import pytest

from askfirst.bot.demo.gemini.server import call, error
from askfirst.bot.demo.slack.workspace import Channel
from askfirst.bot.slack.commands import dispatch
from world import GENERAL, buttons, until, words

DELETE = call("delete_customer", customer_id=4)
STOCK = call("check_stock", sku="KET-BLU")
TOOL = 'import os, askfirst\n@askfirst.read_tool\ndef {}() -> str:\n    "Say."\n    return {}'
PYTHON = '[sources.mine]\ntype = "python"\npath = "mine.py"\n'


def admin_events(world):
    return [
        e
        for (e,) in world.rows("SELECT event FROM audit WHERE actor = 'UADMIN' AND call_id IS NULL")
    ]


async def test_while_paused_nothing_is_written_even_after_a_restart(world):
    await world.start()
    card = await world.rita.proposes(DELETE)
    await world.admin.runs("pause the database is being moved")
    await world.admin.clicks(card, "Approve")
    assert "Writes are paused" in world.admin.whispers[-1]
    assert "Writes are paused" in words(card)
    await world.start()
    await world.rita.proposes(STOCK)
    assert world.states == ["approved", "done"]
    assert "paused" in await world.sam.runs("status")
    assert "run: #1" in await world.admin.runs("resume")
    assert world.states == ["done", "done"]
    assert admin_events(world) == ["paused", "resumed"]


async def test_a_disabled_tool_is_not_offered_refused_and_its_cards_wait(world):
    await world.start()
    card = await world.rita.proposes(DELETE)
    assert "Did you mean delete_customer?" in await world.admin.runs("disable delete_custmer")
    await world.admin.runs("disable delete_customer")
    await world.start()
    await world.sam.proposes(call("delete_customer", customer_id=3))
    assert "delete_customer" not in world.offered
    assert "disabled" in world.result["error"]
    await world.admin.clicks(card, "Approve")
    assert "disabled" in world.admin.whispers[-1]
    await world.admin.runs("enable delete_customer")
    await world.admin.clicks(card, "Approve")
    assert world.states == ["done", "refused"]
    assert admin_events(world) == ["disabled", "enabled"]


@pytest.mark.parametrize(
    ("mode", "sent"),
    [
        ("none", {"mode": "NONE"}),
        ("ANY", {"mode": "ANY"}),
        ("check_stock", {"mode": "ANY", "allowedFunctionNames": ["check_stock"]}),
    ],
)
async def test_a_mode_holds_for_its_channel_alone(world, mode, sent):
    await world.start()
    await world.admin.runs(f"mode {mode}")
    await world.start()
    for channel, expected in ((GENERAL, sent), (world.rita.dm, {"mode": "AUTO"})):
        await world.rita.asks("hello", "Hello.", channel=channel)
        assert world.request["toolConfig"]["functionCallingConfig"] == expected


async def test_auditors_can_read_and_only_admins_can_change(world):
    await world.start(top='auditors = ["ULENA"]')
    await world.rita.proposes(DELETE)
    for command in ("log", "call 1", "usage", "export"):
        assert "Only admins" not in await world.lena.runs(command)
        assert "Only admins and auditors" in await world.sam.runs(command)
    for command in (
        "pause",
        "resume",
        "disable x",
        "enable x",
        "mode any",
        "reload",
        "forget URITA",
    ):
        assert "Only admins can" in await world.lena.runs(command)
    assert "usage" in await world.lena.runs("help")
    assert "/askfirst pause" not in await world.lena.runs("help")
    await world.lena.clicks(world.cards()[0], "Approve")
    assert world.states == ["pending"]


async def test_a_reload_takes_new_rules_tools_and_secrets_and_audits_them(world, monkeypatch):
    monkeypatch.setattr("os.environ", {})
    (world.folder / "mine.py").write_text(TOOL.format("old", "1"))
    await world.start(PYTHON)
    card = await world.rita.proposes(DELETE)
    (world.folder / "mine.py").write_text(TOOL.format("new", "os.environ['NEW_TOKEN']"))
    (world.folder / ".env").write_text("NEW_TOKEN=a-brand-new-secret")
    world.configure(
        f'{PYTHON}[[rules]]\ntools = "delete_*"\napprovers = "leads"', top='database = "b.db"'
    )
    reply = await world.admin.runs("reload")
    for news in (
        "Changed: rules.",
        "Tools added: new.",
        "Tools removed: old.",
        "database needs a restart",
    ):
        assert news in reply
    await world.rita.proposes(call("new"))
    assert world.result == {"output": "[secret]"}
    await world.admin.clicks(card, "Approve")
    assert "1 of leads" in words(card)
    assert admin_events(world) == ["settings changed", "reloaded"]


@pytest.mark.parametrize("settings", ["[[rules]\n", PYTHON, '[[rules]]\napprovers = "nobody"'])
async def test_a_bad_reload_changes_nothing(world, settings):
    await world.start()
    world.configure(settings)
    assert "Nothing was changed.\n" in await world.admin.runs("reload")
    await world.rita.proposes(STOCK)
    assert world.states == ["done"]
    assert admin_events(world) == ["reload refused"]


async def test_a_slow_command_is_acknowledged_and_answered_later(world, monkeypatch):
    monkeypatch.setattr(dispatch, "ANSWER_SECONDS", 0)
    await world.start()
    await world.admin.runs("reload")
    assert {whisper[:8] for whisper in world.admin.whispers} == {"Working ", "Reloaded"}


async def test_a_form_makes_a_write_while_the_model_is_down(world):
    await world.start()
    world.gemini.script = lambda request: error(503, "down", "UNAVAILABLE")
    assert await world.rita.runs("run set_price") is None
    assert "price" in await world.rita.submits(sku="TEA-POT", price="-1")
    assert "no product" in (await world.rita.submits(sku="NOPE", price="9"))["sku"]
    form = world.rita.form
    await world.rita.submits(sku="TEA-POT", price="19.50")
    world.workspace.modals["URITA"] = form  # Slack lets a slow form be submitted again
    await world.rita.submits(sku="TEA-POT", price="19.50")
    (card,) = world.cards()
    await world.admin.clicks(card, "Approve")
    assert world.shop("SELECT cents FROM products WHERE sku = 'TEA-POT'") == [(1950,)]
    assert "is done" in world.answers(card)[0]
    assert world.states == ["done"]
    assert not world.gemini.requests


async def test_a_form_reads_privately_keeps_to_the_rules_and_works_where_the_bot_is_not(world):
    world.workspace.add(Channel("CELSEWHERE", "elsewhere", has_bot=False))
    await world.start('[[rules]]\ntools = "look_up_customer"\nusers = "leads"\naction = "allow"')
    await world.rita.runs("run search_products")
    await world.rita.submits()
    assert "Blue kettle" in world.rita.whispers[-1]
    assert not world.posted()
    assert "Name a tool that is open to you" in await world.rita.runs("run look_up_customer")
    await world.rita.runs("run delete_customer", "CELSEWHERE")
    await world.rita.submits(customer_id="4")
    assert "Needs approval" in words(world.rita.inbox)
    assert "Needs approval" in words(world.admin.inbox)


async def test_app_home_has_whole_cards_with_working_buttons_and_more_for_admins(world):
    await world.start()
    await world.rita.proposes(DELETE)
    lost = await world.sam.proposes(call("refund_order", order_id=1006, amount=5, reason="x"))
    await world.admin.clicks(lost, "Approve")
    await asyncio.gather(world.rita.open_home(), world.admin.open_home())
    homes = world.workspace.homes
    assert "`delete_customer` for <@URITA>" in words(homes["URITA"])
    assert not buttons(homes["URITA"])
    assert "Health" not in words(homes["URITA"])
    assert "`check_stock`" in words(homes["URITA"])
    for part in ("Dmitri Mockup", "Health", "*Tokens*", "Unknown outcomes"):
        assert part in words(homes["UADMIN"])
    for label in ("Approve", "It happened"):
        await world.admin.clicks(homes["UADMIN"], label)
    assert world.states == ["done", "done"]
    assert "Approve" not in buttons(homes["UADMIN"])


@pytest.mark.parametrize(
    ("scope", "whose"),
    [("user", "Your"), ("channel", "This channel's"), ("overall", "The company's")],
)
async def test_a_budget_warns_admins_once_then_stops_the_model_until_tomorrow(world, scope, whose):
    def costing(tokens):
        content = {"parts": [{"text": "Hi."}]}
        return {
            "candidates": [{"content": content, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": tokens},
        }

    await world.start(
        f"[budgets]\n{scope} = 1000\n[prices.'gemini-3.8-flash']\ninput = 2000\noutput = 1"
    )
    for tokens in (790, 10, 100):
        await world.rita.asks("hi", costing(tokens))
    await until(lambda: world.admin.inbox)
    assert len(world.admin.inbox) == 1
    assert "80% of today's budget" in words(world.admin.inbox)
    await world.rita.asks("hi", costing(100))
    assert f"{whose} daily budget" in world.answers(await world.rita.asks("hi"))[0]
    other = await world.sam.asks("hi", channel=world.sam.dm)
    assert ("budget" in words(world.sam.inbox)) == (scope == "overall"), other
    await world.later(hours=24)
    assert "budget" not in world.answers(await world.rita.asks("hi"))[0]
    assert "*Cost* " in await world.admin.runs("usage")


async def test_usage_says_how_each_tool_has_fared(world):
    await world.start()
    await world.rita.proposes(
        call("delete_customer", customer_id="four"), call("delete_customer", customer_id=9)
    )
    await world.admin.clicks(await world.rita.proposes(DELETE), "Deny")
    card = await world.rita.proposes(DELETE)
    await world.rita.edits(card, customer_id="3")
    await world.later(minutes=10)
    await world.admin.clicks(card, "Approve")
    usage = await world.admin.runs("usage 24h")
    assert "delete_customer\n4\n1\n1\n1\n1\n10 min" in usage
    assert "<@URITA>" in usage
    assert "Cost" not in usage
