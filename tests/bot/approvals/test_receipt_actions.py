"""The buttons of a request that has ended: Undo, It happened, It did not, Propose again."""

import asyncio
import copy

import pytest

from askfirst import Change, Context, Undo, write_tool
from askfirst.bot.demo.gemini.server import call
from proposals import FINANCE
from world import buttons, until, words

UNANSWERED_REFUND = call("refund_order", order_id=1006, amount=10, reason="late")


async def approved(world, proposal, **start):
    await world.start(FINANCE, **start)
    card = await world.rita.proposes(proposal)
    await world.finn.clicks(card, "Approve")
    return card


async def test_undo_proposes_the_opposite_call_through_the_same_gate(world):
    receipt = await approved(world, call("refund_order", order_id=1001, amount=5, reason="x"))
    old_card = copy.deepcopy(receipt)
    await world.sam.clicks(receipt, "Undo")
    assert world.states == ["done"]
    assert "Only an approver" in world.sam.whispers[0]

    await world.finn.clicks(receipt, "Undo")
    undo = world.cards()[-1]
    assert "<@UFINN> asked to undo request #1" in words(undo)
    assert buttons(receipt) == []
    await world.finn.clicks(undo, "Approve")
    assert len(world.shop("SELECT * FROM refunds")) == 1

    await world.fay.clicks(undo, "Approve")
    await world.rita.clicks(old_card, "Undo")
    assert world.shop("SELECT * FROM refunds") == []
    assert "Request #2 is done." in words(receipt)
    assert "asked for already" in world.rita.whispers[0]
    assert world.states == ["done", "done"]

    await world.rita.asks("is it still refunded?", thread=world.root_of(receipt))
    assert world.result == {"output": "Refund 1 is cancelled."}


async def test_a_denied_undo_can_be_asked_for_again_and_shows_the_data_as_it_is_now(world):
    receipt = await approved(world, call("set_price", sku="KET-BLU", price=30))
    await world.rita.clicks(receipt, "Undo")
    await world.finn.clicks(world.cards()[-1], "Deny")
    assert "<@URITA> Request #2 (set_price) was denied." in world.answers(world.root_of(receipt))

    world.shop("UPDATE products SET cents = 5000")
    await world.rita.clicks(receipt, "Undo")
    assert "50.00 → 34.99" in words(world.cards()[-1])


async def test_an_undo_that_the_rules_refuse_says_so(world):
    receipt = await approved(world, call("refund_order", order_id=1001, amount=5, reason="x"))
    await world.start('[[rules]]\ntools = "cancel_refund"\naction = "deny"')
    await world.rita.clicks(receipt, "Undo")
    assert "not allowed, by rule 1" in world.rita.whispers[0]
    assert len(world.cards()) == 1


@pytest.mark.parametrize(
    ("button", "state", "told"),
    [("It happened", "done", "that it happened"), ("It did not", "failed", "it did not happen")],
)
async def test_an_approver_records_what_became_of_an_unknown_outcome(world, button, state, told):
    card = await approved(world, UNANSWERED_REFUND)
    assert buttons(card) == ["It happened", "It did not", "Propose again"]
    await world.rita.clicks(card, button)
    assert world.states == ["unknown"]

    await world.fay.clicks(card, button)
    assert world.states == [state]
    assert told in words(card)
    assert told in str(world.result)
    assert (await world.events(1))[-1] == "settled"


async def test_proposing_again_warns_needs_new_votes_and_keeps_the_idempotency_key(world):
    card = await approved(world, UNANSWERED_REFUND)
    old_card = copy.deepcopy(card)
    await world.finn.clicks(card, "Propose again")
    await world.fay.clicks(old_card, "Propose again")
    _, again = world.cards()
    assert "may do it twice" in words(again)
    assert "<@URITA> asked" in words(again)

    await world.finn.clicks(again, "Approve")
    assert world.states == ["done", "done"]
    assert world.rows("SELECT COUNT(DISTINCT idempotency_key) FROM calls") == [(1,)]
    assert world.shop("SELECT cents FROM refunds") == [(1000,)]


async def test_nobody_can_say_that_a_write_did_not_happen_while_it_still_runs(world):
    released = asyncio.Event()

    @write_tool(timeout=0.05)
    async def slow() -> None:
        """Take a while."""
        await released.wait()

    await world.start(tools=[slow])
    card = await world.rita.proposes(call("slow"))
    await world.admin.clicks(card, "Approve")
    for label in ("It did not", "Propose again"):
        await world.admin.clicks(card, label)
        assert "still running" in world.admin.whispers[-1]
        assert world.states == ["unknown"]
    released.set()
    await until(lambda: world.states == ["done"])


async def test_an_undo_never_writes_the_placeholder_of_a_secret(world):
    @write_tool
    def point(host: str) -> None:
        """Point at another host."""

    point.preview(lambda host: Change({"host": f"{world.gemini.api_key}-eu"}, {"host": host}))

    @point.undo
    def back(ctx: Context):
        return Undo(point, host=ctx.preview.before["host"])

    await world.start(tools=[point])
    card = await world.rita.proposes(call("point", host="b"))
    await world.admin.clicks(card, "Approve")
    await world.rita.clicks(card, "Undo")
    assert "held a secret" in world.rita.whispers[-1]
    assert world.states == ["done"]


async def test_settling_the_first_of_several_tries_withdraws_the_last(world):
    @write_tool
    def flaky() -> None:
        """Never say how it went."""
        raise ConnectionError

    await world.start(tools=[flaky])
    await world.rita.proposes(call("flaky"))
    for label in ("Approve", "Propose again") * 2:
        await world.admin.clicks(world.cards()[-1], label)
    await world.admin.clicks(world.cards()[0], "It happened")
    assert world.states == ["done", "unknown", "cancelled"]
