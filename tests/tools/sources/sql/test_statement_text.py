"""What a named statement gives its card: a title, labels, and its SQL."""

import sqlite3
from contextlib import closing

import pytest

from askfirst.tools.sources.sql.settings import SqlSettings
from askfirst.tools.sources.sql.source import load_tools
from askfirst.tools.tool import LabelRead

SQL = "UPDATE plans SET plan = :plan, owner = :requester_id WHERE id = :id"


@pytest.fixture
def load(tmp_path):
    with closing(sqlite3.connect(tmp_path / "crm.db")) as db:
        db.execute("CREATE TABLE plans (id INTEGER PRIMARY KEY, plan TEXT, owner TEXT)")

    def load(**more):
        params = {"id": "integer", "plan": "string"}
        tool = {"kind": "write", "description": "Set.", "sql": SQL, "params": params, "undo": True}
        settings = SqlSettings(
            type="sql", url=f"sqlite:///{tmp_path}/crm.db", tools={"set": tool | more}
        )
        return load_tools(settings, "crm", str)

    return load


def test_a_write_and_its_undo_have_the_title_and_the_labels(load):
    write, undo = load(title="Change a plan", labels={"id": "crm_get"})
    assert write.title == "Change a plan"
    assert undo.title == "Undo: Change a plan"
    assert write.labels == {"id": LabelRead("crm_get")}
    assert undo.labels == write.labels


def test_neither_is_in_the_fingerprint(load):
    titled = load(title="Change a plan", labels={"id": "crm_get"})
    assert [tool.fingerprint for tool in titled] == [tool.fingerprint for tool in load()]
    assert "title" not in titled[0].implementation


def test_the_statement_keeps_values_apart_from_the_sql(load):
    assert load()[0].statement({"id": 1, "plan": "pro\nDROP"}).splitlines() == [
        SQL,
        "-- :id = 1",
        '-- :plan = "pro\\nDROP"',
        "-- :requester_id is filled in from Slack",
    ]


def test_arguments_that_do_not_fit_give_no_statement(load):
    assert load()[1].statement({}) == ""
