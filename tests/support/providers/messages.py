"""Anthropic's Messages API, with a model that always thinks."""

import base64
import json
import re
from typing import ClassVar

from aiohttp import web
from anthropic.types import Message
from anthropic.types import message_create_params as params

from askfirst.bot.demo.gemini.rules import is_damaged, subschemas
from providers.files import longest_side, page_count
from providers.sdk_types import invalid_keys
from providers.stand_in import Refusal, Seen, StandIn, Step, as_text, is_json_schema, pieces

PROPERTY_KEY = "^[a-zA-Z0-9_.-]{1,64}$"
BOUND = (
    "Invalid `signature` in `thinking` block. The block is bound to a different conversation. "
    'Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` to "drop_block".'
)


class LocalAnthropic(StandIn):
    provider, model, PREFIX, ROUTE = "anthropic", "claude-sonnet-5", "", "/v1/messages"
    is_newest = False  # such a model cannot be forced, and binds its thinking to what came before
    MAX_REQUEST_BYTES = 32_000_000
    FAILURES: ClassVar = {
        "bad key": (401, "authentication_error", "invalid x-api-key"),
        "refused": (400, "invalid_request_error", "Invalid request data"),
        "no model": (404, "not_found_error", "model: unknown"),
        "limited": (429, "rate_limit_error", "Too many requests."),
        "no quota": (400, "invalid_request_error", "Your credit balance is too low."),
        "down": (529, "overloaded_error", "Overloaded"),
        "too long": (400, "invalid_request_error", "prompt is too long: 300000 tokens > 200000"),
    }

    def is_authorised(self, headers):
        key = headers.get("x-api-key") or headers.get("Authorization", "").removeprefix("Bearer ")
        return key == self.api_key and "anthropic-version" in headers

    def failure(self, status, kind, message):
        error = {"type": "error", "error": {"type": kind, "message": message}}
        return web.json_response(error, status=status)

    def check(self, body, headers):
        thinking = dict(body.get("thinking", {"type": "adaptive"}))
        has_beta = "thinking-binding-controls" in headers.get("anthropic-beta", "")
        drops = has_beta and thinking.pop("block_binding", None)
        kind = "MessageCreateParams" + ("Streaming" if body.get("stream") else "NonStreaming")
        if wrong := invalid_keys(body | {"thinking": thinking}, getattr(params, kind)):
            raise Refusal(f"{wrong}: Input is not valid")
        if self.is_newest and body.get("tool_choice", {}).get("type") in ("any", "tool"):
            raise Refusal('tool_choice: type "tool" and "any" are not supported for this model.')
        for place, tool in enumerate(body.get("tools", ())):
            check_schema(f"tools.{place}.custom.input_schema", tool["input_schema"])
        _check_files(body)
        if any(len(block["name"]) > 200 for block in _blocks(body, "tool_use")):
            raise Refusal("tool_use.name: String should have at most 200 characters")
        messages = body["messages"]
        if messages[0]["role"] != "user" or messages[-1]["role"] != "user":
            raise Refusal("The conversation must begin and end with a user message.")
        ids = [block["id"] for block in _blocks(body, "tool_use")]
        if len(set(ids)) < len(ids) or not all(re.fullmatch(r"[\w-]+", id_) for id_ in ids):
            raise Refusal("`tool_use` ids must be unique, and match the pattern")
        if not all(block["text"].strip() for block in _blocks(body, "text")):
            raise Refusal("text content blocks must contain non-whitespace text")
        made = []
        for place, message in enumerate(messages):
            content = message["content"]
            if not content or made != [b["tool_use_id"] for b in content if "tool_use_id" in b]:
                raise Refusal("`tool_use` ids were found without `tool_result` blocks after them")
            made = [block["id"] for block in content if block["type"] == "tool_use"]
            for block in (block for block in content if block["type"] == "thinking"):
                own, prefix = self._signature(body, place, block["thinking"]).split(".")
                if not block["signature"].startswith(own):
                    raise Refusal("Invalid `signature` in `thinking` block")
                if self.is_newest and not drops and not block["signature"].endswith(prefix):
                    raise Refusal(BOUND)

    def read(self, body):
        said = {"messages": [message for message in body["messages"] if message["role"] == "user"]}
        results = [json.loads(block["content"]) for block in _blocks(body, "tool_result")]
        flags = [block["is_error"] for block in _blocks(body, "tool_result")]
        assert flags == ["error" in result for result in results]
        return Seen(
            texts=[block["text"] for block in _blocks(said, "text")],
            files=[block["source"]["media_type"] for block in _blocks(body, "image", "document")],
            results=results,
            choice=body.get("tool_choice", {}).get("type", "auto"),
            tools=[tool["name"] for tool in body.get("tools", ())],
            thoughts=len(_blocks(body, "thinking")),
            system=body["system"],
            schemas={tool["name"]: tool["input_schema"] for tool in body.get("tools", ())},
            calls=[(block["name"], block["input"]) for block in _blocks(body, "tool_use")],
        )

    def reply(self, body, step: Step):
        thought = self.new_id("Let me see")
        signature = self._signature(body, len(body["messages"]), thought)
        calls = [
            {"type": "tool_use", "id": self.new_id("toolu"), "name": name, "input": {}}
            for name, _ in step.calls
        ]
        whole = "tool_use" if calls else "end_turn"
        reply = {
            "id": self.new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": [
                {"type": "thinking", "thinking": thought, "signature": signature},
                {"type": "text", "text": step.text or "\n\n"},
                *calls,
            ],
            "stop_reason": {"cut": "max_tokens", "refused": "refusal"}.get(step.ending, whole),
            "usage": {
                "input_tokens": 30,
                "cache_creation_input_tokens": 10,
                "cache_read_input_tokens": 60,
                "output_tokens": 25,
                "output_tokens_details": {"thinking_tokens": 5},
            },
        }
        Message.model_validate(reply)
        for call, (_, arguments) in zip(calls, step.calls, strict=True):
            call["input"] = arguments
        return reply

    def events(self, reply, step):
        usage = {key: count for key, count in reply["usage"].items() if "input" in key}
        begun = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
        yield {"type": "message_start", "message": reply | begun}
        yield {"type": "ping"}
        for index, block in enumerate(reply["content"]):
            keys = [key for key in ("thinking", "signature", "text", "input") if key in block]
            blank = block | {key: {} if key == "input" else "" for key in keys}
            yield {"type": "content_block_start", "index": index, "content_block": blank}
            for key in keys:
                kind, field = ("input_json", "partial_json") if key == "input" else (key, key)
                for piece in pieces(as_text(block[key])):
                    delta = {"type": f"{kind}_delta", field: piece}
                    yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        ended = {key: count for key, count in reply["usage"].items() if "output" in key}
        stop = {"stop_reason": reply["stop_reason"]}
        yield {"type": "message_delta", "delta": stop, "usage": ended | {"input_tokens": None}}
        yield {"type": "message_stop"}

    def _signature(self, body, place, thought):
        prefix = self.sign(body["system"], body.get("tools"), body["messages"][:place])
        return f"{self.sign(body['model'], thought).hexdigest()}.{prefix.hexdigest()}"


def check_schema(path, schema):
    if schema.get("type") != "object":
        raise Refusal(f"{path}.type: Input should be 'object'")
    if schema.keys() & {"oneOf", "allOf", "anyOf"}:
        raise Refusal(
            f"{path}: input_schema does not support oneOf, allOf, or anyOf at the top level"
        )
    if not is_json_schema(schema):
        raise Refusal(f"{path}: JSON schema is invalid. It must match JSON Schema draft 2020-12")
    for part, _ in subschemas(schema):
        if not all(re.fullmatch(PROPERTY_KEY, key) for key in part.get("properties", ())):
            raise Refusal(f"{path}.properties: Property keys should match pattern '{PROPERTY_KEY}'")
        if any(isinstance(value, int) and abs(value) >= 2**63 - 1 for value in part.values()):
            raise Refusal(f"{path}: int too big to convert")


def _check_files(body):
    images, documents = (
        [block["source"]["data"] for block in _blocks(body, kind)] for kind in ("image", "document")
    )
    if len(images) + len(documents) > 100:
        raise Refusal(f"too many images and documents: {len(images)} + {len(documents)} > 100")
    most_pixels = 2000 if len(images) > 20 else 8000
    for encoded in images:
        if len(encoded) > 5 * 2**20:
            raise Refusal(f"image exceeds 5 MB maximum: {len(encoded)} bytes > 5242880 bytes")
        if is_damaged(data := base64.b64decode(encoded)):
            raise Refusal("Could not process image")
        if longest_side(data) > most_pixels:
            raise Refusal(f"At least one of the image dimensions exceed {most_pixels} pixels")
    pdfs = [base64.b64decode(encoded) for encoded in documents]
    if any(map(is_damaged, pdfs)):
        raise Refusal("The PDF specified was not valid.")
    if sum(map(page_count, pdfs)) > 100:
        raise Refusal("A maximum of 100 PDF pages may be provided.")


def _blocks(body, *kinds):
    return [b for message in body["messages"] for b in message["content"] if b["type"] in kinds]
