"""Making the local Slack misbehave during `askfirst doctor --live`, and seeing what it left."""

import json

from askfirst.bot.demo.slack.workspace import SlackRefusal


def intercept(world, method, handler):
    """`handler` gets the stand-in's own handler, and the arguments."""
    scope, usual = world.slack.api.methods[method]
    world.slack.api.methods[method] = (scope, lambda arguments: handler(usual, arguments))


def refuse(world, method, holding="", code="invalid_blocks"):
    def handler(usual, arguments):
        if holding in json.dumps(arguments, ensure_ascii=False):
            raise SlackRefusal(code)
        return usual(arguments)

    intercept(world, method, handler)


def sent(world, method):
    return [arguments for name, arguments in world.slack.calls if name == method]


def left(world):
    return [*world.workspace.messages, *world.workspace.files]


def use_agent(world):
    world.slack.scopes.add("assistant:write")
    world.configure(slack="agent = true")
