"""OpenAI's Responses API, without stored state."""

import json
from typing import ClassVar

from aiohttp import web
from openai.types.responses import Response
from openai.types.responses import response_create_params as params

from providers.shapes import misfits
from providers.stand_in import Refusal, Seen, StandIn, Step, as_text, pieces

_CHOICES = {"auto": "auto", "required": "any", "none": "none"}


class LocalOpenAI(StandIn):
    provider, model, PREFIX, ROUTE = "openai", "gpt-6-sol", "/v1", "/v1/responses"
    FAILURES: ClassVar = {
        "bad key": (401, "invalid_api_key", "Incorrect API key provided."),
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
        if wrong := misfits(body, getattr(params, kind)):
            raise Refusal(f"Invalid value for {wrong}.")
        if body.get("tool_choice") == "required" and not body.get("tools"):
            raise Refusal("Tool choice 'required' must be specified with 'tools' parameter.")
        items = body["input"]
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

    def read(self, body):
        items = body["input"]
        parts = [part for item in items if item.get("role") == "user" for part in item["content"]]
        urls = [part.get("image_url") or part.get("file_data") for part in parts]
        return Seen(
            texts=[part["text"] for part in parts if "text" in part],
            files=[url[5:].partition(";")[0] for url in urls if url],
            results=[json.loads(item["output"]) for item in items if "output" in item],
            choice=_CHOICES[body.get("tool_choice", "auto")],
            tools=[tool["name"] for tool in body.get("tools", ())],
            thoughts=sum(item["type"] == "reasoning" for item in items),
        )

    def reply(self, body, step: Step):
        thought = {"type": "reasoning", "id": self.new_id("rs"), "summary": []}
        if "reasoning.encrypted_content" in body.get("include", ()):
            thought["encrypted_content"] = self.sign(body["model"], thought["id"]).hexdigest()
        content = [{"type": "output_text", "text": step.text, "annotations": []}] * bool(step.text)
        if step.ending == "refused":
            content = [{"type": "refusal", "refusal": "I cannot help with that."}]
        message = {"type": "message", "role": "assistant", "status": "completed"}
        message["id"] = self.new_id("msg")
        calls = [
            {"type": "function_call", "id": self.new_id("fc"), "call_id": self.new_id("call")}
            | {"name": name, "arguments": as_text(arguments)}
            for name, arguments in step.calls
        ]
        is_cut = step.ending == "cut"
        reply = {
            "id": self.new_id("resp"),
            "object": "response",
            "created_at": 0,
            "model": body["model"],
            "status": "incomplete" if is_cut else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if is_cut else None,
            "output": [thought, *[message | {"content": content}] * bool(content), *calls],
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
