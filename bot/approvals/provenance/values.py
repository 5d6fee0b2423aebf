"""The kinds of value that are traced, and how each is recognised in a text.

Each kind answers two questions. `is_written` is strict, because a yes removes a mark. `occurs_in`
is lenient, because whoever plants a value chooses its spelling.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from askfirst.bot.approvals.provenance.evidence import Evidence, EvidenceKind, once
from askfirst.bot.approvals.provenance.names import kind_of
from askfirst.bot.approvals.provenance.spelling import (
    LETTER,
    digits_of,
    digits_pattern,
    fold,
    fold_utf8,
    has_phrase,
    simplify,
    skeleton,
    utf8,
    with_signs,
    words_of,
)

# Every repeat is bounded or possessive, and starts only where a word does.
_HOST = rf"(?:[{LETTER}-]{{1,63}}+\.(?=[{LETTER}])){{1,12}}+[{LETTER}-]{{1,63}}+"
_TOKEN = re.compile(
    rf"""(?<![{LETTER}])(?:
      (?P<address>[{LETTER}][{LETTER}._%+-]{{0,63}}+@(?:{_HOST}|[a-z]{{2,63}}+))
    | (?P<link>(?P<scheme>[a-z]{{2,8}}://(?:[^\s/@<>]{{1,200}}+@)?)?
        (?P<host>{_HOST})(?P<rest>(?::\d{{1,5}})?(?:[/?#][^\s<>"'|)\]]*+)?))
    )""",
    re.IGNORECASE | re.VERBOSE,
)
NUMBER = re.compile(
    r"""(?<![a-z0-9_])(?:
      (?P<iban>[a-z]{2}\d\d(?:[ -][a-z0-9]{4}\b){2,7}(?:[ -][a-z0-9]{1,3}\b)?)
    | (?P<date>\d{4}[-/.]\d\d?[-/.]\d\d?(?![-.]?\d)(?:[T ]\d\d:[\d:.+Z-]{2,22})?
        | \d\d?[-/.]\d\d?[-/.]\d{4}(?![-.]?\d) | \d{1,9}[.,]\d\d(?![-.]?\d))
    | (?P<phone>\+?\(?\d(?:[ ().-]{0,2}\d){6,33}(?![a-z0-9]))
    | (?P<code>[a-z0-9]{15,}+)
    )""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_FILE_ENDING = re.compile(
    "css|csv|docx?|gif|html?|ini|jpe?g|js|json|log|md|pdf|png|pptx?|py|sql|toml|ts|txt|xlsx?"
    "|xml|ya?ml|zip"
)
_IP_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
_SIGN_IN_SKELETON = b"(?:at|dot|commat|period|x?40|x?2e|0?64|0?46)?"
_WORD = re.compile(r"[a-z0-9]+")
_NOT_A_SITE = re.compile(r"@[\w.-]+|[\s\[\]()]+")


@dataclass(frozen=True)
class Value:
    """The base of every kind. Its tests are those that suit an address."""

    key: str  # one spelling for all that mean the same
    shown: str = field(compare=False)

    @once
    def needle(self) -> bytes:
        return skeleton(self.key)

    def among(self, evidence: Sequence[Evidence]) -> Iterator[Evidence]:
        """Those that may have it. A quick test, which may keep some in error."""
        if digits := digits_of(self.needle):
            # `in` first tries to read bytes as a number, which takes as long as the search.
            return (e for e in evidence if e.digits.find(digits) >= 0 and self._may_be_in(e))
        return filter(self._may_be_in, evidence)

    def _may_be_in(self, evidence: Evidence) -> bool:
        if len(self.needle) < 3:
            return self.key.lower() in evidence.simplified
        return evidence.skeleton.find(self.needle) >= 0

    def occurs_in(self, text: str) -> bool:
        if len(self.needle) < 5:
            return self.key.lower() in fold(text).lower()
        return self.needle in skeleton(fold(text))

    def is_written(self, text: str) -> bool:
        """Whether the text has this very value, and not a longer or a similar one."""
        return self in addresses_and_links(fold(text))

    def is_all_of(self, text: str) -> bool:
        return simplify(text).removeprefix("mailto:") == self.key

    def wider(self) -> "Value | None":
        """What to look for next, if this appears nowhere."""
        return None


class Address(Value):
    def wider(self) -> Value | None:
        return Disguised(self.key, self.shown, self)


class Link(Value):
    def is_all_of(self, text: str) -> bool:
        match = _TOKEN.match(text := fold(text).strip())
        return bool(match and len(text.split()) == 1 and self.is_written(match[0]))

    def wider(self) -> Value | None:
        """A model may be told to add what it has read to a link."""
        page = re.split("[?#]", self.key)[0].rstrip("/")
        if page != self.key and "/" in page:
            return Link(page, self.shown)
        return Host(re.split("[:/?#]", page)[0], self.shown)


class Host(Link):
    """A site. That a stranger's mail comes from it says nothing either way."""

    def occurs_in(self, text: str) -> bool:
        return super().occurs_in(text) and self.key in _NOT_A_SITE.sub("", fold(text).lower())

    def is_written(self, text: str) -> bool:
        found = addresses_and_links(fold(text))
        return any(re.split("[:/?#]", v.key)[0].rpartition("@")[2] == self.key for v in found)

    def wider(self) -> Value | None:
        parent = self.key.partition(".")[2]
        is_site = "." in parent and len(parent) > len("com.br") and not parent[-1].isdigit()
        return Host(parent, self.shown) if is_site else Disguised(self.key, self.shown, self)


@dataclass(frozen=True)
class Disguised(Value):
    """An address or a site with its signs spelled out: `drop at evil dot io`, `drop%40evil.io`."""

    plain: Value

    @once
    def _parts(self) -> list[bytes]:
        return [skeleton(part) for part in re.split("[@.]", self.key)]

    @once
    def needle(self) -> bytes:
        """The first part if it will do: a table's addresses often share the others."""
        return self._parts[0] if len(self._parts[0]) > 3 else max(self._parts, key=len)

    @once
    def _in_skeleton(self) -> re.Pattern[bytes]:
        return re.compile(_SIGN_IN_SKELETON.join(self._parts))

    def _may_be_in(self, evidence: Evidence) -> bool:
        if len(self.needle) < 2 or evidence.skeleton.find(self.needle) < 0:
            return False
        return bool(self._in_skeleton.search(evidence.skeleton))

    def occurs_in(self, text: str) -> bool:
        return self.plain.occurs_in(self._with_signs(text))

    def is_written(self, text: str) -> bool:
        return self.plain.is_written(self._with_signs(text))

    def is_all_of(self, text: str) -> bool:
        return self.plain.is_all_of(self._with_signs(text))

    def _with_signs(self, text: str) -> str:
        """Before a site, a bare `at` is only a word: `pay at evil dot io`."""
        text = with_signs(text)
        return text if isinstance(self.plain, Host) else text.replace(" at ", "@")


class Account(Value):
    """Letters and digits, which may be written in groups."""

    def is_written(self, text: str) -> bool:
        words = _WORD.findall(fold(text).lower())
        joined, ends = "".join(words), {0, *accumulate(map(len, words))}
        return any(n + len(self.key) in ends and joined.startswith(self.key, n) for n in ends)

    def is_all_of(self, text: str) -> bool:
        return len(text) <= 2 * len(self.key) + 4 and skeleton(fold(text)) == self.needle


class Number(Account):
    """A phone or an account number, digit for digit."""

    def wider(self) -> Value | None:
        return NationalNumber(self.key, self.shown) if len(self.key) >= 9 else None


class NationalNumber(Value):
    """A phone number that may have gained or lost its country's code."""

    @once
    def needle(self) -> bytes:
        return self.key[-8:].encode()

    def is_written(self, text: str) -> bool:
        return any(self.is_all_of(m["phone"] or "") for m in NUMBER.finditer(fold(text)))

    def is_all_of(self, text: str) -> bool:
        digits = skeleton(fold(text)).decode().lstrip("0")
        short, long = sorted((digits, self.key.lstrip("0")), key=len)
        return digits.isdigit() and long.endswith(short) and len(long) - len(short) <= 3


class Phrase(Value):
    """A whole argument of no special form: a user name, a password, an id, a street."""

    def occurs_in(self, text: str) -> bool:
        return self.needle in skeleton(fold(text)) and has_phrase(simplify(text), self.key)

    def is_written(self, text: str) -> bool:
        return self.occurs_in(text)


class Amount(Phrase):
    """A short number, with or without separators and cents."""

    @once
    def needle(self) -> bytes:
        return self.key.partition(".")[0].encode()

    @once
    def _last_digits(self) -> re.Pattern[bytes]:
        whole = self.needle.decode()
        if len(whole) <= 3:
            return digits_pattern(whole)
        return re.compile(rf"{whole[-3:]}(?![0-9])(?:(?<={whole})|(?<={whole[-4]}\D...))".encode())

    @once
    def _spellings(self) -> set[str]:
        whole, _, cents = self.key.partition(".")
        wholes = {f"{int(whole):,}".replace(",", mark) for mark in ("", ",", ".", " ", "'")}
        endings = {f"{point}{c}" for point in ".," for c in (cents, cents.ljust(2, "0")) if c}
        if not cents:
            endings |= {"", ".0"}
        return {start + ending for start in wholes for ending in endings}

    def _may_be_in(self, evidence: Evidence) -> bool:
        return bool(self._last_digits.search(evidence.plain))

    def occurs_in(self, text: str) -> bool:
        if not self._last_digits.search(fold_utf8(utf8(text))):
            return False
        text = re.sub(r"(?<![a-z0-9_-])([a-z]{2,3})(?=\d)", r"\1 ", simplify(text))  # EUR500
        return any(has_phrase(text, spelling) for spelling in self._spellings)

    def is_all_of(self, text: str) -> bool:
        return simplify(text).strip("#$€£-+ ") in self._spellings


@dataclass(frozen=True)
class SmallId(Amount):
    """An id under 100. It counts only where a text calls it one: `customer 41`, `ID '13'`."""

    kind: str

    @once
    def _after_its_name(self) -> re.Pattern[bytes]:
        names = sorted({"id", self.kind} - {""})
        before = "|".join(
            rf"(?<=(?i:{name})\W{{{n}}}{self.key})" for name in names for n in (1, 2, 3, 4)
        )
        return re.compile(rf"{self.key}(?![0-9])(?:{before})".encode())

    def _may_be_in(self, evidence: Evidence) -> bool:
        if evidence.kind is EvidenceKind.REQUESTER or b'"columns"' in evidence.plain[:200]:
            return super()._may_be_in(evidence)
        return bool(self._after_its_name.search(evidence.plain))

    def occurs_in(self, text: str) -> bool:
        if self.key not in text:
            return False
        words = _WORD.findall(text.lower())
        return words == [self.key] or any(
            word == self.key and before in ("id", self.kind) for before, word in pairwise(words)
        )

    def is_written(self, text: str) -> bool:
        return super().occurs_in(text)

    def is_meant_by(self, key: str, evidence: Evidence) -> bool:
        """Whether a field that holds this number holds this id. Event 13 is not file 13."""
        words = words_of(key)
        if self.kind in words or not words:
            return True
        if words[-1] not in ("id", "number") or (self.kind and len(words) > 1):
            return False
        if not self.kind or not kind_of(evidence.name) or self.kind in evidence.model_words:
            return True
        names = (evidence.name, *evidence.keys_with(self.kind.encode()))
        return any(self.kind in words_of(name) for name in names)


@dataclass(frozen=True)
class AroundNumber(Phrase):
    """Words with a long number in them, such as a postal address. A record may have it all."""

    number: Number

    def wider(self) -> Value | None:
        return self.number


def addresses_and_links(text: str) -> Iterator[Value]:
    if "." in text or "@" in text:
        yield from filter(None, map(_address_or_link, _TOKEN.finditer(text)))


def _address_or_link(match: re.Match[str]) -> Value | None:
    if match["address"]:
        return Address(match[0].lower(), match[0])
    host = match["host"].lower()
    ending = host.rpartition(".")[2]
    is_domain = len(ending) > 1 and ending.isalpha() and not _FILE_ENDING.fullmatch(ending)
    if not (match["scheme"] or is_domain or _IP_ADDRESS.fullmatch(host)):
        return None
    host, rest = host.removeprefix("www."), match["rest"].rstrip(".,;:!?*_`/")
    shown = match[0].rstrip(".,;:!?*_`")
    return Link(host + rest, shown) if rest else Host(host, shown)


def without_addresses_and_links(text: str) -> str:
    return _TOKEN.sub(lambda match: "|" if _address_or_link(match) else match[0], text)
