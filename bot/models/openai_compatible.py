"""Self-hosted servers and gateways, through Chat Completions.

OpenAI's SDK is not used: it would need an extra, and it adds OpenAI's own credentials and headers
from the environment. A server gets only the `api_key` that is written beside its `base_url`.
"""

import json
import re
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import replace
from enum import Enum

import httpx2
import structlog

from askfirst.bot.models import common
from askfirst.bot.models.chat_replies import RAW_KEY, ReplyBuilder, error_from
from askfirst.bot.models.compatibility import (
    COMMON_TYPES,
    MB,
    PDF,
    CompatibleModel,
    FileLimits,
    files_in,
)
from askfirst.bot.models.declarations import declare_tool
from askfirst.bot.models.protocol import (
    TOKENS_PER_FILE,
    ErrorKind,
    File,
    ModelError,
    ModelReply,
    ModelRequest,
    ModelStep,
    ToolMode,
    UserMessage,
)
from askfirst.bot.models.settings import Endpoint
from askfirst.storage.records import Json, Tokens
from askfirst.tools.settings import is_loopback
from askfirst.tools.values import compact

log = structlog.get_logger()

FILE_LIMITS = FileLimits(
    (*COMMON_TYPES, "image/gif"), image_bytes=20 * MB, total_bytes=34 * MB, count=500
)
MAX_REPLY_BYTES = 16 * MB
_CHOICES = {ToolMode.ANY: "required", ToolMode.NONE: "none"}
_FORCE = "[System notice] Begin by calling one of the tools."
_MIN_CONTEXT = 2048  # no server cuts a request to fewer tokens
_MAX_BYTES_PER_TOKEN = 8  # real text has about four


class Feature(Enum):
    """What a request can do without. The value matches the error of a server that refuses it."""

    PARALLEL_CALLS = "parallel_tool_calls"
    STREAM_USAGE = "stream_options|include_usage"
    MAX_TOKENS = "max_completion_tokens"  # the name that the server asks for instead
    TOOL_CHOICE = "tool.choice"
    REASONING = "reasoning|signature|extra_content"


class OpenAICompatible:
    def __init__(self, client: httpx2.AsyncClient, endpoint: Endpoint) -> None:
        base = httpx2.URL(endpoint.base_url or "")
        self._url = base.copy_with(path=f"{base.path.rstrip('/')}/chat/completions")
        self._client, self._endpoint = client, endpoint
        self._refused: set[Feature] = set()
        self._has_warned = False
        self.name = endpoint.name

    async def reply(self, request: ModelRequest) -> ModelReply:
        without, discarded = set(self._refused), Tokens()
        while True:
            body = self._body(request, without)
            try:
                reply = await self._send(body, request)
            except ModelError as error:
                feature = _refused_feature(error, without)
                if feature is None or self._body(request, {*without, feature}) == body:
                    error.tokens += discarded
                    raise
                without.add(feature)
                continue
            if reply.proposals and body.get("tool_choice") == "none":  # Ollama ignores it
                without.add(Feature.TOOL_CHOICE)
                discarded += reply.tokens
                continue
            # Remembered only after a success. Refused reasoning may be one old step's alone.
            self._refused |= without - {Feature.REASONING}
            return replace(reply, tokens=reply.tokens + discarded)

    def _body(self, request: ModelRequest, without: Collection[Feature]) -> Json:
        raw_model = None if Feature.REASONING in without else self.name
        body: Json = {"model": self.name, "messages": _messages(request, raw_model)}
        # llama.cpp takes a named choice for "auto", so only the chosen tools are shown.
        mode, names = request.choice.mode, request.choice.names
        tools = [tool for tool in request.tools if not names or tool.name in names]
        if tools and not (mode is ToolMode.NONE and Feature.TOOL_CHOICE in without):
            body["tools"] = [
                {"type": "function", "function": declare_tool(tool, "parameters")} for tool in tools
            ]
            if mode in _CHOICES and Feature.TOOL_CHOICE not in without:
                body["tool_choice"] = _CHOICES[mode]
            if Feature.PARALLEL_CALLS not in without:
                body["parallel_tool_calls"] = True
        if limit := self._endpoint.max_output_tokens:
            body["max_completion_tokens" if Feature.MAX_TOKENS in without else "max_tokens"] = limit
        if request.on_text:
            body["stream"] = True
            if Feature.STREAM_USAGE not in without:
                body["stream_options"] = {"include_usage": True}
        return body | self._endpoint.extra_body

    async def _send(self, body: Json, request: ModelRequest) -> ModelReply:
        content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        files = files_in(request.history)
        text_bytes = len(content) - sum(len(file.data) for file in files) * 4 // 3
        self._check_fits(text_bytes // 3 + len(files) * TOKENS_PER_FILE)
        try:
            async with self._client.stream("POST", self._url, content=content) as response:
                reply = (await _read(response, request.on_text)).reply(self.name)
        except httpx2.HTTPError as error:
            raise ModelError(ErrorKind.UNAVAILABLE, f"{type(error).__name__}: {error}") from None
        was_cut = _MIN_CONTEXT // 2 <= reply.tokens.input < text_bytes // _MAX_BYTES_PER_TOKEN
        if was_cut and not self._has_warned:
            self._has_warned = True
            log.warning(
                "the model's server seems to cut requests: raise its context size, and set "
                "`context_tokens`",
                model=self.name,
                tokens_read=reply.tokens.input,
                bytes_sent=text_bytes,
            )
        return reply

    def _check_fits(self, estimate: int) -> None:
        """Ollama drops what does not fit, and says nothing."""
        needed = estimate + (self._endpoint.max_output_tokens or 0)
        if (limit := self._endpoint.context_tokens) and needed > limit:
            detail = f"the request needs about {needed:,} tokens, and `context_tokens` is {limit:,}"
            raise ModelError(ErrorKind.TOO_LONG, detail)


@asynccontextmanager
async def open_openai_compatible(
    endpoint: Endpoint, api_key: str | None
) -> AsyncIterator[CompatibleModel]:
    """Redirects are not followed, so the key and the conversation reach no other address."""
    headers = {"Content-Type": "application/json"}
    if api_key:
        headers["Authorization"] = f"Bearer {api_key}"
    is_local = is_loopback(endpoint.base_url or "")
    async with httpx2.AsyncClient(headers=headers, timeout=None, trust_env=not is_local) as client:
        yield CompatibleModel(OpenAICompatible(client, endpoint), FILE_LIMITS)


def _refused_feature(error: ModelError, without: Collection[Feature]) -> Feature | None:
    if error.kind is not ErrorKind.REJECTED:
        return None
    named = (feature for feature in Feature if re.search(feature.value, str(error), re.I))
    return next((feature for feature in named if feature not in without), None)


async def _read(response: httpx2.Response, on_text: Callable[[str], None] | None) -> ReplyBuilder:
    """Goes by the reply's type, since a gateway may not stream when it is asked to."""
    builder = ReplyBuilder()
    if response.is_success and "text/event-stream" in response.headers.get("content-type", ""):
        await _read_stream(response, builder, on_text)
    else:
        content = bytearray()
        async for piece in response.aiter_bytes():
            content += piece
            _check_size(len(content))
        if not response.is_success:
            raise error_from(response, _error_body(bytes(content)))
        builder.add(bytes(content))
    if not builder.has_choice:
        raise ModelError(ErrorKind.UNAVAILABLE, "the reply holds no message")
    return builder


async def _read_stream(
    response: httpx2.Response, builder: ReplyBuilder, on_text: Callable[[str], None] | None
) -> None:
    shown, size = "", 0
    async for event in httpx2.EventSource(response, MAX_REPLY_BYTES):
        if event.data.strip() == "[DONE]":
            return
        if event.data.strip():
            _check_size(size := size + len(event.data))
            builder.add(event.data)
        if on_text and builder.text != shown:
            on_text(shown := builder.text)
    if not builder.finish_reason:
        raise ModelError(ErrorKind.UNAVAILABLE, "the stream ended before the reply did")


def _check_size(size: int) -> None:
    if size > MAX_REPLY_BYTES:
        detail = f"the reply is over {MAX_REPLY_BYTES / MB:g} MB. Set `max_output_tokens`"
        raise ModelError(ErrorKind.OUT_OF_ROOM, detail)


def _error_body(content: bytes) -> object:
    try:
        body = json.loads(content)
    except (ValueError, RecursionError):
        return " ".join(content[:500].decode(errors="replace").split())
    # FastAPI, under many servers, has `detail`.
    return body["detail"] if isinstance(body, dict) and "detail" in body else body


def _messages(request: ModelRequest, raw_model: str | None) -> list[Json]:
    history = list(request.history)
    if request.choice.mode is ToolMode.ANY and request.tools:
        history.append(UserMessage(_FORCE))  # for the servers that ignore `tool_choice`
    messages: list[Json] = [{"role": "system", "content": request.system}]
    used_ids: set[str] = set()
    waiting: list[UserMessage] = []  # many chat templates refuse two user messages in a row
    for entry, following in zip(history, [*history[1:], None], strict=True):
        if isinstance(entry, ModelStep):
            messages += _step_messages(entry, raw_model, used_ids)
            continue
        waiting.append(entry)
        if not isinstance(following, UserMessage):
            messages.append(_user_message(waiting))
            waiting = []
    return messages


def _user_message(entries: list[UserMessage]) -> Json:
    """Plain text where it can be, which every server takes."""
    text, files = "\n\n".join(entry.text for entry in entries), files_in(entries)
    parts = [_file_part(number, file) for number, file in enumerate(files, 1)]
    return {"role": "user", "content": [*parts, {"type": "text", "text": text}] if parts else text}


def _file_part(number: int, file: File) -> Json:
    url = f"data:{file.media_type};base64,{common.as_base64(file)}"
    if file.media_type == PDF:
        return {"type": "file", "file": {"filename": f"{number}.pdf", "file_data": url}}
    return {"type": "image_url", "image_url": {"url": url}}


def _step_messages(step: ModelStep, raw_model: str | None, used_ids: set[str]) -> list[Json]:
    raw = common.reusable_raw(step, raw_model, RAW_KEY)
    reasoning, *extras = raw or [{}]
    calls, results = [], []
    for number, (call, result) in enumerate(zip(step.proposals, step.results, strict=True)):
        call_id = call.provider_id if raw else None
        if not call_id or call_id in used_ids:
            call_id = f"ask{len(used_ids):06}"  # Mistral takes only nine letters and digits
        used_ids.add(call_id)
        function = {"name": call.name, "arguments": compact(call.arguments)}
        extra = extras[number] if number < len(extras) else {}
        calls.append({"id": call_id, "type": "function", "function": function, **extra})
        results.append({"role": "tool", "tool_call_id": call_id, "content": compact(result)})
    message: Json = {"role": "assistant", "content": step.text}
    if calls:  # reasoning is needed back only where it led to calls
        message |= {"tool_calls": calls, **reasoning}
    return [message, *results]
