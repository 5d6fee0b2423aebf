"""In a made-up language with no Latin letters, any English has bypassed the catalogue."""

import re

import pytest
from babel.messages import Catalog

import catalog
from askfirst import Change, read_tool
from askfirst.bot.config.translations import messages_of
from askfirst.bot.demo.gemini.server import call
from askfirst.language.catalogs import as_po, forms
from askfirst.tools.functions import FunctionTool
from askfirst.tools.tool import Kind
from proposals import rules
from world import buttons

FULL_WIDTH = {code: code + 0xFEE0 for code in (*range(65, 91), *range(97, 123))}
# What is not the bot's own words: markup, commands to type, the tests' data, and names in settings.
NOT_WORDS = re.compile(
    r"\w+\.csv|<[@#!]\w+(\^\d+)?|<http[^|>]*|\{\w+\}|`[^`]*`|/askfirst \w+|&\w+;"
    r"|\bUTC\b|\b(q_?\w*|Q\w*)"
    r"|Rita Requester|Omar Admin|askfirst\w+|ConnectionError|\b[0-9a-f]{8}\b|gemini\S+"
    r"|^Claude Code$|^Codex$|Cursor|SQLite|\S+mcp.json|.*askfirst_pat_.*"
    r"|apply_sheet|Asia/Jakarta|[\w.]+@example.com"
)
BUILT_IN = ("email_", "askfirst_")
SETTINGS = rules(
    'tools = "q_free"; action = "allow"',
    'tools = "q_secret"; private = true; approvers = "admins"',
    'tools = "q_set"; when = "args.q_amount > 900"; action = "deny"',
    'tools = "q_set"; approvers = "admins"; expires = "2h"',
    'kind = "write"; approvers = "admins"',
    'kind = "read"; action = "allow"',
)


def pseudo(message):
    parts = re.split(r"(\{\w+(?::[^}]*)?\})", message)
    return "".join(part if n % 2 else part.translate(FULL_WIDTH) for n, part in enumerate(parts))


def shown(value):
    """Every string that Slack would show."""
    if isinstance(value, list):
        return [text for item in value for text in shown(item)]
    if not isinstance(value, dict):
        return []
    own = [value["text"]] if isinstance(value.get("text"), str) else []
    return own + shown([item for key, item in value.items() if key not in ("state", "files")])


def tools():
    def q_set(q_name: str, q_amount: int) -> None:
        """Q."""
        if q_amount == 13:
            raise ConnectionError

    def q_rows() -> list[dict]:
        """Q."""
        return [{"q": n, "qq": "q" * 200} for n in range(300)]

    names = ("q_set", "q_free", "q_secret")
    made = [FunctionTool(q_set, Kind.WRITE, name=name, title="Q") for name in names]
    for tool in made:
        tool.preview(
            lambda q_amount: Change({"q": 1, "qq": "q\nq", "qqq": 2}, {"q": q_amount, "qqq": 2})
        )
    return [*made, read_tool(q_rows)]


@pytest.fixture
async def seen(world):
    """Starts the bot, and gives a function that looks at all that is on show."""
    made = Catalog(locale="en")
    offered = (await world.start()).tools
    shop = [t for tool in offered if not tool.name.startswith(BUILT_IN) for t in messages_of(tool)]
    for message in [*catalog.messages(), *shop]:
        translated = tuple(map(pseudo, forms(message)))
        made.add(message, translated if isinstance(message, tuple) else translated[0])
    (world.folder / "en.po").write_text(as_po(made), encoding="utf-8")
    world.rows("CREATE TABLE qa (q INTEGER PRIMARY KEY, qq TEXT)", "q.db")
    world.rows(
        "CREATE TABLE qb (q INTEGER PRIMARY KEY, qq REFERENCES qa ON DELETE CASCADE)", "q.db"
    )
    source = '[sources.q]\ntype = "sql"\nurl = "sqlite:///q.db"\ntables = "*"\nwritable = "*"\n'
    source += "[api]\nport = 0\npersonal_tokens = true\n"
    await world.start(source + SETTINGS, top='translations = "."', tools=tools())
    world.gemini.script = lambda request: (
        world.replies.popleft() if world.replies else [{"text": "Q."}]
    )

    def english():
        space = world.workspace
        own = [
            message
            for message in space.messages
            if message.get("user") not in world.workspace.users or message.get("bot_id")
        ]
        texts = shown([*own, *space.modals.values(), *space.homes.values()])
        return {text for text in texts if re.search(r"[A-Za-z]{2}", NOT_WORDS.sub("", text))}

    return english


async def asks(world, *calls, **where):
    root = await world.rita.asks("q", list(calls), **where)
    return next(reversed(world.cards(root)), None)


def setting(amount, tool="q_set"):
    return call(tool, q_name="q", q_amount=amount)


async def test_a_request_from_card_to_receipt(world, seen):
    card = await asks(world, setting(500))
    assert pseudo("Approve") in buttons(card)
    for person, label in ((world.sam, "Approve"), (world.rita, "Approve"), (world.admin, "Edit")):
        await person.clicks(card, pseudo(label))
    assert seen() == set()
    errors = await world.admin.submits(q_amount="q")
    assert not re.search("[A-Za-z]", errors["q_amount"])
    await world.admin.submits(q_amount="13")
    await world.admin.open_home()
    assert seen() == set()
    await world.rita.clicks(card, pseudo("Accept edit"))
    await world.admin.clicks(card, pseudo("Approve"))
    await world.admin.clicks(card, pseudo("Propose again"))
    assert world.states == ["unknown", "pending"]
    assert seen() == set()
    await world.admin.clicks(card, pseudo("It did not"))
    await world.later(hours=1.5)
    await world.later(hours=1)
    await asks(world, setting(1, "q_free"))
    await asks(world, setting(1, "q_secret"))
    await world.rita.asks("stop")
    assert seen() == set()


async def test_a_plan_a_sheet_and_a_database_change(world, seen):
    world.rows("INSERT INTO qa VALUES (1, 'q')", "q.db")
    world.rows("INSERT INTO qb VALUES (1, 1)", "q.db")
    plan = await asks(world, setting(500), setting(2, "q_free"))
    await world.admin.clicks(plan, pseudo("Edit"))
    columns = {"q_name": "Q", "q_amount": "QQ"}
    proposal = call("apply_sheet", file="q.csv", tool="q_set", columns=columns)
    table = b'Q\n\nQ,QQ\nqa,"1 000"\nqb,q\nqc,5\nqc,5\nqd,6.0\n'
    sheet = await asks(world, proposal, files={"q.csv": table})
    await world.rita.clicks(sheet, pseudo("View"))
    await world.rita.asks("q", files={"q.csv": b" "})
    assert seen() == set()
    await world.admin.clicks(plan, pseudo("Approve"))
    await world.admin.clicks(sheet, pseudo("Approve"))
    sql = "DELETE FROM qa WHERE q = 1; INSERT INTO qa (qq) VALUES ('q')"
    change = await asks(world, call("q_change", sql=sql, reason="q"))
    await world.admin.clicks(change, pseudo("Approve"))
    await world.rita.clicks(change, pseudo("Undo"))
    assert world.states == ["done"] * 4 + ["pending"]
    assert seen() == {sql, "sql: ", "reason: "}


async def test_commands_forms_and_schedules(world, seen):
    card = await asks(world, call("askfirst_make_schedule", name="q", cron="0 9 * * 1", ask="q"))
    await world.rita.clicks(card, pseudo("Approve"))
    await world.rita.runs("run q_rows")
    await world.rita.submits()
    for line in (
        *("pending", "status", "schedules", "schedules pause q", "tools q_set", "token new q", "q"),
        *(
            "usage",
            "export",
            "log since:q",
            "call 99",
            "pause",
            "pause",
            "resume",
        ),
        *("disable q", "mode any", "forget URITA"),
    ):
        await (world.rita if line.startswith("schedules") else world.admin).runs(line)
    arguments = {f"{name}: " for name in ("name", "cron", "ask", "where", "timezone")}
    assert seen() - arguments == {"direct message", "the requester's"}


async def test_the_hints_in_the_forms_of_built_in_tools(world, seen):
    for tool in ("email_send", "q_query", "q_change", "askfirst_make_schedule"):
        await world.rita.runs(f"run {tool}")
        hints = " ".join(shown([block.get("hint") for block in world.rita.form["blocks"]]))
        assert hints, tool
        values = r"SQLite|JSON|direct message|the requester's"
        assert re.findall("[A-Za-z]+", re.sub(values, "", hints)) == [], tool
