"""`[[checks]]`, `rules replay`, and warnings about settings that can never work."""

import pytest

from askfirst.bot.config import checks, mistakes
from askfirst.bot.config.loader import load
from manual import examples
from proposals import FINANCE, ORDER, PRICE, refund, rules

RULES = rules(
    """name = "freeze"; kind = "write"; when = "now.hour >= 18"; action = "deny\"""",
    'name = "own"; tools = "refund_order"; when = "args.amount < 9"; approvers_from = "before.by"',
    'name = "large"; tools = "refund_order"; approvers = "finance"; quorum = 2',
    'tools = "set_price"; users = "finance"; action = "allow"; cap = { max = 5, period = "day" }',
)
SMALL = 'tool = "refund_order"; args = { order_id = 77, amount = 5, reason = "a" }'
LARGE = SMALL.replace("5", "600")
PRICED = 'tool = "set_price"; args = { sku = "NONE", price = 1 }; roles = "SFINANCE"'


def check(lines, expect):
    return f'[[checks]]\nuser = "URITA"\n{lines.replace("; ", chr(10))}\nexpect = {{ {expect} }}\n'


async def failures(world, settings, top=""):
    config = load(world.configure(settings, top=top), world.variables)
    async with config.open_tools() as tools:
        return [*await checks.failures(config, tools), *mistakes.find(config.settings, tools)]


async def test_checks_pass_with_no_slack_and_no_such_records(world):
    passing = [
        check(LARGE, 'action = "ask", rule = "large", approvers = "finance", quorum = 2'),
        check(f"{LARGE}; now = 2027-01-04T18:00:00", 'action = "deny", rule = 1'),
        check(f'{LARGE}; now = "2027-01-04T11:00Z"', 'action = "deny", rule = "freeze"'),
        check(f'{SMALL}; before = {{ by = "A@b.co" }}', 'action = "ask", approvers = "a@b.co"'),
        check(PRICED, 'action = "allow"'),
        check(f'{PRICED}; via = "schedule"', 'action = "ask", approvers = "requester"'),
        check(f"{PRICED}; used = 5", 'action = "deny"'),
        check(PRICED.rpartition(";")[0], 'action = "deny", rule = "no rule"'),
        check('tool = "search_products"', 'action = "allow", rule = "the default"'),
    ]
    assert await failures(world, RULES + "".join(passing), 'timezone = "Asia/Jakarta"') == []


@pytest.mark.parametrize(
    ("failing", "cause"),
    [
        (check(LARGE, 'action = "allow"'), "expected action = allow; rule 3 (large) asks 2 of"),
        (check(LARGE, 'action = "ask", rule = "own"'), "rule = own; rule 3 (large)"),
        (check(LARGE, 'action = "ask", quorum = 1'), "quorum = 1"),
        (check(SMALL, 'action = "deny"'), "Give the check the `before`"),
        (check('tool = "refund_order"', 'action = "deny"'), "cannot be checked: order_id"),
        (check('tool = "refund"', 'action = "deny"'), "no tool called refund"),
        ('[schedules.a]\ncron = "@daily"\nuser = "URITA"\ntool = "set_prise"', "no such tool"),
        ('[schedules.a]\ncron = "@daily"\nuser = "URITA"\ntool = "set_price"', "does not take"),
        (rules('tools = "email_send"; approvers_from = "before.a"'), "has no preview"),
    ],
)
async def test_a_failure_names_its_cause(world, failing, cause):
    [failure] = await failures(world, RULES + failing)
    assert cause in failure


async def test_a_failed_check_stops_the_command_doctor_and_a_reload(world):
    await world.start(FINANCE)
    world.configure(RULES + check(LARGE, 'action = "allow"'))
    reply = await world.admin.runs("reload")
    assert "Nothing was changed" in reply
    assert "checks[1]: refund_order: expected" in reply
    assert list(world.bot.gate.policy.rules) == ["rule 1"]
    for command in (["rules", "check"], ["doctor"]):
        status, output = await world.command(*command)
        assert status == 1
        assert "checks[1]: refund_order: expected" in output


async def test_the_docs_checks_pass(world):
    world.configure(examples("docs/rule-checks.md", "toml")[0].partition("\n\n")[2])
    status, output = await world.command("rules", "check", SLACK_BOT_TOKEN="", GEMINI_API_KEY="")
    assert status == 0
    assert output.endswith("2 passed, 0 failed.\n")


async def test_replay_lists_what_other_rules_would_decide_differently(world):
    old = rules('tools = "set_price"; action = "deny"', 'tools = "refund_order"; action = "allow"')
    await world.start(old)
    for proposal in (ORDER, refund(1), refund(2), refund(3), PRICE):
        await world.rita.proposes(proposal)
    assert "0 of 5 would be decided differently" in (await world.command("rules", "replay"))[1]
    cap = 'cap = { sum = "args.amount", max = 3, period = "1d" }'
    world.configure(rules(f'tools = "refund_order"; action = "allow"; {cap}') + FINANCE)
    status, output = await world.command("rules", "replay", "--since", "30d")
    assert status == 0
    assert [line.split(",")[0] for line in output.splitlines() if line[0] == "#"] == [
        "#4 refund_order",
        "#5 set_price",
    ]
    assert "  then: rule 2 allows it\n  now:  rule 2 asks 1 of finance" in output
