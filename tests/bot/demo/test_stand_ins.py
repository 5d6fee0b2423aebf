"""The stand-ins are only worth testing against if they refuse what the real services refuse."""

import aiohttp
import httpx2
import pytest
from google import genai
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from askfirst.bot.demo.gemini.server import call
from world import GENERAL

SKIP = {"thoughtSignature": "skip_thought_signature_validator"}
HELLO = {"role": "user", "parts": [{"text": "hi"}]}
CALL, RESULT = call("f"), {"functionResponse": {"name": "f", "response": {}}}


def model(*parts):
    return {"role": "model", "parts": parts}


def user(*parts):
    return {"role": "user", "parts": parts}


def declaring(*names):
    return {"contents": [HELLO], "tools": [{"function_declarations": [{"name": n} for n in names]}]}


REFERRING = {"functionResponse": {"name": "f", "response": {"a": {"$ref": "b"}}}}
VIOLATIONS = [
    ([HELLO, model(CALL), user(RESULT)], "missing a thought_signature"),
    ([HELLO, model(CALL | {"thoughtSignature": "YWJj"}), user(RESULT)], "Corrupted"),
    ([HELLO, model(CALL | SKIP, CALL), user(RESULT), user(RESULT)], "number of function response"),
    ([model(CALL | SKIP), user(RESULT)], "function call turn comes immediately"),
    ([HELLO, user(RESULT)], "function response turn comes immediately"),
    ([HELLO, model({"text": "a"})], "ending with a model turn"),
    ([HELLO, model(CALL | SKIP), user(RESULT, {"text": "a"})], "ending with a model turn"),
    ([HELLO, model(CALL | SKIP), {"role": "tool", "parts": [RESULT]}], "Role 'tool'"),
    ([user()], "must not be empty"),
    ([user({})], "one initialized field"),
    ([HELLO, model(CALL | SKIP), user(REFERRING)], "display_name"),
    (declaring("1st"), "Invalid function name"),
    (declaring("f", "f"), "Duplicate"),
    (declaring(*(f"f{n}" for n in range(513))), "At most 512"),
    ({"contents": [HELLO], "tool_config": {"functionCallingConfig": {"mode": "ANY"}}}, "without"),
]


@pytest.mark.gemini_refuses
async def test_gemini_refuses_broken_histories_and_tool_lists(world):
    url = f"{world.gemini.url}/v1beta/models/gemini-3.8-flash:generateContent"
    async with aiohttp.ClientSession(headers={"x-goog-api-key": world.gemini.api_key}) as session:
        for body, message in VIOLATIONS:
            body = body if isinstance(body, dict) else {"contents": body}
            async with session.post(url, json=body) as response:
                assert response.status == 400
                assert message in (await response.json())["error"]["message"]


async def test_gemini_streams_to_the_real_sdk_and_takes_back_what_it_sent(world):
    async with httpx2.AsyncClient(trust_env=False) as http:
        options = {
            "base_url": world.gemini.url,
            "api_version": "v1beta",
            "httpx_async_client": http,
        }
        client = genai.Client(enterprise=False, api_key=world.gemini.api_key, http_options=options)
        answer = "A reply that is long enough to come in several pieces."
        world.replies.append(answer)
        where = {"model": "gemini-3.8-flash"}
        stream = await client.aio.models.generate_content_stream(contents="hi", **where)
        chunks = [chunk.candidates[0] async for chunk in stream]
        parts = [part for chunk in chunks for part in chunk.content.parts]
        await client.aio.models.generate_content(contents=[HELLO, model(*parts), HELLO], **where)
    assert "".join(part.text for part in parts) == answer
    assert len(chunks) == 4
    assert parts[-1].text == ""
    assert parts[-1].thought_signature
    assert [chunk.finish_reason for chunk in chunks] == [None, None, None, "STOP"]


@pytest.mark.filterwarnings("ignore:The top-level `text`")
async def test_slack_refuses_what_is_over_its_limits_or_outside_the_apps_scopes(world):
    client = AsyncWebClient(world.slack.bot_token, world.slack.api_url)
    client.proxy = None
    ts = (await client.chat_postMessage(channel=GENERAL, text="a"))["ts"]
    world.slack.scopes.remove("users:read")

    def section(size):
        return {"type": "section", "text": {"type": "mrkdwn", "text": "x" * size}}

    def post(*blocks):
        return client.chat_postMessage(channel=GENERAL, text="a", blocks=list(blocks))

    for request, code in (
        (post(section(3_001)), "invalid_blocks"),
        (post(section(0)), "invalid_blocks"),
        (post(*[section(1)] * 51), "invalid_blocks"),
        (post({"type": "markdown", "text": "# a\n" * 50}), "invalid_blocks"),
        (post({"type": "markdown", "text": "x" * 12_001}), "msg_blocks_too_long"),
        (client.chat_update(channel=GENERAL, ts=ts, text="x" * 4_001), "msg_too_long"),
        (client.chat_postMessage(channel="CNOWHERE", text="a"), "channel_not_found"),
        (client.views_open(trigger_id="used", view={}), "exchanged_trigger_id"),
        (client.users_info(user="URITA"), "missing_scope"),
        (client.apps_connections_open(app_token=world.slack.bot_token), "not_allowed_token_type"),
    ):
        with pytest.raises(SlackApiError) as raised:
            await request
        assert raised.value.response["error"] == code
