"""One approval, at most one execution."""

import asyncio
import copy
import sys
import threading

import pytest

from askfirst import Context, Stale, ToolError, read_tool, write_tool
from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.slack.actor import controls
from askfirst.bot.demo.slack.server import Unacknowledged
from askfirst.storage.audit import Audit
from askfirst.storage.clicks import Clicks
from askfirst.storage.sql import Unavailable
from world import buttons, until, words

MAIL = call("email_send", to="ada@example.com", subject="Hi", body="Hello")


async def test_twenty_simultaneous_clicks_run_the_write_once_and_each_is_answered(world):
    await world.start()
    card = copy.deepcopy(await world.rita.proposes(MAIL))
    await asyncio.gather(*(world.admin.hasty.click(card, "Approve") for _ in range(20)))
    await world.settle()
    assert len(world.smtp.mails) == 1
    assert len(world.admin.whispers) == 19
    assert all("Too late" in w for w in world.admin.whispers)
    assert (await world.events(1)).count("click refused") == 19


@pytest.mark.parametrize("who", ["sam", "rita", "guest", "outsider"])
async def test_only_an_admin_can_approve_by_default(world, who):
    await world.start()
    card = await world.rita.proposes(MAIL)
    person = getattr(world, who)
    await person.clicks(card, "Approve")
    assert world.states == ["pending"]
    assert len(person.whispers) == 1
    assert buttons(card) == ["Approve", "Deny", "Edit"]


async def test_by_default_an_admin_may_approve_their_own_request(world):
    await world.start()
    await world.admin.clicks(await world.admin.proposes(MAIL), "Approve")
    assert len(world.smtp.mails) == 1


@pytest.mark.parametrize(
    ("who", "state", "shown"),
    [
        ("admin", "denied", "*Denied* by <@UADMIN>"),
        ("rita", "cancelled", "*Withdrawn* by <@URITA>"),
    ],
)
async def test_an_admin_denies_and_the_requester_withdraws(world, who, state, shown):
    await world.start()
    card = await world.rita.proposes(MAIL)
    as_it_was = copy.deepcopy(card)
    await world.sam.clicks(card, "Deny")
    assert world.states == ["pending"]

    await getattr(world, who).clicks(card, "Deny")
    await world.admin.clicks(as_it_was, "Approve")
    assert world.states == [state]
    assert world.smtp.mails == []
    assert shown in words(card)
    assert buttons(card) == []
    assert "nothing ran" in world.result["error"]
    assert "Too late" in world.admin.whispers[-1]


async def test_a_quick_write_edits_its_card_once(world, monkeypatch):
    monkeypatch.setattr("askfirst.bot.approvals.notify.BRIEF_STATE_SECONDS", 3_600)
    await world.start()
    card = await world.rita.proposes(call("delete_customer", customer_id=4))
    await world.admin.clicks(card, "Approve")
    assert [method for method, _ in world.slack.calls].count("chat.update") == 1
    assert "Done" in words(card)
    assert world.rows("SELECT 1 FROM outbox") == []


async def test_the_buttons_go_before_a_slow_write_ends_and_its_tool_runs_one_at_a_time(world):
    release, running = asyncio.Event(), []

    @write_tool
    async def slow(number: int) -> None:
        """Take a while."""
        running.append(number)
        await release.wait()

    await world.start(tools=[slow])
    first, second = [await world.rita.proposes(call("slow", number=n)) for n in (1, 2)]
    await world.admin.hasty.click(first, "Approve")
    await until(lambda: "Running" in words(first))
    await world.admin.hasty.click(second, "Approve")
    await until(lambda: "⏳ Approved" in words(second))
    assert buttons(first) == []
    assert running == [1]
    release.set()
    await world.settle()
    assert running == [1, 2]
    assert world.states == ["done", "done"]


async def test_held_writes_run_in_the_order_in_which_they_were_proposed(world):
    ran = []

    @write_tool
    async def put(number: int) -> None:
        """Store a number."""
        ran.append(number)

    await world.start(tools=[put])
    await world.admin.runs("pause")
    await world.rita.proposes(call("put", number=1), call("put", number=2))
    await world.rita.proposes(call("put", number=3))
    for card in world.cards():
        await world.admin.clicks(card, "Approve")
    await world.admin.runs("resume")
    assert ran == [1, 2, 3]


@pytest.mark.parametrize(("error", "state"), [(Unavailable, "pending"), (KeyError, "unknown")])
async def test_a_failure_between_a_write_and_its_record_does_not_block_its_tool(
    world, error, state
):
    async def failing_once(*arguments, **keywords):
        del world.bot.gate.check
        raise error

    @write_tool
    async def put(number: int) -> None:
        """Store a number."""
        if number == 1:
            world.bot.gate.check = failing_once
            raise Stale("It has changed.")

    await world.start(tools=[put])
    for card in [await world.rita.proposes(call("put", number=number)) for number in (1, 2)]:
        await world.admin.clicks(card, "Approve")
    await world.later(minutes=1)
    assert world.states == [state, "done"]


async def test_the_tool_gets_its_context(world):
    seen = []

    @write_tool
    def note(ctx: Context) -> None:
        """Remember the context."""
        seen.append(ctx)

    await world.start(tools=[note])
    await world.admin.clicks(await world.rita.proposes(call("note")), "Approve")
    ((key,),) = world.rows("SELECT idempotency_key FROM calls")
    assert seen == [Context("URITA", "CGENERAL", "rita@example.com", ("UADMIN",), key, call_id=1)]


@pytest.mark.parametrize(
    ("raised", "state", "told"),
    [
        (ToolError("The order is closed."), "failed", "The order is closed."),
        (KeyError("private detail"), "unknown", "KeyError (reference "),
        (TimeoutError("private detail"), "unknown", "TimeoutError (reference "),
        (StopIteration("private detail"), "unknown", "(reference "),
        (SystemExit("private detail"), "unknown", "SystemExit (reference "),
        (asyncio.CancelledError("private detail"), "unknown", "CancelledError (reference "),
    ],
)
async def test_only_a_tool_error_means_that_a_write_failed(world, raised, state, told):
    runs = []

    @write_tool
    def fragile() -> None:
        """Raise."""
        runs.append(1)
        raise raised

    await world.start(tools=[fragile])
    card = await world.rita.proposes(call("fragile"))
    await world.admin.clicks(card, "Approve")
    await world.start(tools=[fragile])
    assert world.states == [state]
    assert runs == [1]
    assert told in world.result["error"]
    assert told in words(card)
    assert "private detail" not in f"{world.request} {world.posted()}"


async def test_a_write_that_times_out_is_unknown_until_its_late_result_settles_it(world):
    release = threading.Event()

    @write_tool(timeout=0.05)
    def slow() -> str:
        """Outlive the timeout."""
        release.wait(20)
        return "made it"

    await world.start(tools=[slow])
    card = await world.rita.proposes(call("slow"))
    await world.admin.clicks(card, "Approve")
    assert "Outcome unknown" in words(card)
    await world.sam.proposes(call("slow"))
    assert "same as request #1. Request #1 has an unknown outcome" in world.result["error"]

    release.set()
    await until(lambda: len(world.answers(world.root_of(card))) == 2)
    assert world.result == {"output": "made it"}
    assert "Done" in words(card)
    assert (await world.events(1))[-2:] == ["unknown", "late result"]


async def test_a_read_that_hangs_or_exits_just_fails(world):
    @read_tool(timeout=0.05)
    async def hang() -> None:
        """Never return."""
        await asyncio.Event().wait()

    @read_tool
    def leave() -> None:
        """Exit."""
        sys.exit(1)

    await world.start(tools=[hang, leave])
    await world.rita.asks("go", [call("leave"), call("hang")])
    assert world.states == ["failed", "failed"]
    assert "did not finish in 0.05 seconds" in world.result["error"]


async def test_a_write_whose_result_is_not_json_is_still_done(world):
    @write_tool
    def odd() -> object:
        """Return an object."""
        return threading.Lock()

    await world.start(tools=[odd])
    await world.admin.clicks(await world.rita.proposes(call("odd")), "Approve")
    assert world.states == ["done"]
    assert "cannot be shown" in world.result["output"]


@pytest.mark.sqlite
async def test_a_card_from_a_replaced_database_cannot_approve_its_namesake(world):
    await world.start()
    old = await world.rita.proposes(MAIL)
    await world.stop()
    (world.folder / "askfirst.db").unlink()
    await world.start()
    new = await world.rita.proposes(call("delete_customer", customer_id=1))
    assert "Request #1" in words(old)
    assert "Request #1" in words(new)

    await world.admin.clicks(old, "Approve")
    assert world.states == ["pending"]
    assert "no record of this card" in world.admin.whispers[0]


async def test_what_runs_and_what_is_drawn_come_from_rows_and_not_from_the_click(world):
    await world.start()
    card = await world.rita.proposes(MAIL)
    altered = copy.deepcopy(card)
    altered["blocks"][0]["text"]["text"] = "to mallory@example.com"
    await world.admin.clicks(altered, "Approve")
    assert world.smtp.recipients == [["ada@example.com"]]
    assert "mallory" not in words(card)
    assert "ada" not in controls(altered)["Approve"]["value"]


async def test_a_click_that_cannot_be_committed_is_not_acknowledged(world, monkeypatch):
    await world.start()
    card = await world.rita.proposes(MAIL)
    monkeypatch.setattr(Clicks, "receive", full_disk)
    monkeypatch.setattr("askfirst.bot.demo.slack.server.ACK_SECONDS", 0.3)
    with pytest.raises(Unacknowledged):
        await world.admin.clicks(card, "Approve")


async def test_an_acknowledged_click_is_acted_on_after_a_restart(world):
    await world.start()
    card = await world.rita.proposes(MAIL)
    await world.bot.workers.stop()
    await world.admin.hasty.click(card, "Approve")
    assert world.states == ["pending"]
    await world.start()
    assert world.states == ["done"]
    assert len(world.smtp.mails) == 1


async def test_an_outcome_is_recorded_once_the_database_takes_it_again(world, monkeypatch):
    runs = []

    @write_tool
    async def fill_disk() -> str:
        """Make the next commit fail."""
        runs.append(1)
        monkeypatch.setattr(Audit, "flush", fail_once)
        return "written"

    async def fail_once(audit):
        if any(columns[0] == "done" for columns, *_ in audit._unwritten):
            monkeypatch.undo()
            await full_disk()

    await world.start(tools=[fill_disk])
    await world.admin.clicks(await world.rita.proposes(call("fill_disk")), "Approve")
    assert runs == [1]
    assert world.result == {"output": "written"}


async def full_disk(*arguments):
    raise Unavailable("database or disk is full")
