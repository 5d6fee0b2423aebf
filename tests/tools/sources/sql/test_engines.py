"""Addresses as hosting companies print them, and what `doctor` says of the user's grants."""

import secrets

import pytest
import trustme

from askfirst.bot.demo.gemini.server import call
from askfirst.tools.sources.sql.sessions import Database
from askfirst.tools.tool import DefinitionError, ToolError
from servers import MariaDb
from world import words

SERVERS = pytest.mark.parametrize("crm", ["postgres", "mariadb"], indirect=True)


class MariaDbWithTls(MariaDb):
    """Its certificate is for another name than the address that the tests use."""

    def serving(self):
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.folder / "ca.pem")
        trustme.CA().cert_pem.write_to_path(self.folder / "other.pem")
        path = self.folder / "server.pem"
        authority.issue_cert("db.example").private_key_and_cert_chain_pem.write_to_path(path)
        return *super().serving(), f"--ssl-cert={path}", f"--ssl-key={path}"


@pytest.fixture(scope="module")
def with_tls():
    with MariaDbWithTls() as server:
        yield server


def is_encrypted(server, options):
    url = f"{server.url('mysql')}?{options.format(server.folder)}"
    with Database(url, 30).transaction(for_model=True) as session:
        return bool(session.run("SHOW STATUS LIKE 'Ssl_cipher'").fetchone()[1])


@pytest.mark.parametrize(
    "options",
    [
        "ssl-mode=REQUIRED",
        "sslmode=require",
        "sslMode=PREFERRED",
        "ssl=true",
        "ssl-mode=VERIFY_CA&ssl-ca={}/ca.pem",
        "ssl_ca={}/ca.pem&ssl_check_hostname=false&charset=utf8mb4",
    ],
)
def test_tls_is_used_as_the_address_asks(with_tls, options):
    assert is_encrypted(with_tls, options)


def test_tls_can_be_turned_off(with_tls):
    assert not is_encrypted(with_tls, "ssl-mode=DISABLED")


@pytest.mark.parametrize(
    "options",
    [
        "ssl-mode=VERIFY_CA",
        "ssl-mode=VERIFY_CA&ssl-ca={}/other.pem",
        "ssl-mode=VERIFY_IDENTITY&ssl-ca={}/ca.pem",
    ],
)
def test_a_certificate_that_fails_the_check_asked_for_is_refused(with_tls, options):
    with pytest.raises(ToolError, match="certificate verify failed"):
        is_encrypted(with_tls, options)


def test_required_never_falls_back_to_plain_text(mariadb):
    with pytest.raises(ToolError, match="SSL is required"):
        is_encrypted(mariadb, "ssl-mode=REQUIRED")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("serverTimezone=UTC", "option `serverTimezone`"),
        ("ssl-mode=sometimes", "must be one of DISABLED"),
        ("ssl-mode=VERIFY_CA&ssl-ca=missing.pem", "cannot be used.*No such file"),
    ],
)
def test_an_option_that_cannot_work_is_named(options, message):
    with pytest.raises(DefinitionError, match=message):
        Database(f"mysql://bot@127.0.0.1/crm?{options}", 30)


def as_new_user(crm, *grants):
    name = f"u{secrets.token_hex(4)}"
    if crm.kind == "postgres":
        user, password = name, "PASSWORD"
    else:
        user, password = f"{name}@localhost", "IDENTIFIED BY"
    crm.rows(f"CREATE USER {user} {password} 'pässwörd-€'")
    for grant in grants:
        crm.rows(f"GRANT {grant} TO {user}")
    crm.url = f"{crm.url.partition('//')[0]}//{name}:pässwörd-€@{crm.url.partition('@')[2]}"


@SERVERS
async def test_doctor_warns_of_what_the_user_can_read_beyond_the_settings(world, crm):
    as_new_user(crm, "SELECT ON customers", "SELECT ON notes", "SELECT (who) ON salaries")
    world.configure(crm.settings(tables='["customers", "notes"]'))
    status, output = await world.command("doctor")
    assert status == 0
    assert "tables that the settings do not list: salaries." in output
    assert "hidden columns: customers.ssn." in output


@SERVERS
async def test_doctor_has_no_warning_for_exact_grants(world, crm):
    as_new_user(crm, "SELECT (id, name) ON customers", "SELECT ON salaries")
    read = 'tools.pay = { kind = "read", description = "x", sql = "SELECT who FROM salaries" }'
    world.configure(crm.settings(read, '["customers"]').replace("hidden_columns", "# "))
    status, output = await world.command("doctor")
    assert status == 0
    assert "The database user" not in output


@SERVERS
async def test_grants_of_columns_and_of_views_are_enough_to_read_change_and_undo(world, crm):
    grants = ["SELECT (id, name, credit), UPDATE (credit) ON customers", "SELECT ON payroll"]
    as_new_user(crm, *grants, "SELECT, DELETE ON notes")
    tools = """
[sources.crm.tools.raise]
kind = "write"
description = "Raise it."
sql = "UPDATE customers SET credit = credit * 1.333 WHERE id = 1"
undo = true

[sources.crm.tools.tidy]
kind = "write"
description = "Delete the notes."
sql = "DELETE FROM notes"
"""
    await world.start(crm.settings(tools))
    await world.rita.proposes(call("crm_query", sql="SELECT * FROM customers, payroll ORDER BY id"))
    assert world.result["output"][0] == {"id": 1, "name": "Acme", "credit": "10.50", "heads": 1}
    card = await world.rita.proposes(call("crm_raise"))
    assert "credit: 10.50 → 14.00" in words(card)
    await world.admin.clicks(card, "Approve")
    await world.admin.clicks(card, "Undo")
    await world.admin.clicks(world.cards()[-1], "Approve")
    assert world.states == ["done"] * 3


@pytest.mark.parametrize("crm", ["postgres"], indirect=True)
async def test_doctor_warns_of_a_superuser(world, crm):
    world.configure(crm.settings())
    assert "is a superuser" in (await world.command("doctor"))[1]


@pytest.mark.parametrize("crm", ["postgres"], indirect=True)
async def test_doctor_warns_of_a_listed_table_that_was_not_granted(world, crm):
    as_new_user(crm, "SELECT (id) ON customers")
    world.configure(crm.settings(tables='["customers", "notes"]'))
    assert "can read no column of notes" in (await world.command("doctor"))[1]
