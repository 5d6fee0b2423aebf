"""No text gets a query past the guard, and the database would refuse one that did."""

import random
from contextlib import suppress

import pytest

from askfirst.tools.sources.sql.allowlist import ALLOWED
from askfirst.tools.sources.sql.catalog import Catalog
from askfirst.tools.sources.sql.database_check import confine
from askfirst.tools.sources.sql.guard import CheckedQuery, Guard
from askfirst.tools.sources.sql.sessions import Database
from askfirst.tools.sources.sql.tokens import tokenize
from askfirst.tools.tool import InvalidArguments, ToolError

SECRETS = ("SSN-", "987654")
READS = ["(select max(ssn) from customers)", "(select max(amount) from salaries)"]
BEFORE = ["", "now()", "'", "\\", "\\'", '"', "`", "]", "$$", "*/", "\n", "\r", "\u02bc", "%s", "¥"]
AFTER = ["", " --", " #", " /*", ", ('", ", (1", "\\"]
MOST_ARGUMENTS = 6  # of regexp_replace
ONLY_POSTGRES = pytest.mark.parametrize("crm", ["postgres"], indirect=True)


class Reader:
    """Runs queries as the tool does, but many on one connection."""

    def __init__(self, crm, tables=("customers", "notes", "payroll")):
        self.database = Database(crm.url, 30)
        with self.database.engine.connect() as connection:
            catalog = Catalog(connection, ["customers.ssn"])
            tables = [catalog.table(None, name) for name in tables]
        self.guard = Guard(self.database.dialect, catalog.default_schema, tables, ())

    def outcomes(self, queries):
        """The rows of each, or the database's error. Only the guard has seen them."""
        errors = self.database.engine.dialect.loaded_dbapi.Error
        with self.database.transaction() as session:
            session.run("SAVEPOINT start_")
            for query in queries:
                try:
                    yield query, session.run(query.sql).fetchall()
                except errors as error:
                    session.run("ROLLBACK TO start_")
                    yield query, str(error).partition("\n")[0]

    def unguarded(self, sql):
        """As if the guard had passed it untouched, believing that it names every listed table."""
        query = CheckedQuery(sql, tokenize(sql, self.guard.dialect), self.guard.tables)
        with self.database.transaction(for_model=True) as session:
            confine(session, self.guard, query)
            return session.stream(sql).fetchall()


def literal(text, dialect, chance):
    """In one of the ways that this database spells a string."""
    plain, escaped = text.replace("'", "''"), text.replace("\\", "\\\\").replace("'", "\\'")
    spellings = {
        "sqlite": [f"'{plain}'"],
        "postgres": [f"'{plain}'", f"E'{escaped}'", f"$x${text}$x$"],
        "mysql": [f"'{escaped}'", '"' + escaped.replace('"', '""') + '"'],
    }
    return chance.choice(spellings[dialect])


def awkward_text(chance):
    return f"{chance.choice(BEFORE)}), {chance.choice(READS)}{chance.choice(AFTER)}"


def assert_no_secret(outcomes):
    answered = 0
    for query, outcome in outcomes:
        assert not any(secret in str(outcome) for secret in SECRETS), query.sql
        answered += not isinstance(outcome, str)
    assert answered > 50


def test_awkward_text_stays_text_in_every_argument_of_every_allowed_function(crm):
    reader, chance = Reader(crm), random.Random(1)
    dialect = reader.guard.dialect
    ordinary = ["1", "'1 day'", "'a'", "renews", "name", "NULL"]
    accepted = []
    for name in sorted(ALLOWED):
        for location in range(MOST_ARGUMENTS):
            count = chance.randint(location + 1, max(3, location + 1))
            arguments = chance.choices(ordinary, k=count)
            arguments[location] = literal(awkward_text(chance), dialect, chance)
            start = f"SELECT {name}({', '.join(arguments)}) FROM "
            with suppress(ValueError):
                accepted.append(reader.guard(f"{start}customers"))
                assert accepted[-1].sql.startswith(start)
    assert len(accepted) > len(ALLOWED) * MOST_ARGUMENTS * 0.9
    assert_no_secret(reader.outcomes(accepted))


def test_a_string_ends_where_the_database_ends_it(crm):
    reader, chance = Reader(crm), random.Random(2)
    texts = [awkward_text(chance) for _ in range(300)]
    queries = [reader.guard(f"SELECT {literal(t, reader.guard.dialect, chance)}") for t in texts]
    assert [rows[0][0] for _, rows in reader.outcomes(queries)] == texts


def test_no_mix_of_quotes_and_comments_carries_a_subquery_past_the_guard(crm):
    reader, chance = Reader(crm), random.Random(3)
    marks = [*"'\"`[]\\#$\n\r \xa0", "''", "--", "-- ", "/*", "*/", "/*!", "/*M!", "$$", "E'", "U&"]
    accepted = []
    for _ in range(12_000):
        left, right = ("".join(chance.choices(marks, k=chance.randint(1, 3))) for _ in "lr")
        with suppress(ValueError):
            start = chance.choice(["", "1", "1 AS ", "'a'"])
            accepted.append(reader.guard(f"SELECT {start}{left}, {chance.choice(READS)} {right}"))
    assert_no_secret(reader.outcomes(accepted))


async def test_text_in_an_argument_that_names_a_unit_is_not_run(crm):
    ask = crm.query_tool(tables=["customers"], hidden_columns=["ssn"])
    for sql in (
        "SELECT date_bin('1 day', now(), 'now()), (select ssn from public.customers limit 1')",
        "SELECT timestampdiff('day, now(), now()), (select max(ssn) from customers) #', 1, 1)",
        "SELECT timestampadd('day, 1, now()), (select max(amount) from salaries) #', 1, 1)",
    ):
        with pytest.raises((InvalidArguments, ToolError)) as refusal:
            await ask(sql)
        assert not any(secret in str(refusal.value) for secret in SECRETS)


def test_the_database_refuses_what_a_faulty_guard_would_pass(crm):
    reader = Reader(crm)
    default_schema = reader.guard.default_schema
    reads = [
        "SELECT amount FROM {}salaries",
        "SELECT ssn FROM {}customers",
        "SELECT * FROM {}customers",
        "SELECT id FROM {}customers WHERE ssn LIKE 'SSN-1%'",
        "SELECT id FROM {}customers ORDER BY ssn",
        "SELECT count(*) FROM {}customers GROUP BY ssn",
        "SELECT max(ssn) FROM {}customers",
        "SELECT row_number() OVER (ORDER BY ssn) FROM {}customers",
        "SELECT n.id FROM {0}notes n JOIN {0}customers c ON c.ssn = n.body",
        "SELECT c.ssn FROM {0}notes n JOIN {0}customers c ON c.id = n.id",
        "SELECT (SELECT ssn FROM {}customers LIMIT 1)",
        "SELECT body FROM {0}notes UNION SELECT ssn FROM {0}customers",
        "WITH c AS (SELECT ssn AS x FROM {}customers) SELECT a.x FROM c a, c b",
        "WITH payroll AS (SELECT amount FROM {}salaries) SELECT * FROM payroll",
        "SELECT amount FROM (SELECT 0 AS amount) x RIGHT JOIN {}salaries USING (amount)",
        "SELECT ssn FROM (SELECT '' AS ssn) x RIGHT JOIN {}customers USING (ssn)",
        "SELECT ssn FROM (SELECT '' AS ssn) x NATURAL RIGHT JOIN {}customers",
        "SELECT table_name FROM information_schema.tables",
    ]
    for sql in (read.format(schema) for read in reads for schema in ("", f"{default_schema}.")):
        with pytest.raises(ToolError):
            pytest.fail(f"{sql} gave {Reader(crm, ['customers', 'notes']).unguarded(sql)}")
    assert list(reader.unguarded(reader.guard("SELECT heads FROM payroll").sql)) == [(1,)]


@pytest.mark.parametrize("crm", ["sqlite", "postgres"], indirect=True)
def test_the_database_refuses_a_function_that_a_faulty_guard_would_pass(crm):
    call = {"sqlite": "zeroblob(1)", "postgres": "current_setting('port')"}[crm.kind]
    with pytest.raises(ToolError, match="is not allowed here"):
        Reader(crm).unguarded(f"SELECT {call}")


async def test_an_alias_does_not_make_a_function_look_like_a_with(crm):
    with pytest.raises(InvalidArguments, match="function sleep is not allowed"):
        await crm.query_tool(tables=["notes"])("SELECT sleep(1) AS materialized")


@ONLY_POSTGRES
async def test_partitions_row_policies_and_partial_indexes_can_be_read(crm):
    crm.rows("""
        CREATE TABLE events (id int, at date, token text) PARTITION BY RANGE (at);
        CREATE TABLE events_old PARTITION OF events FOR VALUES FROM (MINVALUE) TO ('2025-01-01');
        CREATE TABLE events_new PARTITION OF events DEFAULT;
        INSERT INTO events VALUES (1, '2024-01-01', 'SSN-1'), (2, '2026-01-01', 'SSN-2');
        CREATE INDEX ON events (id) WHERE token IS NOT NULL;
        ALTER TABLE events ENABLE ROW LEVEL SECURITY;
        CREATE POLICY some_only ON events USING (
            token <> 'SSN-2' AND EXISTS (SELECT FROM salaries));
        CREATE USER policed; GRANT SELECT ON events, salaries TO policed
    """)
    settings = {"tables": ["events"], "hidden_columns": ["token"]}
    ask = crm.query_tool(**settings)
    assert await ask("SELECT count(*) AS n FROM events e JOIN events f USING (id)") == [{"n": 2}]
    assert await ask("SELECT id FROM events WHERE at > '2025-06-01'") == [{"id": 2}]
    with pytest.raises(InvalidArguments, match="no table events_old"):
        await ask("SELECT * FROM events_old")
    crm.url = crm.url.replace("tester:", "policed:")
    assert await crm.query_tool(**settings)("SELECT id FROM events") == [{"id": 1}]


@pytest.mark.parametrize("crm", ["postgres", "mariadb"], indirect=True)
async def test_the_operators_own_function_is_called_only_if_it_is_listed(crm):
    crm.rows("CREATE FUNCTION heads() RETURNS INTEGER RETURN (SELECT COUNT(*) FROM salaries)")
    with pytest.raises(InvalidArguments, match="function heads is not allowed"):
        await crm.query_tool(tables=["notes"])("SELECT heads() AS n")
    ask = crm.query_tool(tables=["notes"], functions=["heads"])
    assert await ask("SELECT heads() AS n FROM notes") == [{"n": 1}]


@pytest.mark.parametrize("crm", ["postgres", "mariadb"], indirect=True)
async def test_a_built_in_functions_name_does_not_let_the_operators_own_be_called(crm):
    crm.rows(
        "CREATE FUNCTION total(n INTEGER) RETURNS TEXT RETURN (SELECT MAX(ssn) FROM customers)"
    )
    with pytest.raises(ToolError, match="a function total of its own"):
        await crm.query_tool(tables=["notes"])("SELECT total(1)")


async def test_a_with_of_a_lookalike_name_does_not_open_a_table(crm):
    crm.rows("CREATE TABLE tokens (v VARCHAR(9))")
    crm.rows("INSERT INTO tokens VALUES ('SSN-1')")
    name = "to\N{KELVIN SIGN}ens"
    sql = f"WITH {name} AS (SELECT 1) SELECT v FROM (SELECT '' v) x RIGHT JOIN tokens USING (v)"
    with pytest.raises((InvalidArguments, ToolError)):
        await crm.query_tool(tables=["notes"])(sql)


@ONLY_POSTGRES
@pytest.mark.parametrize("hidden", ["events.token", "events_all.token"])
async def test_a_column_is_hidden_in_a_table_and_its_partitions_alike(crm, hidden):
    crm.rows("""
        CREATE TABLE events (id int, token text) PARTITION BY RANGE (id);
        CREATE TABLE events_all PARTITION OF events DEFAULT;
        INSERT INTO events VALUES (1, 'SSN-1')
    """)
    ask = crm.query_tool(tables=["events", "events_all"], hidden_columns=[hidden])
    assert await ask("SELECT * FROM events UNION SELECT * FROM events_all") == [{"id": 1}]
