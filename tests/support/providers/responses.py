"""OpenAI's Responses API, without stored state."""

import base64
import json
import re
from typing import ClassVar

from aiohttp import web
from openai.types.responses import Response
from openai.types.responses import response_create_params as params

from askfirst.bot.demo.gemini.rules import is_damaged, subschemas
from providers.sdk_types import invalid_keys
from providers.stand_in import Refusal, Seen, StandIn, Step, as_text, is_json_schema, pieces

CHOICES = {"auto": "auto", "required": "any", "none": "none"}


class LocalOpenAI(StandIn):
    provider, model, PREFIX, ROUTE = "openai", "gpt-6-sol", "/v1", "/v1/responses"
    can_reason = True
    refusal_of_images = None  # a status and a message, as from a server with a text-only model
    MAX_REQUEST_BYTES = 50_000_000
    FAILURES: ClassVar = {
        "bad key": (401, "invalid_api_key", "Incorrect API key provided."),
        "refused": (400, "invalid_request_error", "Invalid request."),
        "no model": (404, "model_not_found", "The model does not exist."),
        "limited": (429, "rate_limit_exceeded", "Rate limit reached."),
        "no quota": (429, "insufficient_quota", "You exceeded your current quota."),
        "down": (503, "server_error", "The server is overloaded."),
        "too long": (400, "context_length_exceeded", "Your input is more than the model takes."),
    }

    def is_authorised(self, headers):
        return self.api_key is None or headers.get("Authorization") == f"Bearer {self.api_key}"

    def failure(self, status, code, message):
        return web.json_response({"error": {"message": message, "code": code}}, status=status)

    def check(self, body, headers):
        is_streamed = body.get("stream")
        kind = "ResponseCreateParams" + ("Streaming" if is_streamed else "NonStreaming")
        if wrong := invalid_keys(body, getattr(params, kind)):
            raise Refusal(f"Invalid value for {wrong}.")
        if body.get("tool_choice") == "required" and not body.get("tools"):
            raise Refusal("Tool choice 'required' must be specified with 'tools' parameter.")
        if not self.can_reason and "reasoning.encrypted_content" in body.get("include", ()):
            raise Refusal("Encrypted content is not supported with this model.")
        for tool in body.get("tools", ()):
            check_schema(tool["name"], tool["parameters"])
        self._check_files(_parts(body))
        items = body["input"]
        for place, item in enumerate(items):
            if "name" in item and not re.fullmatch(r"[a-zA-Z0-9_-]+", item["name"]):
                raise Refusal(f"Invalid 'input[{place}].name': string does not match pattern.")
        for item, following in zip(items, [*items[1:], {}], strict=True):
            if item["type"] != "reasoning":
                continue
            if item.get("encrypted_content") != self.sign(body["model"], item["id"]).hexdigest():
                raise Refusal(f"The encrypted content for item {item['id']} could not be verified.")
            if "id" not in following:
                raise Refusal("Item of type 'reasoning' was provided without its following item.")
        made, answered = (
            [item["call_id"] for item in items if item["type"] == kind]
            for kind in ("function_call", "function_call_output")
        )
        if sorted(answered) != sorted(set(made)) or len(made) != len(set(made)):
            raise Refusal("No tool output found for function call.")
        try:
            [json.loads(item["arguments"]) for item in items if "arguments" in item]
        except ValueError:
            raise Refusal("Failed to parse tool call arguments as JSON.") from None  # as vLLM does

    def _check_files(self, parts):
        images = [part["image_url"] for part in parts if "image_url" in part]
        if images and self.refusal_of_images:
            status, message = self.refusal_of_images
            raise Refusal(message, status)
        if len(images) > 500:
            raise Refusal("Exceeded maximum number of images (500) allowed in the request.")
        for url in images:
            if not re.match(r"data:image/(png|jpeg|gif|webp);", url) or is_damaged(_data(url)):
                raise Refusal("You uploaded an unsupported image.")
        if any(is_damaged(_data(part["file_data"])) for part in parts if "file_data" in part):
            raise Refusal("The file you uploaded is badly formatted or corrupted.")

    def read(self, body):
        items, parts = body["input"], _parts(body)
        urls = [part.get("image_url") or part.get("file_data") for part in parts]
        return Seen(
            texts=[part["text"] for part in parts if "text" in part],
            files=[url[5:].partition(";")[0] for url in urls if url],
            results=[json.loads(item["output"]) for item in items if "output" in item],
            choice=CHOICES[body.get("tool_choice", "auto")],
            tools=[tool["name"] for tool in body.get("tools", ())],
            thoughts=sum(item["type"] == "reasoning" for item in items),
            system=body["instructions"],
            schemas={tool["name"]: tool["parameters"] for tool in body.get("tools", ())},
            calls=[(i["name"], json.loads(i["arguments"])) for i in items if "arguments" in i],
        )

    def reply(self, body, step: Step):
        thought = {"type": "reasoning", "id": self.new_id("rs"), "summary": []}
        if "reasoning.encrypted_content" in body.get("include", ()):
            thought["encrypted_content"] = self.sign(body["model"], thought["id"]).hexdigest()
        text = {"type": "output_text", "text": step.text, "annotations": []}
        content = [text] if step.text else []
        if step.ending == "refused":
            content = [{"type": "refusal", "refusal": "I cannot help with that."}]
        message = {"type": "message", "role": "assistant", "status": "completed"}
        message["id"] = self.new_id("msg")
        calls = [
            {"type": "function_call", "id": self.new_id("fc"), "call_id": self.new_id("call")}
            | {"name": name, "arguments": as_text(arguments)}
            for name, arguments in step.calls
        ]
        thoughts = [thought] if self.can_reason else []
        messages = [message | {"content": content}] if content else []
        is_cut = step.ending == "cut"
        reply = {
            "id": self.new_id("resp"),
            "object": "response",
            "created_at": 0,
            "model": body["model"],
            "status": "incomplete" if is_cut else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if is_cut else None,
            "output": [*thoughts, *messages, *calls],
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": 100,
                "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 10},
                "output_tokens": 25,
                "output_tokens_details": {"reasoning_tokens": 5},
                "total_tokens": 125,
            },
        }
        Response.model_validate(reply)
        return reply

    def events(self, reply, step):
        begun = reply | {"status": "in_progress", "output": [], "usage": None}
        yield {"type": "response.created", "response": begun}
        for piece in pieces(step.text):
            yield {"type": "response.output_text.delta", "delta": piece, "output_index": 1}
        for index, item in enumerate(reply["output"]):
            yield {"type": "response.output_item.done", "item": item, "output_index": index}
        yield {"type": f"response.{reply['status']}", "response": reply}


def _parts(body):
    return [
        part for item in body["input"] if item.get("role") == "user" for part in item["content"]
    ]


def _data(url):
    return base64.b64decode(url.partition(",")[2])


def check_schema(name, schema):
    invalid = f"Invalid schema for function '{name}':"
    if schema.get("type") != "object" or schema.keys() & {"oneOf", "anyOf", "allOf", "enum", "not"}:
        raise Refusal(f"{invalid} schema must have type 'object', and no union at the top level.")
    if not is_json_schema(schema):
        raise Refusal(f"{invalid} it is not valid under any of the given schemas.")
    for part, _ in subschemas(schema):
        if "array" in part.get("type", ()) and not isinstance(part.get("items"), dict):
            raise Refusal(f"{invalid} array schema missing items.")
        for pattern in [part.get("pattern", ""), *part.get("patternProperties", ())]:
            if re.search(r"\(\?<?[=!]", pattern):
                raise Refusal("Invalid JSON schema: regex lookaround is not supported.")
            try:
                re.compile(pattern)
            except re.error:
                raise Refusal(f"{invalid} {pattern!r} is not a 'regex'.") from None
