"""The demo's Gemini, scripted and read as the other stand-ins are."""

from collections import deque

from aiohttp import web

from askfirst.bot.demo.gemini.rules import declarations
from askfirst.bot.demo.gemini.server import LocalGemini, error, text
from providers.stand_in import Refusal, Seen, Step, refuse_tools

_DAILY = {"violations": [{"quotaId": "RequestsPerDay"}]}
FAILURES = {
    "bad key": error(400, "API key not valid."),
    "no model": error(404, "models/x is not found", "NOT_FOUND"),
    "limited": error(429, "Quota exceeded.", "RESOURCE_EXHAUSTED", {"retryDelay": "7s"}),
    "no quota": error(429, "Quota exceeded.", "RESOURCE_EXHAUSTED", _DAILY),
    "down": error(503, "Overloaded", "UNAVAILABLE"),
    "refused": error(400, "Request contains an invalid argument."),
    "too long": error(400, "The input token count exceeds the maximum"),
}
_REASONS = {"whole": "STOP", "cut": "MAX_TOKENS", "refused": "SAFETY", "broken": None}
_USAGE = {
    "promptTokenCount": 100,
    "cachedContentTokenCount": 60,
    "candidatesTokenCount": 20,
    "thoughtsTokenCount": 5,
}


class ScriptedGemini(LocalGemini):
    provider, model = "gemini", "gemini-3.8-flash"

    def __init__(self):
        super().__init__(self._next)
        self.steps = deque()
        self.refuses = lambda names: False

    def rotate_signing_key(self):
        self.signing_key = self.signing_key[::-1]

    @property
    def seen(self):
        body = self.requests[-1]
        parts = [part for content in body["contents"] for part in content["parts"]]
        said = [p for each in body["contents"] if each["role"] == "user" for p in each["parts"]]
        calling = body.get("toolConfig", {}).get("functionCallingConfig", {})
        signatures = [part["thoughtSignature"] for part in parts if "thoughtSignature" in part]
        return Seen(
            texts=[part["text"] for part in said if "text" in part],
            files=[part["inlineData"]["mimeType"] for part in said if "inlineData" in part],
            results=[p["functionResponse"]["response"] for p in said if "functionResponse" in p],
            choice=calling.get("mode", "auto").lower(),
            tools=calling.get("allowedFunctionNames") or [d["name"] for d in declarations(body)],
            thoughts=sum(not signature.startswith("skip") for signature in signatures),
            system=body["systemInstruction"]["parts"][0]["text"],
            schemas={d["name"]: d["parametersJsonSchema"] for d in declarations(body)},
            calls=[(c["name"], c["args"]) for part in parts if (c := part.get("functionCall"))],
        )

    def _next(self, request):
        try:
            refuse_tools((tool["name"] for tool in declarations(request)), self.refuses)
        except Refusal as refusal:
            self.refusals.append(str(refusal))
            return error(400, str(refusal))
        step = self.steps.popleft() if self.steps else Step("Noted.")
        if step == "not json":
            return web.Response(body=b"<html>Acc\xe8s</html>", content_type="text/html")
        if isinstance(step, str):
            return FAILURES[step]
        calls = [{"functionCall": {"name": name, "args": given}} for name, given in step.calls]
        parts = [text(step.text), *calls] if step.text else calls
        body = self._body(self.model, request, parts)
        body["candidates"][0]["finishReason"] = _REASONS[step.ending]
        return body | {"usageMetadata": _USAGE}
