"""The ways in which Chat Completions servers differ, and which key each is sent."""

import json

import pytest
from structlog.testing import capture_logs

from askfirst.bot.config.errors import SettingsError
from askfirst.bot.models import openai_compatible
from askfirst.bot.models.protocol import (
    ErrorKind,
    ModelError,
    ModelRequest,
    ModelStep,
    ToolChoice,
    ToolMode,
    UserMessage,
)
from askfirst.bot.models.settings import Endpoint
from providers.chat import LocalChat, Verbatim
from providers.stand_in import Step
from providers.tools import Echo, object_of

TOOLS = [Echo("find", object_of({"n": {"type": "integer"}})), Echo("other", object_of({}))]
DONE = "data: [DONE]"
COMPATIBLE = 'provider = "openai-compatible"\nname = "m"\n'
LOCAL = f'{COMPATIBLE}base_url = "http://127.0.0.1:9/v1"\n'


@pytest.fixture
def api(providers):
    return providers["openai-compatible"]


def request(*history, mode=ToolMode.AUTO, on_text=None):
    return ModelRequest(
        "Be brief.", [UserMessage("hi"), *history], TOOLS, ToolChoice(mode), on_text
    )


def opened(api, **settings):
    endpoint = Endpoint(provider=api.provider, name=api.model, **{"base_url": api.url} | settings)
    return openai_compatible.open_openai_compatible(endpoint, api.api_key)


def whole(finish="stop", **message):
    return Verbatim({"choices": [{"message": message, "finish_reason": finish}]})


def delta(**message):
    return {"choices": [{"delta": message}]}


def piece(arguments, name=None, **more):
    return {"function": {"name": name, "arguments": arguments}, **more}


def as_step(reply):
    results = tuple({"output": number} for number, _ in enumerate(reply.proposals))
    return ModelStep(reply.text, reply.proposals, results, reply.raw, reply.model)


ONE, TWO = '{"n": 1}', '{"n": 2}'
STREAMS = {
    "no index": [piece(ONE, "find", id="a"), piece(TWO, "find", id="b")],
    "no index and no id": [piece(ONE, "find"), piece(TWO, "find")],
    "no index, in pieces": [piece('{"n"', "find"), piece(": 1}"), piece("", "find"), piece(TWO)],
    "always index 0": [piece(ONE, "find", index=0, id=""), piece(TWO, "find", index=0, id="")],
    "interleaved": [
        *(piece("", "find", index=0), piece("", "find", index=1)),
        *(piece(TWO, index=1), piece(ONE, index=0)),
    ],
    "the name in every piece": [
        *(piece(part, "find", index=0, id="a") for part in ('{"n"', ": 1}", "")),
        piece(TWO, "find", index=1, id="b"),
    ],
    "arguments as an object": [piece({"n": 1}, "find", index=0), piece({"n": 2}, "find", index=1)],
}


@pytest.mark.parametrize("pieces", STREAMS.values(), ids=STREAMS)
async def test_streamed_calls_are_told_apart(api, model, pieces):
    api.steps.append(Verbatim([*(delta(tool_calls=[each]) for each in pieces), DONE]))
    reply = await model.reply(request(on_text=print))
    assert [(call.name, call.arguments) for call in reply.proposals] == [
        *(("find", {"n": 1}), ("find", {"n": 2}))
    ]


@pytest.mark.parametrize("finish", ["stop", "eos_token", None])
async def test_a_call_counts_whatever_the_finish_reason(api, model, finish):
    api.steps.append(whole(finish, tool_calls=[piece(ONE, "find")]))
    assert [call.name for call in (await model.reply(request())).proposals] == ["find"]


@pytest.mark.parametrize("call_id", ["", None, "sameforal"])
async def test_missing_and_repeated_ids_are_replaced(api, model, call_id):
    api.steps.append(whole(tool_calls=[piece(each, "find", id=call_id) for each in (ONE, TWO)]))
    step = as_step(await model.reply(request()))
    await model.reply(request(step, step))
    ids = {m["tool_call_id"] for m in api.requests[-1]["messages"] if m["role"] == "tool"}
    assert len(ids) == 4


async def test_each_servers_form_of_reasoning_goes_back_unchanged(api, model):
    signature = {"google": {"thought_signature": "c2ln"}}
    thoughts = [delta(reasoning_content=part, reasoning=part) for part in ("Let me ", "see.")]
    call = piece(ONE, "find", extra_content=signature)
    api.steps.append(Verbatim([*thoughts, delta(tool_calls=[call]), DONE]))
    await model.reply(request(as_step(await model.reply(request(on_text=print)))))
    sent = api.requests[-1]["messages"][2]
    assert (sent["reasoning_content"], sent["reasoning"]) == ("Let me see.", "Let me see.")
    assert sent["tool_calls"][0]["extra_content"] == signature


async def test_reasoning_that_is_left_in_the_text_is_never_shown(api, model):
    shown, parts = [], ["<th", "ink>The user", " wants</think>", "\n\nTwel", "ve."]
    api.steps.append(Verbatim([*(delta(content=part) for part in parts), DONE]))
    await model.reply(request(on_text=shown.append))
    assert shown == ["Twel", "Twelve."]


async def test_text_may_come_as_parts_and_whole_when_a_stream_was_asked_for(api, model):
    api.steps.append(whole(content=[{"type": "thinking"}, {"type": "text", "text": "Twelve."}]))
    assert (await model.reply(request(on_text=print))).text == "Twelve."


def failure(message, status=200, code=None):
    return Verbatim({"error": {"message": message, "code": code}}, status)


HALF = delta(tool_calls=[piece(ONE, "find")])
ERRORS = [
    (failure("Provider returned error", code=502), ErrorKind.UNAVAILABLE, "Provider returned"),
    (failure("Insufficient credits", code=402), ErrorKind.OUT_OF_QUOTA, "credits"),
    (failure("Your input was flagged", code=403), ErrorKind.BLOCKED, "flagged"),
    (failure("over the maximum context length", code=400), ErrorKind.TOO_LONG, "context"),
    (Verbatim([HALF, {"error": {"message": "Lost"}}, DONE]), ErrorKind.UNAVAILABLE, "Lost"),
    (Verbatim({"choices": [{"error": {"code": 429}}]}), ErrorKind.UNAVAILABLE, "429"),
    (Verbatim([HALF]), ErrorKind.UNAVAILABLE, "ended before"),
    (whole("error", tool_calls=[piece(ONE, "find")]), ErrorKind.UNAVAILABLE, "error"),
    (whole(refusal="No."), ErrorKind.BLOCKED, "refusal"),
    (whole("length", content="<think>Well"), ErrorKind.OUT_OF_ROOM, "length"),
    (whole(tool_calls=[piece(ONE)]), ErrorKind.MALFORMED, "unusable"),
    (whole(tool_calls="find"), ErrorKind.UNAVAILABLE, "message.tool_calls"),
    (Verbatim({"choices": []}), ErrorKind.UNAVAILABLE, "no message"),
    (Verbatim("Ollama is running"), ErrorKind.UNAVAILABLE, "base_url"),
    (Verbatim({"detail": "Not Allowed"}, 405), ErrorKind.MISCONFIGURED, "Not Allowed.*base_url"),
    (failure("requires --enable-auto-tool-choice", 400), ErrorKind.MISCONFIGURED, "--enable"),
    (failure("tools param requires --jinja flag", 500), ErrorKind.MISCONFIGURED, "--jinja"),
    (failure("gemma does not support tools", 400), ErrorKind.MISCONFIGURED, "gemma"),
    (failure("Failed to parse input at pos 3: 4111", 500), ErrorKind.MALFORMED, "model's call$"),
    (failure("unsupported content[].type", 500), ErrorKind.REJECTED, "unsupported"),
]


@pytest.mark.parametrize(("reply", "kind", "told"), ERRORS, ids=[each[2] for each in ERRORS])
async def test_an_error_is_known_by_its_content_whatever_its_status(api, model, reply, kind, told):
    api.steps.append(reply)
    with pytest.raises(ModelError, match=told) as raised:
        await model.reply(request())
    assert raised.value.kind is kind


@pytest.mark.parametrize("on_text", [None, print])
async def test_an_endless_reply_is_given_up(api, model, monkeypatch, on_text):
    monkeypatch.setattr(openai_compatible, "MAX_REPLY_BYTES", 5000)
    api.steps.append(Step("again " * 1000))
    with pytest.raises(ModelError, match="max_output_tokens"):
        await model.reply(request(on_text=on_text))


@pytest.mark.parametrize(
    "unknown",
    [
        ("parallel_tool_calls", "Unknown parameter: parallel_tool_calls"),
        ("stream_options", "stream_options: Extra inputs are not permitted", 422),
        ("max_tokens", "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        ("tool_choice", "No endpoints found that support the provided 'tool_choice' value.", 404),
    ],
    ids=lambda unknown: unknown[0],
)
async def test_a_parameter_that_the_server_refuses_is_sent_only_once(api, unknown):
    api.unknown = unknown
    async with opened(api, max_output_tokens=99) as model:
        for _ in range(2):
            assert (await model.reply(request(mode=ToolMode.ANY, on_text=print))).text == "Noted."
    assert api.refusals.pop() == unknown[1]
    assert 99 in api.requests[-1].values()


async def test_a_server_that_ignores_a_ban_on_calls_is_shown_no_tools(api, model):
    api.steps += [Step(calls=[("find", ONE)]), Step("Twelve.")]
    reply = await model.reply(request(mode=ToolMode.NONE))
    assert (reply.text, reply.tokens.input) == ("Twelve.", 200)
    assert api.seen.tools == []
    await model.reply(request())
    assert api.seen.tools == ["find", "other"]


async def test_a_forced_call_is_asked_for_in_words_too(api, model):
    await model.reply(request(mode=ToolMode.ANY))
    assert "Begin by calling" in api.seen.texts[-1]


async def test_a_servers_own_parameters_are_passed_on(world, api):
    api.own_keys = ("provider",)
    extra = "extra_body = { temperature = 0.2, provider = { require_parameters = true } }"
    await world.start(model=api.table + extra)
    await world.rita.asks()
    assert api.requests[-1]["provider"] == {"require_parameters": True}


async def test_a_thread_that_outgrows_the_context_loses_its_old_turns_and_not_the_prompt(
    world, api
):
    await world.start(model=f"{api.table}context_tokens = 8000")
    thread = await world.rita.asks("old " * 2500)
    await world.rita.asks("new " * 2500, thread=thread)
    await world.rita.asks("too long " * 3000, thread=thread)
    assert [text[-4:].strip() for text in api.seen.texts] == ["new"]
    assert "more than the model can read" in world.answers(thread)[-1]


@pytest.mark.parametrize(("read", "warnings"), [(4096, 1), (15_000, 0)])
async def test_a_server_that_cuts_requests_silently_is_noticed(api, model, read, warnings):
    api.steps += [Verbatim(whole(content="ok").body | {"usage": {"prompt_tokens": read}})] * 2
    with capture_logs() as logged:
        for _ in range(2):
            await model.reply(request(UserMessage("word " * 15_000)))
    assert len(logged) == warnings


async def test_the_address_may_end_in_a_slash_or_a_query(api):
    async with opened(api, base_url=f"{api.url}/?api-version=1") as model:
        assert (await model.reply(request())).text == "Noted."


async def test_nothing_of_openais_in_the_environment_is_sent(world, api):
    api.api_key = None
    world.configure(model=f'{COMPATIBLE}base_url = "{api.url}"')
    _, output = await world.command("doctor", OPENAI_API_KEY="sk-private", OPENAI_ORG_ID="private")
    assert "m answers" in output
    assert "Authorization" not in api.headers
    assert "private" not in json.dumps(dict(api.headers))


async def test_two_servers_each_get_their_own_key(world, api):
    async with LocalChat().serving() as second:
        second.api_key = None
        fallback = f'[model.fallback]\n{COMPATIBLE}base_url = "{second.url}"'
        await world.start(model=f"{api.table}attempts = 1\n{fallback}")
        api.steps.append("down")
        assert world.answers(await world.rita.asks()) == ["Noted."]
    assert "Authorization" not in second.headers


async def test_a_redirect_is_not_followed(api, model):
    async with LocalChat().serving() as other:
        other.api_key = None
        api.steps.append(Verbatim({}, 307, {"Location": f"{other.url}/chat/completions"}))
        with pytest.raises(ModelError, match="base_url"):
            await model.reply(request())
    assert other.requests == []


async def test_doctor_finds_a_server_that_was_started_without_tool_calls(world, api):
    api.steps.append(failure("requires --enable-auto-tool-choice", 400))
    world.configure(model=api.table)
    _, output = await world.command("doctor")
    assert api.seen.choice == "auto"
    assert "--enable-auto-tool-choice" in output
    assert "`base_url`" in output


async def test_evals_reach_another_model_of_the_same_server_and_need_its_address(world, api):
    (world.folder / "a.yaml").write_text("turns:\n  - say: hello\n    expect: []")
    arguments = ("eval", "run", "a.yaml", "--model=openai-compatible:org/big:70b")
    world.configure()
    assert "base_url" in (await world.command(*arguments))[1]
    world.configure(model=f"[model.fallback]\n{api.table}")
    assert (await world.command(*arguments))[0] == 0
    assert api.requests[-1]["model"] == "org/big:70b"


@pytest.mark.parametrize(
    ("table", "told"),
    [
        (COMPATIBLE, "give the server's `base_url`"),
        (f'{COMPATIBLE}base_url = "http://127.0.0.1:9/v1/chat/completions"', "leave /chat"),
        (f'{COMPATIBLE}base_url = "http://127.0.0.1:port/v1"', "not a valid address"),
        (f'{LOCAL}api_key = "“abc”"', "stray character"),
        (f"{LOCAL}extra_body = {{ messages = [] }}", "cannot set `messages`"),
        (f"{LOCAL}extra_body = {{ temperature = nan }}", "extra_body"),
        (f"{LOCAL}context_tokens = 2048\nmax_output_tokens = 2048", "must be less"),
        ("context_tokens = 8000", "openai-compatible"),
    ],
)
async def test_a_mistake_in_the_settings_is_named(world, table, told):
    with pytest.raises(SettingsError, match=told):
        await world.start(model=table)
