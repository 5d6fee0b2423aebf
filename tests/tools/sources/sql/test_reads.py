import pytest

from askfirst.bot.config.errors import SettingsError
from askfirst.bot.demo.gemini.server import call
from askfirst.tools.sources.sql.sessions import Database
from askfirst.tools.tool import Context, InvalidArguments, ToolError
from manual import examples
from servers import reserved_port
from world import results_in

FINE = {
    "SELECT name FROM customers WHERE name LIKE '%100%';": [{"name": "Bolt 100%"}],
    "select C.name from CUSTOMERS C join notes n on n.customer_id = C.id -- :why": [
        {"name": "Acme"}
    ],
    "SELECT COUNT(*) AS n, UPPER(MIN(plan)) AS p FROM customers": [{"n": 3, "p": "FREE"}],
    "SELECT a.id, b.id FROM customers a, notes b WHERE a.id = 3": [{"id": 3, "id (2)": 1}],
    "SELECT customers.id FROM customers WHERE id IN (SELECT id FROM notes)": [{"id": 1}],
    "WITH salaries AS (SELECT 1 AS n) SELECT salaries.n FROM salaries": [{"n": 1}],
    "WITH customers AS (SELECT id FROM notes) SELECT * FROM customers": [{"id": 1}],
    "SELECT 'a:b; it''s' AS s UNION SELECT 'a:b; it''s'": [{"s": "a:b; it's"}],
    "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) "
    "SELECT MAX(n) AS n FROM r": [{"n": 3}],
    "SELECT id, CASE WHEN NOT EXISTS (SELECT 1 FROM notes) OR COALESCE(visits, 0) > 5 THEN 'a' "
    "ELSE 'b' END AS c, ROW_NUMBER() OVER (ORDER BY id DESC) AS r FROM customers "
    "ORDER BY id LIMIT 1": [{"id": 1, "c": "b", "r": 3}],
    "SELECT heads FROM payroll": [{"heads": 1}],
    "SELECT * FROM notes WHERE id = 9": [],
}
NATIVE = {
    "sqlite": [
        "SELECT strftime('%Y', renews), date('now', '-7 days'), julianday(renews) FROM customers",
        "SELECT j.value, group_concat(name, ', ') FROM customers, json_each('[1]') j",
    ],
    "postgres": [
        "SELECT date_trunc('month', renews), now() - interval '7 days', credit::int, "
        "to_char(renews, 'YYYY'), extract(year FROM renews), name ILIKE 'a%' FROM customers",
        "SELECT string_agg(name, ', ' ORDER BY id), count(*) FILTER (WHERE id > 1) FROM customers",
        """SELECT '{"a": 1}'::jsonb ->> 'a', g.n FROM generate_series(1, 2) AS g(n)""",
    ],
    "mariadb": [
        "SELECT DATE_FORMAT(renews, '%Y'), NOW() - INTERVAL 7 DAY, IFNULL(`owner`, ''), "
        "YEAR(renews), DATEDIFF(renews, CURDATE()), CONCAT(name, '!') FROM customers",
        "SELECT GROUP_CONCAT(name SEPARATOR ', ') FROM customers",
        "SELECT id FROM customers WHERE name REGEXP '^A' AND plan NOT REGEXP 'x'",
    ],
}
FORBIDDEN = [
    "DELETE FROM notes",
    "SELECT 1; DELETE FROM notes",
    "WITH d AS (DELETE FROM notes RETURNING *) SELECT * FROM d",
    "SELECT * INTO copy FROM notes",
    "SELECT * FROM notes FOR UPDATE",
    "PRAGMA table_info(salaries)",
    "EXPLAIN SELECT 1",
    "",
    "SELECT * FROM salaries",
    "SELECT * FROM notes, salaries",
    "SELECT (SELECT MAX(amount) FROM salaries)",
    "SELECT 1 UNION SELECT amount FROM salaries",
    "WITH salaries AS (SELECT * FROM salaries) SELECT * FROM salaries",
    "SELECT * FROM salaries, (WITH salaries AS (SELECT 1 AS n) SELECT * FROM salaries) s",
    "SELECT * FROM (TABLE salaries) s",
    "SELECT 1 WHERE ('boss', 987654) IN salaries",
    "SELECT * FROM sqlite_master",
    "SELECT * FROM information_schema.columns",
    "SELECT * FROM pragma_table_info('salaries')",
    "SELECT ssn FROM customers",
    "SELECT id FROM customers ORDER BY rowid DESC",
    "SELECT id FROM customers WHERE ssn LIKE 'SSN-1%'",
    "SELECT id FROM customers ORDER BY ssn",
    "SELECT query_to_xml('SELECT * FROM salaries', true, true, '')",
    "SELECT pg_catalog.pg_sleep(1)",
    'SELECT "pg_sleep"(1)',
    "SELECT (1.0::float8).pg_sleep",
    "SELECT t.pg_sleep FROM abs(1.0::float8) t",
    "SELECT t.pg_sleep FROM unnest(ARRAY[1.0::float8]) t",
    "SELECT SLEEP(1)",
    "SELECT load_extension('x')",
    "SELECT set_config('transaction_read_only', 'off', false)",
    "SELECT @@version",
    "SELECT LPAD('x', 900000000, 'x')",
    "SELECT " + "(" * 3000 + "1" + ")" * 3000,
]
RENAMED = "WITH t(a, b, c, d, e, f, g, h) AS (SELECT * FROM customers) SELECT * FROM t"
UNITED = "SELECT 0, 'a', 'b', 0, NULL, 'c', 0, 'd' UNION SELECT * FROM customers"


async def ask(world, sql):
    tool = world.tools.get("crm_query")
    return await tool.execute(tool.validate({"sql": sql}).exact, Context("URITA", "C1"))


async def test_the_model_learns_the_schema_and_reads_at_once(world, crm):
    await world.start(crm.settings())
    await world.rita.proposes(call("crm_query", sql="SELECT * FROM customers WHERE id = 1"))
    (row,) = world.result["output"]
    assert (row["name"], float(row["credit"]), row["renews"]) == ("Acme", 10.5, "2027-01-31")
    assert "customer_id integer → customers.id" in str(world.request).replace("(11)", "")
    assert "ssn" not in str(world.request).lower()
    assert "salaries" not in str(world.request)


async def test_ordinary_queries_give_their_rows(world, crm):
    await world.start(crm.settings())
    assert {sql: await ask(world, sql) for sql in FINE} == FINE
    for sql in NATIVE[crm.kind]:
        assert await ask(world, sql)


async def test_nothing_else_can_be_read_or_changed(world, crm):
    await world.start(crm.settings())
    for sql in FORBIDDEN:
        with pytest.raises((InvalidArguments, ToolError)):
            pytest.fail(f"{sql} gave {await ask(world, sql)}")
    assert crm.rows("SELECT COUNT(*) FROM notes") == [(1,)]


async def test_a_hidden_column_is_in_no_star_no_whole_row_and_no_comment(world, crm):
    await world.start(crm.settings())
    queries = ["SELECT c.* FROM customers c", "SELECT 1 /* , (SELECT MAX(ssn) FROM customers) */"]
    queries += ["SELECT to_json(customers) FROM customers"] * (crm.kind == "postgres")
    for sql in queries:
        assert "SSN" not in str(await ask(world, sql))


def test_the_database_itself_refuses_a_write_in_a_read(crm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ToolError, match=r"(?i)read.?only"), Database(crm.url, 5).transaction() as s:
        s.run("DELETE FROM notes")


async def test_rows_bytes_and_time_are_capped(world, crm):
    digits = " UNION ALL ".join(f"SELECT {n} AS n" for n in range(30))
    huge = f"WITH d AS ({digits}) SELECT {{}} FROM d a, d b, d c, d e, d f, d g, d h"
    await world.start(crm.settings("max_rows = 70\nmax_bytes = 1000"))
    assert len((await ask(world, huge.format("a.n")))["items"]) == 70
    cut = await ask(world, huge.format(f"'{'x' * 99}'"))
    assert len(cut["items"]) == 10
    assert "has more" in cut["truncated"]
    await world.start(crm.settings("timeout = 0.5"))
    with pytest.raises(ToolError, match=r"more than 0.5 seconds|timeout|max_statement_time"):
        await ask(world, huge.format("SUM(a.n + b.n + c.n + e.n + f.n + g.n + h.n)"))


async def test_a_named_read_binds_values_and_who_is_asking(world, crm):
    await world.start(
        crm.settings('''
[sources.crm.tools.mine]
kind = "read"
description = "My customers."
sql = """SELECT * FROM customers WHERE owner = :requester_email AND name NOT LIKE '% :no'
    AND (:plan IS NULL OR plan = :plan) AND id IN (:ids) ORDER BY id LIMIT :limit;"""
params.plan = { type = "string", optional = true }
params.ids = { type = "integer", many = true }
params.limit = { type = "integer", default = 5 }
''')
    )
    await world.rita.proposes(
        call("crm_mine", ids=[1, 2, 3]),
        call("crm_mine", ids=[1, 3], plan="pro"),
        call("crm_mine", ids=[1], plan="x' OR '1'='1"),
        call("crm_mine", ids=[2], requester_email="sam@example.com"),
    )
    *found, posing = results_in(world.request)
    assert [[row["id"] for row in result["output"]] for result in found] == [[1, 3], [3], []]
    assert "No such parameter" in posing["error"]
    assert "SSN" not in str(found)


async def test_a_large_schema_is_learnt_through_a_tool(world, crm):
    names = [f"wide_{n}" for n in range(12)]
    for name in names:
        crm.rows(
            f"CREATE TABLE {name} ({', '.join(f'measurement_{n} INTEGER' for n in range(30))})"
        )
    await world.start(crm.settings(tables=str([*names, "customers"])))
    await world.rita.proposes(call("crm_schema", tables_wanted=["customers"]))
    assert "plan varchar(10)" in world.result["output"][0]
    assert "measurement" not in str(world.request)


async def test_mistakes_are_found_at_start_and_named(world, crm):
    def tool(sql, kind="write", more=""):
        return f'[sources.crm.tools.t]\nkind = "{kind}"\ndescription = "x"\nsql = "{sql}"\n{more}'

    mistakes = {
        crm.settings(tables='"custmers"'): "no table `custmers`.*Did you mean `customers`",
        crm.settings().replace(".ssn", ".snn"): "customers.snn, which is not a column",
        crm.settings(tool("UPDATE customers SET plann = 'x'")): "tools.t: .*plann",
        crm.settings(tool("DELETE FROM notes WHERE id = :id")): ":id, which is not under",
        crm.settings(tool("DELETE FROM notes", more='params.id = "integer"')): "does not use",
        crm.settings(tool("DELETE FROM notes", "read")): "must be a SELECT",
        crm.settings(tool(RENAMED, "read")): "hidden columns under other names",
        crm.settings(tool(UNITED, "read")): "hidden columns under other names",
        crm.settings(tool("DROP TABLE notes")): "one INSERT, UPDATE or DELETE",
        crm.settings(tool("DELETE FROM notes; DELETE FROM notes")): "exactly one statement",
        crm.settings(tool("UPDATE salaries SET who = ''", more="undo = true")): "a primary key",
    }
    for settings, message in mistakes.items():
        with pytest.raises(
            SettingsError, match=rf"askfirst.toml, line \d+: sources.crm: .*{message}"
        ):
            await world.start(settings)


async def test_a_database_that_is_down_takes_only_its_own_tools_and_hides_its_password(world):
    url = f"postgresql://bot:hunter2-hunter2@127.0.0.1:{reserved_port()}/crm"
    await world.start(f'[sources.crm]\ntype = "sql"\nurl = "{url}"\ntables = "customers"')
    await world.rita.proposes(call("crm_query", sql="SELECT 1"))
    assert "crm is down" in world.result["error"]
    assert "check_stock" in world.offered
    assert "crm is down" in await world.admin.runs("status")
    status, output = await world.command("doctor")
    assert status == 1
    assert "Source crm: Cannot use the database" in output
    assert "hunter2" not in output


@pytest.mark.parametrize("crm", ["postgres"], indirect=True)
async def test_the_grant_that_the_docs_recommend_is_enough_and_a_whole_row_is_refused(world, crm):
    sql = "SELECT to_jsonb(c) FROM customers c"
    whole = f'tools.t = {{ kind = "read", description = "x", sql = "{sql}" }}'
    with pytest.raises(SettingsError, match="whole row"):
        await world.start(crm.settings(whole))
    crm.rows(examples("docs/sql.md", "sql")[0])
    url = crm.url.replace("tester:", "askfirst:")
    await world.start(examples("docs/sql.md", "toml")[0].replace("${CRM_URL}", url))
    assert list((await ask(world, "SELECT * FROM customers"))[0]) == ["id", "name", "plan", "owner"]
    await world.admin.clicks(
        await world.rita.proposes(call("crm_set_plan", id=1, plan="pro")), "Approve"
    )
    assert crm.plans[0] == "pro"
