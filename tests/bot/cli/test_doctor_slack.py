"""`askfirst doctor --live`, against the local Slack."""

import asyncio
import copy
import json
import re

import pytest

from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.slack.actor import controls
from askfirst.bot.demo.slack.server import Fault
from askfirst.bot.demo.slack.workspace import BOT_USER_ID, Channel
from askfirst.bot.slack import message_size
from askfirst.bot.slack.cards.status import HEADLINES
from askfirst.bot.slack.live import tracking
from askfirst.storage.records import CallState
from live_check import intercept, left, refuse, sent, use_agent
from obliging import obliging
from world import GENERAL, is_card, words

pytestmark = pytest.mark.usefixtures("ready_for_live")


@pytest.mark.installed
async def test_the_command_passes_and_leaves_nothing(world):
    use_agent(world)
    status, output = await world.command("doctor", "--live", GENERAL)
    print(output)
    assert status == 0
    assert not re.search(r"(?m)^(FAIL|skip|warn)", output)
    assert left(world) == []
    assert not (world.folder / "askfirst.db").exists()


async def test_a_card_is_posted_and_updated_in_every_state(doctor, world):
    await doctor(GENERAL)
    for method in ("chat.postMessage", "chat.update"):
        titles = {words(m["blocks"][0]) for m in sent(world, method) if is_card(m)}
        assert titles == {f"{HEADLINES[state]}: Sample only" for state in CallState}


async def test_the_largest_card_is_as_large_as_the_bot_draws_them(doctor, world):
    world.workspace.max_message_chars = message_size.MAX_CHARS * 98 // 100
    failures = (await doctor(GENERAL)).failures
    assert list(failures) == ["Largest card"]
    assert "msg_blocks_too_long" in failures["Largest card"]


async def test_an_answer_that_is_too_large_is_split_as_the_bot_splits_it(doctor, world):
    world.workspace.max_message_chars = 8_000
    said = (await doctor(GENERAL)).marked("ok")["Longest answer"]
    assert "in 2 parts (chat.postMessage: msg_blocks_too_long)" in said
    assert left(world) == []


async def test_the_samples_stay_in_one_thread_and_mention_nobody(doctor, world):
    await doctor(GENERAL)
    posts = sent(world, "chat.postMessage")
    shown = json.dumps([(m["text"], m["blocks"]) for m in posts + sent(world, "chat.update")])
    assert len([post for post in posts if not post.get("thread_ts")]) == 1
    assert set(re.findall(r'(?:<@|"user_id": ")(\w+)', shown)) == {BOT_USER_ID}
    assert set(re.findall(r"<!(\w+)", shown)) == {"date"}


async def test_no_button_of_a_sample_acts_on_a_running_bot(doctor, world):
    refund = call("refund_order", order_id=1003, amount=20, reason="dented")
    world.gemini.script = lambda request: [refund]
    await world.start()
    await world.rita.proposes()
    entries = world.rows("SELECT COUNT(*) FROM audit")
    world.gemini.script = obliging
    shown = []

    def keeping(usual, arguments):
        reply = usual(arguments)
        shown.append(copy.deepcopy(reply["message"]))
        return reply

    intercept(world, "chat.postMessage", keeping)
    assert (await doctor(GENERAL)).passed
    assert world.rows("SELECT COUNT(*) FROM audit") == entries

    buttons = {label: message for message in shown for label in controls(message)}
    assert {"Approve", "Deny", "Edit", "Undo", "It happened", "Good answer"} <= buttons.keys()
    for label, message in buttons.items():
        await world.admin.clicks(message, label)
    assert world.states == ["pending"]
    assert world.rows("SELECT COUNT(*) FROM votes") == [(0,)]
    assert world.admin.form is None


@pytest.mark.parametrize(
    ("subject", "method", "holding"),
    [
        *((f"Card, {state}", "chat.postMessage", HEADLINES[state]) for state in CallState),
        ("Card, expired", "chat.update", HEADLINES[CallState.EXPIRED]),
        ("Channel", "conversations.info", ""),
        ("Message", "chat.postMessage", ""),
        ("Members", "conversations.members", ""),
        ("Reaction", "reactions.add", ""),
        ("Reaction", "reactions.remove", ""),
        ("Largest card", "chat.postMessage", "cannot show everything"),
        ("Largest card", "chat.update", "cannot show everything"),
        ("Sheet card", "chat.update", '"Stop"'),
        ("Answer", "chat.postMessage", "A sample answer"),
        ("Longest answer", "chat.postMessage", '"markdown", "text": "sample text'),
        ("Table", "chat.postMessage", '"table"'),
        ("Largest result", "chat.postMessage", "returned:"),
        *((f"Chart, {k}", "chat.postMessage", f'"{k}"') for k in ("bar", "line", "area", "pie")),
        ("Stream", "chat.startStream", ""),
        ("Stream", "chat.appendStream", ""),
        ("Stream", "chat.stopStream", ""),
        ("Stream", "chat.update", "streamed answer"),
        ("Agent status", "agents.sessions.setStatus", "suspended"),
        ("Metadata", "conversations.history", ""),
        ("Thread", "conversations.replies", "oldest"),
        ("File upload", "files.getUploadURLExternal", ""),
        ("File upload", "files.completeUploadExternal", ""),
        ("File download", "files.info", ""),
    ],
)
async def test_a_check_fails_with_slacks_own_error(doctor, world, subject, method, holding):
    use_agent(world)
    refuse(world, method, holding, "some_new_error")
    result = await doctor(GENERAL)
    assert not result.passed
    assert result.failures[subject].startswith(f"{method}: some_new_error")
    assert "Tool call" in result.marked("ok")
    if subject != "Thread":  # the message that shares the file cannot be found then
        assert left(world) == []


async def test_a_private_channel_is_found_by_name(doctor, world):
    world.workspace.add(Channel("CSECRET", "secret", members={"UADMIN", "URITA"}))
    assert (await doctor("#secret")).marked("ok")["Members"] == "2 in the channel"


async def test_slacks_explanation_is_printed(doctor, world):
    why = "[ERROR] unsupported type: table [json-pointer:/blocks/1/type]"
    refusal = {"ok": False, "error": "invalid_blocks", "response_metadata": {"messages": [why]}}
    intercept(
        world, "chat.postMessage", lambda usual, a: refusal if "raw_text" in str(a) else usual(a)
    )
    assert (await doctor(GENERAL)).failures == {
        "Table": f"chat.postMessage: invalid_blocks ({why})"
    }


async def test_metadata_that_an_update_drops_is_noticed(doctor, world):
    def forgetful(usual, arguments):
        world.workspace.find(GENERAL, arguments["ts"]).pop("metadata", None)
        return usual(arguments)

    intercept(world, "chat.update", forgetful)
    assert "after an update" in (await doctor(GENERAL)).failures["Metadata"]


async def test_a_thread_that_comes_back_short_is_noticed(doctor, world):
    intercept(world, "conversations.replies", lambda usual, a: usual(a | {"cursor": "15"}))
    assert "did not come back" in (await doctor(GENERAL)).failures["Thread"]


async def test_a_sign_in_page_in_place_of_the_file_is_noticed(doctor, world):
    def revoking(usual, arguments):
        world.slack.scopes.remove("files:read")
        return usual(arguments)

    intercept(world, "files.info", revoking)
    assert "sign-in page" in (await doctor(GENERAL)).failures["File download"]


async def test_a_file_that_comes_back_changed_is_noticed(doctor, world):
    def changing(usual, arguments):
        world.workspace.files[arguments["file"]].data += b"more"
        return usual(arguments)

    intercept(world, "files.info", changing)
    assert "other bytes" in (await doctor(GENERAL)).failures["File download"]


async def test_a_file_that_is_shown_late_is_waited_for(doctor, world):
    def late(usual, arguments):
        asyncio.get_running_loop().call_later(0.1, usual, arguments)
        return {"files": []}

    intercept(world, "files.completeUploadExternal", late)
    assert (await doctor(GENERAL)).passed
    assert left(world) == []


async def test_a_file_that_is_never_shown_fails(doctor, world, monkeypatch):
    monkeypatch.setattr(tracking, "SHARE_SECONDS", 0)
    intercept(world, "files.completeUploadExternal", lambda usual, arguments: {"files": []})
    assert list((await doctor(GENERAL)).failures) == ["File upload"]
    assert left(world) == []


async def test_a_rate_limit_is_waited_out(doctor, world):
    for method in ("chat.postMessage", "chat.stopStream", "chat.delete"):
        world.slack.faults[method] += [Fault(retry_after=0)] * 2
    assert (await doctor(GENERAL)).passed
    assert left(world) == []


async def test_a_rate_limit_that_lasts_fails(doctor, world):
    world.slack.faults["reactions.add"] += [Fault(retry_after=0)] * 10
    assert (await doctor(GENERAL)).failures == {"Reaction": "reactions.add: ratelimited"}


@pytest.mark.parametrize(
    "typed",
    [
        "general",
        "#general",
        " #General ",
        "GENERAL",
        "cgeneral",
        "<#CGENERAL|general>",
        "https://acme.slack.com/archives/CGENERAL",
        "acme.slack.com/archives/CGENERAL/p1700000000000100?thread_ts=1.2&cid=CGENERAL",
        "https://app.slack.com/client/TLOCAL/CGENERAL",
        "https://slack.com/app_redirect?channel=general",
        "slack://channel?team=TLOCAL&id=CGENERAL",
    ],
)
async def test_the_channel_is_given_as_people_type_it(doctor, world, typed):
    for n in range(20):  # more than one page
        world.workspace.add(Channel(f"C{n:02}", f"a-{n}"))
    refuse(world, "chat.postMessage")
    assert (await doctor(typed)).marked("ok")["Channel"] == "the bot is in #general (CGENERAL)"


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("#genral", "Did you mean `general`?"),
        ("#lobby", "/invite @askfirst"),
        ("CLOBBY", "not in #lobby"),
        ("CHIDDEN", "channel_not_found"),
        ("COLD", "#old is archived"),
        ("", "No channel was named"),
        ("#", "No channel was named"),
        ("@rita", "direct message"),
        ("https://acme.slack.com/archives/D0123ABCD", "direct message"),
        ("https://acme.slack.com/team/U0123ABCD", "does not lead to a channel"),
        ("https://[acme/archives", "is not a link"),
    ],
)
async def test_a_channel_that_cannot_be_used_is_explained(doctor, world, typed, said):
    world.workspace.add(
        Channel("CLOBBY", "lobby", has_bot=False),
        Channel("CHIDDEN", "hidden", members={"URITA"}, has_bot=False),
        Channel("COLD", "old", is_archived=True),
    )
    assert said in (await doctor(typed)).failures["Channel"]
    assert not sent(world, "chat.postMessage")
