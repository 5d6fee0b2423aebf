"""Undo never silently loses a later change, and never acts on another person's record."""

import copy
import json

import pytest
from aiohttp import web

from askfirst import Change, Context, Undo, write_tool
from askfirst.bot.demo.gemini.server import call
from seen import headline
from world import buttons, words

SQL_SOURCE = """
[sources.crm]
type = "sql"
url = "sqlite:///{folder}/crm.db"
tables = ["accounts"]
[sources.crm.tools.set_seats]
kind = "write"
description = "Set the seats."
sql = "UPDATE accounts SET seats = :seats WHERE {where}"
params = {{ seats = "integer" }}
undo = true
"""
API_SOURCE = """
[sources.api]
type = "openapi"
spec = "{spec}"
base_url = "{url}"
[sources.api.tools.set_seats]
operation = "write"
{preview}
"""


class PythonSeats:
    """One account's seats, which start at 10, and a tool that sets them."""

    tool, settings, writes = "set_seats", "", ["set_seats"]

    def __init__(self, *, has_preview):
        self.seats, self.is_unanswered = 10, False

        @write_tool
        async def set_seats(seats: int) -> dict:
            """Set the seats."""
            was, self.seats = self.seats, seats
            if self.is_unanswered:
                raise ConnectionError
            return {"was": was}

        @set_seats.undo
        def restore(ctx: Context) -> Undo | None:
            return self.opposite(ctx.preview.before["seats"] if ctx.preview else ctx.result["was"])

        def change(seats: int) -> Change:
            return Change({"seats": self.seats}, {"seats": seats})

        if has_preview:
            set_seats.preview(change)
        self.tools = [set_seats]

    def opposite(self, seats):
        return Undo("set_seats", seats=seats)


class ApiSeats(PythonSeats):
    """An OpenAPI tool has no undo of its own, but it can be the opposite of a Python tool."""

    writes = ("set_seats", "api_set_seats")

    def opposite(self, seats):
        return Undo("api_set_seats", seats=seats)

    async def handle(self, request):
        if request.method == "PATCH":
            self.seats = (await request.json())["seats"]
        return web.json_response({"seats": self.seats})


class SqlSeats:
    tool, tools, writes = "crm_set_seats", (), ["crm_set_seats"]

    def __init__(self, world, where="owner = 'URITA'"):
        self.rows = lambda sql: world.rows(sql, "crm.db")
        self.rows("CREATE TABLE accounts (id INTEGER PRIMARY KEY, owner TEXT, seats INTEGER)")
        self.rows("INSERT INTO accounts VALUES (1, 'URITA', 10), (2, 'UADMIN', 77)")
        self.settings = SQL_SOURCE.format(folder=world.folder, where=where)

    @property
    def seats(self):
        return self.rows("SELECT seats FROM accounts WHERE id = 1")[0][0]

    @seats.setter
    def seats(self, seats):
        self.rows(f"UPDATE accounts SET seats = {seats} WHERE id = 1")


@pytest.fixture
async def account(request, world):
    kind, has_preview = request.param.split()[0], "no preview" not in request.param
    if kind != "openapi":
        yield SqlSeats(world) if kind == "sql" else PythonSeats(has_preview=has_preview)
        return
    account = ApiSeats(has_preview=has_preview)
    runner = web.ServerRunner(web.Server(account.handle))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    schema = {"type": "object", "properties": {"seats": {"type": "integer"}}}
    body = {"content": {"application/json": {"schema": schema}}}
    operations = {"get": {}, "patch": {"operationId": "write", "requestBody": body}}
    spec = world.folder / "api.json"
    spec.write_text(json.dumps({"openapi": "3.0.3", "paths": {"/account": operations}}))
    account.settings = API_SOURCE.format(
        spec=spec,
        url=f"http://127.0.0.1:{runner.addresses[0][1]}",
        preview='preview = "GET /account"' if has_preview else "",
    )
    yield account
    await world.stop()
    await runner.cleanup()


def kinds(*names):
    return pytest.mark.parametrize("account", names, indirect=True)


every_kind = kinds("python", "python no preview", "sql", "openapi", "openapi no preview")


async def start(world, account, rule='action = "allow"'):
    rules = f"[[rules]]\ntools = {json.dumps(account.writes)}\n{rule}"
    await world.start(account.settings + rules, tools=account.tools)


async def set_seats(world, account, seats):
    card = await world.rita.proposes(call(account.tool, seats=seats))
    if "Approve" in buttons(card):
        await world.rita.clicks(card, "Approve")
    assert account.seats == seats
    return card


def waiting_cards(world):
    return [card for card in world.cards() if "Approve" in buttons(card)]


def assert_refused_or_warned(world):
    if cards := waiting_cards(world):
        assert "later" in words(cards)
    else:
        assert world.rita.whispers or "Done" not in headline(world.cards()[-1])


@every_kind
@pytest.mark.parametrize("rule", ['action = "allow"', 'approvers = "requester"'])
@pytest.mark.parametrize("changed", ["through the bot", "outside the bot"])
async def test_undo_after_a_later_change_is_refused_or_warns_and_waits(
    world, account, rule, changed
):
    await start(world, account, rule)
    receipt = await set_seats(world, account, 20)
    if changed == "through the bot":
        await set_seats(world, account, 30)
    else:
        account.seats = 30
    await world.rita.clicks(receipt, "Undo")
    assert account.seats == 30
    assert_refused_or_warned(world)

    if cards := waiting_cards(world):
        await world.rita.clicks(cards[0], "Approve")
        assert account.seats == 10


@kinds("python", "sql", "openapi")
async def test_a_change_made_while_the_undo_waits_is_not_silently_lost(world, account):
    await start(world, account, 'approvers = "requester"')
    await world.rita.clicks(await set_seats(world, account, 20), "Undo")
    account.seats = 30
    await world.rita.clicks(world.cards()[-1], "Approve")
    assert account.seats == 30
    assert_refused_or_warned(world)


@kinds("python", "sql")
async def test_with_no_later_change_an_allowed_undo_runs_at_once(world, account):
    await start(world, account)
    await world.rita.clicks(await set_seats(world, account, 20), "Undo")
    assert account.seats == 10


@kinds("python no preview", "openapi", "openapi no preview")
async def test_with_no_later_change_an_undo_needs_one_click_at_most(world, account):
    await start(world, account)
    await world.rita.clicks(await set_seats(world, account, 20), "Undo")
    for card in waiting_cards(world):
        await world.rita.clicks(card, "Approve")
    assert account.seats == 10


@kinds("openapi")
async def test_an_openapi_write_offers_no_undo(world, account):
    await start(world, account)
    receipt = await world.rita.proposes(call("api_set_seats", seats=20))
    assert account.seats == 20
    assert "Undo" not in buttons(receipt)


def desk_tools(desks):
    @write_tool(personal=True)
    async def move_me(desk: str, ctx: Context) -> None:
        """Move whoever asks to another desk."""
        desks[ctx.user_id] = desk

    @write_tool
    async def move(user: str, desk: str) -> None:
        """Move anyone to another desk."""
        desks[user] = desk

    @move_me.preview
    def my_change(desk: str, ctx: Context) -> Change:
        return Change({"desk": desks[ctx.user_id]}, {"desk": desk})

    @move.preview
    def change(user: str, desk: str) -> Change:
        return Change({"desk": desks[user]}, {"desk": desk})

    @move.undo
    @move_me.undo
    def move_back(ctx: Context) -> Undo:
        return Undo(move_me, desk=ctx.preview.before["desk"])

    return [move_me, move]


@pytest.mark.parametrize(
    "proposal",
    [call("move_me", desk="B2"), call("move", user="URITA", desk="B2")],
    ids=["the write is personal", "only its opposite is"],
)
async def test_only_the_requester_can_undo_a_personal_write(world, proposal):
    desks = {"URITA": "A1", "UADMIN": "B2"}
    rules = '[[rules]]\ntools = ["move", "move_me"]\naction = "allow"'
    await world.start(rules, tools=desk_tools(desks))
    receipt = await world.rita.proposes(proposal)
    await world.admin.clicks(receipt, "Undo")
    assert desks == {"URITA": "B2", "UADMIN": "B2"}
    assert waiting_cards(world) == []
    assert world.admin.whispers

    await world.rita.clicks(receipt, "Undo")
    for card in waiting_cards(world):
        await world.rita.clicks(card, "Approve")
    assert desks == {"URITA": "A1", "UADMIN": "B2"}


async def test_only_the_requester_can_undo_a_personal_sql_write(world):
    account = SqlSeats(world, where="owner = :requester_id")
    await start(world, account)
    receipt = await set_seats(world, account, 20)
    await world.admin.clicks(receipt, "Undo")
    assert account.rows("SELECT seats FROM accounts ORDER BY id") == [(20,), (77,)]
    assert waiting_cards(world) == []
    assert world.admin.whispers


@pytest.mark.sqlite
@kinds("python", "sql")
async def test_a_write_from_before_a_restore_cannot_be_undone(world, account):
    await start(world, account)
    receipt = await set_seats(world, account, 20)
    old_card = copy.deepcopy(receipt)
    assert (await world.command("db", "backup", "backup.db"))[0] == 0
    await world.stop()
    assert (await world.command("db", "restore", "backup.db"))[0] == 0
    await start(world, account)

    await world.rita.clicks(old_card, "Undo")
    assert account.seats == 20
    assert waiting_cards(world) == []
    assert "Undo" not in buttons(receipt)


async def test_a_settled_write_has_no_undo_if_its_opposite_needs_the_result(world):
    await world.start()
    card = await world.rita.proposes(call("refund_order", order_id=1006, amount=10, reason="late"))
    await world.admin.clicks(card, "Approve")
    await world.admin.clicks(card, "It happened")
    assert "Done" in headline(card)
    assert "Undo" not in buttons(card)


@kinds("python")
async def test_a_settled_write_keeps_undo_if_its_opposite_needs_only_the_preview(world, account):
    await start(world, account)
    account.is_unanswered = True
    card = await set_seats(world, account, 20)
    account.is_unanswered = False
    await world.admin.clicks(card, "It happened")
    await world.rita.clicks(card, "Undo")
    for undo in waiting_cards(world):
        await world.rita.clicks(undo, "Approve")
    assert account.seats == 10
