"""Block Kit pieces, and the one sanitiser that everything passes on its way out.

Text from people, tools or the model goes into `literal` or `plain` elements, which Slack does not
interpret. `mrkdwn` is for our own words, and for text that has been through `escape`. A Text is
put into the current language.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from string import Formatter
from typing import Any

from askfirst.bot.slack import text
from askfirst.language import current, local, tr, with_more
from askfirst.language.dates import WEEKDAYS
from askfirst.storage.records import Json

FEEDBACK = "feedback"
DIVIDER = {"type": "divider"}
MAX_TEXT = 3_000
MAX_MARKDOWN = 11_000  # Slack takes 12,000; the rest is room for what the sanitiser adds


@dataclass(frozen=True)
class Message:
    text: str  # mrkdwn, for notifications
    blocks: list[Json] = field(default_factory=list)


def plain(words: str, limit: int = MAX_TEXT) -> Json:
    return {"type": "plain_text", "text": text.shorten(words, limit) or " ", "emoji": False}


def mrkdwn(words: str) -> Json:
    return {"type": "mrkdwn", "text": local(words)}


def literal(words: str, *styles: str) -> Json:
    style = {"style": dict.fromkeys(styles, True)} if styles else {}
    return {"type": "text", "text": local(words) or " "} | style


def user(user_id: str) -> Json:
    return {"type": "user", "user_id": user_id}


def sentence(message: str, *styles: str, **values: Json | str) -> list[Json]:
    """A translated message as elements of rich text. A value is an element, or plain text."""
    elements: list[Json] = []
    words = ""
    for before, name, _, _ in Formatter().parse(tr(message)):
        value = values[name] if name else ""
        words += before + (local(value) if isinstance(value, str) else "")
        if not isinstance(value, str):
            elements += [literal(words, *styles), value] if words else [value]
            words = ""
    return [*elements, literal(words, *styles)] if words else elements


def header(words: str) -> Json:
    return {"type": "header", "text": plain(words, 150)}


def section(words: str) -> Json:
    return {"type": "section", "text": mrkdwn(words)}


def context(*lines: str) -> Json:
    return {"type": "context", "elements": [mrkdwn(line) for line in lines]}


def rich(*parts: Json) -> Json:
    return {"type": "rich_text", "elements": list(parts)}


def paragraph(*elements: Json, kind: str = "section") -> Json:
    return {"type": f"rich_text_{kind}", "elements": list(elements)}


def button(label: str, action_id: str, value: str, style: str | None = None) -> Json:
    element = {"type": "button", "text": plain(label, 75), "action_id": action_id, "value": value}
    return element | ({"style": style} if style else {})


def box(words: str) -> Json:
    return paragraph(literal(words), kind="preformatted")


def table(rows: Iterable[Iterable[str]]) -> Json:
    cells = [[{"type": "raw_text", "text": cell or " "} for cell in row] for row in rows]
    return {"type": "table", "rows": cells}


def sections(lines: Iterable[str]) -> list[Json]:
    """Lines of mrkdwn, in as few sections as hold them."""
    groups = text.batches(lines, lambda line: len(line) + 1, MAX_TEXT - 200)
    return [section("\n".join(group).rstrip()) for group in groups if group]


def mentions(user_ids: Iterable[str], limit: int = 10) -> str:
    ids = list(user_ids)
    named = ", ".join(f"<@{user_id}>" for user_id in ids[:limit])
    return local(with_more(named, len(ids) - limit))


def local_time(at: float) -> str:
    """A time, which each reader sees in their own zone."""
    return _time(at, "{date_short_pretty}", "")


def exact_time(at: float) -> str:
    """The same, with the weekday and never "today", for a time that someone is to approve."""
    return _time(
        at, "{date_long}", f"{local(WEEKDAYS[datetime.fromtimestamp(at, UTC).weekday()])} "
    )


def _time(at: float, date: str, weekday: str) -> str:
    # Slack writes a month's name in its own language, which need not be this message's.
    date = date if current().is_english else "{date_num}"
    form = tr("{date} at {time}", date=date, time="{time}")
    return f"<!date^{int(at)}^{form}|{weekday}{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC>"


def schedule_line(name: str, owner_id: str, late_for: float | None) -> Json:
    """It heads whatever a schedule posts."""
    line = tr(
        "⏰ From the schedule `{name}` of <@{owner_id}>.", name=text.escape(name), owner_id=owner_id
    )
    if late_for:
        line += " " + tr("*It is late:* it was due {time}.", time=local_time(late_for))
    return context(line)


def simple(words: str) -> Message:
    """A message of one section of mrkdwn."""
    return Message(local(words), [section(words)])


def notice(words: str, mention: str | None = None) -> Message:
    """A message whose text Slack shows literally."""
    words, lead = local(words), [user(mention), literal(" ")] if mention else []
    first, *rest = text.chunks(words, MAX_TEXT) or [""]
    blocks = [rich(paragraph(*lead, literal(first))), *(rich(paragraph(literal(c))) for c in rest)]
    return Message(_notification_text(words, mention), blocks)


def answer_footer(used: str, turn_id: int | None, note: str = "") -> list[Json]:
    thumbs = {
        "type": "feedback_buttons",
        "action_id": FEEDBACK,
        "positive_button": {"text": plain(tr("Good answer")), "value": f"{turn_id}:good"},
        "negative_button": {"text": plain(tr("Bad answer")), "value": f"{turn_id}:bad"},
    }
    line = tr("Used {used}", used=text.escape(text.shorten(used, 500))) if used else ""
    line = " · ".join(filter(None, (line, text.escape(local(note)))))
    tools = [context(line)] if line else []
    return [*tools, {"type": "context_actions", "elements": [thumbs]}] if turn_id else tools


def answer(markdown: str, mention: str | None = None) -> list[Message]:
    """The model's Markdown, whole, in as many messages as it takes."""
    messages = []
    for piece in text.split(text.sanitise_markdown(local(markdown)), MAX_MARKDOWN):
        part = text.sanitise_markdown(piece)  # again: the split may have ended a code block early
        lead = [context(tr("For <@{mention}>", mention=mention))] if mention else []
        body = {"type": "markdown", "text": part}
        messages.append(Message(_notification_text(part, mention), [*lead, body]))
        mention = None
    return messages


def sanitised(value: Any) -> Any:
    """A message or a view that can ping no channel or group, and whose text fits."""
    if isinstance(value, Message):
        words = text.shorten(text.without_broadcasts(value.text), MAX_TEXT)
        return {"text": words or " ", "blocks": sanitised(value.blocks)}
    if isinstance(value, list):
        return [sanitised(item) for item in value]
    if not isinstance(value, dict):
        return value
    match value.get("type"):
        case "mrkdwn":
            words = text.shorten(text.without_broadcasts(value["text"]), MAX_TEXT)
            return value | {"text": words, "verbatim": True}
        case "markdown":
            return value | {"text": text.without_mentions(value["text"])}
        case "broadcast" | "usergroup":
            return literal("@…")
    return {key: item if type(item) is str else sanitised(item) for key, item in value.items()}


def _notification_text(words: str, mention: str | None) -> str:
    return (f"<@{mention}> " if mention else "") + text.escape(words[:MAX_TEXT])
