"""Rules that know the time, calendar caps, and required reasons."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from askfirst import Change, write_tool
from askfirst.bot.approvals.policy.cap_settings import Cap
from askfirst.bot.approvals.policy.rules import Rule
from askfirst.bot.demo.gemini.server import call
from proposals import FINANCE, PRICE, refund, rules
from world import words

FREEZE = (
    rules('name = "freeze"; kind = "write"; when = "now.hour >= 18"; action = "deny"') + FINANCE
)
TICKET = rules("""tools = "set_price"; require_reason = 'OPS-\\d+'; approvers = "finance\"""")


def with_reason(reason):
    return call("set_price", sku="KET-BLU", price=30, askfirst_reason=reason)


async def test_an_approval_before_a_freeze_does_not_run_in_it(world):
    world.set_clock("2027-02-01T17:50+07:00")
    await world.start(FREEZE, top='timezone = "asia/jakarta"')
    card = await world.rita.proposes(PRICE)
    await world.admin.runs("pause")
    await world.finn.clicks(card, "Approve")
    await world.later(minutes=11)
    await world.admin.runs("resume")
    assert world.states == ["refused"]
    assert "rule 1 (freeze)" in words(card)


async def test_a_freeze_that_starts_during_the_last_preview_holds(world):
    previews = []

    @write_tool
    def close() -> str:
        """Close it."""
        return "closed"

    @close.preview
    def preview() -> Change:
        previews.append(1)
        if len(previews) == 2:
            world.set_clock("2027-02-01T18:00:01")
        return Change({"open": True}, {"open": False})

    world.set_clock("2027-02-01T17:59")
    await world.start(FREEZE, tools=[close])
    await world.finn.clicks(await world.rita.proposes(call("close")), "Approve")
    assert world.states == ["refused"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"when": "now.weekday in ['sat', 'sunday']"}, "never 'sunday'"),
        ({"when": "now.weekday == 6"}, "never 6"),
        ({"when": "now.weekday >= 'fri'"}, "Days have no order"),
        ({"when": "now.date == '2027-1-1'"}, "text like '2027-01-31'"),
        ({"when": "now.hour >= '18'"}, "a number from 0 to 23"),
        ({"when": "'Sat' == now.weekday"}, "never 'Sat'"),
        ({"when": "now.date in ['2027-01-01', '2027-02-29']"}, "calendar has no '2027-02-29'"),
        ({"when": "args.n > 1 && now.hour >= 18 && now.hour < 6"}, "No hour is both"),
        ({"when": "now.month == 12"}, "Write now.date"),
        ({"cap": {"max": 1, "period": "monthly"}}, "A calendar period is one of"),
        ({"require_reason": "OPS-("}, "not a regular expression"),
        ({"require_reason": "true"}, "no quotes"),
    ],
)
def test_a_rule_that_could_never_match_is_an_error(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        Rule(**settings)


@pytest.mark.parametrize(
    "when",
    [
        "args.kind == 'Sale' && 'sat' == now.weekday",
        "now.date == '2028-02-29'",
        "now.date <= '2027-02-31'",
        "now.hour >= 9 && now.hour < 18",
        "now.hour >= 18 || now.hour < 6",
        "now.hour >= 18 && now.hour < 6 + args.hours",
    ],
)
def test_a_time_that_can_match_is_accepted(when):
    assert Rule(when=when).condition.source == when


@pytest.mark.parametrize(
    ("period", "start"),
    [
        ("day", "2027-03-28T00:00+01:00"),
        ("week", "2027-03-22T00:00+01:00"),
        ("Month", "2027-03-01T00:00+01:00"),
        ("quarter", "2027-01-01T00:00+01:00"),
        ("1d", "2027-03-27T11:00+01:00"),
    ],
)
def test_a_calendar_period_starts_at_local_midnight(period, start):
    at = datetime(2027, 3, 28, 12, tzinfo=ZoneInfo("Europe/Berlin"))
    assert Cap(max=1, period=period).start(at) == datetime.fromisoformat(start).timestamp()


async def test_a_cap_for_each_combination(world):
    cap = 'cap = { max = 1, per = ["args.order_id", "user"], period = "day" }'
    world.set_clock("2027-02-01T12:00")
    await world.start(rules(f'tools = "refund_order"; action = "allow"; {cap}'))
    await world.rita.proposes(refund(1))
    await world.rita.proposes(refund(2))
    await world.rita.proposes(refund(3, 1002))
    await world.sam.proposes(refund(4))
    assert world.states == ["done", "refused", "done", "done"]


async def test_a_second_cap_on_the_same_total_knows_its_past(world):
    def settings(caps):
        return rules(f'name = "a"; tools = "refund_order"; action = "allow"; cap = {caps}')

    await world.start(settings('{ max = 9, period = "1h" }'))
    await world.rita.proposes(refund(1))
    await world.start(settings('[{ max = 9, period = "1h" }, { max = 3, period = "7d" }]'))
    await world.rita.proposes(refund(2), refund(3))
    await world.rita.proposes(refund(4))
    assert world.states == ["done", "done", "done", "refused"]


async def test_a_required_reason_is_the_requesters_own_and_is_kept(world):
    await world.start(TICKET)
    await world.rita.asks("make it $30", PRICE)
    assert "needs a reason from the requester that matches" in world.result["error"]
    for invented in ("OPS-99", "OPS-1"):
        await world.rita.asks("make it $30, for OPS-12", with_reason(invented))
        assert "own words" in world.result["error"]
    await world.rita.asks("make it $30, for OPS-12", with_reason("OPS-12"))
    [card] = world.cards()
    assert "Reason: OPS-12" in words(card)
    await world.rita.edits(card, price="31")
    await world.finn.clicks(card, "Approve")
    await world.rita.clicks(card, "Undo")
    assert "Reason: OPS-12" in words(world.cards()[-1])
    await world.admin.runs("export writes jsonl")
    assert '"reason":"OPS-12"' in next(iter(world.admin.files.values())).replace(": ", ":")


async def test_only_a_tool_that_may_need_a_reason_takes_one(world):
    await world.start(TICKET)
    await world.rita.asks("hello", "Hello.")
    declared = world.request["tools"][0]["functionDeclarations"]
    assert [each["name"] for each in declared if "askfirst_reason" in str(each)] == ["set_price"]


async def test_a_form_asks_for_the_reason(world):
    await world.start(TICKET)
    await world.rita.runs("run set_price")
    assert list(await world.rita.submits(sku="KET-BLU", price="30")) == ["askfirst_reason"]
    await world.rita.submits(sku="KET-BLU", price="30", askfirst_reason="See OPS-7")
    assert "Reason: See OPS-7" in words(world.cards()[0])
