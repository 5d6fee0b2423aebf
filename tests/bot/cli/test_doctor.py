import pytest

from askfirst.bot.demo.gemini.rules import declarations
from askfirst.tools.sources.base import Source
from obliging import obliging
from world import GENERAL

BROKEN = '[sources.mine]\ntype = "python"\npath = "missing.py"\n'
DOWN = '[sources.mine]\ntype = "mcp"\ncommand = ["false"]\n'


async def test_a_warning_from_a_source_is_printed_and_does_not_fail(doctor, monkeypatch):
    async def warnings(self):
        return ["The database user can also read `salaries`."]

    monkeypatch.setattr(Source, "warnings", warnings)
    result = await doctor()
    assert result.passed
    assert result.marked("warn")["Source shop"] == "The database user can also read `salaries`."


async def test_without_live_nothing_is_posted(doctor, world):
    await doctor()
    assert not [method for method, _ in world.slack.calls if method.startswith(("chat", "files"))]


@pytest.mark.parametrize("source", [BROKEN, DOWN])
async def test_with_one_source_missing_the_model_gets_the_others_tools(doctor, world, source):
    world.configure(source)
    result = await doctor()
    declared = [declaration["name"] for declaration in declarations(world.request)]
    assert "refund_order" in declared
    assert f"takes {len(declared)} tools" in result.marked("ok")["Model"]


@pytest.mark.parametrize("live", [None, GENERAL])
async def test_it_says_what_a_missing_source_leaves_unchecked(doctor, world, live):
    world.gemini.script = obliging
    world.configure(BROKEN)
    skipped = (await doctor(live)).marked("skip")
    assert list(skipped) == ["Model tools", "Rules"]
    assert "from mine" in skipped["Model tools"]


async def test_it_says_that_a_refused_token_stops_the_live_check(doctor, world, monkeypatch):
    variables = world.variables | {"SLACK_BOT_TOKEN": "xoxb-wrong"}
    monkeypatch.setattr(type(world), "variables", variables)
    world.gemini.script = obliging
    assert "--live" in (await doctor(GENERAL)).marked("skip")["Slack"]


async def test_an_id_that_slack_does_not_know_is_called_that(doctor, world):
    world.configure(roles='desk = ["U0000000000"]')
    assert "nobody with this id" in (await doctor()).failures["User U0000000000"]
