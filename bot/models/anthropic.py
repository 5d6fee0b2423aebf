"""Claude, through the Messages API.

Models differ in what they accept, and say so when they refuse. So the adapter keeps no list of
models: it learns from a refusal, and asks again.
"""

import json
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import anthropic
import httpx2

from askfirst.bot.models import adapting
from askfirst.bot.models.declarations import declared
from askfirst.bot.models.files import COMMON_TYPES, MB, PDF, FileLimits
from askfirst.bot.models.portable import Portable
from askfirst.bot.models.protocol import Mode, ModelError, Replied, Reply, Request, Said, Trouble
from askfirst.bot.models.settings import Endpoint
from askfirst.storage.records import Json, Tokens
from askfirst.tools.values import compact

MOST_TOKENS = 16_000  # the API wants a figure
# After base64, an image may have 5 MB and a request 32 MB. Past 20 images, each must be small.
FILE_LIMITS = FileLimits(
    (*COMMON_TYPES, "image/gif"), image_bytes=5 * MB * 3 // 4, total_bytes=21 * MB, count=20
)
_CUT_SHORT = ("max_tokens", "model_context_window_exceeded")
_ENDINGS = dict.fromkeys(("end_turn", "tool_use", "stop_sequence", *_CUT_SHORT)) | {
    "refusal": Trouble.BLOCKED,
    "schema_enforcement_failed": Trouble.MALFORMED,
}
# Thinking is bound to all that came before it, and the tools on offer change within a thread.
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
        self._options: Json = {"max_tokens": endpoint.max_output_tokens or MOST_TOKENS}
        self._can_be_forced = True
        self.name = endpoint.name

    async def reply(self, request: Request) -> Reply:
        signer: str | None = self.name
        while True:
            options, can_be_forced = self._options, self._can_be_forced
            body = adapting.encodable(_body(request, signer, can_be_forced=can_be_forced) | options)
            try:
                return _reply(await self._create(body, request.on_text), self.name)
            except ModelError as error:
                why = str(error) if error.trouble is Trouble.REJECTED else ""
                if "tool_choice" in why and can_be_forced and request.choice.mode is Mode.ANY:
                    self._can_be_forced = False
                elif "drop_block" in why and "extra_body" not in options:
                    self._options = options | _DROP_STALE_THINKING
                elif "signature" in why and signer:
                    signer = None
                else:
                    raise

    async def _create(self, body: Json, on_text: Callable[[str], None] | None) -> Json:
        messages = self._client.messages
        with _translated():
            if on_text:
                async with await messages.create(model=self.name, **body, stream=True) as events:
                    return await _collected(events, on_text)
            response = await messages.with_raw_response.create(model=self.name, **body)
            return dict(json.loads(await response.http_response.aread()))


@asynccontextmanager
async def open_anthropic(endpoint: Endpoint, api_key: str | None) -> AsyncIterator[Portable]:
    async with anthropic.AsyncAnthropic(
        api_key=api_key or "none",  # without one the SDK would look for other credentials
        base_url=endpoint.base_url or "https://api.anthropic.com",
        http_client=adapting.http_client(endpoint.base_url),
        timeout=None,
        max_retries=0,
        open_telemetry=False,
    ) as client:
        yield Portable(Anthropic(client, endpoint), FILE_LIMITS)


async def _collected(events: AsyncIterator[Any], on_text: Callable[[str], None]) -> Json:
    """A stream as one message. A call's input stays text, because it may not be valid JSON."""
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
    raise ModelError(Trouble.UNAVAILABLE, "the stream ended before the reply did")


def _body(request: Request, signer: str | None, *, can_be_forced: bool) -> Json:
    messages: list[Json] = []
    for place, entry in enumerate(request.history):
        messages += [_said(entry)] if isinstance(entry, Said) else _step(place, entry, signer)
    body = {"system": request.system, "messages": messages, "cache_control": {"type": "ephemeral"}}
    names, mode = request.choice.names, request.choice.mode
    tools = [tool for tool in request.tools if not names or tool.name in names]
    if not tools:
        return body
    if mode is Mode.ANY and not can_be_forced:
        messages.append(_said(Said("[Begin by calling one of your tools.]")))
        mode = Mode.AUTO
    declarations = [declared(tool, "input_schema") for tool in tools]
    return body | {"tools": declarations, "tool_choice": {"type": mode.value}}


def _said(said: Said) -> Json:
    blocks: list[Json] = [{"type": "text", "text": said.text}]
    for file in said.files:
        source = {"type": "base64", "media_type": file.media_type, "data": adapting.encoded(file)}
        blocks.append({"type": "document" if file.media_type == PDF else "image", "source": source})
    return {"role": "user", "content": blocks}


def _step(place: int, step: Replied, signer: str | None) -> list[Json]:
    raw = adapting.own_raw(step, signer, "content")
    ids = adapting.call_ids(place, step, is_whole=bool(raw))
    words = [{"type": "text", "text": step.text}] if step.text else []
    calls = [
        {"type": "tool_use", "id": id_, "name": call.name, "input": call.arguments}
        for id_, call in zip(ids, step.proposals, strict=True)
    ]
    results = [
        {
            "type": "tool_result",
            "tool_use_id": id_,
            "content": compact(result),
            "is_error": "error" in result,
        }
        for id_, result in zip(ids, step.results, strict=True)
    ]
    replied = {"role": "assistant", "content": raw or [*words, *calls]}
    return [replied, {"role": "user", "content": results}] if results else [replied]


def _reply(body: Json, model: str) -> Reply:
    # The API sends blank text, and refuses to have it back.
    blocks = [b for b in body.get("content") or [] if b["type"] != "text" or b["text"].strip()]
    text = "".join(block["text"] for block in blocks if block["type"] == "text").strip()
    reason = str(body.get("stop_reason"))
    # A call in a reply that was cut short may itself be cut short: it must not run.
    is_cut = reason in _CUT_SHORT
    proposals = []
    for call in () if is_cut else (block for block in blocks if block["type"] == "tool_use"):
        proposals.append(adapting.proposal(call.get("name", ""), call.get("input"), call.get("id")))
        call["input"] = proposals[-1].arguments
    raw = {} if is_cut else {"content": blocks}
    reply = Reply(text, tuple(proposals), raw, _tokens(body.get("usage") or {}), model, is_cut)
    return adapting.checked(reply, reason, _ENDINGS.get(reason, Trouble.STOPPED))


def _tokens(usage: Json) -> Tokens:
    kinds = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    fresh, written, cached = (usage.get(kind) or 0 for kind in kinds)
    thinking = (usage.get("output_tokens_details") or {}).get("thinking_tokens") or 0
    output = (usage.get("output_tokens") or 0) - thinking
    return Tokens(fresh + written + cached, output, thinking, cached)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except anthropic.APIStatusError as error:
        if error.response.is_success:  # it broke off in the middle of a stream
            raise ModelError(Trouble.UNAVAILABLE, error.message[:500]) from None
        raise adapting.from_http(error.response, error.body) from None
    except (
        anthropic.APIError,
        httpx2.HTTPError,
        json.JSONDecodeError,
        UnicodeDecodeError,
    ) as error:
        why = f"{type(error).__name__}: {error.__cause__ or error}"
        raise ModelError(Trouble.UNAVAILABLE, why) from None
