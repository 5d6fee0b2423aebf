"""Checking a request against the types that an SDK declares for it."""

import collections.abc
import types
import typing
from functools import cache

import typing_extensions

hints_of = cache(lambda kind: typing_extensions.get_type_hints(kind, include_extras=True))


def fits(value, kind):
    """Unlike a type checker, it refuses keys that a TypedDict does not declare."""
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        return fits(value, inner[0])
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, each) for each in inner)
    if origin is typing.Literal:
        return value in inner
    if typing_extensions.is_typeddict(kind):
        return isinstance(value, dict) and not invalid_keys(value, kind)
    if origin is dict:
        return isinstance(value, dict)
    if origin in (list, collections.abc.Iterable, collections.abc.Sequence):
        return isinstance(value, list) and all(fits(each, inner[0]) for each in value)
    return isinstance(kind, type) and isinstance(value, int | float if kind is float else kind)


def invalid_keys(body, kind):
    """The keys that are unknown, missing or of the wrong shape."""
    hints = hints_of(kind)
    needed = {key for key, hint in hints.items() if typing.get_origin(hint) is typing.Required}
    wrong = {key for key, value in body.items() if key not in hints or not fits(value, hints[key])}
    return sorted(wrong | needed - body.keys())
