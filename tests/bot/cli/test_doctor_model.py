"""`askfirst doctor --live`, against the models' stand-ins."""

import re

import pytest

from askfirst.bot.cli.doctor_model import MAX_NAMED, SAMPLE
from askfirst.bot.demo.gemini.rules import declarations
from askfirst.bot.demo.gemini.server import call, error, text
from askfirst.tools.registry import BUILTIN_NAMES, LATER
from obliging import obliging
from providers.chat import LocalChat
from providers.messages import LocalAnthropic
from providers.responses import LocalOpenAI
from providers.stand_in import Step
from world import GENERAL, results_in

TOOL = '''
@read_tool
def look_{n}(key: str) -> None:
    """Look something up."""
    Path(__file__).with_name("ran").touch()
'''
UNEXPLAINED = error(400, "Request contains an invalid argument.")


def with_tools(world, count, settings=""):
    imports = "from pathlib import Path\nfrom askfirst import read_tool\n"
    code = imports + "".join(TOOL.format(n=n) for n in range(count))
    (world.folder / "many.py").write_text(code)
    world.configure(f'[sources.many]\ntype = "python"\npath = "many.py"\n{settings}')


def declared(request):
    return {declaration["name"] for declaration in declarations(request)}


def refusing(world, is_refused):
    world.gemini.script = lambda r: UNEXPLAINED if is_refused(declared(r)) else obliging(r)


async def test_the_call_is_made_with_all_tools_declared_and_is_not_forced(doctor, world):
    world.gemini.script = obliging
    assert (await doctor(GENERAL)).passed
    for request in list(world.gemini.requests)[-2:]:
        assert declared(request) >= {"refund_order", "email_send", SAMPLE.name, *BUILTIN_NAMES}
        assert request["toolConfig"]["functionCallingConfig"]["mode"] == "AUTO"
    assert "code" in world.result["output"]


async def test_many_tools_are_all_declared_as_many_at_a_time_as_the_bot_would(doctor, world):
    world.gemini.script = obliging
    with_tools(world, 130)
    assert "40 at a time" in (await doctor(GENERAL)).marked("ok")["Model tools"]
    requests = [
        declared(request) - {SAMPLE.name, LATER, *BUILTIN_NAMES}
        for request in world.gemini.requests
    ]
    assert set().union(*requests) >= {f"look_{n}" for n in range(130)}
    assert max(map(len, requests)) == 40


async def test_without_live_it_says_how_many_tools_were_not_tried(doctor, world):
    with_tools(world, 130)
    assert "more are tried only with --live" in (await doctor()).marked("skip")["Model tools"]


async def test_no_tool_runs_even_if_the_model_calls_it(doctor, world):
    calls = [call("look_0", key="a"), call(SAMPLE.name, word="ping")]
    world.gemini.script = lambda request: obliging(request) if results_in(request) else calls
    with_tools(world, 1)
    assert (await doctor(GENERAL)).passed
    assert not (world.folder / "ran").exists()


async def test_each_refused_tool_is_named_and_the_call_is_tried_without_them(doctor, world):
    with_tools(world, 130)
    refusing(world, lambda names: names & {"look_7", "look_120"})
    result = await doctor(GENERAL)
    said = result.failures["Model tools"]
    assert re.findall(r"refuses (\w+) \(from many\)", said) == ["look_7", "look_120"]
    assert "HTTP 400: Request contains an invalid argument." in said
    assert "Tool call" in result.marked("ok")


async def test_tools_that_are_refused_only_together_are_told_apart(doctor, world):
    with_tools(world, 20)
    refusing(world, lambda names: names >= {"look_0", "look_19"})
    said = (await doctor(GENERAL)).failures["Model tools"]
    assert "refuses look_19 (from many): too much at once" in said


async def test_the_search_for_refused_tools_is_bounded(doctor, world):
    with_tools(world, 130)
    refusing(world, lambda names: any(name.startswith("look") for name in names))
    result = await doctor(GENERAL)
    assert result.failures["Model tools"].count("refuses") >= MAX_NAMED
    assert len(world.gemini.requests) < 200
    assert "more may be refused" in result.marked("skip")["Model tools"]


async def test_no_tool_is_blamed_when_every_request_is_refused(doctor, world):
    refusing(world, lambda names: True)
    failures = (await doctor(GENERAL)).failures
    assert list(failures) == ["Model"]
    assert "Request contains an invalid argument" in failures["Model"]


async def test_the_tools_of_working_sources_are_tried_beside_a_broken_one(doctor, world):
    world.gemini.script = obliging
    world.configure('[sources.lost]\ntype = "python"\npath = "lost.py"')
    assert list((await doctor(GENERAL)).failures) == ["Source lost"]
    assert "refund_order" in declared(world.request)


@pytest.mark.parametrize(
    ("first", "second", "said"),
    [
        ([text("No.")], None, "even when forced"),
        ([call(SAMPLE.name)], None, "lacks the argument"),
        (None, [text("The code is 1234.")], 'result, and gave "The code is 1234."'),
        (None, error(400, "Function response is malformed."), "Function response is malformed."),
    ],
)
async def test_a_broken_round_trip_fails(doctor, world, first, second, said):
    world.gemini.script = lambda r: (second if results_in(r) else first) or obliging(r)
    assert said in (await doctor(GENERAL)).failures["Tool call"]


async def test_a_model_that_must_be_forced_passes_with_a_warning(doctor, world):
    def reluctant(request):
        is_forced = request["toolConfig"]["functionCallingConfig"]["mode"] == "ANY"
        return obliging(request) if is_forced or results_in(request) else [text("No.")]

    world.gemini.script = reluctant
    result = await doctor(GENERAL)
    assert result.passed
    assert "only when forced" in result.marked("warn")["Tool call"]


async def test_the_call_is_forced_and_streamed_if_the_bots_are(doctor, world):
    world.gemini.script = obliging
    world.slack.scopes.add("assistant:write")
    world.configure(model='tool_choice = "any"', slack="agent = true")
    assert (await doctor(GENERAL)).passed
    request = world.gemini.requests[-2]
    assert request["toolConfig"]["functionCallingConfig"]["mode"] == "ANY"
    assert request["path"].endswith(":streamGenerateContent")


class Echo(Step):
    """Repeats the results in the request that it answers."""

    def __init__(self, api):
        self.api, self.calls, self.ending = api, [], "whole"

    @property
    def text(self):
        return str(self.api.seen.results)


@pytest.mark.parametrize("kind", [LocalOpenAI, LocalAnthropic, LocalChat])
async def test_a_fallback_of_another_provider_makes_the_round_trip_too(doctor, world, kind):
    world.gemini.script = obliging
    async with kind().serving() as api:
        api.steps += [Step("ok"), Step("ok"), Step(calls=[(SAMPLE.name, {"word": "a"})]), Echo(api)]
        world.configure(
            model=f'[model.fallback]\nprovider = "{api.provider}"\nname = "{api.model}"\n'
            f'base_url = "{api.url}"\napi_key = "{api.api_key}"'
        )
        result = await doctor(GENERAL)
    assert f"{api.model} called a sample tool" in result.marked("ok")["Tool call"]
    assert api.refusals == []


async def test_a_server_of_ones_own_that_cannot_be_reached_is_not_blamed_on_a_key(world):
    async with LocalChat().serving() as server:
        url = server.url.replace("http:", "https:")
        world.configure(model=f'provider = "openai-compatible"\nname = "m"\nbase_url = "{url}"')
        _, output = await world.command("doctor")
    assert "the scheme, host and port of `base_url`" in output
