"""The local Slack refuses, hides and notifies as the real one is known to."""

import pytest

from askfirst.bot.slack.api import SlackError, open_api
from askfirst.bot.slack.blocks import notice
from askfirst.bot.slack.files import Files
from world import GENERAL


@pytest.fixture
async def api(world):
    async with open_api(world.slack.api_url, world.slack.bot_token) as api:
        yield api


async def test_a_deleted_file_leaves_a_tombstone_in_its_message(world, api):
    files = Files(api)
    file_id = await files.upload("a.txt", b"a")
    await files.share(file_id, "a.txt", GENERAL, None)
    await files.delete(file_id)
    assert world.posted()[0]["files"] == [{"id": file_id, "mode": "tombstone"}]
    with pytest.raises(SlackError, match="file_not_found"):
        await files.delete(file_id)


async def test_the_bot_can_delete_only_what_is_its_own(world, api):
    with pytest.raises(SlackError, match="cant_delete_file"):
        await Files(api).delete(world.workspace.add_file("theirs.txt", b"a").id)
    with pytest.raises(SlackError, match="cant_delete_message"):
        await api.delete(GENERAL, world.workspace.post(GENERAL, "URITA", text="mine")["ts"])
    await api.delete(GENERAL, await api.post(GENERAL, None, notice("a"), "tag"))
    assert world.posted() == []


async def test_blocks_that_are_each_allowed_are_refused_when_too_large_together(api):
    await api.post(GENERAL, None, notice("x" * 10_000), "tag")
    with pytest.raises(SlackError, match="msg_blocks_too_long"):
        await api.post(GENERAL, None, notice("x" * 11_000), "tag")


async def test_an_ephemeral_message_shows_in_a_thread_only_once_it_has_replies(world, api):
    root = await api.post(GENERAL, None, notice("root"), "tag")
    await api.post_ephemeral(GENERAL, root, "URITA", notice("hidden"))
    await api.post(GENERAL, root, notice("reply"), "tag")
    await api.post_ephemeral(GENERAL, root, "URITA", notice("shown"))
    assert world.rita.whispers == ["shown"]


async def test_a_mention_notifies_only_a_member_and_only_in_a_new_message(world, api):
    world.workspace.channels[GENERAL].absent.add("UFINN")
    await api.post(GENERAL, None, notice("a", "UFINN"), "tag")
    ts = await api.post(GENERAL, None, notice("b", "UFAY"), "tag")
    await api.update(GENERAL, ts, notice("b", "ULENA"))
    assert [user_id for user_id, _ in world.workspace.notifications] == ["UFAY"]


async def test_the_bot_cannot_read_a_channel_that_it_has_left(world, api):
    ts = await api.post(GENERAL, None, notice("a"), "tag")
    world.workspace.channels[GENERAL].has_bot = False
    with pytest.raises(SlackError, match="not_in_channel"):
        await api.message(GENERAL, None, ts)


async def test_stopping_a_stream_makes_the_session_active_by_default(world, api):
    root = world.workspace.post(GENERAL, "URITA", text="hi", status="suspended")
    ts = await api.start_stream(GENERAL, root["ts"], "URITA", "TLOCAL")
    await api.stop_stream(GENERAL, ts)
    assert root["status"] == "active"
