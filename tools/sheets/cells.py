"""Converts one cell to the value of one parameter. Pure.

Each function raises ValueError, with a message that says what to write in the cell.
"""

import json
import re
from decimal import Decimal
from enum import Enum, auto
from typing import Any

from askfirst.language import Text
from askfirst.tools.schemas import without_null
from askfirst.tools.sheets.formats import EXCEL_DIGITS
from askfirst.tools.sheets.grid import Cell, Formatted, quoted
from askfirst.tools.sheets.numbers import ROUNDED, ROUNDED_FROM
from askfirst.tools.tool import Json

_YES = "true yes y 1 on ya ja oui sí si sim wahr vrai verdadero ✓ ✔"
_NO = "false no n 0 off tidak nein nee non não falsch faux falso"
_BOOLEANS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
# Excel translates its errors: #NV and #WERT! are German. #### is a column that is too narrow.
_ERROR = re.compile(
    r"#(N/?[AVDB]|N\.A\.|Н/Д|GETTING_DATA|#{2,}|[¡¿]?[A-ZÀ-ÞА-Я]{3,}(/0)?[!?])|Err:\d{3}"
)
_NULLS = ("NULL", "NaN", "nan", "\\N")  # what programs export for a missing value
_FORMULA = re.compile(r"=(\$?[A-Z]{1,3}\$?\d+\b|[A-Z][A-Z.]+\()")


class Type(Enum):
    TEXT = auto()
    TEXT_OR_INTEGER = auto()
    CHOICE = auto()
    INTEGER = auto()
    NUMBER = auto()
    DECIMAL = auto()  # a number whose fraction is passed as text, to keep it exact
    NUMBER_AS_TEXT = auto()
    DATE = auto()
    DATETIME = auto()
    BOOLEAN = auto()
    JSON = auto()


NUMERIC = (Type.INTEGER, Type.NUMBER, Type.DECIMAL, Type.NUMBER_AS_TEXT)
TEXTUAL = (Type.TEXT, Type.TEXT_OR_INTEGER, Type.JSON)
TEMPORAL = (Type.DATE, Type.DATETIME)


def type_of(field: Json) -> Type:
    options = without_null(field)
    kinds = [option.get("type") for option in options]
    types = {one for kind in kinds for one in (kind if isinstance(kind, list) else [kind])}
    formats = {option.get("format") for option in options}
    if choices_of(field):
        return Type.CHOICE
    if "number" in types:
        return Type.DECIMAL if "string" in types else Type.NUMBER
    if "integer" in types:
        return Type.TEXT_OR_INTEGER if "string" in types else Type.INTEGER
    if formats & {"date", "date-time"}:
        return Type.DATETIME if "date-time" in formats else Type.DATE
    if "decimal" in formats:
        return Type.NUMBER_AS_TEXT
    if types - {"null"} == {"boolean"}:
        return Type.BOOLEAN
    return Type.JSON if types & {"array", "object"} and "string" not in types else Type.TEXT


def choices_of(field: Json) -> list[Any]:
    return [choice for option in without_null(field) for choice in option.get("enum", ())]


def usable(cell: Cell) -> Cell:
    """Refuses what a spreadsheet shows in place of a value."""
    if isinstance(cell, Formatted) and cell.problem:
        raise ValueError(Text("{cell} {problem}", cell=quoted(cell), problem=Text(cell.problem)))
    if not isinstance(cell, str):
        return cell
    if _ERROR.fullmatch(cell):
        raise ValueError(Text("{cell} is a spreadsheet's error, not a value", cell=quoted(cell)))
    if cell in _NULLS:
        raise ValueError(
            Text("{cell} stands for a missing value. Fill the cell, or empty it", cell=quoted(cell))
        )
    if _FORMULA.match(cell):
        raise ValueError(Text("{cell} is a formula. Write its result", cell=quoted(cell)))
    kept = re.fullmatch(r'="([^"]*)"', cell)  # how exports keep the zeros of 007
    return kept[1] if kept else cell


def text(cell: Cell) -> str:
    if isinstance(cell, Formatted) and cell.stored and not cell.number:
        raise ValueError(
            Text(
                "{cell} is stored as the date {stored}. Save it as text",
                cell=quoted(cell),
                stored=cell.stored,
            )
        )
    if isinstance(cell, str) and re.fullmatch(r"\d([.,]\d+)?E\+\d+", cell):
        raise ValueError(Text(ROUNDED, cell=quoted(cell)))
    check_digits(cell)
    return json.dumps(cell) if isinstance(cell, bool) else str(cell)


def check_digits(cell: Cell) -> None:
    """Excel keeps 15 digits of a number, and turns the rest into zeros."""
    number = cell.number if isinstance(cell, Formatted) else cell
    if isinstance(cell, str | bool) or not number or abs(Decimal(str(number))) < ROUNDED_FROM:
        return
    whole = str(abs(int(Decimal(str(number)))))
    if len(whole) > EXCEL_DIGITS >= len(whole.rstrip("0")):
        raise ValueError(Text(ROUNDED, cell=quoted(whole)))


def text_or_integer(cell: Cell) -> str | int:
    written = text(cell)
    return int(written) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", written) else written


def choice(cell: Cell, choices: list[Any]) -> Any:
    """Text that matches no choice is passed on: the tool's own check refuses it and lists them."""
    written = text(cell)
    exact = [one for one in choices if str(one) == written]
    alike = [one for one in choices if _normalised(str(one)) == _normalised(written)]
    return (exact or alike)[0] if exact or len(alike) == 1 else written


def boolean(cell: Cell) -> bool:
    if (value := _BOOLEANS.get(str(cell).casefold())) is None:
        raise ValueError(Text("{cell} is not yes or no", cell=quoted(cell)))
    return value


def parsed_json(cell: Cell) -> Any:
    try:
        return json.loads(str(cell))
    except (ValueError, RecursionError):
        raise ValueError(Text('Write this as JSON, such as ["a", "b"]')) from None


READERS = {Type.TEXT_OR_INTEGER: text_or_integer, Type.BOOLEAN: boolean, Type.JSON: parsed_json}


def as_json(number: Decimal, type_: Type, cell: Cell) -> Any:
    is_whole = number == number.to_integral_value()
    if type_ is Type.INTEGER and not is_whole:
        raise ValueError(Text("{cell} is not a whole number", cell=quoted(cell)))
    if type_ is Type.NUMBER_AS_TEXT or (type_ is Type.DECIMAL and "." in f"{number:f}"):
        return f"{number:f}"
    return int(number) if is_whole else float(number)


def _normalised(words: str) -> str:
    return re.sub(r"[\s_]+", " ", words.casefold())
