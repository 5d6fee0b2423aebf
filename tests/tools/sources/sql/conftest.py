import sqlite3
from contextlib import closing

import pytest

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
