"""The word "stop", in every language that the bot has."""

import re
from functools import lru_cache

from askfirst.language import N_
from askfirst.language.catalogs import Languages

# TRANSLATORS: What people type to stop the bot. List every usual word, with commas.
_STOP = N_("stop")
# TRANSLATORS: Words that may come before or after "stop", with commas.
_PLEASE = N_("please")


def says_stop(message: str, languages: Languages) -> bool:
    return bool(_pattern(languages).fullmatch(message))


@lru_cache(maxsize=1)
def _pattern(languages: Languages) -> re.Pattern[str]:
    def any_of(word: str) -> str:
        lists = [word, *(each.messages.gettext(word) for each in languages.all.values())]
        return "|".join(map(re.escape, filter(None, map(str.strip, ",".join(lists).split(",")))))

    please = any_of(_PLEASE)
    return re.compile(
        rf"(({please})[\s,]+)?({any_of(_STOP)})([\s,]+({please}|@askfirst))?[\s.!]*", re.I
    )
