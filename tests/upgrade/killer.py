"""Opens a database in a child process, and kills it just before one of its SQL statements.

Usage: killer.py DATABASE. Each line of input is a number, of the statement to die at. The answer is
two lines: that statement as JSON (null if the child ran out of statements), and the exit status.

Children are forked, since starting Python for each one would take far longer than the migration.
"""

import asyncio
import json
import os
import signal
import sqlite3
import sys
from itertools import count
from pathlib import Path

import psycopg

from askfirst.storage import postgres  # noqa: F401 (so that no child has to import it)
from askfirst.storage.database import open_store


def watch_statements(before):
    """Hook the drivers themselves, so that no way of sending a statement is missed."""
    connect, execute = sqlite3.connect, psycopg.AsyncCursor.execute

    def watched_connect(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA cache_size = 1")  # so that uncommitted pages reach the disk
        connection.set_trace_callback(before)
        return connection

    async def watched_execute(cursor, query, *arguments, **options):
        before(str(query))
        return await execute(cursor, query, *arguments, **options)

    sqlite3.connect, psycopg.AsyncCursor.execute = watched_connect, watched_execute


async def open_until_killed(database, fatal):
    numbers = count(1)

    def before(statement):
        if next(numbers) == fatal:
            print(json.dumps(statement), flush=True)
            os.kill(os.getpid(), signal.SIGKILL)

    watch_statements(before)
    async with open_store(database):
        pass
    print("null", flush=True)


def main(database):
    for line in sys.stdin:
        if not (child := os.fork()):
            asyncio.run(open_until_killed(database, int(line)))
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    main(sys.argv[1] if "://" in sys.argv[1] else Path(sys.argv[1]))
