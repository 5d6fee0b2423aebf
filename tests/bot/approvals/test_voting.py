"""Quorums, the recheck, denials, order and time."""

import copy
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from askfirst import Change, Stale, write_tool
from askfirst.bot.approvals.policy.quorum import Panel
from askfirst.bot.demo.gemini.server import call
from world import buttons, results_in, words

PRICE = call("set_price", sku="KET-BLU", price=30)
REFUND = call("refund_order", order_id=1003, amount=600, reason="broken")
MAIL = call("email_send", to="cleo@example.org", subject="Refund", body="It is on its way.")
FINANCE = '[[rules]]\nkind = "write"\napprovers = ["finance"]\n'
TWO = f"{FINANCE}quorum = 2\n"


def price(world):
    return world.shop("SELECT cents FROM products WHERE sku = 'KET-BLU'")[0][0]


async def test_the_card_says_what_for_whom_who_can_approve_the_votes_and_the_expiry(world):
    await world.start(TWO)
    thread = await world.rita.asks("make the \u202eblue kettle cheaper", PRICE)
    (card,) = world.cards(thread)
    await world.finn.clicks(card, "Approve")
    for expected in (
        "<@URITA> asked:\nmake the ‹U+202E›blue kettle cheaper",
        "set_price Change one product's price.",
        "sku: KET-BLU\nprice: 30",
        "What changes\nprice: 34.99 → 30.00",
        "*Needs* 2 of finance: <@UFAY>, <@UFINN>\n*Approved so far by* <@UFINN>",
        "expires <!date^",
        f"/archives/CGENERAL/p{thread['ts'].replace('.', '')}",
    ):
        assert expected in words(card)
    assert buttons(card) == ["Approve", "Deny", "Edit"]


async def test_what_does_not_fit_is_behind_view_page_by_page(world):
    await world.start()
    body = "".join(f"line {n:05}\n" for n in range(4_000))
    card = await world.rita.proposes(call("email_send", to="a@example.com", subject="S", body=body))
    assert "cannot show everything" in words(card)
    assert "subject: S" in words(card)

    await world.admin.clicks(card, "View")
    seen = [world.admin.form]
    while "Next" in buttons(world.admin.form):
        await world.admin.clicks(world.admin.form, "Next")
        seen.append(world.admin.form)
    boxes = [b["elements"][1] for form in seen for b in form["blocks"] if words(b)[:4] == "body"]
    assert len(seen) > 2
    assert "".join(map(words, boxes)) == f'"{body}"'


async def test_a_quorum_counts_distinct_people_and_one_denial_ends_it(world):
    await world.start(TWO)
    card = await world.rita.proposes(PRICE)
    await world.finn.clicks(card, "Approve")
    await world.finn.clicks(card, "Approve")
    assert world.states == ["pending"]
    assert "already approved" in world.finn.whispers[0]
    await world.fay.clicks(card, "Approve")
    assert price(world) == 3000
    assert "*Approved* by <@UFINN>, <@UFAY>." in words(card)

    card = await world.rita.proposes(REFUND)
    await world.finn.clicks(card, "Approve")
    await world.fay.clicks(card, "Deny")
    assert world.states == ["done", "denied"]


async def test_one_from_each_role_and_someone_in_both_fills_only_one_seat(world):
    world.workspace.groups["SFINANCE"].append("ULENA")
    await world.start('[[rules]]\nkind = "write"\nquorum = { finance = 1, leads = 1 }')
    first, second = await world.rita.proposes(PRICE), await world.rita.proposes(REFUND)
    await world.lena.clicks(first, "Approve")
    for person in (world.finn, world.fay):
        await person.clicks(second, "Approve")
    assert world.states == ["pending", "pending"]
    await world.finn.clicks(first, "Approve")
    await world.lena.clicks(second, "Approve")
    assert world.states == ["done", "done"]


PEOPLE = st.frozensets(st.sampled_from("abcde"))


@given(st.lists(PEOPLE, min_size=1, max_size=4), PEOPLE)
def test_a_quorum_is_met_exactly_when_each_seat_can_have_its_own_voter(seats, voters):
    possible = any(
        all(voter in seat for voter, seat in zip(order, seats, strict=True))
        for order in itertools.permutations(voters, len(seats))
    )
    assert Panel(frozenset("abcde"), tuple(seats)).is_met_by(voters) == possible


async def test_if_the_data_has_changed_nothing_runs_and_the_card_shows_the_new_state(world):
    await world.start(TWO)
    card = await world.rita.proposes(PRICE)
    as_it_was = copy.deepcopy(card)
    world.shop("UPDATE products SET cents = 4000")
    for person in (world.finn, world.fay):
        await person.clicks(card, "Approve")
    assert price(world) == 4000
    assert world.states == ["pending"]
    assert "40.00 → 30.00" in words(card)
    assert "The data has changed" in words(card)
    assert "needs approving again" in world.answers(world.root_of(card))[0]

    await world.finn.clicks(as_it_was, "Approve")
    await world.fay.clicks(card, "Approve")
    assert price(world) == 4000
    assert "did not count" in world.finn.whispers[0]
    await world.finn.clicks(card, "Approve")
    assert price(world) == 3000


async def test_a_new_preview_is_matched_against_the_rules_again(world):
    denial = '[[rules]]\ntools = "set_price"\nwhen = "before.price > 35"\naction = "deny"\n'
    await world.start(denial + FINANCE)
    card = await world.rita.proposes(PRICE)
    world.shop("UPDATE products SET cents = 4000")
    await world.finn.clicks(card, "Approve")
    assert world.states == ["refused"]
    assert price(world) == 4000


async def test_a_row_that_has_gone_fails_the_call_before_it_starts(world):
    await world.start()
    card = await world.rita.proposes(call("delete_customer", customer_id=4))
    world.shop("DELETE FROM customers")
    await world.admin.clicks(card, "Approve")
    assert "There is no customer 4." in words(card)
    assert "running" not in await world.events(1)


@pytest.mark.parametrize("settings", ["", '[[rules]]\ntools = "bump"\naction = "allow"'])
async def test_a_tool_that_finds_the_data_stale_sends_the_call_back_to_a_person(world, settings):
    level = [1]

    @write_tool
    def bump() -> None:
        """Bump."""
        level[0] += 1
        if level[0] == 2:
            raise Stale

    bump.preview(lambda: Change(level[0], level[0] + 1))
    await world.start(settings, tools=[bump])
    card = await world.admin.proposes(call("bump"))
    if not settings:
        await world.admin.clicks(card, "Approve")
    assert world.states == ["pending"]
    assert "value: 2 → 3" in words(card)
    await world.admin.clicks(card, "Approve")
    assert world.states == ["done"]
    assert level == [3]


async def test_a_changed_tool_voids_the_votes_and_a_removed_one_ends_the_call(world):
    def version(number):
        def old(count: int) -> str:
            """Do it."""
            return "old"

        def new(count: int) -> str:
            """Do it."""
            return "new"

        function = (old, new)[number]
        function.__name__ = "act"
        return [write_tool(function)]

    await world.start(TWO, tools=version(0))
    card, other = [await world.rita.proposes(call("act", count=n)) for n in (1, 2)]
    await world.finn.clicks(card, "Approve")
    await world.start(TWO, tools=version(1))
    await world.fay.clicks(card, "Approve")
    assert "The tool has changed" in words(card)
    assert "so far" not in words(card)
    for person in (world.finn, world.fay):
        await person.clicks(card, "Approve")
    assert world.result == {"output": "new"}

    await world.start(TWO)
    await world.finn.clicks(other, "Approve")
    assert world.states == ["done", "refused"]
    assert "has been removed" in words(other)


@pytest.mark.parametrize("change", ["quorum", "denial", "left the role", "deactivated"])
async def test_rules_and_membership_are_checked_again_when_the_call_runs(world, change):
    await world.start(FINANCE)
    await world.rita.proposes(PRICE, REFUND)
    first, second = world.cards()
    await world.finn.clicks(second, "Approve")
    assert world.states == ["pending", "approved"]

    stricter = {"quorum": 'approvers = "finance"\nquorum = 2', "denial": 'action = "deny"'}
    if change == "left the role":
        world.workspace.groups["SFINANCE"].remove("UFINN")
    if change == "deactivated":
        world.workspace.users["UFINN"].fields["deleted"] = True
    extra = f'[[rules]]\ntools = "refund_*"\n{stricter[change]}\n' if change in stricter else ""
    await world.start(extra + FINANCE)
    await world.fay.clicks(first, "Approve")
    assert world.states == ["done", "refused" if change == "denial" else "pending"]
    assert world.shop("SELECT * FROM refunds") == []


async def test_a_denials_reason_reaches_the_model_which_cannot_ask_again_in_that_turn(world):
    await world.start(FINANCE)
    card = await world.rita.proposes(REFUND)
    await world.sam.clicks(card, "Deny with a reason…")
    assert world.sam.form is None
    assert "not an approver" in world.sam.whispers[0]

    world.replies.append(REFUND)
    await world.finn.clicks(card, "Deny with a reason…")
    await world.finn.submits(reason="Out of warranty.")
    denial, repeat = results_in(world.request)
    assert "Reason: Out of warranty." in denial["error"]
    assert "Out of warranty." in words(card)
    assert "same as request #1. Request #1 was denied" in repeat["error"]
    assert world.cards() == [card]

    assert await world.rita.proposes(REFUND, thread=world.root_of(card)) is not card


async def test_writes_of_one_step_run_in_the_order_proposed(world):
    await world.start()
    await world.rita.proposes(REFUND, MAIL)
    refund, mail = world.cards()
    await world.admin.clicks(mail, "Approve")
    assert world.smtp.mails == []
    assert "runs only after #1" in words(mail)
    await world.admin.clicks(refund, "Approve")
    ran = world.rows("SELECT call_id, event FROM audit WHERE event IN ('running', 'done')")
    assert ran == [(1, "running"), (1, "done"), (2, "running"), (2, "done")]


@pytest.mark.parametrize("settings", ["", '[[rules]]\ntools = "email_send"\naction = "allow"'])
async def test_no_mail_follows_a_denied_refund_unless_it_is_approved_again(world, settings):
    await world.start(settings)
    await world.admin.proposes(REFUND, MAIL)
    refund, mail = world.cards()
    if not settings:
        await world.admin.clicks(mail, "Approve")
    await world.admin.clicks(refund, "Deny")
    assert world.smtp.mails == []
    assert world.states == ["cancelled", "pending"]
    assert "refund_order (#1) in the same job. Request #1 was withdrawn." in words(mail)
    await world.admin.clicks(mail, "Approve")
    assert len(world.smtp.mails) == 1


async def test_nor_does_an_allowed_mail_follow_a_refund_that_never_reached_a_card(world):
    await world.start('[[rules]]\ntools = "email_send"\naction = "allow"')
    mail = await world.rita.proposes(call("refund_order", order_id=1003), MAIL)
    assert world.states == ["invalid", "pending"]
    assert "Request #1 was invalid" in words(mail)


async def test_a_request_expires_after_one_reminder_and_the_requester_is_told(world):
    await world.start()
    card = await world.rita.proposes(PRICE)
    for _ in range(4):
        await world.later(hours=5)
    (reminder,) = world.answers(world.root_of(card))
    assert "is still waiting" in reminder
    assert "<@UADMIN>" in reminder

    await world.later(hours=4.1)
    assert "Expired" in words(card)
    assert buttons(card) == []
    assert "expired" in world.answers(world.root_of(card))[-1]


async def test_an_approver_who_can_no_longer_see_the_card_gets_a_copy_with_the_reminder(world):
    await world.start()
    await world.rita.proposes(PRICE)
    assert world.admin.inbox == []
    world.workspace.channels["CGENERAL"].members = {"URITA"}
    await world.later(hours=13)
    assert [buttons(message)[0] for message in world.admin.inbox] == ["Approve"]


async def test_time_passes_while_the_bot_is_down_and_a_late_click_cannot_beat_the_sweep(world):
    await world.start(f'{FINANCE}expires = "1h"')
    swept, clicked = await world.rita.proposes(PRICE), await world.rita.proposes(REFUND)
    await world.stop()
    world.offset += 3_700
    await world.start(f'{FINANCE}expires = "1h"')
    await world.finn.clicks(copy.deepcopy(clicked), "Approve")
    await world.later()
    assert world.states == ["expired", "expired"]
    assert "expired" in world.finn.whispers[0]
    assert "still waiting" not in words(world.thread(world.root_of(swept)))


async def test_another_role_can_approve_after_a_set_time_and_votes_are_kept(world):
    await world.start(f'{TWO}escalate = {{ after = "2h", to = "leads" }}')
    card = await world.rita.proposes(PRICE)
    await world.finn.clicks(card, "Approve")
    await world.lena.clicks(card, "Approve")
    assert world.states == ["pending"]

    await world.later(hours=2)
    assert "<@ULENA>" in words(card)
    assert "<@ULENA>" in world.answers(world.root_of(card))[0]
    await world.lena.clicks(card, "Approve")
    assert world.states == ["done"]
