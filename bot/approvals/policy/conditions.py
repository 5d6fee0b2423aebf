"""A rule's `when` and `approvers_from`: CEL expressions."""

import re
from datetime import date, datetime
from functools import cache
from typing import Any

from askfirst.storage.records import Json
from askfirst.tools.registry import suggestion

VARIABLES = ("args", "before", "after", "change", "requester", "now", "marked", "marked_args")
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
MAX_LENGTH = 2_000

_FUNCTIONS = (
    *("size", "contains", "startsWith", "endsWith", "matches", "has", "type", "dyn"),
    *("int", "uint", "double", "string", "bytes", "timestamp", "duration"),
    *("getFullYear", "getMonth", "getDate", "getDayOfMonth", "getDayOfWeek", "getDayOfYear"),
    *("getHours", "getMinutes", "getSeconds", "getMilliseconds", "lowerAscii"),
)
_STRINGS = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')""")
_HOURS_BETWEEN = re.compile(
    r"(^|[(&|])\s*(?P<both>now\.hour\s*>=?\s*(?P<start>\d+)\s*&&\s*now\.hour\s*<=?\s*(?P<end>\d+))"
    r"(?=\s*($|[)&|]))"
)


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
            r"\b(args|before|after|change|now|marked\w*)\b", code
        )
        self.roles = re.findall(r"""["'](\S+)["']\s+in\s+requester\.roles""", source)
        for name in re.findall(r"(?<![\w.])requester\.(\w+)", code):
            if name not in ("id", "email", "roles"):
                raise ValueError(f"`requester` has id, email and roles, not `{name}`")
        self.variables = set(VARIABLES).intersection(self._program.variables()) - set(bound)
        if "now" in self.variables:
            _check_time(source, code)
        self.arguments = _fields_of("args", code)
        self.preview_fields = _fields_of("(?:before|after)", code)
        self.takes_all_rows = bool(re.search(r"\bbefore\s*(\.(map|filter)\(|\[\s*\d)", code))

    def holds(self, scope: Any) -> bool:
        if not isinstance(result := self.value(scope), bool):
            raise Unevaluable("it is neither true nor false")
        return result

    def value(self, scope: Any) -> Any:
        try:
            return self._program.execute(scope)
        except KeyError as error:
            raise Unevaluable(f"{error} is not there") from None
        except BaseException as error:  # a panic in the library is not an Exception
            if isinstance(error, KeyboardInterrupt | SystemExit):
                raise
            # Only the type: the message may quote the values, which may be private.
            raise Unevaluable(f"its values do not fit it ({type(error).__name__})") from None


def _fields_of(variable: str, code: str) -> set[str]:
    """Those that are used with no `has` to guard them."""
    guarded = re.findall(rf"has\(\s*{variable}\.(\w+)", code)
    return set(re.findall(rf"(?<![\w.]){variable}\.(\w+)\b(?!\()", code)) - set(guarded)


def _check_time(source: str, code: str) -> None:
    """A misspelt day would never match, and the freeze would silently not hold."""
    for name in re.findall(r"(?<![\w.])now\b\.?(\w*)", code):
        if name not in ("date", "weekday", "hour", "minute"):
            raise ValueError("Write now.date, now.weekday, now.hour or now.minute")
    compared = r"""now\.(\w+)\s*([=!<>]=?|in)\s*(\[[^]]*]|'[^']*'|"[^"]*"|\d+)"""
    turned = re.findall(r"""('[^']*'|"[^"]*")\s*([=!<>]=?)\s*now\.(\w+)\b(?!\.)""", source)
    for name, operator, values in [*re.findall(compared, source), *(t[::-1] for t in turned)]:
        if name == "weekday" and operator[0] in "<>":
            raise ValueError("Days have no order. List them: now.weekday in ['sat', 'sun']")
        pattern, wanted = {
            "date": (r"'\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])'", "text like '2027-01-31'"),
            "weekday": (f"'({'|'.join(WEEKDAYS)})'", f"one of {str(WEEKDAYS)[1:-1]}"),
            "hour": (r"[01]?\d|2[0-4]", "a number from 0 to 23"),
            "minute": (r"[0-5]?\d|60", "a number from 0 to 59"),
        }.get(name, (".*", ""))
        for value in re.findall(r"'[^']*'|\d+", values.replace('"', "'")):
            if not re.fullmatch(pattern, value):
                raise ValueError(f"`now.{name}` is {wanted}, and never {value}")
            if name == "date" and operator in ("==", "!=", "in") and not _is_a_day(value[1:-1]):
                raise ValueError(f"The calendar has no {value}")
    for hours in _HOURS_BETWEEN.finditer(code):
        if int(hours["start"]) > int(hours["end"]):
            either = hours["both"].replace("&&", "||")
            raise ValueError(f"No hour is both. For a night, write ({either})")


def _is_a_day(text: str) -> bool:
    try:
        date.fromisoformat(text)
    except ValueError:
        return False
    return True


def time_facts(at: datetime) -> Json:
    """`now`, for conditions."""
    day = {"date": at.date().isoformat(), "weekday": WEEKDAYS[at.weekday()]}
    return day | {"hour": at.hour, "minute": at.minute}


@cache
def compiled(source: str) -> Condition:
    return Condition(source)


def scope_of(variables: Json) -> Any:
    """Variables, converted once for any number of conditions."""
    import cel

    return cel.Context(variables, {"lowerAscii": str.lower})
