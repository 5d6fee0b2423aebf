"""The upgrade rewrites nothing in the log, and what was exported from it still holds."""

import pytest
from records import csv_rows, json_rows

DATABASES = ["everyday", "paused", "interrupted"]
AUDIT = (
    "SELECT seq, at, event, actor, requester, conversation_id, call_id, tool, state, digest, hash "
    "FROM audit ORDER BY seq"
)
CONTENT = "SELECT seq, keep, salt, content FROM audit_content ORDER BY seq"


@pytest.mark.parametrize("name", DATABASES)
async def test_no_entry_changes_or_can_change_and_an_old_export_still_verifies(old, name):
    old.restore(name)
    entries, content = old.world.rows(AUDIT), old.world.rows(CONTENT)
    await old.start()
    assert old.world.rows(AUDIT)[: len(entries)] == entries
    assert old.world.rows(CONTENT)[: len(content)] == content

    exported = old.file("log.jsonl")
    assert (await old.terminal("log", "export"))[: len(exported)] == exported
    head = "{seq}:{hash}".format(**json_rows(exported)[-1])
    await old.terminal("log", "verify", "--head", head)
    await old.terminal("log", "verify", str(old.folder / "log.jsonl"), "--head", head)

    for statement in ("UPDATE audit SET actor = 'USAM'", "DELETE FROM audit"):
        with pytest.raises(Exception, match="append-only"):
            old.world.rows(statement)


async def test_old_writes_export_with_the_same_columns_and_values(old):
    await old.upgrade("everyday")
    for form, parse in (("jsonl", json_rows), ("csv", csv_rows)):
        released = parse(old.file(f"writes.{form}"))
        today = parse(await old.terminal("log", "export", "--writes", "--format", form))
        columns = list(released[0])
        assert list(today[0])[: len(columns)] == columns
        assert [{name: row[name] for name in columns} for row in today[: len(released)]] == released


async def test_old_sheets_export_one_write_for_each_row(old):
    """The release could not export these, so there is no file to compare with."""
    await old.upgrade("everyday")
    writes = json_rows(await old.terminal("log", "export", "--writes"))

    def rows_of(name):
        rows = [write for write in writes if write["call"] == old.number(name)]
        return [(row["row"], *row["arguments"].values(), row["state"]) for row in rows]

    assert rows_of("finished sheet") == [
        (2, "east", 10, "done"),
        (3, "west", 20, "done"),
        (4, "nowhere", "lots", "rejected"),
        (5, "centre", 30, "done"),
    ]
    assert rows_of("unknown sheet") == [
        (2, "mine", 1, "done"),
        (3, "forge", 2, "unknown"),
        (4, "dock", 3, "done"),
    ]
    assert rows_of("settled sheet") == [(2, "orchard", 4, "done"), (3, "bakery", 5, "failed")]
    assert rows_of("pending sheet") == [
        (2, "cup", 110, "pending"),
        (3, "ghost", 5, "rejected"),
        (4, "bowl", 120, "pending"),
    ]
