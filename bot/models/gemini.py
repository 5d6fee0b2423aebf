"""Gemini, on the Developer API or Vertex AI, through generateContent.

The SDK does authentication, addressing and errors. Bodies go in and come out as plain JSON: that
keeps every field of a reply, signatures included, and avoids converting the whole history on each
request, which would take most of a turn's CPU.
"""

import json
import logging
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from itertools import starmap
from typing import Any, Self
from urllib.request import getproxies

import aiohttp
import httpx2
from google import genai
from google.auth.credentials import Credentials
from google.auth.exceptions import GoogleAuthError, TransportError
from google.genai import errors, types

from askfirst.bot.models import common
from askfirst.bot.models.compatibility import COMMON_TYPES, MB, CompatibleModel, FileLimits
from askfirst.bot.models.declarations import declare_tool
from askfirst.bot.models.protocol import (
    ErrorKind,
    ModelError,
    ModelReply,
    ModelRequest,
    ModelStep,
    Proposal,
    ToolMode,
    UserMessage,
)
from askfirst.bot.models.settings import Endpoint
from askfirst.storage.records import Json, Tokens
from askfirst.tools.settings import is_loopback

SKIP_SIGNATURE = "skip_thought_signature_validator"
# After base64, a request may have 100 MB.
FILE_LIMITS = FileLimits(
    (*COMMON_TYPES, "image/heic"), image_bytes=20 * MB, total_bytes=68 * MB, count=500
)

_MALFORMED = {"MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "MALFORMED_RESPONSE"}
_BLOCKED = {
    *("SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"),
    *("MODEL_ARMOR", "ESCALATION", "PUP_LIMITED_DISABLED", "NO_IMAGE", "IMAGE_OTHER"),
    *("IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION"),
}
_PLACEHOLDER_CONTENT = types.Content(role="user")  # `extra_body` replaces it
_NO_OPTIONS = types.HttpOptions()


class _Config(types.GenerateContentConfig):
    """Skips two slow operations in the SDK, which take a third of a request's CPU."""

    def __contains__(self, key: object) -> bool:
        return False  # the SDK asks this for each field, and the default scans all fields

    def __deepcopy__(self, memo: Any = None) -> Self:
        return self.__copy__()  # it holds the whole history, and only one request uses it


class Gemini:
    def __init__(self, client: genai.Client, endpoint: Endpoint) -> None:
        self._client = client
        self._config = _Config(
            max_output_tokens=endpoint.max_output_tokens,
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
            automatic_continuation=False,
        )
        self.name = endpoint.name

    async def reply(self, request: ModelRequest) -> ModelReply:
        try:
            return _parse_reply(await self._generate(request, self.name), self.name)
        except ModelError as error:
            if error.kind is not ErrorKind.REJECTED or "signature" not in str(error).lower():
                raise
        # A new key or back end invalidates stored signatures, so try again without them.
        return _parse_reply(await self._generate(request, None), self.name)

    async def _generate(self, request: ModelRequest, raw_model: str | None) -> Json:
        body, on_text = _request_body(request, raw_model), request.on_text
        changes = {
            "should_return_http_response": None if on_text else True,
            "http_options": _NO_OPTIONS.model_copy(update={"extra_body": body}),
        }
        config = self._config.model_copy(update=changes)
        with _as_model_errors():
            if on_text:
                chunks = await self._client.aio.models.generate_content_stream(
                    model=self.name, contents=_PLACEHOLDER_CONTENT, config=config
                )
                return await _read_stream(chunks, on_text)
            response = await self._client.aio.models.generate_content(
                model=self.name, contents=_PLACEHOLDER_CONTENT, config=config
            )
            http = response.sdk_http_response
            return dict(json.loads(http.body or "" if http else ""))


@asynccontextmanager
async def open_gemini(
    settings: Endpoint, api_key: str | None, credentials: Credentials | None = None
) -> AsyncIterator[CompatibleModel]:
    logging.getLogger("google_genai").setLevel(logging.ERROR)
    tls = httpx2.create_ssl_context()
    # `trust_env` makes every request wait for a thread, so it is on only when there is a proxy.
    has_proxy = bool(getproxies().keys() - {"no"}) and not is_loopback(settings.base_url or "")
    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(connector=connector, trust_env=has_proxy) as session:
        with _as_model_errors():
            client = genai.Client(
                enterprise=settings.vertex,
                api_key=api_key if settings.needs_key else None,
                credentials=credentials,
                project=settings.project,
                location=settings.location or (settings.project and "global"),
                http_options=types.HttpOptions(
                    base_url=settings.base_url,
                    api_version="v1beta1" if settings.vertex else "v1beta",
                    aiohttp_client=session,
                    retry_options=types.HttpRetryOptions(attempts=1),  # no retries in the SDK
                    # Without these the SDK loads the certificates three times, for unused clients.
                    client_args={"verify": tls},
                    async_client_args={"verify": tls, "ssl": tls, "allow_redirects": False},
                ),
            )
        try:
            yield CompatibleModel(Gemini(client, settings), FILE_LIMITS)
        finally:
            client.close()


async def _read_stream(
    chunks: AsyncIterator[types.GenerateContentResponse], on_text: Callable[[str], None]
) -> Json:
    """Join a stream into a reply. Only unsigned text is merged, so signatures keep their parts."""
    body: Json = {}
    parts: list[Json] = []
    reason = None
    async for chunk in chunks:
        body |= chunk.model_dump(mode="json", by_alias=True, exclude_none=True)
        candidate = (body.pop("candidates", None) or [{}])[0]
        reason = candidate.get("finishReason", reason)
        for part in candidate.get("content", {}).get("parts", ()):
            if parts and part.keys() == parts[-1].keys() == {"text"}:
                parts[-1]["text"] += part["text"]
            else:
                parts.append(part)
        on_text("".join(part.get("text", "") for part in parts if not part.get("thought")))
    if reason is None and "blockReason" not in body.get("promptFeedback", {}):
        raise ModelError(ErrorKind.UNAVAILABLE, "the stream ended before the reply did")
    return body | {"candidates": [{"content": {"parts": parts}, "finishReason": reason}]}


def _request_body(request: ModelRequest, raw_model: str | None) -> Json:
    """Steps that `raw_model` produced are sent back unchanged. The others are rebuilt."""
    contents: list[Json] = []
    for entry in request.history:
        if isinstance(entry, UserMessage):
            files = [
                {"inlineData": {"mimeType": file.media_type, "data": common.as_base64(file)}}
                for file in entry.files
            ]
            contents.append({"role": "user", "parts": [{"text": entry.text}, *files]})
            continue
        parts = common.reusable_raw(entry, raw_model, "parts")
        contents.append({"role": "model", "parts": parts} if parts else _rebuilt_step(entry))
        if entry.proposals:
            results = starmap(_function_response, zip(entry.proposals, entry.results, strict=True))
            contents.append({"role": "user", "parts": list(results)})
    body: Json = {
        "contents": contents,
        "systemInstruction": {"role": "user", "parts": [{"text": request.system}]},
    }
    if request.tools:
        declarations = [declare_tool(tool, "parameters_json_schema") for tool in request.tools]
        calling: Json = {"mode": request.choice.mode.upper()}
        if request.choice.mode is ToolMode.ANY and request.choice.names:
            calling["allowedFunctionNames"] = list(request.choice.names)
        body["tools"] = [{"functionDeclarations": declarations}]
        body["toolConfig"] = {"functionCallingConfig": calling}
    return body


def _rebuilt_step(step: ModelStep) -> Json:
    calls: list[Json] = [
        {"functionCall": _name_and_id(call) | {"args": call.arguments}} for call in step.proposals
    ]
    if calls:
        calls[0]["thoughtSignature"] = SKIP_SIGNATURE
    return {"role": "model", "parts": [{"text": step.text}, *calls] if step.text else calls}


def _function_response(call: Proposal, result: Json) -> Json:
    # Inside a result, Gemini takes a `$ref` key for a pointer to a media part.
    if '"$ref":' in json.dumps(result):
        result = {key: json.dumps(value, ensure_ascii=False) for key, value in result.items()}
    return {"functionResponse": _name_and_id(call) | {"response": result}}


def _name_and_id(call: Proposal) -> Json:
    return {"name": call.name} | ({"id": call.provider_id} if call.provider_id else {})


def _parse_reply(body: Json, model: str) -> ModelReply:
    usage = body.get("usageMetadata") or {}
    tokens = Tokens(
        input=usage.get("promptTokenCount", 0) + usage.get("toolUsePromptTokenCount", 0),
        output=usage.get("candidatesTokenCount", 0),
        thinking=usage.get("thoughtsTokenCount", 0),
        cached=usage.get("cachedContentTokenCount", 0),
    )
    if blocked := (body.get("promptFeedback") or {}).get("blockReason"):
        raise ModelError(ErrorKind.BLOCKED, f"the prompt was blocked: {blocked}", tokens=tokens)
    candidate = (body.get("candidates") or [{"finishReason": "STOP"}])[0]
    reason = candidate.get("finishReason", "FINISH_REASON_UNSPECIFIED")
    parts = [p for p in (candidate.get("content") or {}).get("parts") or [] if _has_data(p)]
    if is_cut_short := reason in ("MAX_TOKENS", "CONTINUATION"):
        parts = [part for part in parts if "functionCall" not in part]  # the rest is sent back
    calls = [part["functionCall"] for part in parts if "functionCall" in part]
    kind = None if reason == "STOP" or is_cut_short else ErrorKind.STOPPED
    if reason in _BLOCKED:
        kind = ErrorKind.BLOCKED
    elif reason in _MALFORMED or not all(map(_is_valid_call, calls)):
        kind = ErrorKind.MALFORMED
    proposals = tuple(Proposal(c.get("name", ""), c.get("args") or {}, c.get("id")) for c in calls)
    text = "".join(part.get("text", "") for part in parts if not part.get("thought")).strip()
    raw = {"role": "model", "parts": parts}
    reply = ModelReply(text, proposals, raw, tokens, model, is_cut_short)
    return common.require_usable(reply, reason, kind)


def _has_data(part: Json) -> bool:
    return any(value for key, value in part.items() if key != "thought")


def _is_valid_call(call: Json) -> bool:
    return isinstance(call.get("args") or {}, dict) and common.is_storable(call)


@contextmanager
def _as_model_errors() -> Iterator[None]:
    try:
        yield
    except errors.APIError as error:
        raise _error_from_api(error) from None
    except (
        aiohttp.ClientError,
        TransportError,
        json.JSONDecodeError,
        UnicodeDecodeError,
        errors.UnknownApiResponseError,
    ) as error:
        raise ModelError(ErrorKind.UNAVAILABLE, f"{type(error).__name__}: {error}") from None
    except GoogleAuthError as error:
        raise ModelError(ErrorKind.MISCONFIGURED, f"Google credentials: {error}") from None


def _error_from_api(error: errors.APIError) -> ModelError:
    # A stream's error is labelled as a stream, and the SDK then leaves its JSON as text.
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        if isinstance((body := json.loads(error.message or ""))["error"], dict):
            error = errors.APIError(error.code, body)
    message = f"HTTP {error.code}: {error.message or error.status}"[:500]
    details: list[Any] = []
    if isinstance(error.details, dict) and isinstance(error.details.get("error"), dict):
        details = error.details["error"].get("details") or []
    quotas = [v.get("quotaId", "") for detail in details for v in detail.get("violations", [])]
    if error.code == 429 and any("PerDay" in quota for quota in quotas):
        return ModelError(ErrorKind.OUT_OF_QUOTA, message)
    if error.code in common.RETRYABLE_STATUSES:
        delays = [float(d["retryDelay"].removesuffix("s")) for d in details if "retryDelay" in d]
        return ModelError(ErrorKind.UNAVAILABLE, message, retry_after=max(delays, default=None))
    if error.code in (401, 403, 404) or error.status == "FAILED_PRECONDITION":
        return ModelError(ErrorKind.MISCONFIGURED, message)
    if "API key" in message:
        return ModelError(ErrorKind.MISCONFIGURED, message)
    if error.code == 413 or ("token count" in message and "exceeds" in message):
        return ModelError(ErrorKind.TOO_LONG, message)
    return ModelError(ErrorKind.REJECTED, message)
