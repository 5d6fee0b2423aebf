"""Every admin view, over a database that holds one call of each kind."""

import re

import pytest
from records import csv_rows, forget, json_rows

from askfirst import Change, ToolError, write_tool
from askfirst.bot.demo.gemini.server import call
from askfirst.storage.records import CallState, WriteState
from world import GENERAL, until, words

SETTINGS = """
[limits]
turns_per_user_per_minute = 100
[[rules]]
tools = "look_up_customer"
approvers = "finance"
[[rules]]
tools = "delete_customer"
action = "deny"
[[rules]]
tools = "set_price"
action = "allow"
[[rules]]
tools = "grant"
approvers = "finance"
private = true
[[rules]]
kind = "write"
approvers = "finance"
"""
RELEASED_COLUMNS = (
    "call,proposed_at,tool,requester,channel,words,arguments,before,after,rule,edited_by,approvers,"
    "approver_names,approver_roles,self_approved,denied_by,state,ended_at,result,erased"
)
# For each kind of write, the state of each of its rows in the export.
WRITES = {
    "expired": ["expired"],
    "invalid": ["invalid"],
    "refused": ["refused"],
    "allowed": ["done"],
    "form": ["done"],
    "edited": ["done"],
    "undo": ["done"],
    "denied": ["denied"],
    "withdrawn": ["cancelled"],
    "failed": ["failed"],
    "unknown": ["unknown"],
    "retry": ["pending"],
    "settled": ["done"],
    "private": ["done"],
    "sheet": ["done", "rejected", "failed", "unknown", "skipped"],
    "denied sheet": ["denied", "rejected"],
    "pending sheet": ["pending"],
    "private sheet": ["pending", "rejected"],
    "misnamed sheet": ["invalid"],
    "unreadable sheet": ["refused"],
    "held": ["approved"],
    "running sheet": ["done", "approved"],
}
READS = ("read", "approved read", "no such tool")


def make_tools(world, wages):
    @write_tool(sensitive=["pin"])
    async def pay(name: str, wage: int, pin: str = "") -> str:
        """Set someone's wage."""
        if name.startswith("declined"):
            raise ToolError("Payroll said no.")
        if name.startswith("lost"):
            raise ConnectionError
        if name == "pauses":
            await world.admin.hasty.command(GENERAL, "/askfirst pause")
        return f"Paid {name}."

    @pay.preview
    def change(name: str, wage: int, pin: str = "") -> Change:
        return Change({"wage": wages.get(name, 1)}, {"wage": wage})

    @write_tool
    def grant(name: str, wage: int) -> str:
        """Grant a bonus."""
        return f"Granted to {name}."

    return [pay, grant]


async def sends(world, *lines, tool="pay", columns=None, message="apply this", **where):
    columns = columns or {"name": "Name", "wage": "Wage"}
    proposal = call("apply_sheet", file="p.csv", tool=tool, columns=columns)
    sheet = "\n".join([";".join(columns.values()), *lines]).encode()
    await world.rita.asks(message, proposal, files={"p.csv": sheet}, **where)


def newest_card(world):
    """The original, and not an approver's copy."""
    place = world.rows("SELECT channel_id, message_ts FROM cards ORDER BY call_id DESC, id LIMIT 1")
    return world.workspace.find(*place[0])


@pytest.fixture
async def calls(world):
    """Makes one call of each kind, and gives their numbers."""
    wages, numbers = {}, {}
    rita, finn = world.rita, world.finn
    await world.start(SETTINGS, tools=make_tools(world, wages))

    async def made(kind, action, *clicks):
        await action
        numbers[kind] = len(world.states)
        for person, label in clicks:
            await person.clicks(newest_card(world), label)

    def pays(name, **more):
        return rita.proposes(call("pay", name=name, wage=5, **more))

    approve = (finn, "Approve")
    await made("expired", pays("late"))
    await world.later(hours=25)
    await made("read", rita.proposes(call("check_stock", sku="KET-BLU")))
    await made("approved read", rita.proposes(call("look_up_customer", customer_id=2)), approve)
    await made("no such tool", rita.proposes(call("fly", to="<!channel> \x00 \U0001f600")))
    await made("invalid", rita.proposes(call("pay", name=["x"], pin="secret-1")))
    await made("refused", rita.proposes(call("delete_customer", customer_id=4)))
    await made("allowed", rita.proposes(call("set_price", sku="KET-BLU", price=30)))
    await rita.runs("run set_price")
    await made("form", rita.submits(sku="KET-BLU", price="31"))
    await made("edited", rita.proposes(call("refund_order", order_id=1001, amount=5, reason="x")))
    await rita.edits(newest_card(world), amount="4")
    await finn.clicks(newest_card(world), "Approve")
    await made("undo", rita.clicks(newest_card(world), "Undo"), approve)
    await made("denied", pays("no", pin="secret-2"), (finn, "Deny"))
    await made("withdrawn", pays("oops"), (rita, "Deny"))
    await made("failed", pays("declined"), approve)
    await made("unknown", pays("lost"), approve)
    await made("retry", finn.clicks(newest_card(world), "Propose again"))
    await made("settled", pays("lost too"), approve, (finn, "It happened"))
    await made("private", rita.proposes(call("grant", name="secret-3", wage=5), channel=rita.dm))
    await finn.clicks(finn.inbox[-1], "Approve")
    await made("sheet", sends(world, "Ada;10", "Bo;many", "declined;3", "lost;4", "Cy;5"))
    wages["Cy"] = 2
    await finn.clicks(newest_card(world), "Approve")
    await made("denied sheet", sends(world, "Di;6", "Ed;many"), (finn, "Deny"))
    await made("pending sheet", sends(world, "Flo;7"))
    secrets = ("secret-4;8", "secret-5;secret-6")
    await made("private sheet", sends(world, *secrets, tool="grant", channel=rita.dm))
    await made("misnamed sheet", sends(world, "Gus;9", tool="pey"))
    await made("unreadable sheet", sends(world, "Hal;many"))
    await made("held", rita.proposes(call("refund_order", order_id=1003, amount=5, reason="x")))
    held = newest_card(world)
    await made("running sheet", sends(world, "pauses;1", "Ivy;2"), approve)
    await finn.clicks(held, "Approve")
    assert sorted(numbers.values()) == list(range(1, len(WRITES) + len(READS) + 1))
    return numbers


def numbers_in(text):
    return [int(number) for number in re.findall(r"^#(\d+)", text, re.M)]


async def listed_in_slack(world, filters=""):
    pages = [await world.admin.runs(f"log {filters} page {page}") for page in (1, 2)]
    return sorted(numbers_in("\n".join(pages)))


async def exported_in_slack(world, options):
    assert "I have sent you" in await world.admin.runs(f"export {options}")
    return list(world.workspace.files.values())[-1].data.decode("utf-8-sig")


async def check_every_view(world, terminal, calls):
    """Gives the writes by kind, and all the text that was shown."""
    shown = []

    async def seen(view):
        shown.append(await view)
        return shown[-1]

    expected = [(calls[kind], state) for kind, states in WRITES.items() for state in states]
    writes = json_rows(await seen(terminal("log export --writes")))
    assert [(row["call"], row["state"]) for row in writes] == expected
    as_csv = await seen(terminal("log export --writes --format csv"))
    assert as_csv.startswith(f"{RELEASED_COLUMNS},")
    assert [(int(row["call"]), row["state"]) for row in csv_rows(as_csv)] == expected
    assert csv_rows(await exported_in_slack(world, "writes")) == csv_rows(as_csv)
    assert json_rows(await exported_in_slack(world, "writes jsonl")) == writes
    assert numbers_in(await seen(terminal("log list --writes"))) == [n for n, _ in expected]
    for state in {*CallState, *WriteState} - {WriteState.WAITING}:
        found = json_rows(await terminal(f"log export --writes --state {state}"))
        assert found == [row for row in writes if row["state"] == state]

    entries = await seen(terminal("log export"))
    (file := world.folder / "log.jsonl").write_text(entries, "utf-8")
    assert "Its head" in await terminal(f"log verify {file}")
    assert "whole" in await terminal("log verify")
    count = len(json_rows(entries))
    assert len(csv_rows(await seen(terminal("log export --format csv")))) == count
    assert len((await seen(terminal("log list --limit 10000"))).splitlines()) == count
    assert len(csv_rows(await seen(exported_in_slack(world, "")))) == count

    assert await listed_in_slack(world) == sorted(calls.values())
    assert await listed_in_slack(world, "writes") == [calls[kind] for kind in WRITES]
    for number in calls.values():
        assert "proposed" in await seen(world.admin.runs(f"call {number}"))
        assert "proposed" in await seen(terminal(f"log show {number}"))
    assert "refund_order" in await seen(world.admin.runs("usage"))
    assert "Writes are paused" in await seen(world.admin.runs("status"))
    assert f"#{calls['unknown']}" in await seen(world.admin.runs("pending"))
    await world.admin.open_home()
    shown.append(words(world.workspace.homes[world.admin.id]))
    assert "Unknown outcomes" in shown[-1]
    await seen(terminal("eval suggest"))
    by_kind = {kind: [row for row in writes if row["call"] == calls[kind]] for kind in WRITES}
    return by_kind, "\n".join([*shown, *world.admin.whispers])


async def test_every_view_shows_every_kind_of_call(world, terminal, calls):
    writes, shown = await check_every_view(world, terminal, calls)

    assert "secret-" not in shown
    assert not any(row["erased"] for rows in writes.values() for row in rows)
    done, rejected, failed, _, skipped = writes["sheet"]
    assert (done["sheet"], done["row"]) == ("p.csv", 2)
    assert done["arguments"].items() >= {"name": "Ada", "wage": 10}.items()
    assert (done["before"], done["after"]) == ({"wage": 1}, {"wage": 10})
    assert done["approver_names"] == "Finn Finance"
    assert done["result"] == {"output": "Paid Ada."}
    assert "many" in rejected["result"]["error"]
    assert rejected["approvers"] == ""
    assert failed["result"] == {"error": "Payroll said no."}
    assert "changed after it was shown" in skipped["result"]["error"]
    assert writes["denied sheet"][0]["denied_by"] == "UFINN"
    assert writes["edited"][0]["arguments"]["amount"] == "4"

    in_terminal = {row["call_id"] for row in json_rows(await terminal("log export --user UFINN"))}
    assert calls["edited"] in in_terminal
    assert await listed_in_slack(world, "<@UFINN|finn>") == sorted(in_terminal)
    assert "as the requester" in await world.admin.runs("export writes <@UFINN|finn>")


async def test_every_view_says_that_an_approver_was_erased(world, terminal, calls):
    await forget(world, "UFINN")
    writes, shown = await check_every_view(world, terminal, calls)

    for kind in ("edited", "undo", "failed", "settled", "private", "sheet", "held"):
        row = writes[kind][0]
        assert (row["approvers"], row["approver_names"]) == ("UFINN", "(erased)"), kind
        assert row["erased"], kind
    assert writes["denied"][0]["erased"]
    assert not writes["allowed"][0]["erased"]
    assert writes["sheet"][0]["arguments"]["name"] == "Ada"
    assert "Finn Finance" not in await terminal("log export")
    assert "Finn Finance" not in str(writes)
    assert "secret-" not in shown


@pytest.mark.parametrize("way", ["forget", "retention"])
async def test_the_exports_keep_every_row_of_writes_that_were_erased(world, terminal, calls, way):
    await world.admin.runs("resume")
    before = json_rows(await terminal("log export --writes"))
    if way == "forget":
        await forget(world, "URITA")
    else:
        await world.start(f'{SETTINGS}[retention]\nwrites = "30d"')
        for _ in range(2):  # what is open expires first
            await world.later(hours=100 * 24)
    after = json_rows(await terminal("log export --writes"))

    assert [(row["call"], row["row"]) for row in after] == [(r["call"], r["row"]) for r in before]
    for old, new in zip(before, after, strict=True):
        assert new["state"] == old["state"] or old["state"] == "pending"
        # Retention spares a request whose outcome is still unknown.
        if way == "forget" or new["call"] not in (calls["unknown"], calls["sheet"]):
            assert (new["erased"], new["arguments"]) == (True, None), new
    assert len(numbers_in(await terminal("log list --writes"))) == len(after)
    assert await listed_in_slack(world) == sorted(calls.values())
    for number in calls.values():
        assert "proposed" in await world.admin.runs(f"call {number}")


@pytest.mark.parametrize("good_rows", [[], ["Ada;10;1234-good"]])
async def test_no_view_shows_a_sensitive_cell_of_a_rejected_row(world, terminal, good_rows):
    await world.start(SETTINGS, tools=make_tools(world, {}))
    await sends(
        world,
        *("Bo;many;secret-1", "Cy;secret-2;5", "secret-3;1;2;3", *good_rows),
        columns={"name": "Name", "wage": "Wage", "pin": "Code"},
        message="Bo's is secret-1",
    )
    if good_rows:
        await world.finn.clicks(newest_card(world), "Approve")
    views = [await terminal(f"log {v}") for v in ("export", "export --writes", "list", "show 1")]
    views += [await world.admin.runs(view) for view in ("log", "call 1")]
    views.append(repr(world.rows("SELECT content FROM audit_content")))
    for view in views:
        assert "p.csv" in view or "rejected" in view
        assert not re.search("secret-[12]|1234-good", view)


@pytest.mark.parametrize(
    "sheet",
    ["Pin;Name;Wage\nx;Ada;1\n\nsecret-1;Name;Wage;Note\n", "secret-1;Ada;1\nsecret-2;Bo;2\n"],
    ids=["a row that is left out", "no header"],
)
async def test_a_cell_of_a_column_that_is_not_mapped_stays_out_of_the_log(world, terminal, sheet):
    await world.start(SETTINGS, tools=make_tools(world, {}))
    columns = {"name": "Name", "wage": "Wage"}
    proposal = call("apply_sheet", file="p.csv", tool="pay", columns=columns)
    await world.rita.asks("apply this", proposal, files={"p.csv": sheet.encode()})
    assert "secret-1" in words(world.posted())
    entries = await terminal("log export")
    assert "secret-1" not in entries
    assert all(entry["salt"] for entry in json_rows(entries) if entry["content"])


async def test_a_sheet_that_an_earlier_version_logged_in_the_clear_is_masked_when_read(
    world, terminal, monkeypatch
):
    monkeypatch.setattr("askfirst.storage.calls.sheet_mask_of", lambda call: None)
    await world.start(f'{SETTINGS}[log]\nsensitive = ["wage"]', tools=make_tools(world, {}))
    await sends(world, "Ada;10", "Bo;secret-1")
    assert "secret-1" in repr(world.rows("SELECT content FROM audit_content"))

    entries = await terminal("log export")

    assert "secret-1" not in entries + await world.admin.runs("call 1")
    (file := world.folder / "log.jsonl").write_text(entries, "utf-8")
    assert "masked content, which is not checked: 1." in await terminal(f"log verify {file}")


async def test_a_long_story_is_paged_to_fit_in_slack(world):
    await world.start(SETTINGS, tools=make_tools(world, {}))
    await sends(world, *(f"{'名' * 300}{n};1" for n in range(8)))
    await world.finn.hasty.click(newest_card(world), "Approve")
    await until(lambda: world.states == ["done"])
    pages = [await world.admin.runs("call 1")]
    while more := re.search(r"There is more: `/askfirst (.*)`", pages[-1]):
        pages.append(await world.admin.runs(more[1]))
    assert "".join(pages).count("row done") == 8
    assert f"is {len(pages)}." in await world.admin.runs("call 1 page 99")
