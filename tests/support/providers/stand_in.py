"""What the stand-ins for OpenAI, Anthropic and Chat Completions share."""

import hmac
import itertools
import json
import random
import re
import secrets
from collections import deque
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cache

from aiohttp import web
from jsonschema import Draft202012Validator

from askfirst.bot.demo.loopback import serve

PAIRS = [
    *itertools.permutations(["gemini", "openai", "anthropic"], 2),
    ("openai", "openai-compatible"),
    ("openai-compatible", "gemini"),
]


@dataclass
class Step:
    """What the model says. A call is a name and its arguments, which may be text as it is sent."""

    text: str = ""
    calls: list = field(default_factory=list)
    ending: str = "whole"  # or "cut", "refused", or "broken" for a stream that just stops


@dataclass
class Seen:
    """A request, in the same form for every provider."""

    texts: list
    files: list  # media types
    results: list
    choice: str
    tools: list
    thoughts: int  # how many pieces of reasoning came back
    system: str
    schemas: dict  # by tool
    calls: list  # of the history: each a name and its arguments


class Refusal(Exception):
    def __init__(self, message, status=400):
        super().__init__(message)
        self.status = status


def is_json_schema(schema):
    return _is_json_schema(json.dumps(schema))


@cache
def _is_json_schema(text):
    return Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid(json.loads(text))


def refuse_tools(names, refused):
    """A rule that askfirst does not know of, with an error that names no tool."""
    if refused(set(names)):
        raise Refusal("Request contains an invalid argument.")


def pieces(text):
    return re.findall(r".{1,8}", text, re.S)


def as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


class StandIn:
    def __init__(self):
        self.api_key = f"local-{secrets.token_hex(12)}"
        self.steps = deque()  # each a Step, or the name of one of FAILURES
        self.requests, self.refusals = [], []
        self.refuses = lambda names: False  # given the names of a request's tools
        self._random = random.Random(0)
        self.rotate_signing_key()

    def rotate_signing_key(self):
        self._signing_key = self._random.randbytes(16)

    def new_id(self, prefix):
        return f"{prefix}_{self._random.randbytes(8).hex()}"

    def sign(self, *signed):
        return hmac.new(self._signing_key, json.dumps(signed, sort_keys=True).encode(), "sha256")

    @asynccontextmanager
    async def serving(self):
        app = web.Application(client_max_size=100 * 1024 * 1024)
        app.router.add_post(self.ROUTE, self._handle)
        async with serve(app) as url:
            self.url = url + self.PREFIX
            yield self

    @property
    def seen(self):
        return self.read(self.requests[-1])

    def tool_names(self, body):
        return [tool["name"] for tool in body.get("tools", ())]

    def frame(self, event):
        return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"

    async def _handle(self, request):
        if not self.is_authorised(request.headers):
            return self.failure(*self.FAILURES["bad key"])
        self.requests.append(body := await request.json())
        try:
            if request.content_length > self.MAX_REQUEST_BYTES:
                raise Refusal("Request exceeds the maximum size", 413)
            self.check(body, request.headers)
            refuse_tools(self.tool_names(body), self.refuses)
        except Refusal as refusal:
            self.refusals.append(str(refusal))
            return self.failure(refusal.status, "invalid_request_error", str(refusal))
        step = self.steps.popleft() if self.steps else Step("Noted.")
        if hasattr(step, "response"):
            return step.response()
        if step == "not json":
            return web.Response(body=b"<html>Acc\xe8s</html>", content_type="text/html")
        if isinstance(step, str):
            response = self.failure(*self.FAILURES[step])
            response.headers.update({"Retry-After": "7"} if step == "limited" else {})
            return response
        if not body.get("stream"):
            return web.json_response(self.reply(body, step))
        stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await stream.prepare(request)
        events = list(self.events(self.reply(body, step), step))
        for event in events[: -2 if step.ending == "broken" else None]:
            await stream.write(self.frame(event).encode())
        return stream
