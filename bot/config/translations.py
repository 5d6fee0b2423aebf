"""The operator's own catalogues: a folder with a `.po` file for each language."""

from collections.abc import Iterator
from pathlib import Path

from askfirst.bot.config.errors import read_text
from askfirst.language.catalogs import (
    TRANSLATED,
    Languages,
    check_code,
    forms,
    read_catalog,
    shipped_catalog,
    translated,
)
from askfirst.tools.registry import Registry
from askfirst.tools.tool import Tool


def read_languages(shared: str, folder: Path | None) -> Languages:
    """Raises ValueError, or SettingsError for a file that cannot be read."""
    own = {}
    paths = sorted(folder.glob("[!.]*.[pP][oO]")) if folder else []
    if folder and not paths:
        raise ValueError(f"{folder} is not a folder with a file such as fr.po in it")
    for path in paths:
        text = read_text(path)
        try:
            if (code := check_code(path.stem)) in own:
                raise ValueError("another file is for the same language")
            own[code] = read_catalog(text, code)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
    return Languages(shared, own)


def messages_of(tool: Tool) -> list[str]:
    """A tool's own words that staff read. An argument's description is its hint in a form."""
    fields = (each for each in tool.schema["properties"].values() if isinstance(each, dict))
    texts = (tool.title, tool.summary, *(field.get("description") for field in fields))
    return [text for text in texts if text and isinstance(text, str)]


def mistakes(languages: Languages, tools: Registry) -> Iterator[str]:
    """Translations that are never used. An upgrade can reword a message, so they are no error."""
    if not languages.own:
        return
    shipped = shipped_catalog(TRANSLATED[0])
    plurals = {forms(message.id)[0] for message in shipped if message.pluralizable}
    known = {forms(message.id)[0] for message in shipped}
    known |= {words for tool in tools for words in messages_of(tool)}
    for code, catalog in languages.own.items():
        messages = list(translated(catalog))
        unknown = [m for m in messages if forms(m.id)[0] not in known and not tools.down]
        for unused, why in (
            (unknown, "askfirst has no such message, and no tool has that title or description"),
            ([m for m in messages if m.fuzzy], "each is marked fuzzy"),
            ([m for m in messages if m.context], "each has a msgctxt"),
            (
                [m for m in messages if m.id in plurals],
                "each needs its msgid_plural, as `askfirst messages` prints it",
            ),
        ):
            if unused:
                lines = ", ".join(str(message.lineno) for message in unused[:10])
                more = f" and {len(unused) - 10:,} more" if unused[10:] else ""
                yield f"In {code}.po, the messages at line {lines}{more} are not used: {why}."
