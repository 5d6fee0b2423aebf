"""What makes a model choose tools badly. Pure."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from askfirst.tools.search import words_in
from askfirst.tools.tool import Json, Kind, Tool

MAX_PARAMETERS = 10
ALIKE = 0.8  # the share of their words that two descriptions have in common

_EMPTY = set(
    "a an the this of to for and it tool function helper does do thing things stuff data "  # noqa: SIM905
    "handle handles process processes perform performs run runs misc various some todo".split()
)
_WRITING = set(
    "add approve archive assign cancel charge clear close create deactivate delete deploy "  # noqa: SIM905
    "disable drop edit enable grant insert merge modify move patch pay publish purge put refund "
    "remove rename reset restart revoke save send set submit transfer update upload write".split()
)
_READING = set("check count describe fetch find get list look read search show view".split())  # noqa: SIM905


@dataclass(frozen=True)
class Finding:
    tool: str
    check: str
    advice: str


def findings(tools: Sequence[Tool]) -> Iterator[Finding]:
    offered = [tool for tool in tools if not tool.undoes]
    for tool in offered:
        yield from (Finding(tool.name, *found) for found in _about(tool))
    yield from _twins(offered)


def _about(tool: Tool) -> Iterator[tuple[str, str]]:
    name, said = words_in(tool.name), words_in(tool.description)
    telling = {_stem(word) for word in said if word not in _EMPTY}
    if not said:
        yield "no-description", "It has no description. Say what it does, and when to use it."
    elif len(said) < 3 or len(telling) < 2 or telling <= set(map(_stem, name)):
        yield "vague-description", "Its description says little more than its name does."
    parameters = tool.schema["properties"]
    if len(parameters) > MAX_PARAMETERS:
        yield (
            "too-many-parameters",
            f"It takes {len(parameters)} parameters. Split it, or fix some.",
        )
    if tool.kind is Kind.WRITE:
        for path in _unbounded("", tool.schema):
            yield (
                "unbounded-number",
                f"`{path}` can be any number. Give it a minimum and a maximum.",
            )
    else:
        verb = next((word for word in name[:-1] or name if word in _WRITING | _READING), None)
        if verb in _WRITING:
            yield "read-named-like-write", f'It runs unasked, as a read, yet is named "{verb}".'


def _unbounded(path: str, schema: Json) -> Iterator[str]:
    for option in schema.get("anyOf", [schema]):
        if not isinstance(option, dict):
            continue
        # An id names a thing. It is amounts that a slip of the model's can make ruinous.
        is_amount = option.get("type") in ("integer", "number") and "enum" not in option
        if is_amount and not {"id", "ids"} & set(words_in(path)[-1:]):
            text = f"{' '.join(option)} {option.get('description', '')}".lower()
            if not (
                ("minimum" in text or "above" in text) and ("maximum" in text or "below" in text)
            ):
                yield path
        for name, inner in option.get("properties", {}).items():
            yield from _unbounded(f"{path}.{name}".lstrip("."), inner)
        if isinstance(option.get("items"), dict):
            yield from _unbounded(path, option["items"])


def _twins(tools: Sequence[Tool]) -> Iterator[Finding]:
    """Each tool is compared only with those that share one of its rarest words."""
    said = [{_stem(word) for word in words_in(t.description) if word not in _EMPTY} for t in tools]
    holders: defaultdict[str, list[int]] = defaultdict(list)
    for number, words in enumerate(said):
        for word in words:
            holders[word].append(number)
    for number, words in enumerate(said):
        rare = sorted(words, key=lambda word: len(holders[word]))[
            : int(len(words) * (1 - ALIKE)) + 2
        ]
        for other in sorted({other for word in rare for other in holders[word] if other < number}):
            if len(words & said[other]) >= ALIKE * len(words | said[other]):
                advice = f"It reads almost the same as {tools[other].name}. Say when to use which."
                yield Finding(tools[number].name, "near-identical", advice)
                break


def _stem(word: str) -> str:
    return word.removesuffix("s")
