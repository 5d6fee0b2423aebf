"""Which language to use for a person, and for a place that people share."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from askfirst.bot.approvals.people import Directory, Person, Unreachable
from askfirst.language import Language
from askfirst.language.catalogs import Languages


@dataclass(frozen=True)
class LanguageChoice:
    directory: Directory
    available: Callable[[], Languages]  # A reload replaces them.
    follows_locale: Callable[[], bool]

    @property
    def shared(self) -> Language:
        return self.available().shared

    def named(self, code: str) -> Language:
        return self.available().find(code) or self.shared

    def of(self, person: Person) -> Language:
        return self.named(person.locale) if self.follows_locale() else self.shared

    async def of_user(self, user_id: str | None) -> Language:
        """The shared language for nobody in particular, or if Slack does not say."""
        if user_id and self.follows_locale():
            with suppress(Unreachable):
                return self.of(await self.directory.person(user_id))
        return self.shared
