"""A one-off change of 1,000 rows in a table of ten million, on each database."""

import logging
import sqlite3
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import structlog

from askfirst.bot.demo.gemini.server import call
from servers import MariaDb, Postgres
from world import World, words

ROWS, CHANGED, LAPS = 10_000_000, 1_000, 5
TABLES = (
    "CREATE TABLE orders (id INTEGER PRIMARY KEY, name VARCHAR(20), cents INTEGER)",
    "CREATE TABLE items (id INTEGER PRIMARY KEY, order_id INTEGER, "
    "FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE)",
    "CREATE INDEX items_by_order ON items (order_id)",
)
NUMBERS = {
    "SQLite": f"(WITH RECURSIVE s(seq) AS (SELECT 1 UNION ALL SELECT seq + 1 FROM s LIMIT {ROWS}) "
    "SELECT seq FROM s)",
    "PostgreSQL": f"generate_series(1, {ROWS}) s (seq)",
    "MariaDB": f"seq_1_to_{ROWS}",
}
# Each fails at once if another transaction holds a lock on the rows.
LOCKS = {"SQLite": "BEGIN EXCLUSIVE"}
LOCK_ROWS = "SELECT id FROM orders WHERE id BETWEEN {} AND {} FOR UPDATE NOWAIT"


async def measure():
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    for kind, server in (("SQLite", None), ("PostgreSQL", Postgres), ("MariaDB", MariaDb)):
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            url, connect = database(stack, folder, server)
            with closing(connect()) as connection:
                cursor = connection.cursor()
                for statement in TABLES:
                    cursor.execute(statement)
                cursor.execute(f"INSERT INTO orders SELECT seq, 'order', 100 FROM {NUMBERS[kind]}")
                cursor.execute("INSERT INTO items SELECT id, id FROM orders WHERE id <= 100000")
                cursor.execute("ANALYZE TABLE orders, items" if kind == "MariaDB" else "ANALYZE")
            for rehearse in ("false", '"all"'):
                async with World(folder) as world:
                    await world.start(
                        f'[sources.db]\ntype = "sql"\nurl = "{url}"\ntables = "*"\nwritable = "*"\n'
                        f"rehearse = {rehearse}"
                    )
                    for verb in ("update", "delete"):
                        laps = [await lap(world, kind, connect, verb, n) for n in range(LAPS)]
                        medians = (statistics.median(each) for each in zip(*laps, strict=True))
                        name = f"{kind}, {verb}, rehearse = {rehearse}: card, write, undo"
                        yield name, ", ".join(f"{seconds:.2f} s" for seconds in medians)


def database(stack, folder, server_class):
    if server_class is None:
        path = folder / "big.db"
        return f"sqlite:///{path}", lambda: sqlite3.connect(path, isolation_level=None, timeout=0)
    server = stack.enter_context(server_class())
    name = server.new_database()
    return server.url(name), lambda: server.connect(name)


async def lap(world, kind, connect, verb, number):
    """The seconds from the message to the card, and from each Approve to its receipt."""
    if verb == "update":
        first, count, sql = ROWS // 2 + number * CHANGED, CHANGED, "UPDATE orders SET cents = 0"
    else:  # Each order takes one item with it.
        first, count, sql = 1 + number * CHANGED, CHANGED // 2, "DELETE FROM orders"
    last = first + count - 1
    proposal = call("db_change", sql=f"{sql} WHERE id BETWEEN {first} AND {last}", reason="test")
    start = time.perf_counter()
    card = await world.rita.proposes(proposal)
    times = [time.perf_counter() - start]
    assert f"{CHANGED:,} rows in all" in words(card)
    with closing(connect()) as connection:
        connection.cursor().execute(LOCKS.get(kind, LOCK_ROWS).format(first, last))
    for is_undo in (False, True):
        if is_undo:
            await world.rita.clicks(card, "Undo")
        start = time.perf_counter()
        await world.admin.clicks(world.cards()[-1], "Approve")
        times.append(time.perf_counter() - start)
        assert world.states[-1] == "done"
    return times
