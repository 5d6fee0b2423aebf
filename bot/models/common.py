"""What the providers' adapters share: an HTTP client, and parsing of tool calls and errors."""

import base64
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import httpx2

from askfirst.bot.models.protocol import (
    ErrorKind,
    File,
    ModelError,
    ModelReply,
    ModelStep,
    Proposal,
)
from askfirst.bot.models.settings import Endpoint
from askfirst.storage.records import Json
from askfirst.tools.settings import is_loopback

RETRYABLE_STATUSES = {408, 429, 499, 500, 502, 503, 504, 529}
TRANSPORT_ERRORS = (httpx2.HTTPError, json.JSONDecodeError, UnicodeDecodeError)
_TOO_LONG = ("context_length", "context length", "context size", "context window", "is too long")
_OUT_OF_QUOTA = ("insufficient_quota", "credit balance", "usage limits")


def client_options(endpoint: Endpoint, api_key: str | None, default_url: str) -> Json:
    """For the OpenAI and Anthropic SDKs. Timeouts and retries are left to `RetryingModel`."""
    url = endpoint.base_url or default_url
    return {
        "api_key": api_key or "none",  # a server may need none, but the SDK would look for another
        "base_url": url,
        "http_client": httpx2.AsyncClient(timeout=None, trust_env=not is_loopback(url)),
        "timeout": None,
        "max_retries": 0,
    }


def is_storable(value: Any) -> bool:
    """Whether the value is valid JSON. If not, every request with it in the history would fail."""
    try:
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return False
    return True


def without_surrogates(body: Json) -> Json:
    """Replace lone surrogates, which JSON can carry and the SDKs cannot encode."""
    return dict(json.loads(json.dumps(body, ensure_ascii=False).encode(errors="replace")))


def parse_proposal(name: str, arguments: Any, provider_id: str | None) -> Proposal:
    """`arguments` may be JSON text. Anything but an object is dropped, as it cannot be masked."""
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments.strip() or "{}")
    if isinstance(arguments, dict) and is_storable(arguments):
        return Proposal(name, arguments, provider_id)
    return Proposal(name, {}, provider_id, problem="The arguments are not a valid JSON object.")


def reusable_raw(step: ModelStep, model: str | None, key: str) -> list[Json] | None:
    """The provider's own JSON for a step, if the same model produced it through the same API."""
    return step.raw.get(key) if step.raw and step.model == model else None


def call_ids(index: int, step: ModelStep, *, has_raw: bool) -> Sequence[str]:
    """A rebuilt step gets new ids, since another provider's may be missing or invalid here."""
    return [
        call.provider_id if has_raw and call.provider_id else f"call_{index}_{number}"
        for number, call in enumerate(step.proposals)
    ]


def as_base64(file: File) -> str:
    return base64.b64encode(file.data).decode()


def require_usable(reply: ModelReply, reason: str, kind: ErrorKind | None) -> ModelReply:
    """Raises ModelError for an unusable reply. `kind` is what its finish reason means."""
    if reply.cut_short:  # its calls may be cut short too, so they must not run
        reply = replace(reply, proposals=())
    if kind is None and not all(call.name for call in reply.proposals):
        kind = ErrorKind.MALFORMED
    elif kind is None and not (reply.text or reply.proposals):
        kind = ErrorKind.OUT_OF_ROOM if reply.cut_short else ErrorKind.EMPTY
    if kind:
        detail = f"an unusable reply, with finish reason {reason}"
        raise ModelError(kind, detail, tokens=reply.tokens)
    return reply


def error_from_http(response: httpx2.Response, body: object) -> ModelError:
    status, detail = response.status_code, body
    while isinstance(detail, dict):
        detail = detail.get("error") or detail.get("message")
    message = f"HTTP {status}: {detail or response.reason_phrase}"[:500]
    body_text = str(body).lower()
    if status == 402 or any(phrase in body_text for phrase in _OUT_OF_QUOTA):
        return ModelError(ErrorKind.OUT_OF_QUOTA, message)
    if "image input" in body_text:  # a text-only model: llama.cpp answers 500, and OpenRouter 404
        return ModelError(ErrorKind.REJECTED, message)
    if status in RETRYABLE_STATUSES or status >= 500:
        retry_after = response.headers.get("retry-after", "")
        seconds = float(retry_after) if retry_after.replace(".", "", 1).isdecimal() else None
        return ModelError(ErrorKind.UNAVAILABLE, message, retry_after=seconds)
    if status in (401, 403, 404):
        return ModelError(ErrorKind.MISCONFIGURED, message)
    is_too_long = status == 413 or any(phrase in body_text for phrase in _TOO_LONG)
    return ModelError(ErrorKind.TOO_LONG if is_too_long else ErrorKind.REJECTED, message)
