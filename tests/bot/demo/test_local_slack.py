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
