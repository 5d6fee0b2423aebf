"""Which values in a write's arguments are worth tracing."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

from askfirst.bot.approvals.provenance.records import Scalar, is_prose
from askfirst.bot.approvals.provenance.spelling import fold, simplify, skeleton, words_of
from askfirst.bot.approvals.provenance.values import (
    NUMBER,
    Account,
    Amount,
    AroundNumber,
    Number,
    Phrase,
    SmallId,
    Value,
    addresses_and_links,
    without_addresses_and_links,
)

_AMOUNT = re.compile(r"\d{1,12}(?:\.\d{1,6})?")
_DATE_OR_TIME = re.compile(r"\d{4}-\d\d|\d\d?[:/]\d\d?\b|\d\d?\.\d\d?\.\d{4}")
# Arguments that say who, where, with what secret or what access. Even plain words count in these.
_IDENTITY = re.compile(
    "access|account|address|assignee|attendee|bcc|beneficiary|cc|invitee|login|member|owner"
    "|participant|password|payee|permission|privilege|recipient|role|secret|street|to|token|user"
    "|username|visibility"
)
_STATEMENT_KEYS = (("sql",), ("statement",), ("query",), ("command",))
_STATEMENT_PART = re.compile(r"'([^']*+)'|\b([^\W_]++(?:_[^\W_]++)++)(?! ?[=<>(])")
_MAX_PHRASE = 120


def values_in(key: str, item: Scalar) -> Iterator[Value]:
    """What is worth tracing in one text or number of the arguments."""
    text = fold(str(item)).strip()
    if _AMOUNT.fullmatch(text) and ("." in text or (len(text) < 7 and text[0] != "0")):
        if Decimal(text) >= 100:  # Smaller numbers appear in any text by chance.
            yield Amount(f"{Decimal(text).normalize():f}", text)
        elif text.isdigit() and words_of(key)[-1:] == ("id",):
            yield SmallId(text, text, "".join(words_of(key)[-2:-1]))
        return
    found = [*addresses_and_links(text), *_numbers(without_addresses_and_links(text))]
    match found:
        case [Number() as number] if number.shown != text and _is_telling(key, text):
            yield AroundNumber(simplify(text), number.shown, number)
        case _:
            yield from found
    if not found and _is_telling(key, text):
        yield Phrase(simplify(text).lstrip("#@"), text)
    if words_of(key)[-1:] in _STATEMENT_KEYS:
        yield from _in_statement(text)


def _in_statement(text: str) -> Iterator[Value]:
    """The quoted texts of SQL or a command, and names such as `audit_log`."""
    for quoted, name in dict.fromkeys(_STATEMENT_PART.findall(text)):
        yield from values_in("", quoted or name)


def _is_telling(key: str, text: str) -> bool:
    """Whether finding this in someone's text says more than that both use the same language."""
    if len(text) > _MAX_PHRASE or is_prose(key) or _DATE_OR_TIME.match(text):
        return False
    if sum(character.isalnum() for character in text) < (3 if text.isascii() else 2):
        return False
    if any(map(_IDENTITY.fullmatch, words_of(key))):
        return True
    words = text.split()
    if len(words) == 1:
        return len(text) > 3 and not _is_word(text)
    return words[0][0].isdigit() or sum(word[0].isupper() for word in words) > 1


def _is_word(text: str) -> bool:
    """Letters and their marks. Many scripts write vowels as marks, which `isalpha` refuses."""
    return all(unicodedata.category(character)[0] in "LM" for character in text)


def _numbers(text: str) -> Iterator[Value]:
    for match in NUMBER.finditer(text):
        shown = match[0]
        if match["iban"]:  # Short words after it look like more groups.
            shown = re.sub(r"(?: [a-zA-Z]{1,4})+$", "", shown)
        key = skeleton(shown).decode()
        if match["phone"]:
            yield Number(key, shown)
        elif not match["date"] and not key.isalpha() and 12 <= len(key) <= _MAX_PHRASE:
            yield Account(key, shown)
