"""OpenAI, and servers like it, through the Responses API.

Chat Completions is not used because there OpenAI's current models refuse tools unless reasoning
is off. Nothing is stored at the provider, so reasoning arrives encrypted and is sent back as is.
"""

import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import openai

from askfirst.bot.models import common
from askfirst.bot.models.compatibility import COMMON_TYPES, MB, PDF, CompatibleModel, FileLimits
from askfirst.bot.models.declarations import declare_tool
from askfirst.bot.models.protocol import (
    ErrorKind,
    HistoryEntry,
    ModelError,
    ModelReply,
    ModelRequest,
    ToolMode,
    UserMessage,
)
from askfirst.bot.models.settings import Endpoint
from askfirst.storage.records import Json, Tokens
from askfirst.tools.values import compact

# After base64, a request may have 50 MB.
FILE_LIMITS = FileLimits(
    (*COMMON_TYPES, "image/gif"), image_bytes=20 * MB, total_bytes=34 * MB, count=500
)
_NO_REASONING = re.compile(r"encrypted content is not supported|['\"`]include\b")
_CHOICES = {ToolMode.AUTO: "auto", ToolMode.ANY: "required", ToolMode.NONE: "none"}
_FINAL_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_CUT_SHORT = ("max_output_tokens", "reasoning_deadline_exceeded")
_BLOCKED = ("content_filter", "invalid_prompt", "refusal")


class OpenAI:
    def __init__(self, client: openai.AsyncOpenAI, endpoint: Endpoint) -> None:
        self._client = client
        self._max_tokens = endpoint.max_output_tokens
        self._has_reasoning = True  # until the server says otherwise
        self.name = endpoint.name

    async def reply(self, request: ModelRequest) -> ModelReply:
        has_reasoning = self._has_reasoning
        raw_model = self.name if has_reasoning else None
        while True:
            try:
                body = await self._create(request, raw_model, has_reasoning)
                # Remember this only after a success: the error may have been about a tool's
                # argument that happens to be called `include`.
                self._has_reasoning &= has_reasoning
                return _parse_reply(body, self.name)
            except ModelError as error:
                why = str(error).lower() if error.kind is ErrorKind.REJECTED else ""
                if has_reasoning and _NO_REASONING.search(why):
                    has_reasoning, raw_model = False, None
                elif raw_model and ("encrypted" in why or "'reasoning'" in why):
                    raw_model = None  # another organisation's key cannot read the stored reasoning
                else:
                    raise

    async def _create(
        self, request: ModelRequest, raw_model: str | None, has_reasoning: bool
    ) -> Json:
        body = common.without_surrogates({"model": self.name, **_request_body(request, raw_model)})
        if has_reasoning:
            body["include"] = ["reasoning.encrypted_content"]
        if self._max_tokens:
            body["max_output_tokens"] = self._max_tokens
        try:
            if request.on_text:
                async with await self._client.responses.create(**body, stream=True) as events:
                    return await _read_stream(events, request.on_text)
            response = await self._client.responses.with_raw_response.create(**body)
            return dict(response.http_response.json())
        except openai.APIStatusError as error:
            raise common.error_from_http(error.response, error.body) from None
        except openai.APIError as error:
            why = f"{error.message} {error.__cause__ or ''}".strip()
            kind = _error_kind(error.code or "server_error") or ErrorKind.STOPPED
            raise ModelError(kind, why) from None
        except common.TRANSPORT_ERRORS as error:
            raise ModelError(ErrorKind.UNAVAILABLE, f"{type(error).__name__}: {error}") from None


@asynccontextmanager
async def open_openai(endpoint: Endpoint, api_key: str | None) -> AsyncIterator[CompatibleModel]:
    options = common.client_options(endpoint, api_key, "https://api.openai.com/v1")
    async with openai.AsyncOpenAI(**options) as client:
        yield CompatibleModel(OpenAI(client, endpoint), FILE_LIMITS)


async def _read_stream(events: AsyncIterator[Any], on_text: Callable[[str], None]) -> Json:
    text = ""
    async for event in events:
        if event.type == "response.output_text.delta":
            on_text(text := text + event.delta)
        elif event.type in _FINAL_EVENTS:
            return dict(event.response.to_dict(warnings=False))
        elif event.type == "error":
            return {"status": "failed", "error": event.to_dict(warnings=False)}
    raise ModelError(ErrorKind.UNAVAILABLE, "the stream ended before the reply did")


def _request_body(request: ModelRequest, raw_model: str | None) -> Json:
    entries = enumerate(request.history)
    items = [item for index, entry in entries for item in _items(index, entry, raw_model)]
    body: Json = {"instructions": request.system, "input": items, "store": False}
    # Not every server can be told which tools to choose among, so it is shown only those.
    names = request.choice.names
    if tools := [tool for tool in request.tools if not names or tool.name in names]:
        body["tool_choice"] = _CHOICES[request.choice.mode]
        # Strict mode would make optional arguments required.
        body["tools"] = [
            {"type": "function", **declare_tool(tool, "parameters"), "strict": False}
            for tool in tools
        ]
    return body


def _user_message(message: UserMessage) -> Json:
    parts: list[Json] = [{"type": "input_text", "text": message.text}]
    for number, file in enumerate(message.files, 1):
        url = f"data:{file.media_type};base64,{common.as_base64(file)}"
        if file.media_type == PDF:
            parts.append({"type": "input_file", "filename": f"{number}.pdf", "file_data": url})
        else:
            parts.append({"type": "input_image", "image_url": url, "detail": "auto"})
    return {"type": "message", "role": "user", "content": parts}


def _items(index: int, entry: HistoryEntry, raw_model: str | None) -> list[Json]:
    if isinstance(entry, UserMessage):
        return [_user_message(entry)]
    raw = common.reusable_raw(entry, raw_model, "output")
    ids = common.call_ids(index, entry, has_raw=bool(raw))
    text = [{"type": "message", "role": "assistant", "content": entry.text}] if entry.text else []
    calls = [
        {"type": "function_call", "call_id": id_, "name": c.name, "arguments": compact(c.arguments)}
        for id_, c in zip(ids, entry.proposals, strict=True)
    ]
    results = [
        {"type": "function_call_output", "call_id": id_, "output": compact(result)}
        for id_, result in zip(ids, entry.results, strict=True)
    ]
    return [*(raw or [*text, *calls]), *results]


def _parse_reply(body: Json, model: str) -> ModelReply:
    items: list[Json] = body.get("output") or []
    parts = [part for item in items if item.get("type") == "message" for part in item["content"]]
    text = "".join(part.get("text") or "" for part in parts).strip()
    failure = body.get("error") or {}
    reason = (
        failure.get("code")
        or (body.get("incomplete_details") or {}).get("reason")
        or ("refusal" if any(part.get("type") == "refusal" for part in parts) else None)
        or str(body.get("status"))
    )
    is_cut_short = reason in _CUT_SHORT
    proposals = []
    for call in (item for item in items if item.get("type") == "function_call"):
        name, arguments = call.get("name", ""), call.get("arguments")
        proposal = common.parse_proposal(name, arguments, call.get("call_id"))
        proposals.append(proposal)
        if proposal.problem:
            call["arguments"] = "{}"  # some servers would refuse every later request
    raw = {} if is_cut_short else {"output": items}
    reply = ModelReply(text, tuple(proposals), raw, _parse_tokens(body), model, is_cut_short)
    detail = f"{reason} {failure.get('message', '')}".strip()
    return common.require_usable(reply, detail, _error_kind(reason))


def _error_kind(reason: str) -> ErrorKind | None:
    if reason == "completed" or reason in _CUT_SHORT:
        return None
    if reason in _BLOCKED or "policy" in reason:
        return ErrorKind.BLOCKED
    if "image" in reason:
        return ErrorKind.REJECTED
    return {
        "server_error": ErrorKind.UNAVAILABLE,
        "rate_limit_exceeded": ErrorKind.UNAVAILABLE,
        "insufficient_quota": ErrorKind.OUT_OF_QUOTA,
        "context_length_exceeded": ErrorKind.TOO_LONG,
    }.get(reason, ErrorKind.STOPPED)


def _parse_tokens(body: Json) -> Tokens:
    usage = body.get("usage") or {}
    thinking = (usage.get("output_tokens_details") or {}).get("reasoning_tokens") or 0
    return Tokens(
        input=usage.get("input_tokens") or 0,
        output=(usage.get("output_tokens") or 0) - thinking,
        thinking=thinking,
        cached=(usage.get("input_tokens_details") or {}).get("cached_tokens") or 0,
    )
