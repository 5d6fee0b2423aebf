import csv
import io
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from records import stored

from askfirst import write_tool
from askfirst.bot.demo.gemini.server import call
from askfirst.tools import spreadsheet
from world import words

FINANCE = '[[rules]]\nname = "money"\ntools = "refund_order"\napprovers = "finance"\n'
PRIVATE = '[[rules]]\ntools = "look_up_customer"\naction = "allow"\nprivate = true\n'


def refund(amount, reason="dented"):
    return call("refund_order", order_id=1003, amount=amount, reason=reason)


async def exported(world, *options):
    status, output = await world.command("log", "export", *options)
    assert status == 0, output
    return output


async def test_a_calls_entries_have_the_words_the_rule_and_every_vote_edit_and_refusal(world):
    await world.start(FINANCE)
    await world.rita.asks("refund \x1b[2J the espresso machine", refund(600))
    card = world.cards()[0]
    await world.sam.clicks(card, "Approve")
    await world.rita.edits(card, amount="500")
    await world.finn.clicks(card, "Approve")
    told = (await world.admin.runs("call #1"), (await world.command("log", "show", "1"))[1])
    for story in told:
        order = ("proposed", "the espresso machine", "rule 1 (money)", "click refused", "revised")
        order += ('"amount":"500"', "voted", "Finn Finance", '["finance"]', "running", "refund_id")
        assert re.search(".*".join(map(re.escape, order)), story, re.S)
        assert "\x1b" not in story


async def test_a_calls_entries_show_that_it_was_held_and_why_and_then_released(world, terminal):
    await world.start()
    card = await world.rita.proposes(refund(5))
    await world.admin.runs("pause")
    await world.admin.clicks(card, "Approve")
    await world.admin.runs("resume")
    for shown in (await world.admin.runs("call 1"), await terminal("log show 1")):
        assert re.search(r"held.*Writes are paused.*released.*running.*done", shown, re.S)
    entries = [json.loads(line) for line in (await terminal("log export")).splitlines()]
    content = {entry["event"]: entry["content"] for entry in entries}
    assert content["held"]["code"] == "paused"
    assert content["proposed"]["via"] == "model"
    (write,) = map(json.loads, (await terminal("log export --writes")).splitlines())
    assert (write["state"], write["approvers"]) == ("done", "UADMIN")


async def test_a_calls_entries_say_when_a_button_proposed_it(world, terminal):
    await world.start()
    card = await world.rita.proposes(call("set_price", sku="KET-BLU", price=30))
    await world.admin.clicks(card, "Approve")
    await world.rita.clicks(card, "Undo")
    assert "via:" not in await terminal("log show 1")
    assert "via: button" in await terminal("log show 2")
    assert "via: button" in await world.admin.runs("call 2")


async def test_the_log_is_filtered_and_paged_in_slack_and_on_the_command_line(world):
    await world.start()
    await world.rita.proposes(*(call("check_stock", sku=f"OLD-{n}") for n in range(25)))
    await world.later(hours=30)
    await world.admin.clicks(await world.sam.proposes(refund(5)), "Deny")
    for typed in (
        "<@USAM|sam>",
        "user:USAM state=denied",
        "refund_order",
        "since: 24h",
        "--state denied",
    ):
        assert re.findall(r"#\d+", await world.admin.runs(f"log {typed}")) == ["#26"]
    assert "`/askfirst log tool:check_stock page 2`" in await world.admin.runs(
        "log tool:check_stock"
    )
    assert len(re.findall(r"#\d+", await world.admin.runs("log tool:check_stock page 2"))) == 5
    for typed, advice in {
        "state:dnied": "denied?",
        "since:1/2/26": "not a time",
        "toll:x": "tool?",
    }.items():
        assert advice in await world.admin.runs(f"log {typed}")

    _, listed = await world.command("log", "list", "--user", "USAM", "--tool", "refund_order")
    assert re.findall(r"Z  (.*) refund_order", listed) == ["proposed", "voted against", "denied"]
    lines = await exported(world, "--user", "UADMIN", "--state", "denied")
    assert [json.loads(line)["event"] for line in lines.splitlines()] == ["denied"]
    assert await exported(world, "--until", "2020-01-01") == ""


async def test_writes_are_one_row_each_with_self_approval_flagged_and_no_formula(world):
    await world.start(FINANCE)
    await world.rita.asks("=cmd|' /C calc'!A0", refund(600))
    await world.finn.clicks(world.cards()[0], "Approve")
    await world.admin.clicks(
        await world.admin.proposes(call("delete_customer", customer_id=4)), "Approve"
    )
    await world.rita.proposes(call("check_stock", sku="KET-BLU"))
    first, second = csv.DictReader(
        io.StringIO(await exported(world, "--writes", "--format", "csv"))
    )
    assert (first["words"][:2], first["approver_names"], first["approver_roles"]) == (
        "'=",
        "Finn Finance",
        "finance",
    )
    assert [(r["self_approved"], r["state"]) for r in (first, second)] == [
        ("false", "done"),
        ("true", "done"),
    ]
    assert "SELF-APPROVED" in (await world.command("log", "list", "--writes"))[1]

    assert "with 2 rows" in await world.admin.runs("export writes")
    (file,) = world.workspace.files.values()
    assert "Finn Finance" in file.data.decode("utf-8-sig")
    assert world.admin.inbox[-1]["files"]


@given(st.lists(st.text(alphabet=' \t\r\n=+-@;,"1a'), min_size=2, max_size=4))
def test_no_cell_is_a_formula_and_nothing_is_lost(row):
    (read,) = csv.reader(io.StringIO(spreadsheet.lines([row]), newline=""))
    assert [cell.replace("'", "") for cell in read] == row
    for cell in read:
        assert not re.search(r"(^\s*|;)[=+@-]", cell) or re.fullmatch(r"-1+", cell)


def test_a_number_in_a_cell_is_written_as_in_json():
    row = [7, -7, 10**400, -2.5, 1e-07, -1e22, True, float("nan"), float("-inf")]
    assert spreadsheet.lines([row]) == f"7,-7,{10**400},-2.5,1e-07,-1e+22,true,NaN,'-Infinity\r\n"


async def test_sensitive_fields_and_private_requests_are_masked_in_every_view(world):
    @write_tool(sensitive=["iban"])
    def pay(iban: str, note: str) -> str:
        """Pay someone."""
        return json.dumps({"to": iban, "paid": "749.00"})

    await world.start(f'{PRIVATE}[log]\nsensitive = ["Paid"]', tools=[pay])
    thread = await world.rita.asks(
        "pay DE44-5001 and DE44-5002", call("search_products", query="DE44-5001"), "What for?"
    )
    await world.rita.asks(
        "rent, on DE44-5002 too", call("pay", iban="DE44-5001", note="rent"), thread=thread
    )
    assert "DE44-5001" in words(world.cards()[0])
    await world.admin.clicks(world.cards()[0], "Approve")
    await world.rita.proposes(call("pay", iban="DE44-5002", note="rent"), thread=thread)
    await world.rita.proposes(call("look_up_order", order_id=1003))
    await world.rita.asks(
        "who is number two?", call("look_up_customer", customer_id=2), channel=world.rita.dm
    )
    views = [await exported(world), await exported(world, "--writes")]
    views += [await world.admin.runs(line) for line in ("log", "call 2", "call 4", "call 5")]
    assert not re.search(r"749\.00|Budi|number two", "".join(views))
    assert "DE44-" not in views[0] + views[1]
    assert '"iban":"(sensitive)","note":"rent"' in views[1]


async def test_every_change_of_rules_roles_or_tools_is_logged_at_start_and_no_change_is_not(world):
    for settings, roles in (("", ""), ("", ""), (FINANCE, ""), (FINANCE, 'ops = ["USAM"]')):
        await world.start(settings, roles=roles)
    first, rules, roles = (
        json.loads(line)["content"] for line in (await exported(world)).splitlines()
    )
    assert "set_price" in first["tools"]["added"]
    assert first["now"]["roles"]["admins"] == ["UADMIN"]
    assert list(rules["now"]) == ["rules"]
    assert roles["now"]["roles"]["ops"] == ["USAM"]


@pytest.mark.parametrize(
    ("retention", "keeps_writes"), [("", True), ('[retention]\nwrites = "60d"', False)]
)
async def test_retention_erases_old_talk_and_by_default_keeps_the_evidence_for_writes(
    world, retention, keeps_writes
):
    await world.start(retention)
    await world.rita.asks("zebra-talk", call("check_stock", sku="zebra-sku"), "zebra-answer")
    await world.rita.asks("okapi-words", refund(5))
    await world.admin.clicks(world.cards()[0], "Approve")
    await world.later(hours=89 * 24)
    await world.rita.asks("recent-talk", "Hello.")
    assert b"zebra" in stored(world)
    await world.later(hours=2 * 24)
    assert b"zebra" not in stored(world)
    assert b"recent-talk" in stored(world)
    assert ("okapi-words" in await exported(world, "--writes")) == keeps_writes


async def test_the_head_is_posted_daily_and_exposes_a_cut(world):
    await world.start('[log]\nhead_channel = "CGENERAL"')
    await world.rita.proposes(refund(5))
    for hours in (0, 0, 24):
        await world.later(hours=hours)
    heads = re.findall(r"--head (\S+)`", words(world.posted()))
    assert len(heads) == 2
    assert (await world.command("log", "verify", "--head", heads[1]))[0] == 0
    await world.stop()
    guard = "audit_is_append_only ON audit" if world.postgres else "audit_is_never_cut"
    world.rows(f"DROP TRIGGER {guard}")
    for table in ("audit", "audit_content"):
        world.rows(f"DELETE FROM {table} WHERE seq > 2")
    assert (await world.command("log", "verify"))[0] == 0
    assert await world.command("log", "verify", "--head", heads[1]) == (
        1,
        "The log is BROKEN: entry 3 is missing: the log's end was cut off.\n",
    )
