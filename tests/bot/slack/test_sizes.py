"""What is too large for a message still arrives: in parts, under View, or as a file."""

import json
import re

import pytest

from askfirst import Change, read_tool, write_tool
from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.slack.server import Fault
from askfirst.bot.slack import blocks, fitting
from world import GENERAL, buttons, words

FIELDS = {f"a_rather_long_field_name_{n}": f"new {n} " + "v" * 85 for n in range(20)}
APPROVED_READ = '[[rules]]\ntools = ["people"]\napprovers = ["finance"]'


@read_tool
def people(count: int) -> list[dict]:
    """List people."""
    return [{"id": n, "name": f"person-{n}", "note": "n" * 40} for n in range(count)]


@read_tool
def essay(count: int) -> str:
    """Write at length."""
    return " ".join(f"w{n}" for n in range(count))


@write_tool
def update(fields: dict[str, str]) -> str:
    """Change many fields."""
    return "r" * 2_000 + " the end"


@update.preview
def _(fields):
    return Change({name: value.replace("new", "old") for name, value in fields.items()}, fields)


async def run(person, tool, channel=GENERAL, **typed):
    await person.runs(f"run {tool}", channel)
    await person.submits(**typed)


async def read_view(person, card):
    await person.clicks(card, "View")
    pages = [words(person.form)]
    while "Next" in buttons(person.form):
        await person.clicks(person.form, "Next")
        pages.append(words(person.form))
    return "\n".join(pages)


def numbers_in(text, prefix):
    return [int(number) for number in re.findall(rf"\b{prefix}(\d+)", text)]


@pytest.mark.parametrize("limit", [11_000, 5_000, 2_000])
async def test_a_large_card_says_what_it_left_out_and_view_has_it(world, limit):
    world.workspace.max_message_chars = limit
    await world.start(tools=[update])
    card = await world.rita.proposes(call("update", fields=FIELDS))
    assert "cannot show everything" in words(card)
    viewed = await read_view(world.admin, card)
    assert all(value.replace("new", "old") in viewed for value in FIELDS.values())

    await world.admin.clicks(card, "Approve")
    assert "Done" in words(card)
    assert "the end" in await read_view(world.admin, card)


async def test_a_card_that_would_be_whole_admits_it_when_slack_forces_a_cut(world):
    fields = {f"f{n}": f"new {n}" for n in range(12)}
    await world.start(tools=[update])
    assert "View" not in buttons(await world.rita.proposes(call("update", fields=fields)))
    world.workspace.max_message_chars = 3_000
    card = await world.rita.proposes(call("update", fields=fields | {"f0": "new"}))
    assert "cannot show everything" in words(card)
    assert "View" in buttons(card)


@pytest.mark.parametrize("fault", [Fault(), Fault(reply_is_lost=True), Fault(retry_after=1)])
async def test_an_answer_that_slack_refuses_at_a_lower_size_arrives_once_in_parts(world, fault):
    world.workspace.max_message_chars = 3_000
    await world.start()
    world.slack.faults["chat.postMessage"].extend([Fault()] * 3 + [fault])
    thread = await world.rita.asks("go", " ".join(f"w{n}" for n in range(1_500)))
    await world.later(minutes=1)
    assert numbers_in(words(world.thread(thread)), "w") == list(range(1_500))


NUMBERED = [f"n{number}" for number in range(400)]


@pytest.mark.parametrize(
    "block",
    [
        blocks.table([["heading"], *([cell] for cell in NUMBERED)]),
        blocks.table([["heading"], [" ".join(NUMBERED)]]),
        blocks.section("\n".join(NUMBERED)),
        blocks.context(" ".join(NUMBERED)),
        blocks.rich(*(blocks.paragraph(blocks.literal(cell)) for cell in NUMBERED)),
        blocks.rich(blocks.paragraph(blocks.literal(" ".join(NUMBERED)))),
        {"type": "markdown", "text": "```\n" + "\n".join(NUMBERED) + "\n```"},
    ],
    ids=["table", "cell", "section", "context", "paragraphs", "paragraph", "markdown"],
)
def test_splitting_a_block_loses_nothing(block):
    parts = fitting.split(blocks.Message("title", [block]))
    assert numbers_in(words([part.blocks for part in parts]), "n") == list(range(400))
    assert max(len(json.dumps(part.blocks)) for part in parts) < len(json.dumps([block])) * 0.8


def test_a_small_message_is_not_split_further():
    assert fitting.split(blocks.notice("short")) == []
