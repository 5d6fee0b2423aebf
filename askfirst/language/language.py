"""A language, and which one is being spoken."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from gettext import NullTranslations


@dataclass(frozen=True)
class Language:
    code: str  # such as "id" or "pt_BR"
    messages: NullTranslations
    decimal_mark: str = "."
    group_mark: str = ","

    @property
    def is_english(self) -> bool:
        return self.code.partition("_")[0] == "en"

    def number(self, value: float, form: str = ",") -> str:
        marks = {ord(","): self.group_mark, ord("."): self.decimal_mark}
        return format(value, form).translate(marks)


ENGLISH = Language("en", NullTranslations())
_CURRENT = ContextVar("language", default=ENGLISH)


def current() -> Language:
    return _CURRENT.get()


@contextmanager
def speaking(language: Language) -> Iterator[None]:
    """For this task, and for the tasks and threads that it starts."""
    token = _CURRENT.set(language)
    try:
        yield
    finally:
        _CURRENT.reset(token)
