import asyncio
import json
import logging
import socket
import time

import aiohttp
import pytest
from slack_bolt.async_app import AsyncApp
from slack_sdk.signature import SignatureVerifier
from structlog.testing import capture_logs

from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.slack.server import Fault, Unacknowledged
from askfirst.bot.demo.slack.workspace import User
from askfirst.bot.slack import connection
from askfirst.bot.slack.api import open_api
from askfirst.storage.sql import Unavailable
from askfirst.storage.turns import Turns
from world import GENERAL, MENTION, until


def mention(world, **fields):
    message = world.workspace.post(GENERAL, "URITA", text=f"{MENTION} hello")
    return message | {"type": "app_mention"} | fields


def said(world):
    return world.request["contents"][-1]["parts"][0]["text"].split("\n", 1)[1]


async def test_one_message_is_one_turn_however_often_and_as_whatever_it_arrives(world):
    await world.start()
    event = mention(world)
    twins = [event, event | {"type": "message", "channel_type": "channel"}] * 3
    await asyncio.gather(*map(world.rita.send_event, twins))
    await world.settle()
    await world.start()
    await world.rita.send_event(event, retry=2)
    await world.settle()
    assert len(world.gemini.requests) == len(world.answers(event)) == 1


async def test_a_retry_that_is_the_only_copy_is_answered(world):
    await world.start()
    await world.rita.send_event(event := mention(world), retry=1)
    await world.settle()
    assert len(world.answers(event)) == 1


async def test_a_direct_message_needs_no_mention(world):
    await world.start()
    thread = await world.rita.asks("hello", "Hi.", channel=world.rita.dm)
    assert world.answers(thread) == ["Hi."]
    assert said(world) == "hello"


async def test_bots_edits_and_other_talk_are_acknowledged_and_start_nothing(world):
    await world.start()
    world.workspace.add(User("UROBOT", "Robot", fields={"is_bot": True}))
    inner = mention(world)
    changed = {"type": "message", "channel": world.rita.dm, "ts": "1.1", "channel_type": "im"}
    for event in (
        mention(world, bot_id="BOTHER"),
        mention(world, user="UROBOT"),
        mention(world, subtype="bot_message"),
        mention(world, edited={"user": "URITA", "ts": "2.0"}),
        mention(world, user="USLACKBOT"),
        mention(world, type="message", text="talking to a colleague"),
        changed | {"subtype": "message_changed", "message": inner, "previous_message": inner},
        changed | {"subtype": "message_deleted", "previous_message": inner},
        changed | {"user": "URITA"},
        {"type": "reaction_added", "user": "URITA", "item": {}},
    ):
        await world.rita.send_event(event)
    await world.settle()
    assert not world.gemini.requests
    assert not world.posted()


@pytest.mark.parametrize("subtype", ["file_share", "thread_broadcast"])
async def test_shared_files_and_broadcast_replies_are_messages_too(world, subtype):
    await world.start()
    await world.rita.send_event(event := mention(world, subtype=subtype))
    await world.settle()
    assert len(world.answers(event)) == 1


async def test_the_model_gets_the_words_as_they_were_typed(world):
    await world.start()
    await world.rita.asks("mail <mailto:a@example.com|a@example.com> if 1 &lt; 2 &amp;amp; \0")
    assert said(world) == "mail a@example.com if 1 < 2 &amp; \ufffd"


async def test_a_message_that_cannot_be_committed_is_not_acknowledged(world, monkeypatch):
    async def full_disk(*arguments):
        raise Unavailable("database or disk is full")

    await world.start()
    event = mention(world)
    with monkeypatch.context() as patch, pytest.raises(Unacknowledged):
        patch.setattr(Turns, "receive", full_disk)
        patch.setattr("askfirst.bot.demo.slack.server.ACK_SECONDS", 0.3)
        await world.rita.send_event(event)
    await world.rita.send_event(event, retry=1)
    await world.settle()
    assert len(world.answers(event)) == 1


async def test_a_turn_waits_while_slack_cannot_say_who_is_asking(world):
    await world.start()
    world.slack.faults["users.info"].append(Fault("service_unavailable"))
    thread = await world.rita.asks("hello", "Hi.")
    assert world.answers(thread) == ["Hi."]


async def test_over_http_the_whole_job_works_and_only_signed_requests_count(world):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = world.slack.request_url = f"http://127.0.0.1:{port}/slack/events"
    await world.start(slack=f'mode = "http"\nport = {port}')

    card = await world.rita.proposes(call("delete_customer", customer_id=4))
    await world.admin.clicks(card, "Approve")
    assert world.states == ["done"]
    assert "Tools" in await world.admin.runs("status")

    async def post(body, secret, age=0):
        at = str(int(time.time()) - age)
        signature = SignatureVerifier(secret).generate_signature(timestamp=at, body=body)
        headers = {"X-Slack-Request-Timestamp": at, "X-Slack-Signature": signature}
        headers["Content-Type"] = "application/json"
        async with aiohttp.request("POST", url, data=body, headers=headers) as response:
            return response.status, await response.text()

    secret = world.slack.signing_secret
    event = json.dumps({"type": "event_callback", "event": mention(world)})
    assert (await post(event, "wrong"))[0] == (await post(event, secret, age=600))[0] == 401
    assert (await post("{not json", "wrong"))[0] == 400
    assert "abc" in (await post('{"type": "url_verification", "challenge": "abc"}', secret))[1]
    assert world.rows("SELECT COUNT(*) FROM turns") == [(1,)]


async def test_the_socket_is_renewed_when_slack_asks(world):
    await world.start()
    (old,) = world.slack.sockets
    await old.send_json({"type": "disconnect", "reason": "refresh_requested"})
    await until(lambda: world.slack.sockets and old not in world.slack.sockets)
    assert len(world.answers(await world.rita.asks("hello"))) == 1


async def test_a_client_that_cannot_reconnect_is_rebuilt(world, monkeypatch):
    monkeypatch.setattr(connection, "PING_SECONDS", 0.02)
    async with open_api(world.slack.api_url, world.slack.bot_token) as api:
        app = AsyncApp(client=api.client, logger=logging.getLogger("test"))
        async with connection.socket_mode(app, None, api, world.slack.app_token):
            # The SDK keeps retrying an address that has been used up.
            world.slack._tickets = Forgetful()
            with capture_logs() as logged:
                for connected in list(world.slack.sockets):
                    await connected.close()
                await until(lambda: any("starting afresh" in entry["event"] for entry in logged))
            # The new client may have been given a useless address too. Then it is rebuilt in turn.
            world.slack._tickets = set()
            assert await until(lambda: world.slack.sockets)


class Forgetful(set):
    def add(self, ticket):
        pass


async def test_another_process_on_the_same_app_is_warned_about(world):
    async with open_api(world.slack.api_url, world.slack.bot_token) as api:
        url = await api.socket_url(world.slack.app_token)
        async with api.client.session.ws_connect(url):
            app = AsyncApp(client=api.client, logger=logging.getLogger("test"))
            with capture_logs() as logged:
                async with connection.socket_mode(app, None, api, world.slack.app_token):
                    assert "another process is connected" in logged[0]["event"]


NOTE = {"note.txt": b"the code is KX-4711"}


def twins_with_a_file(world, thread_ts=None):
    file = world.workspace.add_file("note.txt", NOTE["note.txt"]).info(world.slack.api.url)
    fields = {"subtype": "file_share", "files": [file], "thread_ts": thread_ts}
    message = world.workspace.post(GENERAL, "URITA", text=f"{MENTION} read it", **fields)
    return dict(zip(("message", "mention"), world.rita.events_for(message), strict=True))


@pytest.mark.parametrize("in_thread", [False, True])
@pytest.mark.parametrize("order", ["mention message", "message mention", "mention"])
async def test_a_file_is_read_whichever_event_comes_first(world, order, in_thread):
    await world.start()
    root = world.workspace.post(GENERAL, "USAM", text="earlier")
    twins = twins_with_a_file(world, root["ts"] if in_thread else None)
    for name in order.split():
        await world.rita.send_event(twins[name])
        await world.settle()
    (request,) = world.gemini.requests
    assert str(request).count("KX-4711") == 1


async def test_the_twin_brings_the_file_while_slack_will_not_hand_the_message_over(world):
    await world.start()
    world.slack.faults["conversations.replies"].extend([Fault(retry_after=1)] * 99)
    await asyncio.gather(*map(world.rita.send_event, reversed(twins_with_a_file(world).values())))
    await world.settle()
    assert "KX-4711" in str(world.request)


async def test_a_file_is_answered_when_its_mention_has_no_text_and_no_twin(world):
    await world.start()
    await world.rita.send_event(event := twins_with_a_file(world)["mention"] | {"text": ""})
    await world.settle()
    assert "KX-4711" in str(world.request)
    assert len(world.answers(event)) == 1


@pytest.mark.parametrize("place", ["direct", "follow-up", "bare mention"])
async def test_a_file_with_no_words_is_answered(world, place):
    await world.start()
    thread = await world.rita.asks("hello", "Hi.")
    where = {
        "direct": (world.rita.dm, ""),
        "follow-up": (GENERAL, "", thread["ts"]),
        "bare mention": (GENERAL, MENTION),
    }
    await world.rita.say(*where[place], files=NOTE)
    await world.settle()
    assert "KX-4711" in str(world.request)
    assert len(world.posted()) == 2
