import sqlite3
from contextlib import closing

import pytest

from askfirst.storage.database import open_store

SWAP = ";".join(f"UPDATE audit SET seq = {a} WHERE seq = {b}" for a, b in ((0, 2), (2, 3), (3, 0)))


async def filled(store):
    async with store.write() as tx:
        for number in range(5):
            tx.audit.add("asked", actor="U1", text=number)


def tamper(path, sql, *, unguarded=True):
    drops = "DROP TRIGGER audit_is_never_changed; DROP TRIGGER audit_is_never_cut;" * unguarded
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(drops + sql)


@pytest.mark.parametrize(
    ("sql", "seq", "problem"),
    [
        ("UPDATE audit SET actor = 'U2' WHERE seq IN (2, 4)", 2, "has been altered"),
        ("UPDATE audit SET actor = x'00' WHERE seq = 2", 2, "has been altered"),
        ("UPDATE audit_content SET content = '{}' WHERE seq = 3", 3, "content altered"),
        ("UPDATE audit_content SET content = '{}', salt = '' WHERE seq = 3", 3, "content altered"),
        ("DELETE FROM audit_content WHERE seq = 4", 4, "lost its content"),
        ("DELETE FROM audit WHERE seq = 1", 1, "is missing"),
        ("DELETE FROM audit WHERE seq = 5", 5, "cut off"),
        (SWAP, 2, "out of order: it now stands at 3"),
    ],
)
async def test_verify_names_the_first_entry_that_is_wrong(tmp_path, sql, seq, problem):
    async with open_store(tmp_path / "a.db") as store:
        await filled(store)
        tamper(tmp_path / "a.db", sql)
        verdict = await store.read.log.verify()
    assert verdict.broken_at == seq
    assert problem in verdict.problem


async def test_the_database_refuses_a_careless_change(tmp_path):
    async with open_store(tmp_path / "a.db") as store:
        await filled(store)
    for sql in ("UPDATE audit SET actor = 'U2'", "DELETE FROM audit"):
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            tamper(tmp_path / "a.db", sql, unguarded=False)


async def test_a_head_exposes_a_log_that_was_written_afresh(tmp_path):
    async with open_store(tmp_path / "a.db") as real, open_store(tmp_path / "b.db") as forged:
        await filled(real)
        await filled(forged)
        head = (await real.read.audit.head())[:2]
        await filled(real)
        assert (await real.read.log.verify([head])).problem == ""
        assert "rewritten" in (await forged.read.log.verify([head])).problem
