"""Claude, through the Messages API.

Models differ in the options that they accept, and their errors name the option. So the adapter
keeps no list of models: after such an error it changes the option and sends the request again.
"""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import anthropic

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

DEFAULT_MAX_TOKENS = 16_000  # the API has no default
# After base64, an image may have 5 MB and a request 32 MB. Past 20 images, each must be small.
FILE_LIMITS = FileLimits(
    (*COMMON_TYPES, "image/gif"), image_bytes=5 * MB * 3 // 4, total_bytes=21 * MB, count=20
)
_CUT_SHORT = ("max_tokens", "model_context_window_exceeded")
_STOP_REASONS = dict.fromkeys(("end_turn", "tool_use", "stop_sequence", *_CUT_SHORT)) | {
    "refusal": ErrorKind.BLOCKED,
    "schema_enforcement_failed": ErrorKind.MALFORMED,
}
# A thinking block is valid only while everything before it is unchanged, but the tools on offer
# change within a thread. This asks the API to drop such blocks instead of refusing the request.
_DROP_STALE_THINKING = {
    "extra_headers": {"anthropic-beta": "thinking-binding-controls-2026-08-01"},
    "extra_body": {
        "thinking": {
            "type": "adaptive",
            "block_binding": {"prefix_mismatch_behavior": "drop_block"},
        }
    },
}


class Anthropic:
    def __init__(self, client: anthropic.AsyncAnthropic, endpoint: Endpoint) -> None:
        self._client = client
        self._options: Json = {"max_tokens": endpoint.max_output_tokens or DEFAULT_MAX_TOKENS}
        self._can_force_call = True
        self.name = endpoint.name

    async def reply(self, request: ModelRequest) -> ModelReply:
        raw_model: str | None = self.name
        while True:
            options, can_force_call = self._options, self._can_force_call
            body = _request_body(request, raw_model, can_force_call=can_force_call) | options
            try:
                return _parse_reply(await self._create(body, request.on_text), self.name)
            except ModelError as error:
                why = str(error) if error.kind is ErrorKind.REJECTED else ""
                if "tool_choice" in why and can_force_call and request.choice.mode is ToolMode.ANY:
                    self._can_force_call = False
                elif "drop_block" in why and "extra_body" not in options:
                    self._options = options | _DROP_STALE_THINKING
                elif "signature" in why and raw_model:
                    raw_model = None
                else:
                    raise

    async def _create(self, body: Json, on_text: Callable[[str], None] | None) -> Json:
        messages, body = self._client.messages, common.without_surrogates(body)
        try:
            if on_text:
                async with await messages.create(model=self.name, **body, stream=True) as events:
                    return await _read_stream(events, on_text)
            response = await messages.with_raw_response.create(model=self.name, **body)
            return dict(json.loads(await response.http_response.aread()))
        except anthropic.APIStatusError as error:
            if error.response.is_success:  # the error came in the middle of a stream
                raise ModelError(ErrorKind.UNAVAILABLE, error.message[:500]) from None
            raise common.error_from_http(error.response, error.body) from None
        except (anthropic.APIError, *common.TRANSPORT_ERRORS) as error:
            why = f"{type(error).__name__}: {error.__cause__ or error}"
            raise ModelError(ErrorKind.UNAVAILABLE, why) from None


@asynccontextmanager
async def open_anthropic(endpoint: Endpoint, api_key: str | None) -> AsyncIterator[CompatibleModel]:
    options = common.client_options(endpoint, api_key, "https://api.anthropic.com")
    async with anthropic.AsyncAnthropic(**options, open_telemetry=False) as client:
        yield CompatibleModel(Anthropic(client, endpoint), FILE_LIMITS)


async def _read_stream(events: AsyncIterator[Any], on_text: Callable[[str], None]) -> Json:
    """Join a stream into a message. A call's input stays text, because it may not be valid JSON."""
    blocks: dict[int, Json] = {}
    message: Json = {}
    usage: Json = {}
    async for each in events:
        event = each.to_dict(warnings=False)
        if event["type"] == "message_start":
            usage = event["message"].get("usage") or {}
        elif event["type"] == "content_block_start":
            blocks[event["index"]] = event["content_block"]
        elif event["type"] == "content_block_delta":
            block, delta = blocks[event["index"]], event["delta"]
            for key in delta.keys() & {"text", "thinking", "signature", "partial_json"}:
                field = "input" if key == "partial_json" else key
                block[field] = (block.get(field) or "") + delta[key]
            if "text" in delta:
                on_text("".join(block.get("text", "") for block in blocks.values()))
        elif event["type"] == "message_delta":
            message |= event["delta"]
            usage |= {key: count for key, count in event["usage"].items() if count is not None}
        elif event["type"] == "message_stop":
            return message | {"content": list(blocks.values()), "usage": usage}
    raise ModelError(ErrorKind.UNAVAILABLE, "the stream ended before the reply did")


def _request_body(request: ModelRequest, raw_model: str | None, *, can_force_call: bool) -> Json:
    entries = enumerate(request.history)
    messages = [each for index, entry in entries for each in _messages(index, entry, raw_model)]
    body = {"system": request.system, "messages": messages, "cache_control": {"type": "ephemeral"}}
    names, mode = request.choice.names, request.choice.mode
    tools = [tool for tool in request.tools if not names or tool.name in names]
    if not tools:
        return body
    if mode is ToolMode.ANY and not can_force_call:
        messages.append(_user_message(UserMessage("[Begin by calling one of your tools.]")))
        mode = ToolMode.AUTO
    declarations = [declare_tool(tool, "input_schema") for tool in tools]
    return body | {"tools": declarations, "tool_choice": {"type": mode.value}}


def _user_message(message: UserMessage) -> Json:
    blocks: list[Json] = [{"type": "text", "text": message.text}]
    for file in message.files:
        source = {"type": "base64", "media_type": file.media_type, "data": common.as_base64(file)}
        blocks.append({"type": "document" if file.media_type == PDF else "image", "source": source})
    return {"role": "user", "content": blocks}


def _messages(index: int, entry: HistoryEntry, raw_model: str | None) -> list[Json]:
    if isinstance(entry, UserMessage):
        return [_user_message(entry)]
    raw = common.reusable_raw(entry, raw_model, "content")
    ids = common.call_ids(index, entry, has_raw=bool(raw))
    text = [{"type": "text", "text": entry.text}] if entry.text else []
    calls = [
        {"type": "tool_use", "id": id_, "name": call.name, "input": call.arguments}
        for id_, call in zip(ids, entry.proposals, strict=True)
    ]
    results = [
        {
            "type": "tool_result",
            "tool_use_id": id_,
            "content": compact(result),
            "is_error": "error" in result,
        }
        for id_, result in zip(ids, entry.results, strict=True)
    ]
    step = {"role": "assistant", "content": raw or [*text, *calls]}
    return [step, {"role": "user", "content": results}] if results else [step]


def _parse_reply(body: Json, model: str) -> ModelReply:
    # The API can return a blank text block, but refuses one in a request.
    blocks = [b for b in body.get("content") or [] if b["type"] != "text" or b["text"].strip()]
    text = "".join(block["text"] for block in blocks if block["type"] == "text").strip()
    reason = str(body.get("stop_reason"))
    is_cut_short = reason in _CUT_SHORT
    proposals = []
    for call in (block for block in blocks if block["type"] == "tool_use"):
        proposal = common.parse_proposal(call.get("name", ""), call.get("input"), call.get("id"))
        proposals.append(proposal)
        call["input"] = proposal.arguments
    raw = {} if is_cut_short else {"content": blocks}
    reply = ModelReply(text, tuple(proposals), raw, _parse_tokens(body), model, is_cut_short)
    return common.require_usable(reply, reason, _STOP_REASONS.get(reason, ErrorKind.STOPPED))


def _parse_tokens(body: Json) -> Tokens:
    usage = body.get("usage") or {}
    kinds = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    fresh, written, cached = (usage.get(kind) or 0 for kind in kinds)
    thinking = (usage.get("output_tokens_details") or {}).get("thinking_tokens") or 0
    output = (usage.get("output_tokens") or 0) - thinking
    return Tokens(fresh + written + cached, output, thinking, cached)
