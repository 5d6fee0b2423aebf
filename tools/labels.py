"""The reads that an operator names to say what an id stands for. No I/O."""

from collections.abc import Mapping

from askfirst.tools.registry import Registry, suggestion
from askfirst.tools.tool import Json, Kind, LabelRead, Tool

_KEYS = ("tool", "argument", "field")


def parse_labels(given: object) -> dict[str, LabelRead]:
    """From a setting, or from a decorator's option. Raises ValueError."""
    if not isinstance(given, Mapping):
        raise ValueError('Name a read for each argument, as in { customer_id = "get_customer" }')
    return {name: _parse_one(name, read) for name, read in given.items()}


def label_problem(tool: Tool, tools: Registry) -> str | None:
    """What is wrong with the first of a tool's labels that cannot work."""
    for name, label in tool.labels.items():
        if problem := _problem(tool, name, label, tools):
            return f"{tool.name}: `labels` has `{name}`, but {problem}"
    return None


def _parse_one(name: str, given: object) -> LabelRead:
    parts: Json = dict(given) if isinstance(given, Mapping) else {"tool": given}
    if isinstance(parts.get("tool"), Tool):
        parts["tool"] = parts["tool"].name
    for key in parts:
        if key not in _KEYS:
            raise ValueError(f"The label of {name} has no key `{key}`. It has: {', '.join(_KEYS)}")
    for key in ("tool", *parts):
        if not parts.get(key) or not isinstance(parts[key], str):
            raise ValueError(f"The label of {name} needs a name as its `{key}`")
    return LabelRead(**parts)


def _problem(tool: Tool, name: str, label: LabelRead, tools: Registry) -> str | None:
    if name not in tool.schema["properties"]:
        return f"the tool has no such argument.{suggestion(name, tool.schema['properties'])}"
    if (read := tools.get(label.tool)) is None:
        if tools.down_source_of(label.tool):
            return None
        reads = (each.name for each in tools if each.kind is Kind.READ)
        return f"there is no read called `{label.tool}`.{suggestion(label.tool, reads)}"
    if read.kind is not Kind.READ:
        return f"`{read.name}` is a write. Only a read can give a label."
    known, argument = read.schema["properties"], label.argument_of(read, name)
    if not known:
        return f"`{read.name}` takes no argument."
    if argument is None:
        return f"`{read.name}` could take it as any of: {', '.join(known)}. Set `argument`."
    if argument not in known:
        return f"`{read.name}` has no argument `{argument}`.{suggestion(argument, known)}"
    if others := [other for other in read.schema.get("required", ()) if other != argument]:
        return f"`{read.name}` also needs `{others[0]}`. A label's read is given one argument."
    return None
