"""Three processes on one PostgreSQL server. ASKFIRST_APPROVALS=1000 makes the first test longer."""

import asyncio
import os
import random
import signal

import aiohttp
import pytest

from fleet import PARALLEL_TOOLS, TOOLS, Fleet
from servers import Postgres, reserved_port
from world import World, buttons, until, words

APPROVALS = int(os.environ.get("ASKFIRST_APPROVALS", "40"))
AT_ONCE = 10
CAPPED = """
[[rules]]
tools = ["ship"]
when = "args.parcel >= 100"
cap = { max = 3, period = "1h" }
action = "allow"
[[rules]]
tools = ["ship"]
approvers = ["UADMIN"]
"""
FREEZES_BEFORE_POSTING = """
from askfirst.bot.slack.api import Api

async def late_post(api, channel, thread, message, tag, post=Api.post):
    if "(#1)" in message.text and not Path("frozen").exists():
        Path("frozen").touch()
        os.kill(os.getpid(), signal.SIGSTOP)
    return await post(api, channel, thread, message, tag)

Api.post = late_post
"""


@pytest.fixture
async def fleet(tmp_path):
    with Postgres(durable=True) as server:
        async with World(tmp_path, server) as world:
            fleet = Fleet(world)
            try:
                yield fleet
            finally:
                await fleet.stop()
            assert world.gemini.refusals == []


async def test_double_clicks_kills_and_a_restart_of_the_server_lose_and_repeat_nothing(fleet):
    await fleet.start(3)
    threads, parcels, rng = {}, iter(range(APPROVALS)), random.Random(1)

    async def requester():
        for parcel in parcels:
            threads[parcel] = await fleet.ask_and_approve(parcel)

    async def cause_faults():
        faults = max(2, APPROVALS // 90)
        for fault in range(1, faults + 1):
            await until(lambda n=fault: len(threads) >= APPROVALS * n // (faults + 2), 600)
            if fault == faults // 2 + 1:
                await asyncio.to_thread(fleet.world.postgres.stop)
                await asyncio.to_thread(fleet.world.postgres.start)
            elif fault % 2:
                await fleet.kill_in_the_next_write()
                await fleet.add()
            else:
                await fleet.kill(rng.choice(fleet.replicas))
                await fleet.add()
        return faults - 1

    kills, *_ = await asyncio.gather(cause_faults(), *(requester() for _ in range(AT_ONCE)))

    states = await fleet.check(threads)
    assert len(threads) == APPROVALS
    assert len({pid for _, pid in fleet.shipments}) > 1
    assert states["unknown"] >= 1
    print(f"{kills} kills, {dict(states)}, longest wait {fleet.longest_wait:.1f} s")


async def test_over_http_any_replica_takes_a_message_or_a_click(fleet):
    await fleet.start(2, over_http=True)
    threads = await asyncio.gather(*map(fleet.ask_and_approve, range(6)))
    assert await fleet.check(dict(enumerate(threads))) == {"done": 6}


async def test_each_firing_happens_once_on_three_replicas(fleet):
    table = '[schedules.s{0}]\ncron = "@yearly"\nuser = "URITA"\ntool = "ship"\nargs.parcel = {0}\n'
    allowed = '[[rules]]\ntools = "ship"\nvia = "schedule"\naction = "allow"\n'
    await fleet.start(3, allowed + "".join(map(table.format, range(10))))
    world = fleet.world
    for firings in (1, 2):
        world.rows("UPDATE schedules SET next_at = 1")  # as after a long downtime
        done = f"SELECT 1 FROM schedules WHERE firings = {firings} AND NOT is_firing"
        await until(lambda done=done: len(world.rows(done)) == 10, 60)
    await until(lambda: not world.rows("SELECT 1 FROM procrastinate_jobs"), 60)
    assert world.states == ["done"] * 20
    assert len(fleet.shipments) == 20


async def test_a_pause_and_a_cap_hold_across_replicas(fleet):
    await fleet.start(3, CAPPED)
    world = fleet.world

    await world.admin.runs("pause")
    await until(lambda: world.rows("SELECT 1 FROM audit WHERE event = 'paused'"))
    await asyncio.gather(*map(fleet.ask, range(100, 112)))
    await until(lambda: len(world.states) == 12, 60)
    await until(lambda: not world.rows("SELECT 1 FROM procrastinate_jobs"), 60)
    assert fleet.shipments == []
    assert sorted(world.states) == ["approved"] * 3 + ["pending"] * 9

    await world.admin.runs("resume")
    await until(lambda: sorted(world.states) == ["done"] * 3 + ["pending"] * 9, 60)
    assert len(fleet.shipments) == 3


async def test_a_frozen_replica_finishes_the_write_it_claimed_and_repeats_no_other(fleet):
    await fleet.start(1)
    world, (frozen,) = fleet.world, fleet.replicas
    (world.folder / "hold-1").touch()
    cards = {parcel: await fleet.card_for(parcel) for parcel in (1, 2)}
    await fleet.approve_twice(cards[1])
    await until(lambda: fleet.shipments)
    await fleet.approve_twice(cards[2])
    await until(lambda: world.states == ["running", "approved"])

    frozen.send_signal(signal.SIGSTOP)
    await fleet.add()
    await until(lambda: world.states == ["unknown", "done"], 90)
    (world.folder / "hold-1").unlink()
    frozen.send_signal(signal.SIGCONT)

    await until(lambda: "Done" in words(cards[1]), 60)
    await until(lambda: not world.rows("SELECT 1 FROM procrastinate_jobs"), 60)
    assert fleet.shipments == [(1, frozen.pid), (2, fleet.replicas[1].pid)]
    assert world.states == ["done", "done"]
    assert len(world.cards()) == 2
    assert world.rows("SELECT DISTINCT call_id FROM audit WHERE event = 'late result'") == [(1,)]


async def test_a_replica_that_froze_just_before_it_posted_deletes_its_duplicate(fleet):
    await fleet.start(1, tools=TOOLS + FREEZES_BEFORE_POSTING)
    world, (frozen,) = fleet.world, fleet.replicas
    thread = await fleet.ask(1)
    await until((world.folder / "frozen").exists, 60)
    await fleet.add()
    (kept,) = await until(lambda: world.cards(thread), 90)
    await until(lambda: not world.rows("SELECT 1 FROM outbox WHERE purpose = 'card'"), 60)

    frozen.send_signal(signal.SIGCONT)
    await until(lambda: any(method == "chat.delete" for method, _ in world.slack.calls), 60)
    await until(lambda: world.cards(thread) == [kept], 60)


async def test_a_dead_replicas_write_holds_only_its_own_record(fleet):
    await fleet.start(2, tools=PARALLEL_TOOLS)
    world = fleet.world
    cards = [await fleet.card_for(each) for each in ("1 from A", "2 from A", "3 from B")]
    await asyncio.gather(fleet.kill_in_the_next_write(), fleet.approve_twice(cards[0]))
    for card in cards[1:]:
        await fleet.approve_twice(card)
    await until(lambda: world.states == ["unknown", "approved", "done"], 90)
    await until(lambda: "may still be running" in words(cards[1]), 60)

    await until(lambda: "It happened" in buttons(cards[0]), 60)
    await world.admin.hasty.click(cards[0], "It happened")
    await until(lambda: world.states == ["done"] * 3, 60)
    assert [parcel for parcel, _ in fleet.shipments] == [1, 3, 2]


async def test_a_replica_is_not_ready_while_the_server_is_down_and_then_goes_on(fleet):
    world = fleet.world
    world.monitor = reserved_port()
    await fleet.start(1)
    card = await fleet.card_for(1)

    async def readiness(wanted):
        async with asyncio.timeout(60):
            while True:
                async with aiohttp.request(
                    "GET", f"http://127.0.0.1:{world.monitor}/readyz"
                ) as got:
                    if got.status == wanted:
                        return await got.json()
                await asyncio.sleep(0.1)

    await asyncio.to_thread(world.postgres.stop)
    assert (await readiness(503))["slack"]
    clicking = asyncio.create_task(fleet.approve_twice(card))
    await until(lambda: "cannot reach my database" in str(world.admin.whispers))
    await asyncio.to_thread(world.postgres.start)
    assert all((await readiness(200)).values())

    await clicking
    await until(lambda: "Done" in words(card), 60)
    assert len(fleet.shipments) == 1
