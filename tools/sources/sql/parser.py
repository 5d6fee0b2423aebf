"""Parsing and generating one statement with sqlglot."""

import logging
import re
from typing import Any

import sqlglot
from sqlglot import Dialect, TokenType, exp

logging.getLogger("sqlglot").setLevel(logging.CRITICAL)  # its warnings quote the statement


def parse(sql: str, dialect: str) -> Any:
    """Raises ValueError, with a message for whoever wrote the statement."""
    try:
        tokens = sqlglot.tokenize(sql, dialect)
        for token in tokens:
            if token.token_type is TokenType.R_PAREN:
                # Keep each call as it is written. sqlglot would rename it, or change its arguments.
                token.comments.append(exp.SQLGLOT_ANONYMOUS)
        trees = Dialect.get_or_raise(dialect).parser().parse(tokens, sql)
    except sqlglot.ParseError as error:
        near = f' near "{error.errors[0]["highlight"]}"' if error.errors else ""
        raise ValueError(f"This SQL cannot be read{near}") from None
    except (sqlglot.errors.SqlglotError, RecursionError):
        raise ValueError("This SQL has an unclosed quote, or is nested too deep") from None
    statements = [tree for tree in trees if tree and not isinstance(tree, exp.Semicolon)]
    if len(statements) != 1:
        raise ValueError("Give exactly one statement")
    return statements[0].transform(_portable_regexp) if dialect == "mysql" else statements[0]


def _portable_regexp(node: Any) -> Any:
    """sqlglot writes REGEXP as a function that MariaDB lacks."""
    if not isinstance(node, exp.RegexpLike):
        return node
    found = exp.Anonymous(this="REGEXP_INSTR", expressions=[node.this, node.expression])
    return exp.paren(found > 0)


def to_sql(tree: Any, dialect: str) -> str:
    return str(tree.sql(dialect, comments=False))


def quoted(name: str, dialect: str) -> str:
    return to_sql(exp.to_identifier(name, quoted=True), dialect)


def qualified(schema: str | None, table: str, dialect: str) -> str:
    return ".".join(quoted(part, dialect) for part in (schema, table) if part)


def function_name(node: exp.Func, dialect: str) -> str | None:
    """The name that the database will see. None for an operator that sqlglot calls a function."""
    if isinstance(node, exp.Anonymous | exp.AnonymousAggFunc):
        return node.name.lower()
    if isinstance(node, exp.Connector):
        return None
    found = re.match(r"(\w+)\(" if node.this else r"(\w+)(\(|$)", to_sql(node, dialect))
    return found[1].lower() if found else None
