"""Block Kit's limits. They come from Slack's reference, not from the bot's own constants."""

import json
from functools import partial
from itertools import product
from typing import Any

from markdown_it import MarkdownIt

from askfirst.bot.demo.slack.workspace import SlackRefusal, require
from askfirst.storage.records import Json

MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_OWN_BLOCKS = ("heading_open", "hr", "table_open")
_PICKERS = ("static_select", "datepicker", "checkboxes")
_INPUTS = ("plain_text_input", *_PICKERS)
_CONTROLS = ("button", "overflow", *_PICKERS)
_MAX_OPTIONS = {"overflow": 5, "checkboxes": 10, "static_select": 100}
_require = partial(require, code="invalid_blocks")


def check_message(blocks: Any, max_chars: int) -> None:
    """Slack does not say how it counts, so this takes the strictest reading: the blocks' JSON."""
    check_blocks(blocks)
    texts = (
        block["text"]
        if block["type"] == "markdown"
        else json.dumps(block, ensure_ascii=False, separators=(",", ":"))
        for block in blocks
    )
    require(sum(map(len, texts)) <= max_chars, "msg_blocks_too_long")


def check_blocks(blocks: Any, limit: int = 50) -> None:
    try:
        _require(isinstance(blocks, list))
        for block in blocks:
            _check_block(block)
        ids = [block["block_id"] for block in blocks if "block_id" in block]
        _require(len(set(ids)) == len(ids) and all(0 < len(id_) <= 255 for id_ in ids))
        markdown = [block["text"] for block in blocks if block["type"] == "markdown"]
        tokens = [token for text in markdown for token in MARKDOWN.parse(text)]
        # Each of these becomes a block, and so does the text after it.
        _require(len(blocks) + 2 * sum(token.type in _OWN_BLOCKS for token in tokens) <= limit)
        _require(sum(block["type"] == "table" for block in blocks) <= 1)
    except (KeyError, TypeError):
        raise SlackRefusal("invalid_blocks") from None
    require(sum(map(len, markdown)) <= 12_000, "msg_blocks_too_long")


def check_view(view: Json, max_bytes: int) -> None:
    require(len(json.dumps(view, ensure_ascii=False).encode()) <= max_bytes, "view_too_large")
    try:
        check_blocks(view["blocks"], 100)
        if view["type"] == "modal":
            _require("title" in view)
            _require("submit" in view or all(b["type"] != "input" for b in view["blocks"]))
        for key in view.keys() & {"title", "submit", "close"}:
            _check_text(view[key], 24, "plain_text")
        _require(len(view.get("private_metadata", "")) <= 3_000)
        _require(all(block["type"] not in ("markdown", "table") for block in view["blocks"]))
    except (KeyError, SlackRefusal):
        raise SlackRefusal("invalid_arguments") from None


def _check_text(text: Json, limit: int, *kinds: str) -> None:
    _require(text["type"] in (kinds or ("plain_text", "mrkdwn")) and 0 < len(text["text"]) <= limit)


def _check_block(block: Json) -> None:
    match block["type"]:
        case "header":
            _check_text(block["text"], 150, "plain_text")
        case "section":
            _require(block.keys() & {"text", "fields"} and len(block.get("fields", ())) <= 10)
            for text in block.get("fields", ()):
                _check_text(text, 2_000)
            if "text" in block:
                _check_text(block["text"], 3_000)
            if "accessory" in block:
                _check_element(block["accessory"], _CONTROLS)
        case "context":
            _require(0 < len(block["elements"]) <= 10)
            for text in block["elements"]:
                _check_text(text, 3_000)
        case "actions":
            _check_action_ids(block["elements"], 25)
            for element in block["elements"]:
                _check_element(element, _CONTROLS)
        case "input":
            _check_element(block["element"], _INPUTS)
            for key in block.keys() & {"hint"} | {"label"}:
                _check_text(block[key], 2_000, "plain_text")
        case "rich_text":
            _require(block["elements"])
            for part in block["elements"]:
                _require(part["type"].startswith("rich_text_") and part["elements"])
                _require(all(e["type"] != "text" or e["text"] for e in part["elements"]))
        case "table":
            cells = [cell["text"] for row in block["rows"] for cell in row]
            _require(0 < len(block["rows"]) <= 100 and all(len(row) <= 20 for row in block["rows"]))
            _require(all(cells) and sum(map(len, cells)) <= 10_000)
        case "context_actions":
            _check_action_ids(block["elements"], 5)
            for element, side in product(block["elements"], ("positive_button", "negative_button")):
                _check_text(element[side]["text"], 75, "plain_text")
                _require(0 < len(element[side]["value"]) <= 2_000)
        case "data_visualization":
            _require(0 < len(block["title"]) <= 50)
            _check_chart(block["chart"])
        case kind:
            _require(kind == "divider" or (kind == "markdown" and block["text"]))


def _check_chart(chart: Json) -> None:
    if chart["type"] == "pie":
        _require(0 < len(chart["segments"]) <= 12)
        _require(all(len(s["label"]) <= 20 and s["value"] > 0 for s in chart["segments"]))
        return
    labels, names = chart["axis_config"]["categories"], [s["name"] for s in chart["series"]]
    _require(chart["type"] in ("bar", "line", "area") and all(len(x) <= 20 for x in labels + names))
    _require(0 < len(set(labels)) == len(labels) <= 20 and 0 < len(set(names)) == len(names) <= 12)
    _require(all([point["label"] for point in s["data"]] == labels for s in chart["series"]))


def _check_action_ids(elements: list[Json], limit: int) -> None:
    """An action_id may come again in another block, but not in the same one."""
    _require(0 < len({element["action_id"] for element in elements}) == len(elements) <= limit)


def _check_options(element: Json, *text_kinds: str) -> None:
    _require(0 < len(element["options"]) <= _MAX_OPTIONS[element["type"]])
    for option in element["options"]:
        for key in option.keys() & {"description"} | {"text"}:
            _check_text(option[key], 75, *text_kinds)
        _require(0 < len(option["value"]) <= 150)


def _check_element(element: Json, kinds: tuple[str, ...]) -> None:
    _require(element["type"] in kinds and len(element["action_id"]) <= 255)
    match element["type"]:
        case "button":
            _check_text(element["text"], 75, "plain_text")
            _require("value" not in element or 0 < len(element["value"]) <= 2_000)
            _require(element.get("style") in (None, "primary", "danger"))
        case "overflow" | "static_select":
            _check_options(element, "plain_text")
            _require(element.get("initial_option") in (None, *element["options"]))
        case "checkboxes":
            _check_options(element, "plain_text", "mrkdwn")
            ticked = element.get("initial_options", element["options"])
            _require(ticked and all(option in element["options"] for option in ticked))
        case "plain_text_input":
            limit = element.get("max_length", 3_000)
            _require(len(element.get("initial_value", "")) <= limit <= 3_000)
