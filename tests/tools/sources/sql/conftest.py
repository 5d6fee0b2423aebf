import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from askfirst.tools.effects import change_from
from askfirst.tools.runner import Runner, RunStatus
from askfirst.tools.sources.sql.settings import SqlSettings
from askfirst.tools.sources.sql.source import load_tools
from askfirst.tools.tool import Context

SEED = """
CREATE TABLE customers (
    id INTEGER PRIMARY KEY, name VARCHAR(20) NOT NULL, plan VARCHAR(10) NOT NULL,
    credit NUMERIC(8, 2), renews DATE, owner VARCHAR(40), visits INTEGER, ssn VARCHAR(20)
);
CREATE TABLE notes (
    id INTEGER PRIMARY KEY, customer_id INTEGER, body VARCHAR(100), at TIMESTAMP NULL,
    FOREIGN KEY (customer_id) REFERENCES customers (id) ON DELETE CASCADE
);
CREATE TABLE salaries (who VARCHAR(20), amount INTEGER);
CREATE VIEW payroll AS SELECT COUNT(amount) AS heads FROM salaries;
INSERT INTO customers VALUES
    (1, 'Acme', 'free', 10.50, '2027-01-31', 'rita@example.com', 0, 'SSN-111'),
    (2, 'Bolt 100%', 'free', 0, NULL, 'sam@example.com', 0, 'SSN-222'),
    (3, 'Çelik', 'pro', 99.99, NULL, 'rita@example.com', 0, 'SSN-333');
INSERT INTO notes VALUES (1, 1, 'called', NULL);
INSERT INTO salaries VALUES ('boss', 987654)
"""


class Crm:
    def __init__(self, kind, url, connect):
        self.kind, self.url, self.connect = kind, url, connect

    def rows(self, sql):
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute(sql)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else None

    @property
    def plans(self):
        return [plan for (plan,) in self.rows("SELECT plan FROM customers ORDER BY id")]

    def settings(self, rest="", tables='["customers", "notes", "payroll"]'):
        return (
            f'[sources.crm]\ntype = "sql"\nurl = "{self.url}"\ntables = {tables}\n'
            f'hidden_columns = ["customers.ssn"]\n{rest}'
        )

    def script(self, *statements, **by_kind):
        """Run statements, and then those for this kind of database."""
        own = by_kind.get(self.kind, ())
        with closing(self.connect()) as connection:
            for statement in (*statements, *([own] if isinstance(own, str) else own)):
                connection.cursor().execute(statement)

    def dump(self, *tables):
        return {name: sorted(self.rows(f"SELECT * FROM {name}"), key=repr) for name in tables}

    def changes(self, **settings):
        return Changes(self, **settings)

    def query_tool(self, **settings):
        """The model's tool, without a bot around it."""
        (tool,) = load_tools(
            SqlSettings(type="sql", url=self.url, timeout=30, **settings), "crm", str
        )

        async def ask(sql):
            return await tool.execute(tool.validate({"sql": sql}).exact, Context("URITA", "C1"))

        return ask


@pytest.fixture(params=["sqlite", "postgres", "mariadb"])
def empty(request, tmp_path):
    return new_database(request, tmp_path)


@pytest.fixture(params=["sqlite", "postgres", "mariadb"])
def crm(request, tmp_path):
    crm = new_database(request, tmp_path)
    for statement in SEED.split(";"):
        crm.rows(statement)
    return crm


def new_database(request, folder):
    if request.param == "sqlite":
        path = folder / "crm.db"
        path.touch()
        return Crm(
            "sqlite", f"sqlite:///{path}", lambda: sqlite3.connect(path, isolation_level=None)
        )
    server = request.getfixturevalue(request.param)
    name = server.new_database()
    return Crm(request.param, server.url(name), lambda: server.connect(name))


class Changes:
    """One-off changes and their undos, without a bot around them."""

    def __init__(self, crm, **settings):
        settings = {"tables": "*", "writable": "*", "url": crm.url} | settings
        tools = load_tools(SqlSettings(type="sql", timeout=30, **settings), "crm", str)
        self.tools = {tool.name: tool for tool in tools}
        self.runner = Runner(60, 20_000, str)

    async def preview(self, sql=None, tool="crm_change", saved=None, shown=None, **arguments):
        """The outcome, with what `run` needs."""
        tool = self.tools[tool]
        arguments |= {"sql": sql, "reason": "test"} if sql else {}
        self.call = tool, tool.validate(arguments).exact
        self.context = Context("URITA", "C1", call_id=1, saved=saved, may_rehearse=True)
        context = replace(self.context, preview=shown and change_from(shown))
        return await self.runner.preview(*self.call, context)

    async def card(self, *arguments, **options):
        outcome = await self.preview(*arguments, **options)
        assert outcome.status is RunStatus.RETURNED, outcome.problem
        return outcome.value.exact

    async def run(self, card):
        return await self.runner.execute(
            *self.call, replace(self.context, preview=change_from(card))
        )

    async def do(self, *arguments, **options):
        outcome = await self.run(await self.card(*arguments, **options))
        assert outcome.status is RunStatus.RETURNED, outcome.problem
        return outcome

    def undo_of(self, done):
        """The options for `preview`, `card` or `do`."""
        tool, arguments = self.call
        name = tool.name if tool.undoes else f"{tool.name}_undo"
        return {
            **arguments,
            "tool": name,
            "saved": json.loads(json.dumps(done.saved)),
            "restore": 1,
        }
