"""`askfirst messages`: a catalogue for an operator to fill in."""

import sys

from babel.messages import Catalog

from askfirst.bot.config.errors import SettingsError
from askfirst.language.catalogs import TRANSLATED, as_po, check_code, forms, shipped_catalog


async def print_catalog(language: str, containing: str) -> None:
    try:
        code = check_code(language)
    except ValueError as error:
        raise SettingsError(f"{error}.") from None
    catalog, is_shipped = Catalog(locale=code), code in TRANSLATED
    for message in shipped_catalog(code if is_shipped else TRANSLATED[0]):
        words = " ".join([*forms(message.id), *forms((is_shipped and message.string) or "")])
        if message.id and containing.casefold() in words.casefold():
            notes = message.auto_comments
            catalog.add(message.id, message.string if is_shipped else None, auto_comments=notes)
    if not len(catalog):
        raise SettingsError(f'No message contains "{containing}". Try fewer words.')
    sys.stdout.buffer.write(as_po(catalog).encode())
