"""A query means through the bot what it means to the database."""

from contextlib import closing
from pathlib import Path

import pytest

from askfirst.tools.sheets.reading import unique_names
from askfirst.tools.sources.sql.sessions import set_mysql_decoders, set_postgres_decoders
from askfirst.tools.tool import InvalidArguments, ToolError
from askfirst.tools.values import to_json

MOST_REFUSED = 0.02
DECODING = {"postgres": set_postgres_decoders, "mariadb": set_mysql_decoders}


def lines(name):
    return (Path(__file__).with_name("queries") / f"{name}.sql").read_text("utf-8").splitlines()


def own_answer(connection, sql):
    cursor = connection.cursor()
    cursor.execute(sql)
    names = unique_names([column[0] for column in cursor.description])
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def compared(rows):
    """MySQL heads a column as it was typed, or as it was declared if its table has hidden ones."""
    return [[(name.lower(), value) for name, value in row.items()] for row in to_json(rows)]


@pytest.mark.parametrize("hidden", [[], ["staff.password", "customers.card"]])
async def test_analysts_queries_give_the_databases_own_answers(empty, hidden):
    for statement in lines("schema"):
        empty.rows(statement)
    if empty.kind == "postgres":
        empty.rows("CREATE TYPE mood AS ENUM ('sad', 'glad')")
    if empty.kind == "mariadb":
        empty.url += "?ssl-mode=DISABLED"  # or the driver loads every certificate for each query
    tables = ["staff", "customers", "products", "orders", "items", "revenue"]
    ask = empty.query_tool(tables=tables, hidden_columns=hidden)
    queries = lines("common") + lines(empty.kind)
    answers, refused = {}, {}
    for sql in queries:
        try:
            answers[sql] = await ask(sql)
        except (InvalidArguments, ToolError) as error:
            refused[sql] = str(error)

    for table, column in (name.split(".") for name in hidden):  # hidden is as good as absent
        empty.rows(f"ALTER TABLE {table} DROP COLUMN {column}")
    with closing(empty.connect()) as connection:
        if empty.kind in DECODING:
            DECODING[empty.kind](connection)
        expected = {sql: own_answer(connection, sql) for sql in queries}
    for sql, answer in answers.items():
        assert compared(answer) == compared(expected[sql]), sql
    assert len(refused) <= len(queries) * MOST_REFUSED, refused
