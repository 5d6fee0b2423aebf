"""Arguments whose values the operator has set. A table fixes a part of an object. No I/O."""

from typing import Any

from askfirst.tools.registry import suggestion
from askfirst.tools.schemas import type_checker
from askfirst.tools.sources.openapi.description import Description
from askfirst.tools.sources.openapi.json_schema import to_json_schema
from askfirst.tools.tool import DefinitionError, InvalidArguments, Json
from askfirst.tools.values import compact, same


class SettingError(DefinitionError):
    """A mistake in the settings. It stops the start; one in the description only skips a tool."""


def schema_without(api: Description, schema: Json, fixed: Json, path: str = "") -> Json:
    """An object's schema without its fixed fields. Raises SettingError for an invalid value."""
    known = api.fields(schema)
    for name in fixed:
        if known and name not in known and not api.allows_other_fields(schema):
            close = suggestion(name, known)
            raise SettingError(f"`fixed` has {path}{name}, which is not described.{close}")
    schema = api.flatten(schema)
    others = {name: schema.get("additionalProperties") for name in fixed if name not in known}
    return _remove_fixed(
        api, schema | {"properties": others | schema.get("properties", {})}, fixed, path
    )


def apply(arguments: Json, fixed: Json, path: str = "") -> Json:
    """The arguments with the fixed values put in."""
    result = dict(arguments)
    names = {name.casefold(): name for name in fixed}
    for given, value in arguments.items():
        # Some servers ignore case, and read owner[] as owner.
        name = names.get(given.partition("[")[0].casefold(), given)
        if name not in fixed or (name == given and same(value, fixed[name])):
            continue
        if name != given or not (isinstance(value, dict) and isinstance(fixed[name], dict)):
            raise InvalidArguments([(f"{path}{given}", "An operator has fixed this. Leave it out")])
        result[name] = apply(value, fixed[name], f"{path}{name}.")
    return fixed | result


def merge_patch(old: Any, patch: Any) -> Any:
    """As in RFC 7396: objects merge at every depth, and null removes a field."""
    if not isinstance(patch, dict):
        return patch
    old = old if isinstance(old, dict) else {}
    merged = old | {name: merge_patch(old.get(name), value) for name, value in patch.items()}
    return {name: value for name, value in merged.items() if patch.get(name, ...) is not None}


def describe(fixed: Json, path: str = "") -> str:
    return ", ".join(
        describe(value, f"{path}{name}.")
        if value and isinstance(value, dict)
        else f"{path}{name} = {compact(value)}"
        for name, value in fixed.items()
    )


def check_value(api: Description, schema: Json, value: Any, where: str) -> None:
    try:
        type_checker(to_json_schema(api, schema))(value)
    except InvalidArguments as error:
        raise SettingError(f"`fixed` has a wrong value for {where}: {error}.") from None


def _remove_fixed(api: Description, schema: Json, fixed: Json, path: str) -> Json:
    result = {key: value for key, value in api.flatten(schema).items() if key != "nullable"}
    properties = result["properties"] = dict(result.get("properties", {}))
    required = result["required"] = [n for n in result.get("required", ()) if n not in fixed]
    for name, value in fixed.items():
        if name in properties:
            rest = properties[name] = _remainder(api, properties[name], value, f"{path}{name}")
            if rest and any(part.get("required") for part in api.parts(rest, alternatives=True)):
                required.append(name)
    if "allOf" in result:
        result["allOf"] = [_remove_fixed(api, part, fixed, path) for part in result["allOf"]]
    # Without a field that told them apart, several alternatives may fit: `oneOf` is too strict.
    for options in [result.pop(key) for key in ("anyOf", "oneOf") if key in result]:
        matching = {"anyOf": _matching_options(api, options, fixed, path)}
        result |= {"allOf": [*result.get("allOf", ()), matching]} if "anyOf" in result else matching
    return result


def _matching_options(api: Description, options: list[Json], fixed: Json, path: str) -> list[Json]:
    """The alternatives that accept the fixed values."""
    matching, errors = [], []
    for option in options:
        try:
            matching.append(_remove_fixed(api, option, fixed, path))
        except SettingError as error:
            errors.append(error)
    if errors and not matching:
        raise errors[0]
    return matching


def _remainder(api: Description, schema: Any, value: Any, where: str) -> Any:
    """What is left for the model to give: a schema, or False."""
    if not isinstance(schema, dict):
        return False
    is_open = api.allows_other_fields(schema)
    if not isinstance(value, dict) or not (is_open or api.fields(schema)):
        check_value(api, schema, value, where)
        return False
    rest = schema_without(api, schema, value, f"{where}.") | {"type": "object"}
    return rest if is_open or any(p is not False for p in api.fields(rest).values()) else False
