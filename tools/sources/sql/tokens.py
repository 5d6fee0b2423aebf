"""Splitting a query into tokens, exactly where its database will. No I/O.

Only forms whose ends are certain are accepted. Anything else is refused, so that nothing which
looks like a string or a comment here can be code to the database.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from string import ascii_lowercase, ascii_uppercase

_POSTGRES_NAME_BYTES = 63  # Longer names are truncated.
_ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)


class TokenKind(Enum):
    COMMENT = "comment"
    STRING = "string"
    QUOTED = "quoted"  # a name in quotes
    NUMBER = "number"
    WORD = "word"  # a keyword, or a name without quotes
    SYMBOL = "symbol"


@dataclass(frozen=True)
class Token:
    kind: TokenKind
    text: str
    start: int
    name: str = ""  # of a word or a quoted name, as the database compares it

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def word(self) -> str:
        """Its name, if it could be a keyword."""
        return self.name if self.kind is TokenKind.WORD else ""


@dataclass(frozen=True)
class Edit:
    start: int
    end: int
    text: str


_BOUNDARY = Token(TokenKind.SYMBOL, "", 0)  # before the first token, and after the last

_LETTER = r"A-Za-z_\x80-\U0010ffff"
_WORD = rf"[{_LETTER}][{_LETTER}0-9$]*+"
_NUMBER = (
    r"(?>0x[0-9A-Fa-f]+|0b[01]+|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    rf"(?![{_LETTER}0-9$.])"
)
_SINGLE, _DOUBLE, _BACKTICK = (f"{q}(?:[^{q}]|{q}{q})*+{q}" for q in "'\"`")
_SINGLE_ESCAPED, _DOUBLE_ESCAPED = (rf"{q}(?:[^{q}\\]|\\.|{q}{q})*+{q}" for q in "'\"")
_PUNCTUATION = r"[(),;]|\.(?![0-9])"


def _lexer(
    *, comment: str, string: str, quoted: str, symbol: str, word: str = _WORD
) -> re.Pattern[str]:
    return re.compile(
        rf"[ \t\r\n\f]+|(?P<comment>{comment})|(?P<string>{string})|(?P<quoted>{quoted})"
        rf"|(?P<number>{_NUMBER})|(?P<word>{word})|(?P<symbol>{_PUNCTUATION}|{symbol})",
        re.S,
    )


_LEXERS = {
    "postgres": _lexer(
        comment=r"--[^\r\n]*|/\*(?:(?!/\*).)*?\*/",
        string=rf"[Ee]{_SINGLE_ESCAPED}|{_SINGLE}"
        rf"|(?P<tag>\$(?:[{_LETTER}][{_LETTER}0-9]*)?\$).*?(?P=tag)",
        quoted=_DOUBLE,
        symbol=r"::?|[\[\]]|(?:(?!--|/\*)[-+*/<>=~!@#%^&|?])+",
    ),
    "mysql": _lexer(
        comment=r"(?:#|--(?![^\x00-\x20]))[^\n]*|/\*(?!M?!).*?\*/",  # /*! … */ would run
        string=f"{_SINGLE_ESCAPED}|{_DOUBLE_ESCAPED}",
        quoted=_BACKTICK,
        word=rf"(?:(?!0[xXbB])[0-9]++(?![eE]))?{_WORD}",  # such as 30d_total
        symbol=r"(?!/\*)[-+*/<>=~!%^&|]",
    ),
    "sqlite": _lexer(
        comment=r"--[^\n]*|/\*.*?\*/",
        string=_SINGLE,
        quoted=rf"{_DOUBLE}|{_BACKTICK}|\[[^\]]*\]",
        symbol=r"(?!/\*)[-+*/<>=~!%&|]",
    ),
}


def tokenize(sql: str, dialect: str, *, lenient: bool = False) -> list[Token]:
    """Raises ValueError, with a message that lets the model correct the query.

    `lenient` is for an operator's own SQL. What cannot be read then becomes symbols.
    """
    if "\0" in sql:
        raise ValueError("This SQL holds a NUL character")
    tokens: list[Token] = []
    start = 0
    while start < len(sql):
        found = _LEXERS[dialect].match(sql, start)
        if found is None and lenient:
            tokens.append(Token(TokenKind.SYMBOL, sql[start], start))
            start += 1
            continue
        if found is None:
            raise _unreadable_error(sql, start)
        if found.lastgroup:
            kind = TokenKind(found.lastgroup)
            token = Token(kind, found[0], start, _name(kind, found[0], dialect))
            if not lenient and _is_ambiguous(tokens[-1] if tokens else _BOUNDARY, token, dialect):
                raise _unreadable_error(sql, start)
            tokens.append(token)
        start = found.end()
    return tokens


def with_neighbours(tokens: Sequence[Token]) -> Iterator[tuple[Token, Token, Token]]:
    return zip([_BOUNDARY, *tokens], tokens, [*tokens[1:], _BOUNDARY], strict=False)


def apply_edits(sql: str, edits: Iterable[Edit]) -> str:
    parts, position = [], 0
    for edit in sorted(set(edits), key=lambda edit: edit.start):
        parts += [sql[position : edit.start], edit.text]
        position = edit.end
    return "".join([*parts, sql[position:]])


def ascii_lower(name: str) -> str:
    """SQLite and PostgreSQL fold only A to Z. Python would also make the Kelvin sign a k."""
    return name.translate(_ASCII_LOWER)


def _name(kind: TokenKind, text: str, dialect: str) -> str:
    if kind is TokenKind.QUOTED:
        name = text[1:-1].replace(text[-1] * 2, text[-1])
    elif kind is TokenKind.WORD:
        name = ascii_lower(text)
    else:
        return ""
    if dialect == "postgres":
        return name.encode()[:_POSTGRES_NAME_BYTES].decode(errors="ignore")
    return ascii_lower(name) if dialect == "sqlite" else name.lower()


def _is_ambiguous(before: Token, token: Token, dialect: str) -> bool:
    """Whether the database may read it differently, such as joined to the token before."""
    touches = before.end == token.start
    if token.kind is TokenKind.WORD:
        return not token.text.isprintable()
    if token.kind is TokenKind.NUMBER:  # to MySQL, t.1 and t.1e5 are names
        return touches and (before.text == "." or (token.text[0] == "." and bool(before.name)))
    if dialect != "postgres":
        return False
    if token.kind is TokenKind.STRING:  # a string that follows E'…' takes escapes too
        return before.kind is TokenKind.STRING and before.text[0] in "Ee"
    return touches and before.word == "u" and token.text == "&"  # U&"…" spells a name in escapes


def _unreadable_error(sql: str, start: int) -> ValueError:
    if sql[start] in "'\"`" or sql.startswith("/*", start):
        why = "A quote or a comment is not closed, or the comment is not a plain one"
    elif sql[start] in "@$?:":
        why = "Variables and parameters are not allowed. Write values into the query"
    else:
        why = "Write plain strings, numbers and names, and quote a name that has odd characters"
    return ValueError(f"This SQL cannot be read near {sql[start : start + 20]!r}. {why}")
