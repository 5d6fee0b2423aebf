"""Error messages for a settings file: the file, the line, the key and the likely fix."""

import re
import tomllib
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from askfirst.bot.config.settings import Settings
from askfirst.tools.registry import suggestion
from askfirst.tools.settings import decode_text

Key = Sequence[str | int]
SourceModel = Callable[[str], type[BaseModel]]  # gives a source's settings class, by its name
MAX_FILE_BYTES = 5_000_000
MAX_PROBLEMS = 50  # in one message
_MAX_DEPTH = 20  # of a key whose line is looked for

_MESSAGES = {
    "tuple_type": 'Write a list, such as ["a", "b"]',
    "string_type": "Write text, in quotes",
    "dict_type": "This should be a table",
    "model_type": "This should be a table",
    "model_attributes_type": "This should be a table",
    "path_type": "Write a path, in quotes",
    "too_short": "This cannot be empty",
}
_ADVICE_IF_MISSING = {
    "admins": 'Add admins = ["U0123ABCD"] at the top of the file, with your Slack member id',
    "sources": 'Add a table such as [sources.mine], with type = "python" and path = "tools.py"',
}


class SettingsError(Exception):
    """The message names the file, the place and the likely fix."""


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(
                f"it is over {MAX_FILE_BYTES // 10**6} MB. Check that it is the right file"
            )
        return decode_text(path.read_bytes())
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise SettingsError(f"{path}: {error}.") from None


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    text: str

    def problem(self, key: Key, message: str) -> str:
        line = self._line_of(key)
        where = f"{self.path}, line {line}" if line else str(self.path)
        name = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in key)
        return f"{where}: {name[1:]}: {message.rstrip('.')}{'' if message[-1] == '?' else '.'}"

    def syntax_problem(self, error: tomllib.TOMLDecodeError) -> str:
        found = re.fullmatch(r"(.*) \(at (?:line (\d+), column \d+|end of document)\)", str(error))
        what = found[1] if found else str(error)
        lines = self.text.split("\n")
        number = int(found[2]) if found and found[2] else len(self.text.rstrip().split("\n"))
        line = lines[number - 1]
        fix = 'The file is TOML: name = "value", one to a line.'
        if re.search("[“”‘’]", line):
            fix = 'Replace the curly quotes with straight ones (").'
        elif re.search("[\u00a0\u200b\ufeff]", line):
            fix = "The line has an invisible character, such as a no-break space. Type it again."
        elif "\\" in line:
            fix = "In a Windows path, use / or put the path in single quotes."
        elif "twice" in what or "overwrite" in what:
            fix = "A key or a table can appear only once. Each rule starts with [[rules]]."
        elif re.search(r"=\s*\[?\s*[A-Za-z@$./]", line):
            fix = "Text needs quotes around it; true and false are lower case."
        return f"{self.path}, line {number}: {what}. {fix}"

    def explain(self, error: ValidationError, source_model: SourceModel) -> str:
        found = [(problem, *_locate(problem["loc"], source_model)) for problem in error.errors()]
        # A misspelt key is both unknown and missing, and a list with a bad item is also "empty".
        with_unknown = {tuple(key[:-1]) for p, key, _ in found if p["type"] == "extra_forbidden"}
        parents = {tuple(key[:n]) for _, key, _ in found for n in range(len(key))}
        misplaced = {key[-1] for p, key, _ in found if p["type"] == "extra_forbidden"}
        problems = [
            (problem, key, table)
            for problem, key, table in found
            if not (problem["type"] == "missing" and tuple(key[:-1]) in with_unknown)
            and not (problem["type"] == "missing" and key[-1] in misplaced)
            and not (problem["type"] == "too_short" and tuple(key) in parents)
        ]
        messages = [
            self.problem(key, _message(problem, key, table))
            for problem, key, table in problems[:MAX_PROBLEMS]
        ]
        if rest := problems[MAX_PROBLEMS:]:
            messages.append(f"And {len(rest):,} more.")
        return "\n".join(dict.fromkeys(messages))

    def _line_of(self, key: Key) -> int | None:
        """The line of the key, or of the nearest table around it. tomllib keeps no positions."""
        exact, within = self._first_lines
        around = (exact.get(tuple(key[:depth])) for depth in range(len(key), 0, -1))
        return within.get(tuple(key)) or next(filter(None, around), None)

    @cached_property
    def _first_lines(self) -> tuple[dict[Key, int], dict[Key, int]]:
        """By key: the first line that names it, and the first that names it or a key inside it."""
        exact: dict[Key, int] = {}
        within: dict[Key, int] = {}
        table: list[str | int] = []
        seen: dict[tuple[str | int, ...], int] = {}
        for number, line in enumerate(self.text.split("\n"), 1):
            if header := re.match(r"\s*(\[\[?)([\w\s.\"'-]+)\]", line):
                table = []
                names = _split_key(header[2])
                for depth, name in enumerate(names, 1):
                    table.append(name)
                    if header[1] == "[[" and depth == len(names):
                        seen[tuple(table)] = seen.get(tuple(table), -1) + 1
                    if tuple(table) in seen:
                        table.append(seen[tuple(table)])
                here = table
            elif entry := re.match(r"\s*([\w\s.\"'-]+?)\s*=", line):
                here = [*table, *_split_key(entry[1])]
            else:
                continue
            exact.setdefault(tuple(here), number)
            for depth in range(1, min(len(here), _MAX_DEPTH) + 1):
                within.setdefault(tuple(here[:depth]), number)
        return exact, within


def _split_key(text: str) -> list[str]:
    return [part.strip(" \t\"'") for part in text.split(".")]


def _locate(loc: Key, source_model: SourceModel) -> tuple[list[str | int], type[BaseModel]]:
    """The key as the file spells it, and the model of the table that holds it."""
    key = [part for part in loc if part != "[key]"]
    table: type[BaseModel] = Settings
    inner, rest = [table], key
    if key[0] == "sources" and len(key) > 2:
        inner, rest = [source_model(str(key[1]))], key[2:]
    for part in rest:
        if len(inner) == 1 and isinstance(part, str):
            table = inner[0]
            field = table.model_fields.get(part)
            inner = list(dict.fromkeys(_models(field.annotation))) if field else []
    return key, table


def _models(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in typing.get_args(annotation) for model in _models(argument)]


def _oauth_keys(table: type[BaseModel]) -> list[str]:
    field = table.model_fields.get("oauth")
    return [key for model in _models(field and field.annotation) for key in model.model_fields]


def _message(problem: Any, key: Key, table: type[BaseModel]) -> str:
    name, in_source = str(key[-1]), key[0] == "sources"
    match problem["type"]:
        case "extra_forbidden" if in_source and name in _oauth_keys(table):
            return f"This belongs in a table of its own, under [sources.{key[1]}.oauth]"
        case "extra_forbidden" if in_source and (close := suggestion(name, table.model_fields)):
            return f"There is no such key.{close}"
        case "extra_forbidden" if name in Settings.model_fields:
            return "This belongs at the top of the file, above the first [table]"
        case "extra_forbidden" if re.match(
            "(?!max_|context_).*(token|api_?key|secret)", name, re.I
        ):
            return "Secrets do not go in this file. Put them in .env, beside it"
        case "extra_forbidden":
            known = f" The keys here are: {', '.join(table.model_fields)}"
            return f"There is no such key.{suggestion(name, table.model_fields) or known}"
        case "missing":
            return f"This is required. {_ADVICE_IF_MISSING.get(name, '')}".strip()
        case "tuple_type" if name in ("rules", "checks"):
            return f"Start each {name[:-1]} with [[{name}]], in double brackets"
        case "dict_type" if name == "schedules":
            return "Start each schedule with its name, as in [schedules.low_stock]"
        case "string_pattern_mismatch" if key[0] == "model":
            return 'Give the name that the provider\'s API uses, such as "gemini-3.8-flash"'
        case "string_pattern_mismatch" if not in_source or problem["loc"][-1] == "[key]":
            return "Use only letters, digits, - and _ in this name"
    return _MESSAGES.get(problem["type"]) or str(problem["msg"]).removeprefix("Value error, ")
