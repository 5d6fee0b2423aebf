"""Parsing one statement with sqlglot, and quoting names."""

import logging
from functools import lru_cache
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
    return statements[0]


@lru_cache(maxsize=10_000)
def quoted(name: str, dialect: str) -> str:
    return exp.to_identifier(name, quoted=True).sql(dialect)


def qualified(schema: str | None, table: str, dialect: str) -> str:
    return ".".join(quoted(part, dialect) for part in (schema, table) if part)
