"""Forms made from a tool's schema, and reading what was typed into them. Pure."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from askfirst.bot.approvals.reason_argument import REASON
from askfirst.bot.slack.blocks import MAX_TEXT, literal, paragraph, plain, rich
from askfirst.bot.slack.cards import amounts
from askfirst.bot.slack.text import shorten
from askfirst.language import current, local, tr
from askfirst.storage.records import Json
from askfirst.tools.schemas import without_null
from askfirst.tools.tool import InvalidArguments, Tool
from askfirst.tools.values import compact

EDIT_FORM, REASON_FORM, RUN_FORM = "edit_form", "reason_form", "run_form"
_VALUE = "value"
_MAX_INPUTS = 90
_MAX_OPTIONS = 100
_MAX_BLOCK_ID = 255


def reason_form(request_id: int, metadata: str, max_length: int) -> Json:
    box = {"type": "plain_text_input", "multiline": True, "max_length": max_length}
    hint = tr("The requester sees this, and so does the model.")
    blocks = [_input("reason", tr("Why not?"), box, hint, optional=False)]
    return modal(
        tr("Deny #{request_id}", request_id=request_id), blocks, REASON_FORM, tr("Deny"), metadata
    )


def read_reason(view: Json) -> str:
    return _typed_text(view, "reason")


def choice(block_id: str, label: str, field: Json, value: str, hint: str) -> Json:
    return _input(block_id, label, _element(field, value), hint, optional=False)


def chosen(view: Json, block_id: str) -> Any:
    return json.loads(_typed_text(view, block_id) or "null")


def run_form(tool: Tool, metadata: str) -> Json:
    about = rich(
        paragraph(literal(tool.name, "code"), literal(f" {shorten(tr(tool.summary), 1_000)}"))
    )
    return modal(
        tr("Run a tool"), [about, *inputs(tool.schema, {})], RUN_FORM, tr("Submit"), metadata
    )


def read_arguments(view: Json, schema: Json, shown: Json | None = None, prefix: str = "") -> Json:
    """The arguments, not yet validated. Raises InvalidArguments if one cannot be read."""
    arguments, problems = dict(shown or {}), []
    for name in editable(schema, arguments):
        if prefix and _block_id(prefix + name) not in view["state"]["values"]:
            continue  # A plan's form may have no room for it.
        field = schema["properties"].get(name, {})
        typed, initial = _typed_text(view, prefix + name), _as_text(field, arguments.get(name))
        if typed.split() == initial.split() and typed.strip() in (
            initial.strip(),
            _normalised(initial),
        ):
            continue  # untouched, although Slack may have trimmed it
        try:
            if typed.strip():
                arguments[name] = _as_value(field, typed)
            elif {"type": "null"} in field.get("anyOf", ()):
                arguments[name] = None
            elif _kind(field) == "text":
                arguments[name] = ""
            else:
                del arguments[name]
        except ValueError as error:
            problems.append((prefix + name, str(error)))
    if problems:
        raise InvalidArguments(problems)
    return arguments


def by_argument(
    problems: Iterable[tuple[str, str]], arguments: Json, shown: Json, prefix: str = ""
) -> list[tuple[str, str]]:
    """Give each problem a field. One without a path goes to a changed field: the one that its
    words name, or else the first."""
    changed = [name for name in arguments if arguments[name] != shown.get(name)] or [*arguments]

    def likeliest(what: str) -> str:
        named = (n for n in changed if re.search(rf"\b{re.escape(n)}\b", what, re.IGNORECASE))
        return next(named, next(iter(changed), ""))

    return [(prefix + (path or likeliest(what)), what) for path, what in problems]


def errors(view: Json, problems: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Put each problem beside its field, or beside the first field if it belongs to none."""
    ids = [block["block_id"] for block in view["blocks"] if block["type"] == "input"]
    found: dict[str, str] = {}
    for path, what in problems if ids else ():
        # A name may have dots of its own, so the longest that has a field is the one.
        steps = path.split(".")
        names = (".".join(steps[:count]) for count in range(len(steps), 0, -1))
        name = next((name for name in names if _block_id(name) in ids), steps[0])
        where = _block_id(name) if _block_id(name) in ids else ids[0]
        inner = path[len(name) + 1 :]
        found.setdefault(where, shorten(f"{inner}: {local(what)}" if inner else what, 300))
    return found


def editable(schema: Json, arguments: Json) -> list[str]:
    names = dict.fromkeys([*schema["properties"], *arguments])
    return [name for name in names if len(compact(arguments.get(name))) < MAX_TEXT][:_MAX_INPUTS]


def inputs(schema: Json, arguments: Json, prefix: str = "") -> Iterator[Json]:
    for name in editable(schema, arguments):
        field, value = schema["properties"].get(name, {}), arguments.get(name)
        # Slack would not let a required box stay empty; the tool's own check comes later.
        is_empty = name in arguments and not _as_text(field, value)
        optional = is_empty or name not in schema.get("required", ())
        hints = [tr(field.get("description") or ""), "JSON." if _kind(field) == "json" else ""]
        if name not in arguments and field.get("default") not in (None, ""):
            value_if_empty = amounts.explained(_as_text(field, field["default"]), field["default"])
            hints.append(tr("If empty: {value}", value=value_if_empty))
        if (typed := _as_text(field, value)) != (explained := amounts.explained(typed, value)):
            hints.append(explained)
        hint = " ".join(filter(None, hints))
        label, element = tr("Reason for asking") if name == REASON else name, _element(field, value)
        yield _input(_block_id(prefix + name), label, element, hint, optional=optional)


def _block_id(name: str) -> str:
    """Another system's name for an argument can be empty, or longer than Slack allows."""
    if name.strip() and len(name) <= _MAX_BLOCK_ID:
        return name
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()


def _kind(field: Json) -> str:
    options = without_null(field)
    types = {o.get("type") if isinstance(o.get("type"), str) else "" for o in options}
    if _choices(field):
        return "choice"
    if types == {"string"}:
        return "date" if options[0].get("format") == "date" else "text"
    if types == {"number", "string"}:
        return "decimal"
    return "number" if types <= {"number", "integer"} else "json"


def _choices(field: Json) -> list[Any]:
    options = without_null(field)
    if len(options) != 1:
        return []
    choices = [True, False] if options[0].get("type") == "boolean" else options[0].get("enum", [])
    fits = len(choices) <= _MAX_OPTIONS and all(len(compact(c)) <= 75 for c in choices)
    return list(choices) if fits else []


def _as_text(field: Json, value: Any) -> str:
    if value is None:
        return ""
    is_text = isinstance(value, str) and _kind(field) not in ("json", "choice")
    return str(value) if is_text else compact(value)


def _as_value(field: Json, typed: str) -> Any:
    kind = _kind(field)
    if kind in ("text", "date"):
        return typed
    if kind in ("number", "decimal"):
        typed = amounts.as_plain_number(typed)
    try:
        value = json.loads(typed)
    except (ValueError, RecursionError):
        if kind == "json":
            raise ValueError(tr('Write this as JSON, such as ["a", "b"] or {"a": 1}')) from None
        raise ValueError(tr("Write a plain number, such as 1200 or 12.50")) from None
    return typed.strip() if kind == "decimal" else value


def _element(field: Json, value: Any) -> Json:
    kind, text = _kind(field), _as_text(field, value)
    if kind == "choice":
        options = [
            {"text": plain(c if isinstance(c, str) else compact(c), 75), "value": compact(c)}
            for c in _choices(field)
        ]
        chosen = [{"initial_option": option} for option in options if option["value"] == text]
        return {"type": "static_select", "options": options} | next(iter(chosen), {})
    if kind == "date":
        return {"type": "datepicker"} | ({"initial_date": text} if text else {})
    box = {"type": "plain_text_input", "multiline": "\n" in text or len(text) > 80}
    return box | ({"initial_value": text} if text else {})


def _typed_text(view: Json, name: str) -> str:
    state = view["state"]["values"].get(_block_id(name), {}).get(_VALUE, {})
    option = state.get("selected_option") or {}
    return option.get("value") or state.get("selected_date") or state.get("value") or ""


def _normalised(text: str) -> str:
    return text.replace("\r\n", "\n").strip()


def _input(block_id: str, label: str, element: Json, hint: str, *, optional: bool) -> Json:
    block = {
        "type": "input",
        "block_id": block_id,
        "label": plain(label, 2000),
        "element": element | {"action_id": _VALUE},
        "optional": optional,
    }
    return block | ({"hint": plain(hint, 2000)} if hint else {})


def modal(
    title: str, blocks: list[Json], callback_id: str = "", submit: str = "", metadata: str = ""
) -> Json:
    view = {"type": "modal", "title": plain(title, 24), "blocks": blocks}
    if submit:
        view |= {"callback_id": callback_id, "submit": plain(submit, 24)}
        view["private_metadata"] = f"{metadata}\n{current().code}"
    return view


def metadata_of(view: Json) -> Any:
    return json.loads(view["private_metadata"].partition("\n")[0])


def language_of(view: Json) -> str:
    """The code of the language that it was drawn in, which says how its numbers are typed."""
    return str(view["private_metadata"].partition("\n")[2])
