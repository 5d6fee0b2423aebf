"""Two replicas that both believe that a message is theirs to post."""

import pytest

from askfirst.bot.demo.slack.server import Fault
from askfirst.bot.slack import blocks
from askfirst.bot.slack.api import SlackError, open_api
from askfirst.bot.slack.delivery.sender import LeaseLost, Sender
from askfirst.storage.outbox import Purpose
from world import GENERAL

HELLO, PLACE = blocks.simple("Hello."), (GENERAL, None)


@pytest.fixture
async def replicas(world):
    """Two senders, and a way to read the one queued item."""
    await world.start()
    store = world.bot.store
    await world.bot.workers.stop()
    store.is_shared = True
    async with store.write() as tx:
        await tx.outbox.add(GENERAL, Purpose.ALERT, 0, "Hello.")
    async with (
        open_api(world.slack.api_url, world.slack.bot_token) as one,
        open_api(world.slack.api_url, world.slack.bot_token) as other,
    ):
        yield Sender(store, one), Sender(store, other), lambda: store.read.outbox.next(GENERAL)


def before_posting(sender, work):
    """The sender is frozen after its last check, while `work` is done."""
    post = sender.api.post

    async def late_post(*arguments):
        await work()
        return await post(*arguments)

    sender.api.post = late_post


async def test_one_that_wakes_after_the_other_has_finished_posts_nothing(world, replicas):
    frozen, other, read = replicas
    item = await read()
    await other.post(await read(), PLACE, HELLO)
    await other.finish(item)
    with pytest.raises(LeaseLost):
        await frozen.post(item, PLACE, HELLO)
    assert len(world.posted()) == 1


async def test_one_that_froze_after_its_check_deletes_its_duplicate(world, replicas):
    frozen, other, read = replicas
    kept = []

    async def take_over():
        kept.append(await other.post(await read(), PLACE, HELLO))

    before_posting(frozen, take_over)
    with pytest.raises(LeaseLost):
        await frozen.post(await read(), PLACE, HELLO)
    assert [message["ts"] for message in world.posted()] == kept


async def test_a_duplicate_is_deleted_even_if_slacks_reply_to_it_is_lost(world, replicas):
    frozen, other, read = replicas
    kept = []

    async def take_over_and_finish():
        kept.append(await other.post(item := await read(), PLACE, HELLO))
        await other.finish(item)
        world.slack.faults["chat.postMessage"].append(Fault(reply_is_lost=True))

    before_posting(frozen, take_over_and_finish)
    with pytest.raises(SlackError):
        await frozen.post(await read(), PLACE, HELLO)
    assert [message["ts"] for message in world.posted()] == kept


async def test_the_holder_deletes_a_duplicate_that_came_just_before_its_own(world, replicas):
    frozen, other, read = replicas
    item = await read()
    async with frozen.store.write() as tx:
        await tx.outbox.lease(item, "frozen")
    before_posting(other, lambda: frozen.api.post(*PLACE, HELLO, f"{item.tag}-0"))
    kept = await other.post(await read(), PLACE, HELLO)
    assert [message["ts"] for message in world.posted()] == [kept]
