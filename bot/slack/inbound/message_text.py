"""Extracts a message's text, including forwarded messages and an app's blocks. Pure."""

from collections.abc import Iterator
from typing import Any

from askfirst.bot.slack.text import decode
from askfirst.storage.records import Json
from askfirst.tools.values import compact

_NESTED_KEYS = ("fields", "blocks", "message_blocks", "message", "elements")
_TEXT_KEYS = ("pretext", "title", "text", "value", *_NESTED_KEYS, "footer")


def text_of(message: Json, bot_user_id: str) -> str:
    """A person's `text` says all that their blocks do. An app's is often only a notification."""
    lines = [decode(message.get("text") or "", bot_user_id)]
    if message.get("bot_id"):
        lines += [decode(words, bot_user_id) for words in _texts(message.get("blocks"))]
    return "\n".join(line for line in dict.fromkeys(lines) if line)


def quotes_of(message: Json, bot_user_id: str) -> list[tuple[str, str, str]]:
    """For each forwarded message, alert or link preview: the author's id and name, and the text."""
    found = []
    for attachment in message.get("attachments") or ():
        texts = list(dict.fromkeys(_texts(attachment))) or [attachment.get("fallback") or ""]
        name = attachment.get("author_name") or attachment.get("service_name") or "an attachment"
        if attachment.get("is_share"):
            name += " (forwarded)"
        if words := decode("\n".join(texts), bot_user_id):
            found.append((attachment.get("author_id") or "", name, words))
    return found


def _texts(node: Any) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, list):
        for item in node:
            yield from _texts(item)
    elif not isinstance(node, dict) or node.get("type") in ("actions", "context_actions"):
        return
    elif node.get("type") in ("rich_text_section", "rich_text_quote", "rich_text_preformatted"):
        yield "".join(map(_inline, node.get("elements", ())))
    elif node.get("type") == "table":  # as one text, so that its repeated cells are kept
        yield "\n".join(compact(list(map(_cell, row))) for row in node.get("rows") or ())
    elif "title" in node and "value" in node:
        yield f"{node['title']}: {node['value']}"
    else:
        for key in _TEXT_KEYS:
            yield from _texts(node.get(key))


def _cell(cell: Json | None) -> str:
    if cell and cell.get("type") in ("raw_text", "raw_number"):
        return _inline({"text": cell.get("text") or str(cell.get("value", ""))})
    return " ".join(_texts(cell))


def _inline(element: Json) -> str:
    if "user_id" in element:
        return f"<@{element['user_id']}>"
    words = element.get("text") or element.get("url") or ""
    return str(words).replace("&", "&amp;").replace("<", "&lt;")
