import asyncio
import json

import pytest
from aiohttp import web
from google.oauth2.credentials import Credentials

from askfirst import read_tool
from askfirst.bot.agent import notices
from askfirst.bot.demo.gemini.server import call, error, text
from askfirst.bot.models.gemini import open_gemini
from askfirst.bot.models.protocol import (
    ErrorKind,
    ModelError,
    ModelRequest,
    ModelStep,
    ToolChoice,
    UserMessage,
)
from askfirst.bot.models.settings import ModelSettings
from world import results_in

STOCK = call("check_stock", sku="KET-BLU")


def finished(reason, *parts):
    candidate = {"finishReason": reason} | ({"content": {"parts": parts}} if parts else {})
    return {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 7}}


def quota(*ids, delay="34.4s"):
    violations = {"violations": [{"quotaId": id_} for id_ in ids]}
    return error(429, "Quota exceeded.", "RESOURCE_EXHAUSTED", violations, {"retryDelay": delay})


def not_json(request):
    return web.Response(text="<html>Sign in</html>")


BLOCKING = """SAFETY RECITATION LANGUAGE BLOCKLIST PROHIBITED_CONTENT SPII MODEL_ARMOR ESCALATION
    PUP_LIMITED_DISABLED IMAGE_SAFETY IMAGE_PROHIBITED_CONTENT IMAGE_RECITATION
    IMAGE_OTHER NO_IMAGE"""
STOPPING = "MISSING_THOUGHT_SIGNATURE TOO_MANY_TOOL_CALLS OTHER FINISH_REASON_UNSPECIFIED BRAND_NEW"
MALFORMED = "MALFORMED_FUNCTION_CALL UNEXPECTED_TOOL_CALL MALFORMED_RESPONSE"
FAILURES = [
    *((finished(reason, STOCK), 1, "content filter") for reason in BLOCKING.split()),
    *((finished(reason, STOCK), 1, "stopped without") for reason in STOPPING.split()),
    *((finished(reason, STOCK), 3, "could not use") for reason in MALFORMED.split()),
    (finished("STOP", {"functionCall": {"args": {}}}), 3, "could not use"),
    ({"promptFeedback": {"blockReason": "JAILBREAK"}}, 1, "content filter"),
    (finished("STOP"), 2, "empty answer"),
    (finished("STOP", {"text": "hmm", "thought": True}, {"text": " "}), 2, "empty answer"),
    (finished("MAX_TOKENS"), 1, "ran out of room"),
    (finished("MAX_TOKENS", STOCK), 1, "ran out of room"),
    (error(500, "Internal", "INTERNAL"), 4, "can't reach the model"),
    (error(503, "Overloaded", "UNAVAILABLE"), 4, "can't reach the model"),
    (not_json, 4, "can't reach the model"),
    (quota("RequestsPerMinute", delay="600s"), 1, "can't reach the model"),
    (quota("RequestsPerMinute", "RequestsPerDayPerProject", delay="47s"), 1, "quota is used up"),
    (error(400, "API key not valid. Please pass a valid API key."), 1, "askfirst doctor"),
    (error(404, "models/x is not found", "NOT_FOUND"), 1, "askfirst doctor"),
    (error(400, "The input token count exceeds the maximum"), 1, "more than the model can read"),
]


async def test_every_failure_is_reported_runs_nothing_and_leaves_the_thread_usable(world):
    await world.start("[limits]\nturns_per_user_per_minute = 1000")
    for reply, attempts, told in FAILURES:
        world.gemini.requests.clear()
        thread = await world.rita.asks("go", *[reply] * attempts)
        assert len(world.gemini.requests) == attempts, reply
        first, *retries = world.gemini.requests
        assert all(request == world.request for request in retries), reply
        is_corrected = "was discarded" in str(world.request)
        assert is_corrected == (first != world.request) == (told == "could not use"), reply
        await world.rita.asks("again", "Better.", thread=thread)
        failure, recovery = world.answers(thread)
        assert told in failure, reply
        assert recovery == "Better.", reply
    assert world.states == []


async def test_a_refusal_that_no_tool_causes_is_told_and_leaves_the_thread_usable(world):
    await world.start()
    thread = await world.rita.asks("go", error(400, "Request contains an invalid argument."))
    await world.rita.asks("again", "Better.", thread=thread)
    failure, recovery = world.answers(thread)
    assert "refused the request" in failure
    assert recovery == "Better."


async def test_a_blocked_message_is_left_out_of_later_requests(world):
    await world.start()
    thread = await world.rita.asks("something nasty", finished("SAFETY"))
    await world.rita.asks("something nice", thread=thread)
    assert "nasty" not in json.dumps(world.request)


@pytest.mark.parametrize("reason", ["MAX_TOKENS", "CONTINUATION"])
async def test_text_that_was_cut_short_is_shown_as_such_and_its_call_does_not_run(world, reason):
    await world.start()
    reply = finished(reason, text("The answer is"), STOCK)
    reply["candidates"][0]["continuationToken"] = "bW9yZQ=="
    thread = await world.rita.asks("go", reply)
    await world.rita.asks("and?", thread=thread)
    assert world.answers(thread)[0].startswith("The answer is\n\n_The answer was cut short")
    assert world.states == []
    assert len(world.gemini.requests) == 2


async def test_a_short_limit_is_waited_out_for_as_long_as_gemini_says(world):
    await world.start()
    thread = await world.rita.asks("go", quota("RequestsPerMinute"), "Here.")
    assert world.answers(thread) == ["Here."]
    assert 34.4 <= world.pauses[0] < 35


async def test_a_model_that_hangs_is_given_up_on(world):
    await world.start(model="timeout = 0.05\nattempts = 2")
    world.gemini.script = lambda request: asyncio.sleep(60)
    thread = await world.rita.asks("go")
    assert "can't reach the model" in world.answers(thread)[0]
    assert len(world.pauses) == 1


@pytest.mark.parametrize("on_text", [None, print], ids=["whole", "streamed"])
async def test_errors_are_read_alike_whether_or_not_the_reply_is_streamed(world, on_text):
    async def failure(reply):
        world.replies.append(reply)
        with pytest.raises(ModelError) as caught:
            await model.reply(
                ModelRequest("Be brief.", [UserMessage("hi")], [], ToolChoice(), on_text)
            )
        return caught.value.kind, caught.value.retry_after

    daily = error(429, "Quota", "RESOURCE_EXHAUSTED", {"violations": [{"quotaId": "PerDay"}]})
    brief = error(429, "Quota", "RESOURCE_EXHAUSTED", {"retryDelay": "34s"})
    async with open_gemini(ModelSettings(base_url=world.gemini.url), world.gemini.api_key) as model:
        assert await failure(daily) == (ErrorKind.OUT_OF_QUOTA, None)
        assert await failure(brief) == (ErrorKind.UNAVAILABLE, 34)
        for status in (200, 502):
            page = web.Response(status=status, body=b"Acc\xe8s refus\xe9", content_type="text/html")
            assert await failure(page) == (ErrorKind.UNAVAILABLE, None)


async def test_a_redirect_is_not_followed_with_the_key(world):
    await world.start()
    moved = web.Response(status=307, headers={"Location": f"{world.slack.api_url}elsewhere"})
    thread = await world.rita.asks("hi", moved)
    assert world.answers(thread) == [notices.MODEL_ERRORS[ErrorKind.REJECTED]]
    assert "elsewhere" not in [method for method, _ in world.slack.calls]


async def test_a_model_that_is_down_gets_as_many_tries_as_the_settings_say(world):
    connections = []

    def hang_up(reader, writer):
        connections.append(writer.close())

    async with await asyncio.start_server(hang_up, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        await world.start(model=f'provider = "gemini"\nbase_url = "{url}"\nattempts = 2')
        thread = await world.rita.asks("hi")
    assert world.answers(thread) == [notices.MODEL_ERRORS[ErrorKind.UNAVAILABLE]]
    assert len(connections) == 2


async def test_a_failure_after_a_write_says_that_the_write_is_done(world):
    await world.start()
    card = await world.rita.proposes(call("delete_customer", customer_id=4))
    world.replies.extend([finished("STOP")] * 2)
    await world.admin.clicks(card, "Approve")
    assert "Request #1 (delete_customer) is done." in world.answers(world.root_of(card))[0]


async def test_tokens_of_discarded_replies_are_counted(world):
    await world.start()
    await world.rita.asks("go", finished("MALFORMED_RESPONSE"), finished("STOP", text("Hi.")))
    await world.rita.asks("go", finished("SAFETY"))
    assert world.rows("SELECT input_tokens FROM usage") == [(14,), (7,)]


async def test_a_reply_goes_back_whole_with_its_signature_on_the_part_it_came_with(world):
    await world.start()
    thought = {"text": "thinking", "thought": True, "somethingNew": {"a": 1}}
    await world.rita.asks("go", [thought, STOCK, call("search_products")])
    parts = world.request["contents"][1]["parts"]
    assert parts[0] == thought
    assert ["thoughtSignature" in part for part in parts] == [False, True, False]


async def test_too_long_a_history_is_tried_again_without_the_earlier_turns(world):
    await world.start()
    thread = await world.rita.asks("first")
    too_long = error(400, "The input token count exceeds the maximum number of tokens allowed")
    await world.rita.asks("second", too_long, "Fits.", thread=thread)
    assert world.answers(thread)[-1] == "Fits."
    assert len(world.request["contents"]) == 1


@pytest.mark.gemini_refuses
async def test_signatures_invalidated_by_a_new_key_are_replaced_and_the_turn_goes_on(world):
    await world.start()
    card = await world.rita.proposes(call("delete_customer", customer_id=4))
    world.gemini.signing_key = b"another"
    await world.admin.clicks(card, "Approve")
    assert world.gemini.refusals == ["Corrupted thought signature."]
    assert "is deleted" in world.answers(world.root_of(card))[0]


async def test_a_pending_card_survives_a_change_of_model(world):
    await world.start()
    card = await world.rita.proposes(call("delete_customer", customer_id=4))
    await world.start(model='name = "gemini-4-neon"')
    await world.admin.clicks(card, "Approve")
    assert "is deleted" in world.answers(world.root_of(card))[0]


async def test_results_that_gemini_would_refuse_are_made_acceptable(world):
    @read_tool
    def give(what: str) -> object:
        """Return something awkward."""
        return {"ref": {"schema": {"$ref": "#/a"}}, "nan": float("nan"), "nothing": None}[what]

    await world.start(tools=[give])
    await world.rita.asks("go", [call("give", what=what) for what in ("ref", "nan", "nothing")])
    assert results_in(world.request) == [
        {"output": '{"schema": {"$ref": "#/a"}}'},
        {"output": "nan"},
        {"output": "The tool finished, and returned nothing."},
    ]


@pytest.mark.parametrize(
    ("settings", "path"),
    [
        ({}, "/v1beta/models/"),
        ({"vertex": True}, "/v1beta1/publishers/google/models/"),
        (
            {"vertex": True, "project": "p", "location": "europe-west4"},
            "/v1beta1/projects/p/locations/europe-west4/publishers/google/models/",
        ),
    ],
)
async def test_the_developer_api_and_vertex_without_tools(world, settings, path):
    key = world.gemini.api_key
    settings = ModelSettings(base_url=world.gemini.url, **settings)
    world.replies.append("Hi.")
    async with open_gemini(settings, key, Credentials(key) if settings.project else None) as model:
        history = [UserMessage("a"), ModelStep("b"), UserMessage("c")]
        reply = await model.reply(ModelRequest("Be brief.", history, [], ToolChoice()))
    assert reply.text == "Hi."
    assert reply.tokens.input > 0
    assert world.request["path"] == f"{path}gemini-3.8-flash:generateContent"
    assert "toolConfig" not in world.request
    assert "tools" not in world.request
