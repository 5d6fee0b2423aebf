"""Reading gettext catalogues: those that ship here, and an operator's own."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from gettext import GNUTranslations, NullTranslations, c2py
from importlib.resources import files
from string import Formatter

from babel import Locale, UnknownLocaleError
from babel.messages import Catalog, Message, mofile, pofile
from babel.numbers import get_decimal_symbol, get_group_symbol

from askfirst.language.language import ENGLISH, Language

TRANSLATED = ("id",)  # Each has a file here, with every message.
_LINE = re.compile(r'\s*(#.*|(msg(id|id_plural|ctxt|str|str\[\d\])\s+)?"([^"\\]|\\.)*")?\s*')
_NEW_HEADER = "Copy the header that `askfirst messages` prints for the language"
_PLACEHOLDER = re.compile(r"\{[a-z_]+[:}]")


class Languages:
    """A message comes from the operator's file, or else from the one here, or is in English."""

    def __init__(self, shared: str, own: Mapping[str, Catalog]) -> None:
        self.own, self._shared = own, shared
        self.codes = list(dict.fromkeys([ENGLISH.code, *TRANSLATED, *own]))

    @property
    def shared(self) -> Language:
        return self.find(self._shared) or ENGLISH

    def find(self, locale: str) -> Language | None:
        """By a code or a Slack locale. "pt-BR" finds `pt_BR`, or else `pt`."""
        code = locale.replace("-", "_")
        return self.all.get(code) or self.all.get(code.partition("_")[0])

    @cached_property
    def all(self) -> dict[str, Language]:
        return {code: self._language(code) for code in self.codes}

    def _language(self, code: str) -> Language:
        names = dict.fromkeys([code, code.partition("_")[0]])
        chain = [_compiled(self.own[name]) for name in names if name in self.own]
        chain += [_shipped(name) for name in names if name in TRANSLATED]
        if not chain:
            return ENGLISH
        messages = NullTranslations()
        for compiled in chain:
            messages.add_fallback(GNUTranslations(io.BytesIO(compiled)))
        return Language(code, messages, get_decimal_symbol(code), get_group_symbol(code))


class _WithoutRepeats(Catalog):
    """Babel would keep the first of two entries, and say nothing."""

    def __setitem__(self, key: str | tuple[str, ...] | list[str], message: Message) -> None:
        if key and (earlier := self.get(key, message.context)):
            raise ValueError(
                f"line {message.lineno} has the same msgid as line {earlier.lineno}. Keep one"
            )
        try:
            super().__setitem__(key, message)
        except ValueError as error:
            raise ValueError(f"its header is wrong ({error}). {_NEW_HEADER}") from None


def check_code(typed: str) -> str:
    """A language's code in its usual form. Raises ValueError."""
    try:
        locale = Locale.parse(typed.replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        raise ValueError(
            f'"{typed[:40]}" is not the code of a language. Write one such as "id" or "pt_BR"'
        ) from None
    return "_".join(filter(None, (locale.language, locale.territory)))


def read_catalog(text: str, code: str) -> Catalog:
    """Raises ValueError, which names the line."""
    lines = text.splitlines()
    for number, line in enumerate(lines, 1):  # Babel would drop a character, and say nothing.
        if not _LINE.fullmatch(line):
            raise ValueError(
                f'line {number} is not like msgstr "…". Use straight quotes, and \\" inside them'
            )
    catalog = _WithoutRepeats(locale=code)
    try:
        pofile.PoFileParser(catalog, abort_invalid=True).parse(lines)
    except pofile.PoFileError as error:
        raise ValueError(
            f"near line {error.lineno + 1}, a msgid lacks its msgstr, or the reverse"
        ) from None
    catalog.charset = "utf-8"
    _check_plural_forms(catalog)
    for message in translated(catalog):
        if any(form.isspace() for form in forms(message.string or "")):
            raise ValueError(f"line {message.lineno}: its translation is only spaces")
        if problem := _placeholder_problem(message):
            raise ValueError(f"line {message.lineno}: {problem}")
    return catalog


def shipped_catalog(code: str) -> Catalog:
    return read_catalog((files(__package__) / f"{code}.po").read_text(encoding="utf-8"), code)


def translated(catalog: Catalog) -> Iterator[Message]:
    return (message for message in catalog if message.id and any(forms(message.string or "")))


def forms(strings: str | Sequence[str]) -> Sequence[str]:
    """Of a message or its translation: one, or one for each plural."""
    return [strings] if isinstance(strings, str) else strings


def as_po(catalog: Catalog) -> str:
    """With only the header lines that gettext needs."""
    pofile.write_po(file := io.BytesIO(), catalog, width=100, omit_header=True, no_location=True)
    header = (
        f"Language: {catalog.locale}",
        "Content-Type: text/plain; charset=utf-8",
        f"Plural-Forms: {catalog.plural_forms}",
    )
    lines = "".join(f'"{line}\\n"\n' for line in header)
    return f'msgid ""\nmsgstr ""\n{lines}\n{file.getvalue().decode().strip()}\n'


@cache
def _shipped(code: str) -> bytes:
    return _compiled(shipped_catalog(code))


def _compiled(catalog: Catalog) -> bytes:
    mofile.write_mo(file := io.BytesIO(), catalog)
    return file.getvalue()


def _check_plural_forms(catalog: Catalog) -> None:
    """Otherwise a wrong formula would fail only when a message is drawn."""
    try:
        chosen = set(map(c2py(catalog.plural_expr), range(200)))
    except (ValueError, SyntaxError, ArithmeticError):
        chosen = {-1}
    if not chosen <= set(range(min(catalog.num_plurals, 200))):
        raise ValueError(f"the formula in its Plural-Forms is wrong. {_NEW_HEADER}")


def _placeholder_problem(message: Message) -> str | None:
    """A translation that dropped a value would leave it off the card."""
    original = forms(message.id)[-1]
    if not _PLACEHOLDER.search(original):
        return None
    wanted = _placeholders(original)
    optional = {each for each in wanted if message.pluralizable and each.startswith("{count")}
    for translation in filter(None, forms(message.string or "")):
        try:
            found = _placeholders(translation)
        except ValueError:
            return "its translation has a { or } without the other"
        if missing := wanted - optional - found:
            return f"its translation lacks {', '.join(sorted(missing))}"
        if extra := found - wanted:
            return f"its translation has {', '.join(sorted(extra))}, which the message has not"
    return None


def _placeholders(message: str) -> set[str]:
    return {
        f"{{{name}{f'!{conversion}' if conversion else ''}{f':{form}' if form else ''}}}"
        for _, name, form, conversion in Formatter().parse(message)
        if name is not None
    }
