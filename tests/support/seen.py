"""What a person sees in a message, and what the model sees in a request."""

from askfirst.bot.demo.slack.actor import controls


def words(value):
    """All the text that a reader would see in a message or a form."""
    if isinstance(value, list):
        return "\n".join(map(words, value))
    if isinstance(value, str):
        return value
    if value.get("type") == "user":
        return f"<@{value['user_id']}>"
    if value.get("type", "").startswith("rich_text_"):
        return "".join(map(words, value["elements"]))
    key = next((key for key in ("blocks", "elements", "rows", "text") if value.get(key)), None)
    return words(value[key]) if key else ""


def is_card(message):
    return [block["type"] for block in message["blocks"][:1]] == ["header"]


def without_footer(message):
    kinds = [block["type"] for block in message["blocks"]]
    return message["blocks"][: kinds.index("markdown") + 1] if "markdown" in kinds else message


def buttons(message):
    return [label for label, action in controls(message).items() if action["type"] == "button"]


def results_in(request):
    parts = [part for content in request["contents"] for part in content["parts"]]
    return [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]


def headline(card):
    return words(card["blocks"][0])
