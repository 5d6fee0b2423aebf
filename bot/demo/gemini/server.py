"""generateContent on loopback, plain and streamed. A script chooses what the model says."""

import asyncio
import base64
import hmac
import inspect
import json
import random
import re
import secrets
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from aiohttp import web

from askfirst.bot.demo.gemini import rules
from askfirst.bot.demo.loopback import serve
from askfirst.storage.records import Json

# The parts of an ordinary reply; or a whole body, which may be an error; or a response as it is.
Scripted = list[Json] | Json | web.Response
Script = Callable[[Json], Scripted | Awaitable[Scripted]]

_ROUTE = re.compile(
    r"/(?:v1beta|v1beta1/(?:projects/[^/]+/locations/[^/]+/)?publishers/google)"
    r"/models/(?P<model>[^:]+):(?P<verb>generateContent|streamGenerateContent)"
)


def text(words: str) -> Json:
    return {"text": words}


def call(name: str, /, **arguments: object) -> Json:
    return {"functionCall": {"name": name, "args": arguments}}


def error(code: int, message: str, status: str = "INVALID_ARGUMENT", *details: Json) -> Json:
    return {"error": {"code": code, "message": message, "status": status, "details": details}}


class LocalGemini:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.api_key = f"local-{secrets.token_hex(12)}"
        # Seeded, since a random signature now and then holds a word that a test looks for.
        self._random = random.Random(0)
        self.signing_key = self._random.randbytes(16)  # change it to invalidate every signature
        self.url = ""
        self.hold: asyncio.Event | None = None  # a stream waits for it after its first chunk
        self.requests: deque[Json] = deque(maxlen=200)  # with `path` added
        self.refusals: list[str] = []

    @asynccontextmanager
    async def serving(self) -> AsyncIterator["LocalGemini"]:
        app = web.Application(client_max_size=100 * 1024 * 1024)
        app.router.add_post("/{path:.*}", self._handle)
        async with serve(app) as self.url:
            yield self

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        route = _ROUTE.fullmatch(request.path)
        reply = await self._reply(request, route["model"] if route else "")
        if isinstance(reply, web.Response):
            return reply
        is_stream = route and route["verb"] == "streamGenerateContent"
        if "error" in reply:
            kind = "text/event-stream" if is_stream else "application/json"
            return web.json_response(reply, status=reply["error"]["code"], content_type=kind)
        if not is_stream:
            return web.json_response(reply)
        stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await stream.prepare(request)
        for chunk in _chunks(reply):
            await stream.write(f"data: {json.dumps(chunk)}\r\n\r\n".encode())
            if self.hold:
                await self.hold.wait()
        return stream

    async def _reply(self, request: web.Request, model: str) -> Json | web.Response:
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.api_key not in (request.headers.get("x-goog-api-key"), bearer):
            return error(400, "API key not valid. Please pass a valid API key.")
        if not re.fullmatch(r"gemini-[\d.]+-(flash|flash-lite|pro-preview|hydrogen|neon)", model):
            return error(404, f"models/{model} is not found for API version v1beta", "NOT_FOUND")
        try:
            body = rules.camel_cased(json.loads(await request.text(), parse_constant=int))
        except ValueError:
            return error(400, "Invalid JSON payload received.")
        self.requests.append(body | {"path": request.path})

        def is_valid_signature(signature: bytes) -> bool:
            return signature == self._signature(model, signature[:8])

        if violation := next(rules.violations(body, is_valid_signature), None):
            self.refusals.append(violation)
            return error(400, violation)
        scripted = self.script(body)
        reply = await scripted if inspect.isawaitable(scripted) else scripted
        return self._body(model, body, reply) if isinstance(reply, list) else reply

    def _signature(self, model: str, nonce: bytes) -> bytes:
        return nonce + hmac.digest(self.signing_key, model.encode() + nonce, "sha256")

    def _body(self, model: str, request: Json, parts: list[Json]) -> Json:
        parts = json.loads(json.dumps(parts))
        calls = [part for part in parts if "functionCall" in part]
        for part in calls:
            part["functionCall"].setdefault("id", self._random.randbytes(4).hex())
        # Of parallel calls only the first is signed; without calls, the last part is.
        for part in calls[:1] or parts[-1:]:
            signature = self._signature(model, self._random.randbytes(8))
            part["thoughtSignature"] = base64.b64encode(signature).decode()
        read, written = len(json.dumps(request)) // 4, len(json.dumps(parts)) // 4
        usage = {"promptTokenCount": read, "candidatesTokenCount": written}
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
            "usageMetadata": usage | {"totalTokenCount": read + written},
            "modelVersion": model,
        }


def _chunks(reply: Json) -> list[Json]:
    """Text comes in pieces, and its signature and the finish reason on an empty last one."""
    candidate: Json = next(iter(reply.get("candidates", ())), {})
    pieces: list[Json] = []
    last: Json = {"text": ""}
    for part in candidate.get("content", {}).get("parts", ()):
        if "text" in part and not part.get("thought"):
            pieces += map(text, re.findall(r".{1,24}", part["text"], re.S))
            last = part | {"text": ""}
        else:
            pieces.append(part)
    if not pieces:
        return [reply]
    contents = [{"content": {"role": "model", "parts": [part]}} for part in [*pieces, last]]
    contents[-1] = candidate | contents[-1]
    return [reply | {"candidates": [content]} for content in contents]
