import asyncio
import json
import re
from types import SimpleNamespace

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from askfirst import read_tool
from askfirst.bot.demo.gemini.server import call, error, text
from askfirst.bot.demo.slack.server import Fault
from askfirst.bot.slack.api import Api, open_api
from askfirst.bot.slack.delivery import progress
from askfirst.bot.slack.manifest import AGENT_SCOPE
from askfirst.bot.slack.text import BREAK, for_stream, split
from world import GENERAL, MENTION, results_in, until, words

AGENT = "agent = true"


@pytest.fixture(autouse=True)
def quick_indicators(monkeypatch):
    for name in ("SHOW_AFTER", "NAME_TOOLS_AFTER", "POLL_SECONDS"):
        monkeypatch.setattr(progress, name, 0.01)


@pytest.fixture
def slow():
    released = asyncio.Event()

    @read_tool
    async def slow() -> str:
        """Take a while."""
        await released.wait()
        return "at last"

    slow.released = released
    return slow


async def streaming_answer(world, first, *rest):
    """Ask, and return once the first words show. The rest come when the event is set."""
    released = asyncio.Event()
    world.gemini.hold = released
    world.replies.append([text(first), *rest])
    root = await world.outsider.hasty.say(GENERAL, f"{MENTION} go")
    await until(lambda: words(world.thread(root)).strip())
    return root, released


async def start_agent(world, **more):
    world.slack.scopes.add(AGENT_SCOPE)
    await world.start('[access]\nexternal = "ask"', slack=AGENT, **more)


@pytest.mark.parametrize("slack", ["", AGENT], ids=["plain", "agent features refused"])
async def test_a_long_turn_shows_life_and_its_tool_and_leaves_neither_behind(world, slow, slack):
    await world.start(tools=[slow], slack=slack)
    world.replies.extend([call("slow"), "Done."])
    root = await world.rita.hasty.say(GENERAL, f"{MENTION} go")
    await until(lambda: root.get("reactions") and "Using slow" in words(world.thread(root)))
    slow.released.set()
    await world.settle()
    assert world.answers(root) == ["Done."]
    assert root["reactions"] == []


async def test_an_answer_is_streamed_to_its_author_and_then_replaced_whole(world):
    await start_agent(world)
    root, released = await streaming_answer(world, "Hello <!here> and <!chan", text("nel> all."))
    (message,) = world.thread(root)
    assert root["status"] == "processing"
    assert words(message) == f"Hello <{BREAK}!here> and "
    released.set()
    await world.settle()
    assert world.thread(root) == [message]
    assert words(message).replace(BREAK, "").splitlines()[0].endswith("<!channel> all.")
    assert root["status"] == "active"
    assert "is_streaming" not in message
    world.gemini.hold = None
    await world.outsider.asks("again", "Fine.", thread=root)  # so the signature came back whole


async def test_words_before_a_call_are_taken_back_and_the_card_is_an_ordinary_message(world):
    await start_agent(world)
    root, released = await streaming_answer(
        world, "I have now deleted them. ", call("delete_customer", customer_id=4)
    )
    released.set()
    await world.settle()
    assert world.thread(root) == world.cards(root)
    assert root["status"] == "suspended"


async def test_a_stream_that_is_deleted_late_leaves_a_waiting_session_suspended(world):
    await start_agent(world)
    root, released = await streaming_answer(
        world, "I will delete them. ", call("delete_customer", customer_id=4)
    )
    world.slack.faults["chat.stopStream"].append(Fault(retry_after=5))
    released.set()
    await world.settle()
    await world.later(seconds=6)
    assert root["status"] == "suspended"


async def test_a_session_stays_suspended_while_its_card_waits_through_another_answer(world):
    await start_agent(world)
    card = await world.rita.proposes(call("delete_customer", customer_id=4))
    root = world.root_of(card)
    world.gemini.hold = released = asyncio.Event()
    world.replies.append([text("It is still "), text("waiting.")])
    await world.rita.hasty.say(GENERAL, f"{MENTION} well?", root["ts"])
    await until(lambda: "It is still" in words(world.thread(root)))
    released.set()
    await world.settle()
    assert root["status"] == "suspended"


@pytest.mark.parametrize("ending", ["Deny", "stop"])
async def test_a_session_is_active_again_once_its_card_is_decided(world, monkeypatch, ending):
    monkeypatch.setattr(
        progress, "SHOW_AFTER", 60
    )  # so that no turn is slow enough for an indicator
    await start_agent(world)
    card = await world.rita.proposes(call("delete_customer", customer_id=4))
    root = world.root_of(card)
    assert root["status"] == "suspended"
    if ending == "stop":
        await world.rita.asks("stop", thread=root)
    else:
        await world.admin.clicks(card, ending)
    assert root["status"] == "active"


@pytest.mark.parametrize("method", ["chat.startStream", "chat.appendStream", "chat.update"])
async def test_a_stream_that_slack_refuses_or_ends_loses_nothing(world, method):
    await start_agent(world)
    world.slack.faults[method].append(Fault("message_not_in_streaming_state"))
    world.gemini.hold = released = asyncio.Event()
    world.replies.append("Every word of this is needed by the reader.")
    root = await world.rita.hasty.say(GENERAL, f"{MENTION} go")
    await until(lambda: not world.slack.faults[method] or words(world.thread(root)).strip())
    released.set()
    await world.settle()
    assert world.answers(root) == ["Every word of this is needed by the reader."]


async def test_a_stream_near_slacks_time_limit_gets_no_more_words(world, monkeypatch):
    await start_agent(world)
    root, _ = await streaming_answer(world, "Shown so far ")
    (message,) = world.thread(root)
    async with open_api(world.slack.api_url, world.slack.bot_token) as api:
        clock = SimpleNamespace(monotonic=lambda: 0)
        monkeypatch.setattr(progress, "time", clock)
        stream = progress.Stream(api, GENERAL, message["ts"])
        clock.monotonic = lambda: 239
        await stream.send_new_text("early ")
        clock.monotonic = lambda: 241
        await stream.send_new_text("early late ")
    assert words(message) == "Shown so far early "


async def test_slacks_stop_button_ends_the_turn(world):
    await start_agent(world)
    root, _ = await streaming_answer(world, "Once upon a time there was a kettle")
    event = {
        "type": "agent_session_stopped",
        "channel": GENERAL,
        "thread_ts": root["ts"],
        "user": "UOUT",
    }
    await world.outsider.send_event(event)
    await world.settle()
    assert world.answers(root) == ["Stopped."]
    assert root["status"] == "active"


@pytest.mark.parametrize("ending", [[], [error(503, "down", "UNAVAILABLE")]], ids=["cut", "error"])
async def test_a_stream_that_breaks_off_runs_nothing_and_is_asked_again(world, ending):
    await start_agent(world)
    chunks = [
        {"candidates": [{"content": {"parts": [call("delete_customer", customer_id=4)]}}]},
        *ending,
    ]
    events = "".join(f"data: {json.dumps(chunk)}\r\n\r\n" for chunk in chunks)
    root = await world.rita.asks(
        "go", web.Response(text=events, content_type="text/event-stream"), "Hi."
    )
    assert world.states == []
    assert world.answers(root) == ["Hi."]


async def test_an_indicator_that_a_crash_left_behind_is_cleared_away(world):
    source = 'import askfirst, time\n@askfirst.read_tool\ndef slow():\n  "Wait."\n  time.sleep(99)'
    (world.folder / "slow.py").write_text(source)
    world.configure('[sources.s]\ntype = "python"\npath = "slow.py"')
    await world.run_process()
    world.replies.append(call("slow"))
    root = await world.rita.hasty.say(GENERAL, f"{MENTION} go")
    await until(lambda: "Using" in words(world.thread(root)))
    await world.start()
    await world.later(seconds=30)
    assert "Using" not in words(world.thread(root))
    assert not root["reactions"]


async def test_a_status_that_slack_failed_to_clear_is_cleared_later(world):
    await start_agent(world)
    root, released = await streaming_answer(world, "All of this is ", text("the answer."))
    world.slack.faults["agents.sessions.setStatus"].append(Fault("service_unavailable"))
    released.set()
    await world.settle()
    assert root["status"] == "active"


async def test_the_status_is_cleared_when_the_model_fails(world):
    async def failing(request):
        await until(lambda: any(m.get("status") for m in world.workspace.messages))
        return error(400, "No.")

    await start_agent(world)
    world.gemini.script = failing
    assert (await world.rita.asks("go"))["status"] == "active"


@pytest.mark.parametrize("trouble", ["closed by Slack", "too old", "too long"])
async def test_an_answer_is_whole_whatever_becomes_of_its_stream(world, monkeypatch, trouble):
    rest = " ".join(f"w{n}" for n in range(6_000 if trouble == "too long" else 20))
    await start_agent(world)
    root, released = await streaming_answer(world, "It starts ", text(rest))
    if trouble == "closed by Slack":
        for method in ("chat.appendStream", "chat.stopStream"):
            world.slack.faults[method].extend([Fault("message_not_in_streaming_state")] * 5)
    if trouble == "too old":
        monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: float("inf")))
    released.set()
    await world.settle()
    assert " ".join(world.answers(root)).split() == f"It starts {rest}".split()


async def test_an_answer_does_not_replace_a_stream_that_is_being_deleted(world, monkeypatch):
    delete, held = Api.delete, []

    async def slow_delete(*arguments):
        held.append(arguments)
        await until(lambda: "the answer" in words(world.posted()))
        await delete(*arguments)

    monkeypatch.setattr(Api, "delete", slow_delete)
    monkeypatch.setattr(progress, "RENEW_AFTER", 3_600)
    await start_agent(world)
    root, released = await streaming_answer(world, "All of this is ", text("the answer."))
    world.offset += progress.LEASE + 1
    await until(lambda: held)
    released.set()
    await world.settle()
    assert world.answers(root) == ["All of this is the answer."]


async def test_indicators_outlast_their_lease_while_the_turn_goes_on(world, slow, monkeypatch):
    def lease():
        return world.rows("SELECT MIN(not_before) FROM outbox WHERE purpose = 'retract'")[0][0]

    monkeypatch.setattr(progress, "RENEW_AFTER", 0.01)
    await world.start(tools=[slow])
    world.replies.extend([call("slow"), "Done."])
    root = await world.rita.hasty.say(GENERAL, f"{MENTION} go")
    await until(lambda: "Using slow" in words(world.thread(root)))
    for _ in range(4):
        world.offset += progress.LEASE / 2
        await until(lambda: lease() > world.bot.store.read.now + progress.LEASE * 0.75)
        await world.bot.sweep()
    assert root["reactions"]
    assert "Using slow" in words(world.thread(root))
    slow.released.set()
    await world.settle()
    assert world.answers(root) == ["Done."]
    assert not root["reactions"]


async def test_in_a_flood_only_so_many_turns_show_indicators(world, slow, monkeypatch):
    monkeypatch.setattr(progress, "MAX_AT_ONCE", 2)
    await world.start(tools=[slow])
    world.gemini.script = lambda request: [text("Done.") if results_in(request) else call("slow")]
    roots = [await world.rita.hasty.say(GENERAL, f"{MENTION} go") for _ in range(5)]
    await until(lambda: len(world.states) == 5 and words(world.posted()).count("Using") == 2)
    assert sum(bool(root.get("reactions")) for root in roots) == 2
    slow.released.set()
    await world.settle()
    assert [world.answers(root) for root in roots] == [["Done."]] * 5


PIECES = ["<", "!", "@", "here", "channel", ">", " ", "\n", "U1", "[a]", "(", "http://x", "|", ")"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=4).map("".join), max_size=12))
def test_no_mention_or_hidden_link_forms_across_the_pieces_of_a_stream(chunks):
    so_far = sent = shown = ""
    for chunk in [*chunks, " "]:
        so_far += chunk
        whole = progress.whole_words(so_far)
        shown, sent = shown + for_stream(whole[len(sent) :]), whole
    assert not re.search(
        r"<@U|<!(here|channel)\b|(?<![a-z0-9])@(here|channel)\b|\]\(|<http://x\|", shown, re.I
    )
    assert shown.replace(BREAK, "").replace(" ", "") == so_far.replace(" ", "")


def test_a_split_table_stays_a_table():
    heading = "| a | b |\n|---|---|\n"
    parts = split(f"Here:\n\n{heading}" + "".join(f"| {n} | x |\n" for n in range(200)), 500)
    assert all(heading in part for part in parts)
    assert all(len(part) <= 500 for part in parts)
    assert re.findall(r"\| (\d+) \|", "\n".join(parts)) == [str(n) for n in range(200)]


def test_in_a_crowd_an_indicator_comes_later_but_still_comes(monkeypatch):
    monkeypatch.undo()
    waits = [progress.wait_before_showing(others) for others in (0, 50, 5_000)]
    assert waits == pytest.approx([0.3, 1.3, 2.0])
