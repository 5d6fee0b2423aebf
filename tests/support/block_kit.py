"""Block Kit that tests hand to the local Slack, written without the bot's own helpers."""


def plain(words):
    return {"type": "plain_text", "text": words}


def button(label, action_id, value):
    return {"type": "button", "text": plain(label), "action_id": action_id, "value": value}


def option(label, value):
    return {"text": plain(label), "value": value}


def actions(*elements, **more):
    return {"type": "actions", "elements": list(elements)} | more


def beside(words, accessory, **more):
    return {"type": "section", "text": plain(words), "accessory": accessory} | more


def field(block_id, kind, *, optional=False, **element):
    block = {"type": "input", "block_id": block_id, "label": plain(block_id), "optional": optional}
    return block | {"element": {"type": kind, "action_id": "value"} | element}


def form(*blocks):
    return {"type": "modal", "title": plain("Form"), "submit": plain("Save"), "blocks": [*blocks]}


def open_form(world, user_id, view):
    world.workspace.triggers["trigger"] = (user_id, float("inf"))
    return world.slack.api.call("views.open", {"trigger_id": "trigger", "view": view})["view"]


def post(world, channel_id, *blocks):
    arguments = {"channel": channel_id, "text": "card", "blocks": list(blocks)}
    return world.slack.api.call("chat.postMessage", arguments)["message"]
