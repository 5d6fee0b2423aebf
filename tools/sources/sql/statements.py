"""An operator's statement, and binding values to its parameters."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import sqlglot
from sqlglot import TokenType

from askfirst.tools.registry import suggestion
from askfirst.tools.settings import CardSettings
from askfirst.tools.signatures import TypedTool
from askfirst.tools.sources.sql.parser import parse
from askfirst.tools.sources.sql.sessions import Database, Session
from askfirst.tools.sources.sql.settings import SqlSettings, StatementSettings
from askfirst.tools.tool import Context, DefinitionError, Json, ToolError
from askfirst.tools.values import to_json

REQUESTER_PARAMS = ("requester_id", "requester_email")
# A parameter is parsed as a column of this name, which sqlglot's transformations keep.
PARAM_MARKER = re.compile(r"\baskfirst_param_(\w+)")
_CALL = re.compile(r"(?:\s|--[^\n]*\n)*call\s+", re.I)


def parse_statement(sql: str, dialect: str) -> tuple[str, Any]:
    """Its text, with a marker for each parameter, and its tree."""
    try:
        # sqlglot does not look inside a CALL, so it gets a SELECT of the same name and arguments.
        call = _CALL.match(sql)
        marked = _with_markers(f"SELECT {sql[call.end() :]}" if call else sql, dialect)
        return f"CALL{marked.removeprefix('SELECT')}" if call else marked, parse(marked, dialect)
    except ValueError as error:
        hint = " For several, make `sql` a list." if "exactly one" in str(error) else ""
        raise DefinitionError(PARAM_MARKER.sub(r":\1", f"{error}.{hint}")) from None


class StatementTool(TypedTool):
    """The base class of named reads and writes."""

    def __init__(
        self,
        name: str,
        definition: StatementSettings,
        database: Database,
        settings: SqlSettings,
        scrub: Callable[[str], str],
    ) -> None:
        self.name, self.kind, self.description = name, definition.kind, definition.description
        definition.apply_to(self)
        self.timeout = settings.timeout * 4 + 5  # The database's own timeout fires first.
        self.definition, self.database, self.settings = definition, database, settings
        self.has_undo, self._scrub = definition.undo, scrub
        self.parsed = [parse_statement(sql, database.dialect) for sql in definition.statements]
        self.sql, self.tree = ";\n".join(sql for sql, _ in self.parsed), self.parsed[0][1]
        self.names = set(PARAM_MARKER.findall(self.sql))
        _check_params(self.names, list(definition.params))
        # An UPDATE that only records who made it is the same change, whoever asks.
        selections = [t.args.get("where") or "" if t.key == "update" else t for _, t in self.parsed]
        used = PARAM_MARKER.findall(" ".join(map(str, selections)))
        self.personal = bool(set(used) & set(REQUESTER_PARAMS))
        self._declare(name, {key: param.parameter for key, param in definition.params.items()})
        settled = definition.model_dump_json(exclude=set(CardSettings.model_fields))
        self.implementation = f"{database.location} {settled}"

    def bindings(self, arguments: Json, context: Context) -> Json:
        if "requester_email" in self.names and not context.email:
            raise ToolError("This needs your email address, and Slack did not give it.")
        filled = {"requester_id": context.user_id, "requester_email": context.email}
        return self.values(arguments) | filled

    def _statement(self, arguments: Json) -> str:
        filled = [
            f":{name} is filled in from Slack" for name in REQUESTER_PARAMS if name in self.names
        ]
        # The values stand apart, as they are sent, so that none can pass for SQL.
        given = to_json(arguments, scrub=self._scrub).items()
        lines = [f":{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in given]
        text = self._scrub(PARAM_MARKER.sub(r":\1", self.sql)).strip()
        return "\n".join([text, *(f"-- {line}" for line in (*lines, *filled))])


def bind(session: Session, sql: str, values: Mapping[str, Any]) -> tuple[str, list[Any]]:
    """The statement in the driver's own style, and its values in order."""
    ordered: list[Any] = []

    def placeholder(found: re.Match[str]) -> str:
        value = values[found[1]]
        is_null_test = re.match(r"\s+IS\s", found.string[found.end() :], re.I)
        if is_null_test and session.dialect == "postgres" and isinstance(value, str | None):
            # PostgreSQL cannot tell the type of a parameter that is only tested for NULL.
            ordered.append(value)
            return "CAST(%s AS text)"
        items = value if isinstance(value, list) else [value]
        ordered.extend(items)
        return ", ".join([session.placeholder] * len(items))

    escaped = sql.replace("%", "%%") if session.placeholder == "%s" else sql
    return PARAM_MARKER.sub(placeholder, escaped), ordered


def _check_params(used: set[str], declared: Sequence[str]) -> None:
    for name in sorted(used - {*declared, *REQUESTER_PARAMS}):
        close = suggestion(name, [*declared, *REQUESTER_PARAMS])
        raise DefinitionError(f"Its SQL uses :{name}, which is not under `params`.{close}")
    for name in declared:
        if name in REQUESTER_PARAMS:
            raise DefinitionError(f"The bot fills :{name}. Remove it from `params`.")
        if name not in used:
            raise DefinitionError(f"Its SQL does not use the parameter :{name}.")


def _with_markers(sql: str, dialect: str) -> str:
    """Replace each `:name`, but no colon in a string, a comment, a cast or a slice."""
    try:
        tokens = sqlglot.tokenize(sql, dialect)
    except sqlglot.errors.SqlglotError:
        raise ValueError("This SQL has an unclosed quote or comment") from None
    if tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        sql = sql[: tokens[-1].start]
    for colon, _ in reversed(list(pairwise(tokens))):
        before, after = sql[: colon.start], sql[colon.end + 1 :]
        is_named = re.match(r"[A-Za-z_]", after) and not re.search(r"\w\Z", before)
        if colon.token_type is TokenType.COLON and is_named:
            sql = f"{before}askfirst_param_{after}"
    return sql
