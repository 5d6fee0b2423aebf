"""Applies a workbook's number format to a value, to get what a person sees. Pure."""

import operator
import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import lru_cache

from askfirst.language import N_
from askfirst.tools.sheets.grid import Cell, Formatted

EXCEL_DIGITS = 15
_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|E[-+]|.', re.I | re.S)
_DIGITS = ("0", "#", "?")
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}


def shown_number(value: float, number_format: str) -> Cell:
    if isinstance(value, float):
        value = float(f"{value:.{EXCEL_DIGITS}g}")
        value = int(value) if value.is_integer() and abs(value) < 10**EXCEL_DIGITS else value
    if number_format in ("General", "@", ""):
        return value
    tokens = _section_for(value, number_format)
    exact = Decimal(str(value))
    digits = [n for n, token in enumerate(tokens) if token in _DIGITS or token.lower() == "general"]
    if not digits:
        if value == 0:  # often shown as a dash
            return value
        problem = N_("is a number that its format hides. Give it a plain number format")
        return Formatted(_literal(tokens), problem=problem)
    if any(token.upper() in ("E+", "E-", "/") for token in tokens):
        return value  # its digits are not rounded to a fixed place
    return _with_digits(exact, tokens, digits[0], digits[-1] + 1)


def shown_datetime(value: date | time | timedelta, number_format: str) -> Cell:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        sign = "-" if value < timedelta() else ""
        return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if not isinstance(value, datetime):
        return value.isoformat()
    codes = {token.lower() for token in _sections(number_format)[0]}
    has_time, has_date = bool(codes & {"h", "s"}), bool(codes & {"d", "y"})
    if has_time and not has_date:
        return value.time().isoformat()
    if has_time and value.time() != time():
        return value.isoformat()
    day = value.date().isoformat()
    if codes >= {"d", "y"}:
        return day
    # As Excel shows 1-2 or MAR27 once it has taken them for dates.
    return Formatted(f"{value:%d-%b}" if "d" in codes else f"{value:%b-%y}", stored=day)


def _section_for(value: float, number_format: str) -> tuple[str, ...]:
    sections = _sections(number_format)
    if _CONDITION.search(number_format):  # as in Excel's formats for ZIP codes and phone numbers
        for tokens in sections:
            found = _CONDITION.search("".join(tokens))
            if not found or _COMPARISONS[found[1]](value, float(found[2])):
                return tokens
        return ("General",)
    which = 1 if value < 0 else 2 if value == 0 else 0
    return sections[which if which < len(sections) else 0]


def _with_digits(exact: Decimal, tokens: tuple[str, ...], start: int, end: int) -> Formatted:
    before, body, after = tokens[:start], tokens[start:end], tokens[end:]
    if before[-1:] == (".",):
        before, body = before[:-1], (".", *body)
    if "%" in tokens:
        exact = exact.scaleb(2)
    if after[:1] == (",",):
        problem = N_("is shown in thousands or millions. Give it a plain number format")
        return Formatted(f"{exact:f}", problem=problem)
    point = body.index(".") if "." in body else len(body)
    fraction = [token for token in body[point:] if token in _DIGITS]
    if body[0].lower() == "general":
        number, digits = exact, f"{abs(exact):f}"
    else:
        with localcontext(prec=400):
            number = exact.quantize(Decimal(1).scaleb(-len(fraction)), ROUND_HALF_UP)
        whole, _, decimals = f"{number.copy_abs():f}".partition(".")
        decimals = decimals.rstrip("0").ljust(fraction.count("0"), "0")
        digits = _fill_pattern(whole, body[:point]) + (f".{decimals}" if decimals else "")
    # The sign is written plainly, whether the format shows it as a minus, brackets or a colour.
    prefix, suffix = (_literal(side) for side in (before, after))
    if exact <= 0:
        prefix, suffix = (re.sub(r"[-()]", "", side) for side in (prefix, suffix))
    text = f"{prefix}{digits}{suffix}".strip()
    return Formatted(
        f"-{text}" if number < 0 else text,
        f"{number or abs(number):f}",
        " ".join(f"{prefix} {suffix}".split()).strip(" +"),
        "" if number == exact else f"{exact:f}{'%' if '%' in tokens else ''}",
    )


def _fill_pattern(digits: str, tokens: tuple[str, ...]) -> str:
    """Fill a pattern such as 000-0000. Thousands separators vary by locale, and are left out."""
    text = ""
    for token in reversed(tokens):
        if token in _DIGITS:
            text = (digits[-1:] or ("0" if token == "0" else "")) + text
            digits = digits[:-1]
        else:
            text = _literal((token,)) + text
    return (digits + text).strip() or "0"


def _literal(tokens: tuple[str, ...]) -> str:
    text = ""
    for token in tokens:
        if currency := re.match(r"\[\$([^-\]]*)", token):
            text += currency[1]
        elif token[0] in '"\\':
            text += token[1:].removesuffix('"')
        elif token[0] not in "[_*,.":
            text += token
    return text


@lru_cache(maxsize=256)
def _sections(number_format: str) -> list[tuple[str, ...]]:
    """The tokens of each part: for positive numbers, negative ones, and zero."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return [tuple(section) for section in sections]
