"""A rule's `when`: a CEL expression."""

import re
from functools import cache
from typing import Any

from askfirst.storage.records import Json
from askfirst.tools.registry import suggestion

VARIABLES = ("args", "before", "after", "change", "requester", "marked", "marked_args")
MAX_LENGTH = 2_000

_FUNCTIONS = (
    *("size", "contains", "startsWith", "endsWith", "matches", "has", "type", "dyn"),
    *("int", "uint", "double", "string", "bytes", "timestamp", "duration"),
    *("getFullYear", "getMonth", "getDate", "getDayOfMonth", "getDayOfWeek", "getDayOfYear"),
    *("getHours", "getMinutes", "getSeconds", "getMilliseconds", "lowerAscii"),
)
_STRINGS = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')""")


class Unevaluable(Exception):
    """A condition or a cap cannot be worked out for this call."""


class Condition:
    def __init__(self, source: str) -> None:
        import cel

        if len(source) > MAX_LENGTH:
            raise ValueError(f"A condition can be at most {MAX_LENGTH} characters")
        code = _STRINGS.sub("''", source)
        try:
            self._program = cel.compile(source)
        except ValueError as error:
            column = re.search(r"<input>:\d+:(\d+)", str(error))
            where = f" at character {column[1]}" if column else ""
            wordy = re.search(r"\b(and|or|not)\b|[^=!<>]=[^=]", code)
            hint = (
                " CEL writes && for and, || for or, ! for not and == for equals." if wordy else ""
            )
            raise ValueError(f"This is not a CEL condition: it breaks{where}.{hint}") from None
        bound = re.findall(r"\.(?:all|exists|exists_one|map|filter)\(\s*(\w+)", code)
        for name in self._program.variables():
            if name.isidentifier() and name not in (*VARIABLES, *bound):
                close = suggestion(name, VARIABLES) or f" Did you mean `args.{name}`?"
                raise ValueError(f"Conditions know {', '.join(VARIABLES)}, not `{name}`.{close}")
        for name in self._program.functions():
            if name[0].isalpha() and name.isidentifier() and name not in _FUNCTIONS:
                raise ValueError(f"There is no function `{name}`.{suggestion(name, _FUNCTIONS)}")
        self.source = source
        self.needs_preview = bool(re.search(r"(?<![\w.])(before|after)\b", code))
        self.needs_effects = bool(re.search(r"(?<![\w.])change\b", code)) and "change" not in bound
        for name in re.findall(r"(?<![\w.])change\.(\w+)", code) if self.needs_effects else ():
            if name not in ("rows", "tables"):
                raise ValueError(f"`change` has rows and tables, not `{name}`")
        self.needs_roles = "requester" in code and "roles" in source
        self.is_about_requester_alone = not re.search(
            r"\b(args|before|after|change|marked\w*)\b", code
        )
        self.roles = re.findall(r"""["'](\S+)["']\s+in\s+requester\.roles""", source)
        for name in re.findall(r"(?<![\w.])requester\.(\w+)", code):
            if name not in ("id", "email", "roles"):
                raise ValueError(f"`requester` has id, email and roles, not `{name}`")
        guarded = re.findall(r"has\(\s*args\.(\w+)", code)
        self.arguments = set(re.findall(r"(?<![\w.])args\.(\w+)", code)) - set(guarded)

    def holds(self, scope: Any) -> bool:
        try:
            result = self._program.execute(scope)
        except KeyError as error:
            raise Unevaluable(f"{error} is not there") from None
        except BaseException as error:  # a panic in the library is not an Exception
            if isinstance(error, KeyboardInterrupt | SystemExit):
                raise
            # Only the type: the message may quote the values, which may be private.
            raise Unevaluable(f"its values do not fit it ({type(error).__name__})") from None
        if not isinstance(result, bool):
            raise Unevaluable("it is neither true nor false")
        return result


@cache
def compiled(source: str) -> Condition:
    return Condition(source)


def scope_of(variables: Json) -> Any:
    """Variables, converted once for any number of conditions."""
    import cel

    return cel.Context(variables, {"lowerAscii": str.lower})
