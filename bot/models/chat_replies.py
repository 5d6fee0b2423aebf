"""Reading a Chat Completions reply, whole or streamed. Servers differ in most of its details."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

import httpx2
from pydantic import BaseModel, ValidationError

from askfirst.bot.models import common
from askfirst.bot.models.protocol import ErrorKind, ModelError, ModelReply
from askfirst.storage.records import Json, Tokens

RAW_KEY = "chat"  # holds what must be sent back: first for the message, then for each of its calls

_THINKING = re.compile(r"\s*<think>.*?(</think>|\Z)", re.S)
_CUT_SHORT = ("length", "model_length", "max_tokens")
_FAILED = {
    "content_filter": ErrorKind.BLOCKED,
    "refusal": ErrorKind.BLOCKED,
    "error": ErrorKind.UNAVAILABLE,
    "abort": ErrorKind.UNAVAILABLE,
    "insufficient_system_resource": ErrorKind.UNAVAILABLE,
}
# Errors whose status misleads. The first match counts.
_PHRASES = {
    ErrorKind.MISCONFIGURED: "enable-auto-tool-choice|--jinja|not support tools|support tool use",
    ErrorKind.MALFORMED: "tool_use_failed|failed to parse input|error parsing tool call",
    ErrorKind.BLOCKED: "content_filter|content_policy|flagged",
    ErrorKind.REJECTED: r"tool_choice|unsupported content|not a multimodal|jinja exception",
}


class _Function(BaseModel):
    name: str | None = None
    arguments: Any = None


class _Call(BaseModel):
    index: int | None = None
    id: str | None = None
    function: _Function = _Function()
    extra_content: Json | None = None  # Gemini's thought signature


class _Message(BaseModel):
    content: str | list[Json] | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    reasoning_details: list[Json] | None = None


class _Choice(BaseModel):
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _Details(BaseModel):
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None


class _Chunk(BaseModel):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


@dataclass
class _PartialCall:
    index: int | None
    id: str = ""
    name: str = ""
    arguments: str = ""
    extra: Json = field(default_factory=dict)


class ReplyBuilder:
    """Collects the chunks of a stream. A whole reply is a stream of one chunk."""

    def __init__(self) -> None:
        self._content = ""
        self._calls: list[_PartialCall] = []
        self._reasoning: Json = {}
        self._tokens = Tokens()
        self._is_refusal = False
        self.finish_reason: str | None = None
        self.has_choice = False

    @property
    def text(self) -> str:
        """A server with no parser for its model's reasoning leaves that in the text."""
        thinking = _THINKING.match(self._content)
        text = self._content[thinking.end() if thinking else 0 :].strip()
        return "" if "<think>".startswith(text) else text

    def add(self, data: str | bytes) -> None:
        """Raises ModelError, also for an error that arrives inside a 200."""
        try:
            chunk = _Chunk.model_validate(common.without_surrogates(json.loads(data)))
        except (ValueError, TypeError, RecursionError) as error:
            raise ModelError(ErrorKind.UNAVAILABLE, _unreadable(error)) from None
        choice = chunk.choices[0] if chunk.choices else _Choice()
        if failure := chunk.error or choice.error:
            code = str(failure.get("code")) if isinstance(failure, dict) else ""
            status = int(code) if re.fullmatch(r"[45]\d\d", code) else 502
            raise error_from(httpx2.Response(status), failure)
        if chunk.usage:
            self._tokens = _tokens(chunk.usage)
        self.finish_reason = choice.finish_reason or self.finish_reason
        if message := choice.delta or choice.message:
            self.has_choice = True
            self._add_message(message, is_whole=choice.delta is None)

    def reply(self, model: str) -> ModelReply:
        """Calls count by their presence: servers give any finish reason with them."""
        reason = "refusal" if self._is_refusal else (self.finish_reason or "stop").lower()
        is_cut_short = reason in _CUT_SHORT
        calls = [common.parse_proposal(c.name, c.arguments, c.id or None) for c in self._calls]
        raw = {RAW_KEY: [self._reasoning, *(call.extra for call in self._calls)]}
        if is_cut_short or not common.is_storable(raw):
            raw = {}
        reply = ModelReply(self.text, tuple(calls), raw, self._tokens, model, is_cut_short)
        return common.require_usable(reply, reason, _FAILED.get(reason))

    def _add_message(self, message: _Message, *, is_whole: bool) -> None:
        content = message.content or ""
        if isinstance(content, list):
            content = "".join(str(p.get("text", "")) for p in content if p.get("type") == "text")
        self._content += content
        self._is_refusal |= bool(message.refusal)
        for key in ("reasoning", "reasoning_content"):
            if piece := getattr(message, key):
                self._reasoning[key] = self._reasoning.get(key, "") + piece
        for detail in message.reasoning_details or ():
            details = self._reasoning.setdefault("reasoning_details", [])
            if is_whole or not (details and _extend_detail(details[-1], detail)):
                details.append(detail)
        for part in message.tool_calls or ():
            call = None if is_whole else self._continued_by(part)
            if call is None:
                self._calls.append(call := _PartialCall(part.index))
            call.id = call.id or part.id or ""
            call.name = call.name or part.function.name or ""
            if (arguments := part.function.arguments) is not None:
                call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)
            if part.extra_content:
                call.extra = {"extra_content": part.extra_content}

    def _continued_by(self, part: _Call) -> _PartialCall | None:
        """Some servers give no `index`, or 0 for every call, and some no `id` either."""
        same = (call for call in reversed(self._calls) if part.index in (None, call.index))
        call = next(same, None)
        if call is None or not (part.function.name and call.name):
            return call
        if part.function.name != call.name or (part.id and call.id and part.id != call.id):
            return None
        # The same name again: either every piece repeats it, or this is a second call.
        has_ended = call.arguments and not common.parse_proposal("", call.arguments, None).problem
        is_trailing = part.index is not None and not part.function.arguments
        return None if has_ended and not is_trailing else call


def error_from(response: httpx2.Response, body: object) -> ModelError:
    error = common.error_from_http(response, body)
    if response.is_redirect or response.status_code == httpx2.codes.METHOD_NOT_ALLOWED:
        return ModelError(ErrorKind.MISCONFIGURED, f"{error}. `base_url` is not the API's address")
    if error.kind not in (ErrorKind.OUT_OF_QUOTA, ErrorKind.TOO_LONG):
        for kind, phrases in _PHRASES.items():
            if re.search(phrases, str(body), re.I):
                # The server would quote the broken call, whose arguments cannot be masked.
                is_quoting = kind is ErrorKind.MALFORMED
                detail = "the server could not parse the model's call" if is_quoting else str(error)
                return ModelError(kind, detail)
    return error


def _extend_detail(last: Json, piece: Json) -> bool:
    """OpenRouter streams a block of reasoning in pieces, and wants it back whole."""
    key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(str(piece.get("type")))
    is_same = all(last.get(each) == piece.get(each) for each in ("type", "index"))
    if key is None or not is_same or last.get("signature"):
        return False
    text = f"{last.get(key) or ''}{piece.get(key) or ''}"
    last |= {name: value for name, value in piece.items() if value} | {key: text}
    return True


def _tokens(usage: _Usage) -> Tokens:
    thinking = (usage.completion_tokens_details or _Details()).reasoning_tokens or 0
    return Tokens(
        input=usage.prompt_tokens or 0,
        output=max((usage.completion_tokens or 0) - thinking, 0),
        thinking=thinking,
        cached=(usage.prompt_tokens_details or _Details()).cached_tokens or 0,
    )


def _unreadable(error: Exception) -> str:
    """Says where the fault is, and quotes nothing of the reply."""
    if not isinstance(error, ValidationError):
        return "the reply is not a JSON object. Check that `base_url` is the API's address"
    place = ".".join(map(str, error.errors()[0]["loc"]))
    return f"the reply is not a chat completion: `{place}` has the wrong type"
