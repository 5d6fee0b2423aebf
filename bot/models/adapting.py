"""What every adapter needs: a connection, and the same reading of calls, endings and errors."""

import base64
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import httpx2

from askfirst.bot.models.protocol import File, ModelError, Proposal, Replied, Reply, Trouble
from askfirst.storage.records import Json
from askfirst.tools.settings import is_loopback

TRANSIENT = {408, 429, 499, 500, 502, 503, 504, 529}
_TOO_LONG = ("context_length", "context length", "context size", "context window", "is too long")
_OUT_OF_QUOTA = ("insufficient_quota", "credit balance", "usage limits")


def http_client(base_url: str | None) -> httpx2.AsyncClient:
    """It has no timeout and never resends: `Retrying` sees to both."""
    may_use_proxy = not is_loopback(base_url or "")
    return httpx2.AsyncClient(timeout=None, trust_env=may_use_proxy)


def is_storable(value: Any) -> bool:
    """Whether it could be sent back in the history without spoiling every later request."""
    try:
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return False
    return True


def encodable(body: Json) -> Json:
    """Less any half of a character, which JSON can carry and the SDKs cannot encode."""
    return dict(json.loads(json.dumps(body, ensure_ascii=False).encode(errors="replace")))


def proposal(name: str, arguments: Any, provider_id: str | None) -> Proposal:
    """`arguments` may be JSON text. If that is no object it is dropped, as it cannot be masked."""
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments.strip() or "{}")
    if isinstance(arguments, dict) and is_storable(arguments):
        return Proposal(name, arguments, provider_id)
    return Proposal(name, {}, provider_id, problem="The arguments are not a valid JSON object.")


def own_raw(step: Replied, model: str | None, key: str) -> list[Json] | None:
    """The step as it came, if this model made it through this API."""
    return step.raw.get(key) if step.raw and step.model == model else None


def call_ids(place: int, step: Replied, *, is_whole: bool) -> Sequence[str]:
    """Another provider's ids may be missing, repeated or of the wrong form."""
    return [
        call.provider_id if is_whole and call.provider_id else f"call_{place}_{number}"
        for number, call in enumerate(step.proposals)
    ]


def encoded(file: File) -> str:
    return base64.b64encode(file.data).decode()


def checked(reply: Reply, reason: str, trouble: Trouble | None) -> Reply:
    """The reply, if it can be used. `trouble` is what its finish reason means."""
    if trouble is None and not all(call.name for call in reply.proposals):
        trouble = Trouble.MALFORMED
    elif trouble is None and not (reply.text or reply.proposals):
        trouble = Trouble.OUT_OF_ROOM if reply.cut_short else Trouble.EMPTY
    if trouble:
        detail = f"an unusable reply, with finish reason {reason}"
        raise ModelError(trouble, detail, tokens=reply.tokens)
    return reply


def from_http(response: httpx2.Response, body: object) -> ModelError:
    status, said = response.status_code, body
    while isinstance(said, dict):
        said = said.get("error") or said.get("message")
    message, whole = f"HTTP {status}: {said or response.reason_phrase}"[:500], str(body).lower()
    if status == 402 or any(sign in whole for sign in _OUT_OF_QUOTA):
        return ModelError(Trouble.OUT_OF_QUOTA, message)
    if "image input" in whole:  # a text-only model: llama.cpp answers 500, and OpenRouter 404
        return ModelError(Trouble.REJECTED, message)
    if status in TRANSIENT or status >= 500:
        told = response.headers.get("retry-after", "")
        seconds = float(told) if told.replace(".", "", 1).isdecimal() else None
        return ModelError(Trouble.UNAVAILABLE, message, retry_after=seconds)
    if status in (401, 403, 404):
        return ModelError(Trouble.MISCONFIGURED, message)
    is_too_long = status == 413 or any(sign in whole for sign in _TOO_LONG)
    return ModelError(Trouble.TOO_LONG if is_too_long else Trouble.REJECTED, message)
