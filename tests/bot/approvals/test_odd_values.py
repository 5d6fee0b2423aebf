"""No result or argument, however deep or odd, leaves a write running."""

from typing import Any

import pytest

from askfirst import Change, ToolError, write_tool
from askfirst.bot.demo.gemini.server import call
from seen import headline
from world import until

SETTINGS = '[log]\nsensitive = ["iban"]\n[[rules]]\ntools = "echo"\naction = "allow"'
IBAN = "DE44500105175407324931"


def nested(depth):
    value = {"iban": IBAN}
    for _ in range(depth):
        value = [value]
    return value


def circular():
    value = []
    value.append(value)
    return value


class Unreadable(dict):
    def items(self):
        raise RuntimeError("the cursor is closed")


TEXTS = {
    "600 brackets": "[" * 600 + "]" * 600,
    "5,000 brackets": "[" * 5_000 + "]" * 5_000,
    "600 objects": '{"a":' * 600 + f'{{"iban":"{IBAN}"}}' + "}" * 600,
    "a number of 5,000 digits": f'{{"iban": {"9" * 5_000}}}',
    "numbers that JSON lacks": f'[NaN, Infinity, 1e999, {{"iban": "{IBAN}"}}]',
    "an escaped surrogate": f'["\\ud800", "\\u0000", {{"iban": "{IBAN}"}}]',
    "a NUL": "a\0b",
}
VALUES = {
    "a list 45 deep": nested(45),
    "a list 2,000 deep": nested(2_000),
    "a list that holds itself": circular(),
    "an integer of 5,000 digits": {"iban": 10**5_000},
    "keys that are not text": {1: {None: {(2, 3): {"iban": IBAN}}}},
    "a lone surrogate": "\ud800",
}


async def ended_card(world, value, *, text="", raises=False):
    @write_tool
    async def echo(text: str, is_odd: bool) -> Any:
        """Return something."""
        if is_odd and raises:
            raise ToolError(value)
        return value if is_odd else "plain"

    @echo.preview
    def change(text: str) -> Change:
        return Change({"text": ""}, {"text": text})

    await world.start(SETTINGS, tools=[echo])
    world.replies.append(call("echo", text=text, is_odd=True))
    await world.rita.hasty.say(world.rita.dm, "please")
    await until(lambda: world.cards() and world.states[0] not in ("approved", "running"))
    await world.settle()
    (card,) = world.cards()
    assert "Done" in headline(await world.sam.proposes(call("echo", text="", is_odd=False)))
    assert IBAN not in str(world.rows("SELECT content FROM audit_content"))
    assert "echo" in await world.admin.runs("call 1")
    return card


@pytest.mark.parametrize("name", [*TEXTS, *VALUES])
async def test_a_write_with_an_odd_result_ends_done(world, name):
    assert "Done" in headline(await ended_card(world, (TEXTS | VALUES)[name]))


async def test_a_write_whose_result_raises_when_it_is_read_ends_unknown(world):
    assert "unknown" in headline(await ended_card(world, Unreadable(a=1)))


@pytest.mark.parametrize("name", TEXTS)
async def test_a_write_with_an_odd_argument_ends_done(world, name):
    assert "Done" in headline(await ended_card(world, "plain", text=TEXTS[name]))


@pytest.mark.parametrize("name", TEXTS)
async def test_a_write_with_an_odd_error_ends_failed(world, name):
    assert "Failed" in headline(await ended_card(world, TEXTS[name], raises=True))
