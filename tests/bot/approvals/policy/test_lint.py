"""Mistakes in the settings that are reported before any call is made."""

from decimal import Decimal

import pytest

from askfirst import Change, read_tool, write_tool
from askfirst.bot.approvals.policy import lint
from askfirst.bot.approvals.policy.matching import Policy
from askfirst.bot.approvals.policy.rules import Rule
from askfirst.bot.config.errors import SettingsError
from askfirst.tools.registry import Registry

PRIVATE = '[[rules]]\ntools = "look_up_customer"\naction = "allow"\nprivate = true\n'


@read_tool(open_world=True)
def fetch(url: str) -> str:
    """Fetch a page."""
    return f"the page at {url}"


@write_tool
def pay(account: str, amount: Decimal) -> None:
    """Pay."""


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ('[[rules]]\ncap = { max = 1, period = "1M" }', "minutes or months"),
        ("""[[rules]]\nwhen = "'finanse' in requester.roles\"""", "Did you mean `finance`"),
        ('[[rules]]\nwhen = "size(requester.role) > 0"', "not `role`"),
        (PRIVATE.replace("look_up", "lookup"), "Did you mean `look_up_customer`"),
        ('[sources.t]\ntype = "python"\npath = "~no-such-user/t.py"', "home folder"),
        ('[sources.t]\ntype = "python"\npath = "t.py"', "line 4: `ping` is no longer a tool"),
    ],
)
async def test_a_mistake_that_would_loosen_a_rule_or_lose_a_tool_stops_the_start(
    world, settings, advice
):
    source = 'from askfirst import read_tool\n@staticmethod\n@read_tool\ndef ping():\n    "Ping."'
    (world.folder / "t.py").write_text(source)
    with pytest.raises(SettingsError, match=advice):
        await world.start(settings)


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
