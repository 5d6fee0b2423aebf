"""Who can approve, and when the votes are enough."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from askfirst.bot.approvals.policy.quorum import Panel
from askfirst.bot.demo.gemini.server import call
from proposals import PRICE, REFUND, TWO_OF_FINANCE, price, refund, rules
from world import words

DELETE = call("delete_customer", customer_id=4)
PEOPLE = st.frozensets(st.sampled_from("abcde"))


async def test_under_a_rule_the_requester_counts_only_if_it_names_them(world):
    await world.start(
        rules(
            'tools = "delete_*"; approvers = "finance"',
            'tools = "refund_*"; approvers = ["finance", "requester"]',
        )
    )
    await world.finn.clicks(card := await world.finn.proposes(DELETE), "Approve")
    await world.admin.clicks(card, "Approve")
    await world.rita.clicks(await world.rita.proposes(refund(1)), "Approve")
    assert world.states == ["pending", "done"]
    assert "cannot approve your own" in world.finn.whispers[0]


async def test_group_membership_is_at_most_a_minute_old(world):
    await world.start(rules('tools = "delete_*"; approvers = "finance"'))
    card = await world.rita.proposes(DELETE)
    world.workspace.groups["SFINANCE"] = ["USAM"]
    await world.later(seconds=60)
    await world.finn.clicks(card, "Approve")
    assert world.states == ["pending"]
    await world.sam.clicks(card, "Approve")
    assert world.states == ["done"]
    assert [method for method, _ in world.slack.calls].count("usergroups.users.list") == 2


@pytest.mark.parametrize(
    "terms",
    [
        'approvers = "nobody"',
        "approvers = []",
        'approvers = "finance"; quorum = 2',
        'approvers = ["UGUEST", "UOUT", "UGONE"]',
        "quorum = { leads = 1, ULENA = 1 }",
    ],
)
async def test_if_too_few_could_approve_the_requester_hears_at_once(world, terms):
    await world.start(rules(f'tools = "delete_*"; {terms}'), roles="nobody = []")
    assert await world.finn.proposes(DELETE) is None
    assert "Too few people could approve" in world.result["error"]


async def test_a_quorum_counts_distinct_people_and_one_denial_ends_it(world):
    await world.start(TWO_OF_FINANCE)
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


async def test_someone_in_two_roles_counts_for_only_one_of_them(world):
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


@given(st.lists(PEOPLE, min_size=1, max_size=4), PEOPLE)
def test_a_quorum_is_met_exactly_when_each_seat_can_have_its_own_voter(seats, voters):
    possible = any(
        all(voter in seat for voter, seat in zip(order, seats, strict=True))
        for order in itertools.permutations(voters, len(seats))
    )
    assert Panel(frozenset("abcde"), tuple(seats)).is_met_by(voters) == possible
