"""Finding what makes a model choose tools badly. No I/O."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from askfirst.tools.search import words_in
from askfirst.tools.tool import Json, Kind, Tool

MAX_PARAMETERS = 10
SIMILARITY = 0.8  # the share of their words that two descriptions have in common

_VAGUE_WORDS = set(
    "a an the this of to for and it tool function helper does do thing things stuff data "  # noqa: SIM905
    "handle handles process processes perform performs run runs misc various some todo".split()
)
_WRITE_VERBS = set(
    "add approve archive assign cancel charge clear close create deactivate delete deploy "  # noqa: SIM905
    "disable drop edit enable grant insert merge modify move patch pay publish purge put refund "
    "remove rename reset restart revoke save send set submit transfer update upload write".split()
)
_READ_VERBS = set("check count describe fetch find get list look read search show view".split())  # noqa: SIM905


@dataclass(frozen=True)
class Finding:
    tool: str
    check: str
    advice: str


def findings(tools: Sequence[Tool]) -> Iterator[Finding]:
    offered = [tool for tool in tools if not tool.undoes]
    for tool in offered:
        yield from (Finding(tool.name, *found) for found in _check_tool(tool))
    yield from _near_duplicates(offered)


def _check_tool(tool: Tool) -> Iterator[tuple[str, str]]:
    name, terms = words_in(tool.name), words_in(tool.description)
    specific = _specific_terms(tool)
    if not terms:
        yield "no-description", "It has no description. Say what it does, and when to use it."
    elif len(terms) < 3 or len(specific) < 2 or specific <= set(map(_stem, name)):
        yield "vague-description", "Its description says little more than its name does."
    parameters = tool.schema["properties"]
    if len(parameters) > MAX_PARAMETERS:
        advice = f"It takes {len(parameters)} parameters. Split it, or fix some."
        yield "too-many-parameters", advice
    if tool.kind is Kind.WRITE:
        for path in _unbounded("", tool.schema):
            advice = f"`{path}` can be any number. Give it a minimum and a maximum."
            yield "unbounded-number", advice
    else:
        verbs = [word for word in name[:-1] or name if word in _WRITE_VERBS | _READ_VERBS]
        if verbs and verbs[0] in _WRITE_VERBS:
            yield "read-named-like-write", f'It runs without approval, but is named "{verbs[0]}".'


def _unbounded(path: str, schema: Json) -> Iterator[str]:
    for option in schema.get("anyOf", [schema]):
        if not isinstance(option, dict):
            continue
        # Ids need no bounds. Amounts do, because a mistake by the model can be costly.
        is_amount = option.get("type") in ("integer", "number") and "enum" not in option
        if is_amount and not {"id", "ids"} & set(words_in(path)[-1:]):
            text = f"{' '.join(option)} {option.get('description', '')}".lower()
            if not (re.search("minimum|above", text) and re.search("maximum|below", text)):
                yield path
        for name, inner in option.get("properties", {}).items():
            yield from _unbounded(f"{path}.{name}".lstrip("."), inner)
        if isinstance(option.get("items"), dict):
            yield from _unbounded(path, option["items"])


def _near_duplicates(tools: Sequence[Tool]) -> Iterator[Finding]:
    """Each tool is compared only with those that share one of its rarest words."""
    terms = [_specific_terms(tool) for tool in tools]
    tools_by_word: defaultdict[str, list[int]] = defaultdict(list)
    for number, words in enumerate(terms):
        for word in words:
            tools_by_word[word].append(number)
    for number, words in enumerate(terms):
        how_many = int(len(words) * (1 - SIMILARITY)) + 2
        rare = sorted(words, key=lambda word: len(tools_by_word[word]))[:how_many]
        for other in sorted(
            {other for word in rare for other in tools_by_word[word] if other < number}
        ):
            if len(words & terms[other]) >= SIMILARITY * len(words | terms[other]):
                advice = f"It reads almost the same as {tools[other].name}. Say when to use which."
                yield Finding(tools[number].name, "near-identical", advice)
                break


def _specific_terms(tool: Tool) -> set[str]:
    return {_stem(word) for word in words_in(tool.description) if word not in _VAGUE_WORDS}


def _stem(word: str) -> str:
    return word.removesuffix("s")
