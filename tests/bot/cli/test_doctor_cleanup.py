"""`askfirst doctor --live` removes its samples, however it ends."""

import signal

import pytest

from askfirst.bot.demo.slack.server import Fault
from askfirst.bot.demo.slack.workspace import BOT_USER_ID
from live_check import intercept, left, refuse, sent
from world import GENERAL, until

pytestmark = pytest.mark.usefixtures("ready_for_live")


@pytest.mark.parametrize(
    ("method", "earlier"),
    [
        ("chat.postMessage", 0),
        ("chat.postMessage", 3),
        ("chat.startStream", 0),
        ("files.completeUploadExternal", 0),
    ],
)
async def test_a_sample_whose_reply_was_lost_is_removed(doctor, world, method, earlier):
    world.slack.faults[method] += [*[Fault()] * earlier, Fault(reply_is_lost=True)]
    assert not (await doctor(GENERAL)).passed
    assert left(world) == []


async def test_what_others_post_in_the_thread_is_kept(doctor, world):
    def meanwhile(usual, arguments):
        for author in ("URITA", BOT_USER_ID):
            world.workspace.post(GENERAL, author, thread_ts=arguments["timestamp"], text="mine")
        return usual(arguments)

    intercept(world, "reactions.add", meanwhile)
    await doctor(GENERAL)
    assert [message["text"] for message in world.workspace.messages] == ["mine", "mine"]


async def test_what_cannot_be_removed_is_listed(doctor, world):
    world.slack.faults["chat.delete"].append(Fault("compliance_exports_prevent_deletion"))
    world.slack.faults["files.delete"].append(Fault("cant_delete_file"))
    said = (await doctor(GENERAL)).failures["Clean-up"]
    message, file_id = left(world)
    link = f"/archives/{GENERAL}/p{message['ts'].replace('.', '')}?thread_ts={message['thread_ts']}"
    assert f"{link}&cid={GENERAL} (compliance_exports_prevent_deletion)" in said
    assert f"the file {file_id} (cant_delete_file)" in said


async def test_a_sample_that_cannot_be_looked_for_is_mentioned(doctor, world):
    refuse(world, "conversations.replies", code="missing_scope")
    assert "cannot look for it: missing_scope" in (await doctor(GENERAL)).failures["Clean-up"]


async def test_a_post_that_is_under_way_at_ctrl_c_is_removed(doctor, world):
    def interrupting(usual, arguments):
        if "Needs approval" in arguments["text"]:
            signal.raise_signal(signal.SIGINT)
        return usual(arguments)

    intercept(world, "chat.postMessage", interrupting)
    assert "Stopped before the end" in (await doctor(GENERAL)).output
    assert left(world) == []


async def held_at(world, method):
    """Start the command, and wait until Slack tells it to wait before this method."""
    world.configure()
    world.slack.faults[method].append(Fault(retry_after=60))
    world.process = await world.spawn("doctor", "--live", GENERAL)
    await until(lambda: sent(world, method), 60)
    return world.process


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
async def test_a_signal_in_the_middle_of_a_stream_leaves_nothing(world, name):
    process = await held_at(world, "chat.appendStream")
    process.send_signal(getattr(signal, name))
    output = (await process.communicate())[0].decode()
    assert process.returncode == 1
    assert output.endswith("Clean-up: no sample is left\n\nStopped before the end.\n")
    assert left(world) == []


async def test_a_second_ctrl_c_ends_it_and_lists_what_is_left(world):
    process = await held_at(world, "chat.delete")
    process.send_signal(signal.SIGINT)
    await process.stdout.readuntil(b"Press Ctrl-C again")
    process.send_signal(signal.SIGINT)
    output = (await process.communicate())[0].decode()
    assert output.count("(interrupted)") == len(left(world)) > 0
    assert "Traceback" not in output
