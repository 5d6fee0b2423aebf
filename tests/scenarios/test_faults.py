"""When Slack or the database fails, people are told, nothing is lost, and the bot recovers."""

import asyncio
import resource
import signal
import sqlite3
import sys
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest
from structlog.testing import capture_logs

from askfirst import write_tool
from askfirst.bot.agent import notices
from askfirst.bot.demo.gemini.server import call, text
from askfirst.bot.demo.slack.server import Fault, Unacknowledged
from askfirst.bot.slack.api import Api
from askfirst.bot.slack.delivery import outbox
from askfirst.storage import sqlite
from askfirst.storage.outbox import Outbox, Purpose
from askfirst.storage.sql import Unavailable
from world import GENERAL, MENTION, until, words

MAIL = call("email_send", to="ada@example.com", subject="Hello", body="Hello.")
STUCK_TOOL = """
import time
from pathlib import Path
from askfirst import write_tool

@write_tool
def stuck() -> None:
    "Never end."
    Path("started").touch()
    time.sleep(600)
"""


@pytest.fixture
def short_lock_wait(monkeypatch):
    monkeypatch.setattr(sqlite, "LOCK_SECONDS", 0.1)


@contextmanager
def locked(world):
    with closing(sqlite3.connect(world.folder / "askfirst.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


def slow_model(world):
    """It answers once the event that this returns is set."""
    released = asyncio.Event()

    async def script(request):
        await released.wait()
        return [text("Answered.")]

    world.gemini.script = script
    return released


async def says(person, question="hi"):
    return await person.say(GENERAL, f"{MENTION} {question}")


async def test_a_channel_is_paced_for_a_while_after_a_rate_limit(world, monkeypatch):
    pauses = []

    async def pause(seconds):
        pauses.append(seconds)

    monkeypatch.setattr(outbox, "asyncio", SimpleNamespace(sleep=pause))
    await world.start()
    world.slack.faults["chat.postMessage"].append(Fault(retry_after=300))
    threads = [await world.rita.asks("hi", answer) for answer in "abc"]
    await world.sam.asks("hi", "word " * 9_000, channel=world.sam.dm)
    assert pauses == []

    await world.later(seconds=301)
    assert [world.answers(thread) for thread in threads] == [["a"], ["b"], ["c"]]
    assert pauses == [outbox.PACE_SECONDS] * 2


async def test_a_post_that_hangs_holds_up_only_its_own_channel(world, monkeypatch):
    post, released, held = Api.post, asyncio.Event(), []

    async def hanging(api, channel_id, *rest):
        if channel_id == GENERAL:
            held.append(channel_id)
            await released.wait()
        return await post(api, channel_id, *rest)

    monkeypatch.setattr(Api, "post", hanging)
    await world.start()
    stuck = await says(world.rita)
    await until(lambda: held)
    direct = await world.sam.say(world.sam.dm, "hi")
    assert await until(lambda: world.answers(direct))
    assert not world.answers(stuck)
    released.set()
    assert await until(lambda: world.answers(stuck))


async def test_an_answer_whose_reply_was_lost_outlasts_an_outage_and_appears_once(world):
    await world.start()
    world.slack.faults["chat.postMessage"].append(Fault(reply_is_lost=True))
    thread = await world.rita.asks("hi", "Once.")
    world.slack.faults["conversations.replies"].extend([Fault("service_unavailable")] * 3)
    for _ in range(4):
        await world.later(minutes=1)
    assert world.answers(thread) == ["Once."]
    assert not world.rows("SELECT 1 FROM outbox")


async def test_an_answer_whose_delivery_could_not_be_recorded_appears_once(world, monkeypatch):
    remove, failures = Outbox.remove, [Unavailable("the disk is full")]

    async def failing_once(outbox, intent):
        if failures and intent.purpose == "answer":
            raise failures.pop()
        await remove(outbox, intent)

    monkeypatch.setattr(Outbox, "remove", failing_once)
    await world.start()
    card = await world.rita.proposes(MAIL)
    async with world.bot.store.write() as tx:  # an older intent, which is due by the second try
        await tx.outbox.add(GENERAL, Purpose.CARD, 1, after=3_600)
    world.replies.append("Once.")
    thread = await says(world.sam)
    await until(lambda: not failures)
    await world.later(hours=2)
    assert world.answers(thread) == ["Once."]
    assert world.cards() == [card]


async def test_a_part_of_a_postponed_answer_is_not_posted_again_after_a_restart(world, monkeypatch):
    post, posted = Api.post, []

    async def hanging_after_two(*arguments):
        posted.append(ts := await post(*arguments))
        if len(posted) == 2:
            await asyncio.sleep(3_600)
        return ts

    monkeypatch.setattr("askfirst.bot.app.SWEEP_SECONDS", 3_600)
    monkeypatch.setattr(outbox, "PACE_SECONDS", 0)
    await world.start()
    world.slack.faults["chat.postMessage"].append(Fault(retry_after=30))
    thread = await world.rita.asks("go", " ".join(f"w{n}" for n in range(4_000)))
    monkeypatch.setattr(Api, "post", hanging_after_two)
    world.offset += 31
    await says(world.sam)
    await until(lambda: len(posted) == 2)
    await world.start()
    await world.later(minutes=1)
    assert " ".join(world.answers(thread)).split() == [f"w{n}" for n in range(4_000)]


async def test_an_approver_gets_no_copy_of_a_request_that_ended_while_slack_was_down(world):
    await world.start()
    world.slack.faults["conversations.open"].extend([Fault("service_unavailable")] * 99)
    await world.rita.clicks(await world.rita.proposes(MAIL, channel=world.rita.dm), "Deny")
    world.slack.faults.clear()
    await world.later(minutes=2)
    assert world.states == ["cancelled"]
    assert world.admin.inbox == []


async def test_an_answer_to_an_archived_channel_is_logged_and_blocks_no_later_one(world):
    await world.start()
    world.workspace.channels[GENERAL].is_archived = True
    await world.rita.asks("hi", "Refused.")
    assert world.rows("SELECT COUNT(*) FROM audit WHERE event = 'undelivered'") == [(1,)]
    world.workspace.channels[GENERAL].is_archived = False
    await world.rita.asks("hi", "Taken.")
    assert [message["blocks"][0]["text"] for message in world.posted(GENERAL)] == ["Taken."]


@pytest.mark.sqlite
async def test_while_the_database_is_locked_people_are_told_and_can_retry(world, short_lock_wait):
    await world.start()
    card = await world.rita.proposes(MAIL)
    await world.admin.clicks(card, "Edit")
    with locked(world):
        assert "cannot reach my database" in str(await world.admin.submit({"subject": "New"}))
        assert "database is locked" in await world.admin.runs("pause")
        asked = await asyncio.gather(
            says(world.sam), world.admin.click(card, "Approve"), return_exceptions=True
        )
        assert all(isinstance(outcome, Unacknowledged) for outcome in asked)
        await until(lambda: world.sam.whispers and "cannot reach" in world.admin.whispers[-1])
        assert "cannot reach my database" in world.sam.whispers[0]

    (message,) = [m for m in world.workspace.messages if m.get("user") == "USAM"]
    await world.sam.send_event(world.sam.events_for(message)[-1], retry=1)
    await world.admin.clicks(card, "Approve")
    assert len(world.answers(message)) == 1
    assert len(world.smtp.mails) == 1


@pytest.mark.sqlite
async def test_a_queue_behind_a_lock_waits_for_it_once_and_not_once_each(world, monkeypatch):
    pauses = []

    async def pause(seconds):
        pauses.append(seconds)

    await world.start()
    monkeypatch.setattr(sqlite, "asyncio", SimpleNamespace(sleep=pause))
    with locked(world):
        probes = [world.bot.store.probe() for _ in range(20)]
        failures = await asyncio.gather(*probes, return_exceptions=True)
    assert {str(failure) for failure in failures} == {"database is locked"}
    assert sum(pauses) == pytest.approx(sqlite.LOCK_SECONDS)


@pytest.mark.sqlite
async def test_the_model_is_not_asked_again_until_its_reply_can_be_stored(world, short_lock_wait):
    await world.start()
    released = slow_model(world)
    thread = await says(world.rita)
    await until(lambda: world.gemini.requests)
    with locked(world), capture_logs() as logged:
        released.set()
        await until(lambda: sum(entry["event"].startswith("a job") for entry in logged) > 1)
        assert len(world.gemini.requests) == 1
    assert await until(lambda: world.answers(thread)) == ["Answered."]


@pytest.mark.sqlite
@pytest.mark.skipif(sys.platform != "linux", reason="it limits the size of a process's files")
async def test_a_full_disk_is_reported_and_the_bot_recovers(world):
    def limit_files(size):
        resource.prlimit(world.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    world.configure()
    await world.run_process()
    thread = await world.rita.asks("mail Ada", MAIL)
    (card,) = await until(lambda: world.cards(thread))
    await until(lambda: not world.rows("SELECT 1 FROM outbox"))

    limit_files(1)
    click = asyncio.create_task(world.admin.click(card, "Approve"))
    assert "cannot reach my database" in (await until(lambda: world.admin.whispers))[0]
    assert world.states == ["pending"]
    assert not click.done()
    click.cancel()
    limit_files(resource.RLIM_INFINITY)
    await world.admin.click(card, "Approve")

    await until(lambda: world.answers(thread))
    assert len(world.smtp.mails) == 1
    assert "Done" in words(card)
    world.process.terminate()
    log = (await world.process.communicate())[0].decode()
    assert "disk I/O error" in log
    assert "Traceback" not in log
    assert world.rows("PRAGMA integrity_check") == [("ok",)]


@pytest.mark.sqlite
async def test_a_stop_starts_no_further_write_and_the_next_start_does(world):
    runs, released = [], asyncio.Event()

    @write_tool
    async def slow(number: int) -> None:
        """Write slowly."""
        runs.append(number)
        await released.wait()

    await world.start(tools=[slow])
    for card in [await world.rita.proposes(call("slow", number=number)) for number in (1, 2)]:
        await world.admin.click(card, "Approve")
    await until(lambda: world.states == ["running", "approved"] and runs)
    stopping = asyncio.create_task(world.bot.executor.drain(20))
    released.set()
    await stopping
    await world.stop()
    assert runs == [1]
    assert world.states == ["done", "approved"]
    await world.start(tools=[slow])
    assert runs == [1, 2]
    assert world.states == ["done", "done"]


async def test_a_second_signal_does_not_wait_for_a_stuck_write(world):
    (world.folder / "tools.py").write_text(STUCK_TOOL)
    world.configure('[sources.mine]\ntype = "python"\npath = "tools.py"')
    await world.run_process()
    thread = await world.rita.asks("go", call("stuck"))
    await world.admin.clicks((await until(lambda: world.cards(thread)))[0], "Approve")
    await until((world.folder / "started").exists)

    world.process.terminate()
    await until(lambda: not world.slack.sockets)
    world.process.terminate()

    await world.process.communicate()
    assert world.process.returncode == -signal.SIGTERM
    assert world.states == ["running"]


@pytest.mark.sqlite  # on PostgreSQL, conversations need not start in the order of their messages
async def test_one_busy_person_fills_only_their_share_and_the_backlog_is_limited(world):
    await world.start("[limits]\nturns_at_once = 3\nturns_at_once_per_user = 2\nmax_backlog = 2")
    released = slow_model(world)
    ritas = [await says(world.rita) for _ in range(6)]
    assert await until(lambda: world.answers(ritas[-1])) == [notices.BUSY]

    sams, lenas = await says(world.sam, "from Sam"), await says(world.lena)
    await until(lambda: len(world.gemini.requests) == 3)
    assert "from Sam" in str(world.gemini.requests)
    others = [await says(person) for person in (world.finn, world.fay, world.admin)]
    last = await says(world.guest)
    assert await until(lambda: world.answers(last)) == [notices.BUSY]
    assert len(world.gemini.requests) == 3

    released.set()
    await world.settle()
    taken = [*ritas[:5], sams, lenas, *others]
    assert [world.answers(thread) for thread in taken] == [["Answered."]] * 10


async def test_a_full_backlog_does_not_turn_away_the_outcome_of_a_write(world):
    await world.start("[limits]\nturns_at_once = 1\nmax_backlog = 0")
    card = await world.rita.proposes(MAIL)
    thread = world.root_of(card)
    await world.rita.asks("meanwhile", "Yes?", thread=thread)
    released = slow_model(world)
    await says(world.rita, "busy")
    await until(lambda: "busy" in str(world.request["contents"]))

    await world.admin.click(card, "Approve")
    await until(lambda: "Done" in words(card))
    released.set()
    await world.settle()
    assert world.answers(thread)[-1].endswith("Answered.")
