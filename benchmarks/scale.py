"""askfirst at scale: many pending approvals, many logged calls, many turns in one process."""

import asyncio
import sqlite3
from contextlib import closing

from compare import lap
from harness import repeat, running
from turns import peak_mb

PENDING = 10_000
LOGGED = 1_000_000
TURNS = 40_000
SAMPLE_EVERY = 2_000
IDLE_SECONDS = 60  # long enough for the periodic jobs to run
TURN_TABLES = (
    *("conversations", "turns", "steps", "usage"),
    *("calls", "revisions", "writes", "audit", "audit_content"),
)
_REFERENCES = {
    "conversation_id": "conversations",
    "turn_id": "turns",
    "step_id": "steps",
    "call_id": "calls",
    "seq": "audit",
}


async def pending():
    async with running("askfirst") as contender:
        await repeat(contender.read_turn, 500, 50)
        await repeat(contender.approval_turn, 500, 50)
        before = contender.resident_mb
        await repeat(contender.propose, PENDING, 50)
        await contender.wait_until_idle()
        count = contender.world.states.count("pending")
        started = contender.cpu_ms
        await asyncio.sleep(IDLE_SECONDS)
        share = (contender.cpu_ms - started) / 1000 / IDLE_SECONDS
        grown = contender.resident_mb - before
    yield f"{count:,} pending approvals: idle CPU, more memory", f"{share:.2%}, {grown:.1f} MB"


def multiply(path, copies, person="printf('USTAFF%02d', n % 50)"):
    """Repeat the rows of the one turn in a database. The copies' audit hashes do not chain."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA cache_size = -500000")
        sizes = {
            t: database.execute(f"SELECT COUNT(*) FROM {t}").fetchone()[0] for t in TURN_TABLES
        }
        for table in TURN_TABLES:
            columns = [column[1] for column in database.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(_copied(table, column, sizes, person) for column in columns)
            database.execute(
                f"WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies "
                f"WHERE n < {copies}) INSERT INTO {table} SELECT {values} FROM copies CROSS JOIN "
                f"{table}"
            )


def _copied(table, column, sizes, person):
    if target := (_REFERENCES | {"id": table}).get(column):
        return f"{column} + n * {sizes[target]}"
    if column in ("thread_ts", "message_ts"):
        return f"printf('%.6f', {column} - n)"
    if column in ("requester_id", "requester", "user_id"):
        return f"IIF({column} IS NULL, NULL, {person})"
    return f"{column} - 3600" if column == "created_at" else column


async def logged():
    async with running("askfirst") as empty, running("askfirst") as full:
        await full.wait_until_idle()
        await full.kill()
        await asyncio.to_thread(multiply, full.world.folder / "askfirst.db", LOGGED - 1)
        ((calls,),) = full.world.rows("SELECT COUNT(*) FROM calls")
        await full.start()
        for job in ("read", "approval"):
            laps = [(await lap(empty, job, 1), await lap(full, job, 1)) for _ in range(11)][1:]
            cpu = sum(new[0] for _, new in laps) / sum(old[0] for old, _ in laps)
            wall = sum(1 / new[1] for _, new in laps) / sum(1 / old[1] for old, _ in laps)
            figure = f"With {calls:,} logged calls, against none, {job} turn: CPU, time"
            yield figure, f"{cpu:.2f} times, {wall:.2f} times"


async def memory():
    async with running("askfirst") as contender:
        resident = []
        for _ in range(TURNS // SAMPLE_EVERY):
            await repeat(contender.read_turn, SAMPLE_EVERY * 4 // 5, 50)
            await repeat(contender.approval_turn, SAMPLE_EVERY // 5, 50)
            resident.append(f"{contender.resident_mb:.1f}")
        yield f"Resident MB after each {SAMPLE_EVERY:,} turns", ", ".join(resident)
        yield "Peak resident memory", f"{peak_mb(contender.world.process):.0f} MB"
