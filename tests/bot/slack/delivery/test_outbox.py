import json
import re

import pytest

from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.slack.server import Fault
from askfirst.bot.demo.slack.workspace import Channel
from world import GENERAL, buttons, words

DELETE = call("delete_customer", customer_id=4)
PINGS = "<!channel> <!here|here> <!subteam^S123> <@UADMIN> @everyone <https://evil.test|bank.test>"


def interpreted(value):
    """The strings in which Slack looks for mentions."""
    if isinstance(value, list):
        return [found for item in value for found in interpreted(item)]
    if not isinstance(value, dict):
        return []
    if value.get("type") in ("mrkdwn", "markdown"):
        return [value["text"]]
    own = [value["text"]] if value.get("type") == "message" else []
    return own + interpreted(list(value.values()))


async def test_nothing_that_people_tools_or_the_model_wrote_pings_or_unfurls(world):
    await world.start()
    mail = call("email_send", to="ada@example.com", subject=PINGS, body=PINGS)
    await world.rita.asks(PINGS.replace("<", "&lt;"), mail, PINGS)
    await world.rita.clicks(world.cards()[0], "Deny with a reason…")
    await world.rita.submits(reason=PINGS)
    await world.admin.runs("log")
    await world.admin.runs(PINGS)

    replies = [message for message in world.workspace.messages if message.get("bot_id")]
    for text in interpreted(replies):
        assert not re.search(r"<!(channel|here|subteam)|<@UADMIN>|@everyone|<https://evil", text)
    assert PINGS in words(world.cards()[0])
    posts = [arguments for method, arguments in world.slack.calls if method == "chat.postMessage"]
    assert posts
    assert all(p["unfurl_links"] is p["unfurl_media"] is False for p in posts)


@pytest.mark.parametrize(
    "answer",
    [
        "word " * 9_000,
        "x" * 30_000,
        "".join(f"# Heading {n}\n\n| a |\n|---|\n| {n} |\n\n---\n" for n in range(60)),
        "```python\n" + "print('<&>')\n" * 3_000 + "```",
    ],
    ids=["prose", "one word", "many blocks", "code"],
)
async def test_a_long_answer_arrives_whole_in_several_messages(world, answer):
    await world.start()
    thread = await world.rita.asks("go on", answer)
    parts = [message["blocks"][0] for message in world.thread(thread)]
    assert len(parts) > 1
    assert all(part["type"] == "markdown" for part in parts)

    def bare(text):
        return re.sub(r"\s|```(python)?", "", text)

    assert bare(words(parts)) == bare(answer)


async def test_markdown_that_slack_refuses_is_sent_as_plain_text(world):
    await world.start()
    world.slack.faults["chat.postMessage"].append(Fault("invalid_blocks"))
    assert world.answers(await world.rita.asks("hi", "# Hello")) == ["# Hello"]


async def test_a_post_whose_reply_was_lost_is_not_sent_again(world):
    await world.start()
    thread = await world.rita.asks("hi")
    for _ in range(40):
        await world.sam.say(GENERAL, "chatter", thread["ts"])
    world.slack.faults["chat.postMessage"].append(Fault(reply_is_lost=True))
    card = await world.rita.proposes(DELETE, thread=thread)

    await world.start()
    await world.later(seconds=5)
    await world.admin.clicks(card, "Approve")
    assert world.cards() == [card]
    assert "Done" in words(card)


async def test_a_rate_limit_is_waited_out_and_holds_up_no_other_channel(world):
    await world.start()
    world.slack.faults["chat.postMessage"].append(Fault(retry_after=300))
    limited = await world.rita.asks("hi", "first")
    await world.rita.asks("hi", "second", thread=limited)
    direct = await world.sam.asks("hi", "elsewhere", channel=world.sam.dm)
    await world.later(seconds=200)
    assert world.answers(limited) == []
    assert world.answers(direct) == ["elsewhere"]
    await world.later(seconds=101)
    assert world.answers(limited) == ["first", "second"]


async def test_a_stored_answer_is_delivered_after_a_restart_without_asking_again(world):
    await world.start()
    world.slack.faults["chat.postMessage"].append(Fault(retry_after=300))
    thread = await world.rita.asks("hi", "Stored.")
    await world.start()
    await world.later(seconds=301)
    assert world.answers(thread) == ["Stored."]
    assert len(world.gemini.requests) == 1


async def test_a_card_that_cannot_be_posted_fails_its_request_visibly(world):
    await world.start()
    for channel_id in (GENERAL, world.admin.dm):
        world.workspace.channels[channel_id].is_archived = True
    await world.rita.proposes(DELETE)
    assert world.states == ["cancelled"]
    assert "Slack said is_archived" in words(world.rita.inbox)


async def test_a_receipt_that_slack_refuses_still_loses_its_buttons(world):
    await world.start()
    card = await world.rita.proposes(DELETE)
    world.slack.faults["chat.update"].append(Fault("msg_too_long"))
    await world.admin.clicks(card, "Deny")
    assert buttons(card) == []
    assert "Denied" in words(card)


async def test_a_refused_click_is_answered_directly_where_slack_allows_no_private_reply(world):
    await world.start()
    world.workspace.add(Channel("CSECRET", "secret", {"URITA", "UADMIN"}))
    card = await world.rita.proposes(DELETE, channel="CSECRET")
    await world.sam.clicks(card, "Approve")
    assert "not an approver" in words(world.sam.inbox)


async def test_metadata_which_any_member_can_read_holds_only_a_random_tag(world):
    await world.start()
    card = await world.rita.proposes(DELETE)
    assert re.fullmatch(r'{"tag": "\w+-0"}', json.dumps(card["metadata"]["event_payload"]))
