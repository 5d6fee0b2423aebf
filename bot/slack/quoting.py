"""All the words in a message: its own, and those of what was forwarded or an app drew. Pure."""

from collections.abc import Iterator
from typing import Any

from askfirst.bot.slack.text import decode
from askfirst.storage.records import Json
from askfirst.tools.values import compact

_HOLDERS = (
    "pretext",
    "title",
    "text",
    "value",
    "fields",
    "blocks",
    "message_blocks",
    "message",
    "elements",
    "footer",
)


def own_words(message: Json, bot_user_id: str) -> str:
    """A person's `text` says all that their blocks do. An app's is often only a notification."""
    lines = [decode(message.get("text") or "", bot_user_id)]
    if message.get("bot_id"):
        lines += [decode(words, bot_user_id) for words in _words(message.get("blocks"))]
    return "\n".join(line for line in dict.fromkeys(lines) if line)


def attached(message: Json, bot_user_id: str) -> list[tuple[str, str, str]]:
    """For each forwarded message, alert or link preview: its author's id and name, and its
    words."""
    found = []
    for one in message.get("attachments") or ():
        said = list(dict.fromkeys(_words(one))) or [one.get("fallback") or ""]
        name = one.get("author_name") or one.get("service_name") or "an attachment"
        if words := decode("\n".join(said), bot_user_id):
            found.append(
                (
                    one.get("author_id") or "",
                    name + " (forwarded)" * bool(one.get("is_share")),
                    words,
                )
            )
    return found


def _words(node: Any) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, list):
        for item in node:
            yield from _words(item)
    elif not isinstance(node, dict) or node.get("type") in ("actions", "context_actions"):
        return
    elif node.get("type") in ("rich_text_section", "rich_text_quote", "rich_text_preformatted"):
        yield "".join(map(_inline, node.get("elements", ())))
    elif node.get("type") == "table":  # as one text, so that its repeated cells are kept
        yield "\n".join(compact(list(map(_cell, row))) for row in node.get("rows") or ())
    elif "title" in node and "value" in node:
        yield f"{node['title']}: {node['value']}"
    else:
        for key in _HOLDERS:
            yield from _words(node.get(key))


def _cell(cell: Json | None) -> str:
    if cell and cell.get("type") in ("raw_text", "raw_number"):
        return _inline({"text": cell.get("text") or str(cell.get("value", ""))})
    return " ".join(_words(cell))


def _inline(element: Json) -> str:
    if "user_id" in element:
        return f"<@{element['user_id']}>"
    words = element.get("text") or element.get("url") or ""
    return str(words).replace("&", "&amp;").replace("<", "&lt;")
