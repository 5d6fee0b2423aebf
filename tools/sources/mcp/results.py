"""An MCP tool's result as the model sees it. Each part is shown, or is said to be left out."""

import json
from collections.abc import Set
from typing import Any

from askfirst.tools.tool import Json
from askfirst.tools.values import MAX_DEPTH, compact

_PROTOCOL_KEYS = ("content", "structuredContent", "isError", "resultType", "_meta")
_LINK_KEYS = ("uri", "name", "title", "description", "mimeType", "size")


def is_tool_result(result: Json) -> bool:
    """False for a task that has only been started, and for a malformed answer."""
    is_task = isinstance(result.get("task"), dict) and "taskId" in result["task"]
    if is_task or result.get("resultType", "complete") != "complete":
        return False
    content = result.get("content")
    return isinstance(content, list) or (
        content is None and result.get("structuredContent") is not None
    )


def for_model(result: Json) -> Any:
    """The text, or the structured result; or, if the text says more than that, both."""
    parts, structured = result.get("content") or [], result.get("structuredContent")
    others = {key: value for key, value in result.items() if key not in _PROTOCOL_KEYS}
    payloads = {payload for part in parts if (payload := _payload(part))}
    if structured is not None:
        copies = _repeated_forms(structured)
        parts = [part for part in parts if not _is_repeat(part, copies)]
    texts = [_as_text(part) for part in parts]
    if others:
        texts.append(compact(without_binary(others, payloads)))
    text = "\n".join(texts)
    if structured is None:
        return text
    value = without_binary(_unwrap(structured), payloads)
    if not text.strip():
        return value
    # Side by side, so that a list of rows stays at the top, where tables and charts look for it.
    if isinstance(value, dict) and "text" not in value:
        return {"text": text, **value}
    return {"text": text, "result": value}


def without_binary(value: Any, payloads: Set[str] = frozenset(), depth: int = 0) -> Any:
    """Servers copy their images and files into the structured result, as base64."""
    if isinstance(value, str) and value in payloads:
        return _binary_note(value)
    if depth > MAX_DEPTH:
        return value  # the runner refuses it, and says so
    if isinstance(value, list):
        return [without_binary(item, payloads, depth + 1) for item in value]
    if not isinstance(value, dict):
        return value
    binary = _binary_key(value)
    return {
        key: _binary_note(item) if key == binary else without_binary(item, payloads, depth + 1)
        for key, item in value.items()
    }


def _as_text(part: Any) -> str:
    match part:
        case {"type": "text", "text": str(text)}:
            return text
        case {"type": "image" | "audio" as kind, "data": str(data)}:
            return f"{kind.capitalize()} ({part.get('mimeType')}): {_binary_note(data)}"
        case {"type": "resource", "resource": {"text": str(text)} as resource}:
            return f"Resource {_name_of(resource)}:\n{text}"
        case {"type": "resource", "resource": {"blob": str(blob)} as resource}:
            return f"Resource {_name_of(resource)}: {_binary_note(blob)}"
        case {"type": "resource_link"}:
            link = {key: part[key] for key in _LINK_KEYS if key in part}
            return f"A link to a resource, which was not opened: {compact(link)}"
        case {"type": str(kind)}:
            return f"[left out: a part of type {compact(kind)}, which askfirst cannot read]"
    return "[left out: a part with no type]"


def _name_of(resource: Json) -> str:
    media_type = resource.get("mimeType")
    return f"{resource.get('uri')} ({media_type})" if media_type else str(resource.get("uri"))


def _binary_note(base64: str) -> str:
    return f"[left out: {len(base64.rstrip('=')) * 3 // 4:,} bytes of binary data]"


def _binary_key(value: Json) -> str | None:
    match value:
        case {"type": "image" | "audio", "data": str(), "mimeType": _}:
            return "data"
        case {"uri": _, "blob": str()}:
            return "blob"
    return None


def _payload(part: Any) -> str | None:
    holder = part.get("resource", part) if isinstance(part, dict) else None
    if isinstance(holder, dict) and (key := _binary_key(holder)):
        return str(holder[key])
    return None


def _unwrap(structured: Any) -> Any:
    """The Python SDK puts a value that is no object under the key `result`."""
    is_wrapped = isinstance(structured, dict) and structured.keys() == {"result"}
    return structured["result"] if is_wrapped else structured


def _repeated_forms(structured: Any) -> set[str]:
    """What servers repeat as text: the whole, its only field, or each item of its list."""
    values = [structured]
    if isinstance(structured, dict) and len(structured) == 1:
        values += structured.values()
    if isinstance(values[-1], list):
        values += values[-1]
    return {json.dumps(value, sort_keys=True) for value in values}


def _is_repeat(part: Any, copies: Set[str]) -> bool:
    match part:
        case {"type": "text", "text": str(text)}:
            try:
                return (
                    json.dumps(text) in copies
                    or json.dumps(json.loads(text), sort_keys=True) in copies
                )
            except (ValueError, RecursionError):
                return False
    return False
