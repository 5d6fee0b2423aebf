"""Reading the bot's own records, as an operator would."""

import csv
import io
import json
import re


def stored(world):
    """Every byte of the database."""
    if world.postgres:
        tables = world.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        return repr([world.rows(f"SELECT * FROM {name}") for (name,) in tables]).encode()
    return b"".join(path.read_bytes() for path in world.folder.glob("askfirst.db*"))


def confirmation(question):
    """The command that `/askfirst forget` says to send."""
    return re.search(r"`/askfirst (forget .*)`", question)[1]


async def forget(world, who):
    return await world.admin.runs(confirmation(await world.admin.runs(f"forget {who}")))


def json_rows(text):
    return [json.loads(line) for line in text.splitlines()]


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))
