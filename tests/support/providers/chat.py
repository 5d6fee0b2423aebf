"""Chat Completions. It is as strict as the strictest server, and has OpenRouter's reasoning."""

import json
import re
from dataclasses import dataclass, field

from aiohttp import web
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.chat import completion_create_params as params

from providers.responses import CHOICES, LocalOpenAI, check_schema
from providers.sdk_types import invalid_keys
from providers.stand_in import Refusal, Seen, as_text, pieces

REASONING_KEYS = ("reasoning", "reasoning_content", "reasoning_details")
ENDINGS = {"cut": "length", "refused": "content_filter"}


@dataclass
class Verbatim:
    """A reply exactly as some server gives it: a JSON body, or a list of a stream's events."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)

    def response(self):
        if not isinstance(self.body, list):
            return web.json_response(self.body, status=self.status, headers=self.headers)
        lines = [e if isinstance(e, str) else f"data: {json.dumps(e)}" for e in self.body]
        return web.Response(text="\n\n".join([*lines, ""]), content_type="text/event-stream")


class LocalChat(LocalOpenAI):
    provider, model, ROUTE = "openai-compatible", "qwen3:8b", "/v1/chat/completions"
    unknown = None  # a key of requests, and the error with which this server refuses it
    own_keys = ()  # keys of requests that only this server knows

    def is_authorised(self, headers):
        self.headers = headers
        return super().is_authorised(headers)

    def check(self, body, headers):
        if self.unknown and f'"{self.unknown[0]}"' in json.dumps(body):
            raise Refusal(*self.unknown[1:])
        kind = "CompletionCreateParams" + ("Streaming" if body.get("stream") else "NonStreaming")
        standard = _without(body, (*self.own_keys, *REASONING_KEYS, "extra_content"))
        if wrong := invalid_keys(standard, getattr(params, kind)):
            raise Refusal(f"Invalid value for {wrong}.")
        if not body.get("tools") and body.keys() & {"tools", "tool_choice", "parallel_tool_calls"}:
            raise Refusal("This is only allowed when 'tools' are specified.")
        if isinstance(body.get("tool_choice"), dict):
            raise Refusal("A named choice would be taken for 'auto'.")
        for tool in body.get("tools", ()):
            check_schema(tool["function"]["name"], tool["function"]["parameters"])
        self._check_files(_parts(body))
        self._check_messages(body)

    def _check_messages(self, body):
        roles = "".join(message["role"][0] for message in body["messages"])
        if not re.fullmatch(r"su(a+t*u?)*", roles) or roles.endswith("a"):
            raise Refusal("Conversation roles must alternate user/assistant/user/assistant/...")
        waiting, ids = [], [call["id"] for call in _calls(body)]
        if len(ids) != len(set(ids)):
            raise Refusal("Duplicate tool call id.")
        for message in body["messages"]:
            if message["role"] == "tool":
                if not waiting or waiting.pop(0) != message["tool_call_id"]:
                    raise Refusal("A tool message must answer the preceding call.")
                continue
            if waiting:
                raise Refusal("Not the same number of function calls and responses.")
            waiting = [call["id"] for call in message.get("tool_calls", ())]
            details = message.get("reasoning_details")
            if details and details != self._reasoning(body["model"], waiting):
                raise Refusal("Corrupted thought signature.")
        for call in _calls(body):
            if not re.fullmatch(r"[a-zA-Z0-9]{9}", call["id"]):
                raise Refusal("Tool call id must be a-z, A-Z, 0-9, with a length of 9.")
            if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", call["function"]["name"]):
                raise Refusal("Invalid function name.")
            try:
                json.loads(call["function"]["arguments"])
            except ValueError:
                raise Refusal("Failed to parse tool call arguments as JSON.") from None

    def _reasoning(self, model, ids):
        signature = self.sign(model, ids).hexdigest()
        thought = {"type": "reasoning.text", "index": 0, "text": "Let me think about this."}
        return [thought | {"signature": signature}]

    def tool_names(self, body):
        return [tool["function"]["name"] for tool in body.get("tools", ())]

    def read(self, body):
        messages, parts = body["messages"], _parts(body)
        urls = [part.get("image_url") or part.get("file_data") for part in parts]
        functions = [tool["function"] for tool in body.get("tools", ())]
        made = [call["function"] for call in _calls(body)]
        return Seen(
            texts=[part["text"] for part in parts if "text" in part],
            files=[url[5:].partition(";")[0] for url in urls if url],
            results=[json.loads(m["content"]) for m in messages if m["role"] == "tool"],
            choice=CHOICES[body.get("tool_choice", "auto")],
            tools=self.tool_names(body),
            thoughts=sum("reasoning_details" in message for message in messages),
            system=messages[0]["content"],
            schemas={function["name"]: function["parameters"] for function in functions},
            calls=[(function["name"], json.loads(function["arguments"])) for function in made],
        )

    def reply(self, body, step):
        calls = [
            {"id": self.new_id("")[1:10], "type": "function"}
            | {"function": {"name": name, "arguments": as_text(arguments)}}
            for name, arguments in step.calls[: None if body.get("parallel_tool_calls") else 1]
        ]
        message = {"role": "assistant", "content": step.text or None, "tool_calls": calls or None}
        message["reasoning_details"] = self._reasoning(body["model"], [c["id"] for c in calls])
        reason = ENDINGS.get(step.ending, "tool_calls" if calls else "stop")
        reply = {"id": self.new_id("chat"), "object": "chat.completion", "created": 0}
        reply["model"] = body["model"]
        reply["choices"] = [{"index": 0, "message": message, "finish_reason": reason}]
        if not body.get("stream") or body.get("stream_options", {}).get("include_usage"):
            reply["usage"] = {
                "prompt_tokens": 100,
                "prompt_tokens_details": {"cached_tokens": 60},
                "completion_tokens": 25,
                "completion_tokens_details": {"reasoning_tokens": 5},
                "total_tokens": 125,
            }
        ChatCompletion.model_validate(reply)
        return reply

    def events(self, reply, step):
        (choice,) = reply["choices"]
        (thought,) = choice["message"]["reasoning_details"]
        blank = thought | {"text": "", "signature": None}
        details = [blank | {"text": piece} for piece in pieces(thought["text"])]
        deltas = [{"reasoning_details": [each]} for each in (*details, thought | {"text": ""})]
        deltas += [{"content": piece} for piece in pieces(step.text)]
        for index, call in enumerate(choice["message"]["tool_calls"] or ()):
            first = call | {"function": call["function"] | {"arguments": ""}}
            rest = [{"function": {"arguments": p}} for p in pieces(call["function"]["arguments"])]
            deltas += [{"tool_calls": [part | {"index": index}]} for part in (first, *rest)]
        chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        if step.ending != "broken":
            last = {"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}
            chunks += [{"choices": [last]}, {"choices": [], "usage": reply.get("usage")}]
        for chunk in chunks:
            event = reply | {"object": "chat.completion.chunk", "usage": None} | chunk
            ChatCompletionChunk.model_validate(event)
            yield event
        yield "[DONE]"

    def frame(self, event):
        return f": keep-alive\n\ndata: {as_text(event)}\n\n"


def _without(value, keys):
    """The request or its messages, less the keys that are no part of OpenAI's own API."""
    if isinstance(value, list):
        return [_without(item, keys) for item in value]
    return {
        key: _without(item, keys) if key in ("messages", "tool_calls") else item
        for key, item in value.items()
        if key not in keys
    }


def _calls(body):
    return [call for message in body["messages"] for call in message.get("tool_calls", ())]


def _parts(body):
    """The parts of the user's messages, flat, as the Responses API has them."""
    parts = []
    for content in (m["content"] for m in body["messages"] if m["role"] == "user"):
        for part in [{"text": content}] if isinstance(content, str) else content:
            image = part.get("image_url")
            parts.append({"image_url": image["url"]} if image else part.get("file", part))
    return parts
