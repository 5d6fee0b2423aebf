"""A YAML loader that gives only JSON values."""

import re
import sys
from functools import lru_cache
from typing import Any

import yaml

from askfirst.tools.tool import Json

MAX_DEPTH = 400
MAX_VALUES = 20_000_000
_MERGE = "tag:yaml.org,2002:merge"


class PlainYaml(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """As in YAML 1.2, `no`, `on`, 12:30 and dates stay text."""

    yaml_implicit_resolvers: Json = {}  # noqa: RUF012

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Json:
        """A key is text, as in JSON: `200:` and `null:` are "200" and "null"."""
        self.flatten_mapping(node)
        return {
            self.construct_scalar(key): self.construct_object(value, deep)
            for key, value in node.value
        }


for _tag, _pattern in {
    "bool": "true|false|True|False|TRUE|FALSE",
    "null": "null|Null|NULL|~|",
    "int": "-?(0|[1-9][0-9]*)",
    "float": r"-?([0-9]+(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?",
    "merge": "<<",
}.items():
    PlainYaml.add_implicit_resolver(
        f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None
    )


class TooLarge(yaml.YAMLError):
    """The message completes a sentence about the document."""


def load_large(text: str) -> Any:
    """Like `yaml.load(text, PlainYaml)`, in a fraction of the memory, and within limits.

    PyYAML first builds a node for every value, with a recursion that can overflow the C stack.
    Here a tag on a list or a mapping is ignored.
    """
    loader = PlainYaml(text)
    try:
        loader.get_event()  # the start of the stream
        if loader.check_event(yaml.StreamEndEvent):
            return None
        loader.get_event()  # the start of the document
        value = _Reader(loader).read(loader.get_event(), MAX_DEPTH)
        loader.get_event()
        if not loader.check_event(yaml.StreamEndEvent):
            raise _error("expected a single document", loader.get_event())
        return value
    finally:
        loader.dispose()


class _Reader:
    """Builds values from the parser's events."""

    def __init__(self, loader: PlainYaml) -> None:
        self._loader = loader
        self._count = 0  # of values so far, with each alias written out
        self._anchors: dict[str, Any] = {}  # a list, an object, or a scalar's event
        self._sizes: dict[str, int] = {}
        self._scalar = lru_cache(10_000)(self._construct_scalar)

    def read(self, event: Any, depth: int) -> Any:
        first = self._count
        is_alias = isinstance(event, yaml.AliasEvent)
        self._count += self._sizes.get(event.anchor, 1) if is_alias else 1
        if self._count > MAX_VALUES:
            raise TooLarge(f"has over {MAX_VALUES:,} values, once its aliases are written out")
        found = self._follow(event)
        if isinstance(found, yaml.ScalarEvent):
            try:
                return self._scalar(found.tag, found.value, found.implicit)
            except yaml.MarkedYAMLError as error:
                raise _error(str(error.problem), found) from None
        if found is not event:
            return found
        if depth == 0:
            raise TooLarge(f"is nested over {MAX_DEPTH} deep")
        value: Any = {} if isinstance(event, yaml.MappingStartEvent) else []
        if event.anchor:
            self._anchors[event.anchor] = value
        if isinstance(value, dict):
            self._read_pairs(value, depth - 1)
        else:
            while not isinstance(item := self._loader.get_event(), yaml.SequenceEndEvent):
                value.append(self.read(item, depth - 1))
        if event.anchor:
            self._sizes[event.anchor] = self._count - first
        return value

    def _follow(self, event: Any) -> Any:
        """What an alias stands for, or else the event itself."""
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _error("found undefined alias", event)
            return self._anchors[event.anchor]
        if event.anchor:
            self._anchors[event.anchor] = event
        return event

    def _read_pairs(self, mapping: Json, depth: int) -> None:
        own: Json = {}
        merged: list[Any] = []
        while not isinstance(event := self._loader.get_event(), yaml.MappingEndEvent):
            if not isinstance(key := self._follow(event), yaml.ScalarEvent):
                raise _error("expected a scalar as a key", event)
            value = self.read(self._loader.get_event(), depth)
            if key.value != "<<" or self._tag(key.tag, key.value, key.implicit) != _MERGE:
                own[sys.intern(key.value)] = value
                continue
            merged = value if isinstance(value, list) else [value]
            if not all(isinstance(part, dict) for part in merged):
                raise _error("expected a mapping for merging", event)
        for part in (*reversed(merged), own):
            mapping.update(part)

    def _tag(self, tag: str | None, text: str, implicit: tuple[bool, bool]) -> str:
        if tag and tag != "!":
            return tag
        return str(self._loader.resolve(yaml.ScalarNode, text, implicit))

    def _construct_scalar(self, tag: str | None, text: str, implicit: tuple[bool, bool]) -> Any:
        return self._loader.construct_document(
            yaml.ScalarNode(self._tag(tag, text, implicit), text)
        )


def _error(problem: str, event: yaml.Event) -> yaml.YAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)  # type: ignore[arg-type]
