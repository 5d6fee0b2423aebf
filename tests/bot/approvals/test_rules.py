"""Which rule decides, for whom, and within which cap."""

import json
from decimal import Decimal

import pytest

from askfirst import Change, read_tool, write_tool
from askfirst.bot.approvals.policy import lint
from askfirst.bot.approvals.policy.matching import Policy
from askfirst.bot.approvals.policy.rules import Rule
from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.slack.server import Fault
from askfirst.bot.demo.slack.workspace import Channel
from askfirst.tools.registry import Registry
from world import GENERAL, results_in, words

DELETE = call("delete_customer", customer_id=4)
ORDER = call("look_up_order", order_id=1001)


def rules(*tables):
    return "".join(f"[[rules]]\n{table.replace('; ', chr(10))}\n" for table in tables)


def refund(amount, order_id=1003, reason="broken"):
    return call("refund_order", order_id=order_id, amount=amount, reason=reason)


@read_tool(open_world=True)
def fetch(url: str) -> str:
    """Fetch a page."""
    return f"the page at {url}"


@write_tool
def pay(account: str, amount: Decimal) -> None:
    """Pay."""


@pytest.mark.parametrize(
    ("when", "proposal", "state"),
    [
        ("args.amount > 500", refund("500.01"), "done"),
        ("args.amount > 500", refund("500.00"), "pending"),
        ("args.amount > 500", refund("99"), "pending"),
        ("args.amount == 20", refund("20.00"), "done"),
        ("after.refunded >= before.paid", refund(749), "done"),
        ("before.age_days > 30", refund(1, 1004), "done"),
        ("before.age_days > 30", refund(1), "pending"),
        ("requester.email.endsWith('@example.com') && requester.id == 'URITA'", refund(1), "done"),
        ("'finance' in requester.roles", refund(1), "pending"),
        ("args.reason.lowerAscii() == 'broken'", refund(1, reason="BROKEN"), "done"),
        ("args.missing > 1", refund(1), "refused"),
        ("args.reason > 1", refund(1), "refused"),
        ("args.amount", refund(1), "refused"),
        ("args.order_id / 0 > 1", refund(1), "refused"),
    ],
)
async def test_a_condition_sees_arguments_preview_and_requester(world, when, proposal, state):
    allow = f'tools = "refund_order"; when = "{when}"; action = "allow"'
    await world.start(rules(allow, 'tools = "refund_*"'))
    await world.rita.proposes(proposal)
    assert world.states == [state]


async def test_the_first_match_decides_by_kind_user_and_channel_and_no_match_refuses(world):
    world.workspace.add(Channel("COPS", "ops"))
    await world.start(
        rules(
            'kind = "read"; users = "USAM"; action = "deny"; reason = "Ask Lena."',
            'kind = "read"; channels = ["COPS", "dm"]; action = "allow"',
            'kind = "read"; users = "finance"; action = "allow"',
        )
    )
    await world.sam.asks("go", ORDER, channel="COPS")
    assert "not allowed, by rule 1. Ask Lena." in world.result["error"]
    for person, channel in (
        (world.rita, "COPS"),
        (world.rita, world.rita.dm),
        (world.finn, GENERAL),
    ):
        await person.asks("go", ORDER, channel=channel)
    await world.rita.asks("go", ORDER)
    await world.rita.proposes(DELETE)
    assert world.states == ["refused", "done", "done", "done", "refused", "pending"]


async def test_allow_frees_a_write_only_by_its_exact_name(world):
    await world.start(rules('tools = ["*", "set_price"]; action = "allow"', 'tools = "delete_*"'))
    receipt = await world.rita.proposes(call("set_price", sku="KET-BLU", price=1))
    await world.rita.proposes(DELETE)
    await world.rita.proposes(refund(1))
    await world.rita.asks("go", ORDER)
    assert world.states == ["done", "pending", "refused", "done"]
    assert "*Allowed* by rule 1." in words(receipt)


async def test_a_denied_call_learns_nothing_from_its_preview(world):
    denial = 'tools = "refund_*"; when = "args.amount > 5"; action = "deny"'
    await world.start(rules(denial, 'tools = "refund_*"'))
    await world.rita.proposes(refund(9_999))
    assert "not allowed" in world.result["error"]
    assert "749" not in world.result["error"]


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


async def test_a_group_that_cannot_be_read_slips_past_no_denial(world):
    await world.start(rules('users = "finance"; action = "deny"', 'action = "allow"'))
    world.slack.faults["usergroups.users.list"].extend([Fault("internal_error")] * 20)
    await world.finn.asks("go", ORDER)
    assert world.states == ["refused"]
    assert "could not be checked" in world.result["error"]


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


CAPPED = 'tools = "pay"; action = "allow"; cap = {{ {}, period = "1h" }}'


async def paid(world, *payments):
    before = len(world.states)
    for person, account, amount in payments:
        await person.proposes(call("pay", account=account, amount=amount))
    return world.states[before:]


async def test_small_payments_do_not_slip_under_a_sum_for_one_account(world):
    settings = rules(CAPPED.format('sum = "args.amount", max = 0.3, per = "args.account"'), "")
    await world.start(settings, tools=[pay])
    rita, sam = world.rita, world.sam
    assert await paid(
        world,
        (rita, "A", 0.1),
        (sam, "a ", 0.1),
        (rita, "A", -0.1),
        (rita, "A", 0.01),
        (sam, "B", 0.3),
    ) == ["done", "done", "done", "pending", "done"]

    await world.start(rules('tools = "other"') + settings, tools=[pay])
    assert await paid(world, (sam, "A", 0.02)) == ["pending"]
    await world.later(minutes=61)
    assert await paid(world, (sam, "A", 0.27), (sam, "A", 0.03)) == ["done", "pending"]


async def test_a_count_for_each_user_and_past_the_last_cap_a_refusal(world):
    await world.start(rules(CAPPED.format('max = 1, per = "user"')), tools=[pay])
    payments = (world.rita, "A", 1), (world.rita, "B", 1), (world.sam, "C", 1), (world.sam, "D", 1)
    assert await paid(world, *payments) == ["done", "refused", "done", "refused"]
    assert "past the cap of rule 1" in world.result["error"]


async def test_calls_in_one_step_count_against_each_other_and_reads_can_be_capped(world):
    await world.start(rules('tools = "look_*"; action = "allow"; cap = { max = 2, period = "1h" }'))
    await world.rita.asks("go", [ORDER] * 3)
    assert world.states == ["done", "done", "refused"]


async def test_open_and_unknown_calls_count_and_denied_ones_do_not(world):
    capped = 'tools = "refund_*"; approvers = "requester"; cap = { max = 2, period = "1d" }'
    await world.start(rules(capped, 'tools = "refund_*"; approvers = "finance"'))
    await world.rita.clicks(await world.rita.proposes(refund(1, 1006)), "Approve")
    await world.rita.clicks(await world.rita.proposes(refund(2)), "Deny")
    under, over = await world.rita.proposes(refund(3)), await world.rita.proposes(refund(4))
    assert "the requester" in words(under)
    assert "1 of finance" in words(over)

    await world.rita.clicks(under, "Approve")
    assert world.states == ["unknown", "cancelled", "done", "pending"]


@pytest.mark.parametrize(("who", "key"), [("guest", "guests"), ("outsider", "external")])
async def test_guests_and_outsiders_take_part_only_as_far_as_the_settings_say(world, who, key):
    person = getattr(world, who)
    rule = rules(f'tools = "delete_*"; approvers = ["{person.id}", "leads"]')
    await world.start(rule)
    assert "only for full members" in world.answers(await person.asks("hello"))[0]
    assert not world.gemini.requests

    await world.start(f'{rule}[access]\n{key} = "ask"')
    assert world.answers(await person.asks("hello", "Hi.")) == ["Hi."]
    await person.clicks(card := await world.rita.proposes(DELETE), "Approve")
    assert world.states == ["pending"]

    await world.start(f'{rule}[access]\n{key} = "approve"')
    await person.clicks(card, "Approve")
    assert world.states == ["done"]


async def test_the_model_is_offered_and_shown_only_what_this_person_may_use(world):
    await world.start(
        rules(
            'tools = "look_up_customer"; users = "leads"; action = "allow"',
            'tools = "look_up_order"; when = "args.order_id == 1001"; action = "allow"',
            'tools = "look_up_order"; users = "leads"; action = "allow"',
        )
    )
    looks = [call("look_up_customer", customer_id=2), call("look_up_order", order_id=1003), ORDER]
    thread = await world.lena.asks("look", looks, "Found them.")
    assert "look_up_customer" in world.offered

    await world.sam.asks("what did you find?", "Not telling.", thread=thread)
    assert "look_up_customer" not in world.offered
    assert "look_up_order" in world.offered
    assert [list(result) for result in results_in(world.request)] == [
        ["error"],
        ["error"],
        ["output"],
    ]
    assert "budi@" not in json.dumps(world.request)
    assert "cleo@" not in json.dumps(world.request)

    await world.lena.asks("and me?", thread=thread)
    assert "budi@" in json.dumps(world.request)


@pytest.mark.parametrize("settings", ["", rules('action = "allow"; kind = "read"')])
async def test_the_requester_confirms_a_read_that_could_carry_data_out(world, settings):
    await world.start(settings, tools=[fetch])
    card = await world.rita.proposes(call("fetch", url="https://a.test/?q=secret"))
    await world.admin.clicks(card, "Approve")
    assert world.states == ["pending"]
    assert "https://a.test/?q=secret" in words(card)
    await world.rita.clicks(card, "Approve")
    assert world.result == {"output": "the page at https://a.test/?q=secret"}


async def test_a_rule_that_names_such_a_read_can_free_it(world):
    await world.start(rules('tools = "fetch"; action = "allow"'), tools=[fetch])
    assert await world.rita.proposes(call("fetch", url="https://a.test")) is None
    assert world.states == ["done"]


def test_rules_that_cannot_work_are_reported():
    @write_tool
    def previewed() -> None:
        """Doc."""

    previewed.preview(lambda: Change())
    tools = Registry({"test": [pay, fetch, previewed]})
    policy = Policy(
        [
            Rule(tools="payy"),
            Rule(tools="fetch", kind="write"),
            Rule(tools="prev*", action="allow"),
            Rule(tools="pay", when="has(args.note) && args.note == 'args.x' || before.a == 1"),
        ]
    )
    assert [mistake.split(",")[0] for mistake in lint.mistakes(policy, tools)] == [
        'rule 1: "payy" matches no tool. Did you mean `pay`?',
        'rule 2: "fetch" matches no write tool. Check its `kind`.',
        "rule 4 uses `before` or `after`",
        "rule 3 allows previewed only through a pattern",
    ]
