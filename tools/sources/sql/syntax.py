"""The rules that a query's tokens must pass. They do not rely on a parser. No I/O."""

from collections.abc import Collection, Sequence

from askfirst.tools.sources.sql.allowlist import KEYWORDS_WITH_BRACKETS
from askfirst.tools.sources.sql.tokens import Token, TokenKind, ascii_lower, with_neighbours

MAX_PADDING = 1_000
ONLY_SELECT = "Only SELECT is allowed. This tool cannot change anything"
_NO_LOCKS = "Locks are not allowed"
_NO_CATALOG = "Sequences, catalog types and the session's own settings are not allowed"
_REFUSED_WORDS = {
    "into": ONLY_SELECT,
    "table": "Write SELECT … FROM in place of TABLE",
    **dict.fromkeys(("current_user", "current_role", "session_user"), _NO_CATALOG),
    **dict.fromkeys(("current_schema", "current_catalog"), _NO_CATALOG),
}
_CATALOG_TYPES = frozenset(
    f"{array}reg{kind}"
    for kind in ("class", "namespace", "oper", "operator", "proc", "procedure", "role", "type")
    for array in ("", "_")
)
_REFUSED_PAIRS = {
    **dict.fromkeys((("for", next_) for next_ in ("update", "share", "key", "no")), _NO_LOCKS),
    ("lock", "in"): _NO_LOCKS,
    ("next", "value"): _NO_CATALOG,
    ("previous", "value"): _NO_CATALOG,
}
_CTE_OPENINGS = (["as", "("], ["as", "materialized", "("], ["as", "not", "materialized", "("])


def check_tokens(tokens: Sequence[Token], dialect: str, functions: Collection[str]) -> None:
    """Raises ValueError, with a message that lets the model correct the query."""
    for index, (before, token, after) in enumerate(with_neighbours(tokens)):
        if token.kind is TokenKind.COMMENT:
            raise ValueError("Remove the comments from this query")
        if token.text == ";":
            raise ValueError("Give exactly one statement")
        if token.name in _CATALOG_TYPES:
            raise ValueError(_NO_CATALOG)
        why = _REFUSED_WORDS.get(token.word) or _REFUSED_PAIRS.get((token.word, after.word))
        if why and before.text != ".":
            raise ValueError(why)
        if dialect == "sqlite" and token.word == "in" and after.text != "(":
            raise ValueError("After IN, write a list or a SELECT in brackets")
        if not token.name or after.text != "(":
            continue
        if before.text == "." and (dialect, tokens[index - 2].word) != ("postgres", "pg_catalog"):
            raise ValueError("Qualified functions are not allowed")
        is_known = token.name.lower() in functions or token.word in KEYWORDS_WITH_BRACKETS
        if not is_known and not _is_alias(tokens, index, dialect):
            raise ValueError(f"The function {token.name} is not allowed here")
        if token.name in ("lpad", "rpad"):
            _check_padding(tokens, index)


def called_names(tokens: Sequence[Token]) -> set[str]:
    """Every name that a bracket follows: functions, but also keywords and aliases."""
    return {t.name for _, t, after in with_neighbours(tokens) if t.name and after.text == "("}


def cte_names(tokens: Sequence[Token]) -> set[str]:
    """Every name that a WITH may define. SQLite takes a string as a name, too."""
    return {
        token.name or ascii_lower(token.text[1:-1].replace("''", "'"))
        for index, token in enumerate(tokens)
        if (token.name or token.kind is TokenKind.STRING) and _defines_cte(tokens, index)
    }


def _is_alias(tokens: Sequence[Token], index: int, dialect: str) -> bool:
    """Whether `name(` stands where only an alias and its list of columns can."""
    before = tokens[index - 1]
    if _defines_cte(tokens, index) or before.word == "as":
        return True
    is_table = before.word not in KEYWORDS_WITH_BRACKETS and before.name
    if dialect == "postgres" and is_table and tokens[index - 2].word in ("from", "join"):
        return True
    # After a bracket it can also be a call, as in DISTINCT ON (a) f(b). PostgreSQL is asked about
    # every such name, and MySQL has no bracket that an expression can follow.
    return dialect != "sqlite" and (before.text == ")" or before.word == "ordinality")


def _defines_cte(tokens: Sequence[Token], index: int) -> bool:
    """Whether the tokens from `index` on read `name AS (` or `name(columns) AS (`."""
    rest = _after_brackets(tokens, index + 1)
    following = [token.word or token.text for token in tokens[rest : rest + 4]]
    return any(following[: len(opening)] == opening for opening in _CTE_OPENINGS)


def _check_padding(tokens: Sequence[Token], index: int) -> None:
    """The second argument of the call whose name is at `index` must be one small number."""
    length, commas, depth = [], 0, 0
    for token in tokens[index + 2 : _after_brackets(tokens, index + 1) - 1]:
        depth += (token.text in ("(", "[")) - (token.text in (")", "]"))
        if token.text == "," and not depth:
            commas += 1
        elif commas == 1:
            length.append(token.text)
    if len(length) != 1 or not length[0].isdecimal() or float(length[0]) > MAX_PADDING:
        raise ValueError(f"Pad to a fixed length of at most {MAX_PADDING}")


def _after_brackets(tokens: Sequence[Token], start: int) -> int:
    """The index after the bracket that closes the one at `start`; or `start`, if none opens."""
    if start >= len(tokens) or tokens[start].text != "(":
        return start
    depth = 0
    for index in range(start, len(tokens)):
        depth += (tokens[index].text == "(") - (tokens[index].text == ")")
        if not depth:
            return index + 1
    return len(tokens)
