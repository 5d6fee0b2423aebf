"""What is too large for a message still arrives: in parts, under View, or as a file."""

import csv
import json
import re

import pytest

from askfirst import Change, read_tool, write_tool
from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.slack.server import Fault
from askfirst.bot.slack import blocks, message_size
from askfirst.tools.functions import FunctionTool
from askfirst.tools.tool import Kind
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


@pytest.mark.parametrize("count", [150, 2_000], ids=["whole", "cut for the model"])
async def test_many_rows_come_as_one_file_by_direct_message(world, count):
    await world.start(tools=[people])
    await run(world.rita, "people", count=str(count))
    (text,) = world.rita.files.values()
    assert [row["id"] for row in csv.DictReader(text.splitlines())] == list(map(str, range(count)))
    assert "person-0" in world.rita.whispers[-1]
    assert "in a file" in world.rita.whispers[-1]
    assert world.posted(GENERAL) == []


async def test_one_page_of_rows_is_a_table_that_says_how_to_get_the_next(world):
    @read_tool
    def issues(page: int) -> dict:
        """Return one page."""
        return {"next_page": {"arguments": {"page": page + 1}}, "items": [{"title": "Leak"}]}

    await world.start(tools=[issues])
    await run(world.rita, "issues", page="1")
    assert 'There is a next page: {"page":2}' in world.rita.whispers[-1]
    assert "Leak" in world.rita.whispers[-1]
    assert "items" not in world.rita.whispers[-1]


async def test_a_source_that_stopped_early_says_so_beside_its_rows(world):
    @read_tool
    def query(count: int) -> dict:
        """Stop early."""
        return {"truncated": "There are more.", "items": [{"id": n} for n in range(count)]}

    await world.start(tools=[query])
    for count in ("2", "9000"):
        await run(world.rita, "query", count=count)
        assert "There are more." in world.rita.whispers[-1]
    assert len(world.rita.files["query-2.csv"].splitlines()) == 9_001


@pytest.mark.parametrize("count", [3_000, 30_000], ids=["whole", "cut for the model"])
async def test_a_long_text_comes_as_a_file(world, count):
    await world.start(tools=[essay])
    await run(world.rita, "essay", world.rita.dm, count=str(count))
    assert numbers_in(world.rita.files["essay-1.txt"], "w") == list(range(count))


async def test_where_uploads_are_barred_the_rows_come_in_messages(world):
    world.slack.scopes.remove("files:write")
    await world.start(tools=[people])
    await run(world.rita, "people", count="150")
    assert numbers_in(words(world.rita.inbox), "person-") == list(range(150))


async def test_a_result_that_slack_refuses_at_a_lower_size_comes_in_private_parts(world):
    world.workspace.max_message_chars = 2_000
    await world.start(tools=[people])
    await run(world.rita, "people", count="40")
    assert numbers_in("\n".join(world.rita.whispers), "person-") == list(range(40))
    assert world.posted(GENERAL) == []


def refuse_blocks(world):
    for method in ("chat.postEphemeral", "chat.postMessage"):
        world.slack.faults[method].append(Fault("invalid_blocks"))


async def test_a_result_whose_blocks_slack_refuses_comes_as_a_file(world):
    await world.start(tools=[people])
    refuse_blocks(world)
    await run(world.rita, "people", count="2")
    assert "person-1" in world.rita.files["people-1.csv"]
    assert "in a file" in world.rita.whispers[-1]


async def test_a_reply_whose_blocks_slack_refuses_says_so(world, monkeypatch):
    monkeypatch.setattr(message_size, "MAX_BLOCKS", 0)  # so that every reply is sent afterwards
    await world.start()
    refuse_blocks(world)
    await world.rita.runs("status")
    assert "would not show my reply (invalid_blocks)" in world.rita.whispers[0]


async def test_the_result_of_an_approved_read_comes_by_direct_message(world):
    await world.start(APPROVED_READ, tools=[people])
    await run(world.rita, "people", count="2")
    await world.finn.clicks(world.cards()[0], "Approve")
    assert "person-1" in words(world.rita.notifications[-1])
    assert "person-1" not in words(world.posted(GENERAL))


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


async def test_a_view_that_slack_refuses_comes_as_a_file(world):
    await world.start(tools=[update])
    card = await world.rita.proposes(call("update", fields=FIELDS))
    world.workspace.max_view_bytes = 2_000
    await world.admin.clicks(card, "View")
    assert all(value in world.admin.files["request-1.txt"] for value in FIELDS.values())
    assert "as a file" in world.admin.whispers[-1]


async def test_a_form_that_slack_refuses_says_what_to_do_instead(world):
    await world.start(tools=[update])
    card = await world.rita.proposes(call("update", fields=FIELDS))
    world.workspace.max_view_bytes = 100
    await world.admin.clicks(card, "Edit")
    assert "Deny it" in world.admin.whispers[-1]
    assert "ask for it in a message" in await world.admin.runs("run update")


async def test_a_home_tab_that_slack_refuses_links_to_its_cards(world):
    await world.start(tools=[update])
    card = await world.rita.proposes(call("update", fields=FIELDS))
    world.workspace.max_view_bytes = 5_000
    await world.admin.open_home()
    home = world.workspace.homes["UADMIN"]
    assert card["ts"].replace(".", "") in words(home)
    assert buttons(home) == []


@pytest.mark.parametrize("fault", [Fault(), Fault(reply_is_lost=True), Fault(retry_after=1)])
async def test_an_answer_that_slack_refuses_at_a_lower_size_arrives_once_in_parts(world, fault):
    world.workspace.max_message_chars = 3_000
    await world.start()
    world.slack.faults["chat.postMessage"].extend([Fault()] * 3 + [fault])
    thread = await world.rita.asks("go", " ".join(f"w{n}" for n in range(1_500)))
    await world.later(minutes=1)
    assert numbers_in(words(world.thread(thread)), "w") == list(range(1_500))


async def test_a_long_reply_to_a_command_comes_in_private_parts(world):
    def tool() -> None: ...

    tool.__doc__ = "<&>" * 40
    await world.start(tools=[FunctionTool(tool, Kind.READ, name=f"zz{n:02}") for n in range(40)])
    await world.rita.runs("tools zz")
    assert numbers_in("\n".join(world.rita.whispers), "zz") == list(range(40))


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
    parts = message_size.split(blocks.Message("title", [block]))
    assert numbers_in(words([part.blocks for part in parts]), "n") == list(range(400))
    assert max(len(json.dumps(part.blocks)) for part in parts) < len(json.dumps([block])) * 0.8


def test_a_small_message_is_not_split_further():
    assert message_size.split(blocks.notice("short")) == []
