"""Settings, schemas and triggers for the tests of database writes."""

import json

from askfirst.bot.demo.gemini.server import call

WRITABLE = 'writable = ["customers", "notes"]\n'
REHEARSE = "rehearse = true\n"


def tool(name, sql, params="", more=""):
    return (
        f'[sources.crm.tools.{name}]\nkind = "write"\ndescription = "Change it."\n'
        f"sql = {json.dumps(sql)}\nparams = {{ {params} }}\n{more}\n"
    )


def named(sql, **options):
    """The settings of a source whose one named tool is `crm_do`."""
    return {"tools": {"do": {"kind": "write", "description": "Do it.", "sql": sql, **options}}}


def change(sql):
    return call("crm_change", sql=sql, reason="It is wrong")


def before_update(database, name, table, column, value, when="1 = 1"):
    """A trigger that sets one column of each updated row."""
    database.script(
        sqlite=f"CREATE TRIGGER {name} AFTER UPDATE ON {table} WHEN {when} "
        f"BEGIN UPDATE {table} SET {column} = {value} WHERE id = NEW.id; END",
        mariadb=f"CREATE TRIGGER {name} BEFORE UPDATE ON {table} FOR EACH ROW "
        f"IF {when} THEN SET NEW.{column} = {value}; END IF",
        postgres=_postgres_trigger(
            name, f"BEFORE UPDATE ON {table}", f"IF {when} THEN NEW.{column} = {value}; END IF"
        ),
    )


def after(database, name, event, table, statement):
    """A trigger that runs a statement for each row."""
    database.script(
        sqlite=f"CREATE TRIGGER {name} AFTER {event} ON {table} BEGIN {statement}; END",
        mariadb=f"CREATE TRIGGER {name} AFTER {event} ON {table} FOR EACH ROW {statement}",
        postgres=_postgres_trigger(name, f"AFTER {event} ON {table}", statement),
    )


def clamp_credit(database):
    before_update(database, "clamp", "customers", "credit", "100", "NEW.credit > 100")


def serial(database):
    return {
        "sqlite": "INTEGER PRIMARY KEY",
        "postgres": "INTEGER GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
        "mariadb": "INTEGER PRIMARY KEY AUTO_INCREMENT",
    }[database.kind]


def add_tickets(database):
    """41 tickets of customer 1 in another schema, and 300 comments. Returns the two tables."""
    own = database.url.rpartition("/")[2]
    schema = {"sqlite": "", "postgres": "support", "mariadb": f"{own}_support"}[database.kind]
    tickets, comments = (f"{schema}.{name}".lstrip(".") for name in ("tickets", "comments"))
    customers = f"{own}.customers" if database.kind == "mariadb" else "customers"
    database.script(
        *([f"CREATE SCHEMA {schema}"] if schema else []),
        f"CREATE TABLE {tickets} (id INTEGER PRIMARY KEY, customer_id INTEGER, title VARCHAR(20), "
        f"FOREIGN KEY (customer_id) REFERENCES {customers} (id) ON DELETE CASCADE)",
        f"CREATE TABLE {comments} (ticket_id INTEGER, body VARCHAR(20), "
        f"FOREIGN KEY (ticket_id) REFERENCES {tickets} (id) ON DELETE CASCADE)",
        f"INSERT INTO {tickets} VALUES (99, 2, 'kept'), "
        + ", ".join(f"({n}, 1, 'UNLISTED')" for n in range(41)),
        f"INSERT INTO {comments} VALUES "
        + ", ".join(f"({n % 41}, 'UNLISTED')" for n in range(300)),
    )
    return tickets, comments


def restricted(database, *grants):
    """The same database, through a user who has only these grants."""
    user = f"u{database.url[-12:]}"
    who = user if database.kind == "postgres" else f"{user}@'127.0.0.1'"
    database.script(f"CREATE USER {who}", *(f"GRANT {grant} TO {who}" for grant in grants))
    scheme, _, rest = database.url.partition("://")
    database.url = f"{scheme}://{user}@{rest.partition('@')[2]}"


def _postgres_trigger(name, when, body):
    return [
        f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN {body}; RETURN NEW; END $$",
        f"CREATE TRIGGER {name} {when} FOR EACH ROW EXECUTE FUNCTION {name}()",
    ]
