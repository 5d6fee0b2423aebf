"""A function's parameters as a schema, and arguments as the values that the function takes."""

import inspect
import math
import types
import typing
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, Optional

import docstring_parser
from pydantic import ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.fields import FieldInfo

from askfirst.language import N_, Text
from askfirst.tools import schemas
from askfirst.tools.tool import Arguments, Context, DefinitionError, InvalidArguments, Json, Tool
from askfirst.tools.values import to_json, walk

Function = Callable[..., Any]
# What people meet in a form or a sheet, by pydantic's type of error. The rest keep its English.
_COMMON_PROBLEMS = {
    "missing": N_("Field required"),
    "greater_than": N_("Input should be greater than {gt}"),
    "greater_than_equal": N_("Input should be greater than or equal to {ge}"),
    "less_than": N_("Input should be less than {lt}"),
    "less_than_equal": N_("Input should be less than or equal to {le}"),
    "multiple_of": N_("Input should be a multiple of {multiple_of}"),
    "int_from_float": N_("Input should be a whole number"),
    "decimal_max_places": N_("Input has too many decimal places: the most is {decimal_places}"),
    "string_too_short": N_("Input has too few characters: the least is {min_length}"),
    "string_too_long": N_("Input has too many characters: the most is {max_length}"),
    "string_pattern_mismatch": N_("String should match pattern '{pattern}'"),
    "literal_error": N_("Input should be {expected}"),
    "enum": N_("Input should be {expected}"),
}


@dataclass(frozen=True)
class Parameter:
    hint: Any
    default: Any = inspect.Parameter.empty
    description: str | None = None


def parse_function(function: Function) -> tuple[str, dict[str, Parameter]]:
    """A function's description, and the parameters that the model fills in."""
    docstring = docstring_parser.parse(inspect.getdoc(function) or "")
    paragraphs = (docstring.short_description, docstring.long_description)
    separator = "\n\n" if docstring.blank_after_short_description else "\n"
    descriptions = {param.arg_name: param.description for param in docstring.params}
    hints = _hints(function)
    parameters = {}
    for name, parameter in _parameters(function).items():
        if name not in hints:
            raise DefinitionError(
                f"{function.__name__}: the parameter `{name}` needs a type, as in `{name}: str`."
            )
        if not _is_context(hints[name]):
            parameters[name] = Parameter(hints[name], parameter.default, descriptions.get(name))
    return separator.join(filter(None, paragraphs)), parameters


class TypedTool(Tool):
    """A tool whose parameters are Python types."""

    def _declare(self, tool: str, parameters: Mapping[str, Parameter]) -> None:
        self.parameters = dict(parameters)
        # Fields get neutral names, so that a parameter may be called `schema` or `_id`.
        fields = {f"field_{n}": _field(*item) for n, item in enumerate(parameters.items())}
        try:
            config = ConfigDict(extra="forbid", allow_inf_nan=False, validate_default=True)
            self._model = create_model("Arguments", __config__=config, **fields)
            schema = self._model.model_json_schema()
        except PydanticUserError as error:
            raise DefinitionError(
                f"{tool}: a parameter's type cannot be given as JSON "
                f"({error.message.split('. ')[0]}). Use str, int, float, bool, Decimal, dates, "
                "enums, lists, dicts or pydantic models."
            ) from None
        self.schema = schemas.inline_refs(schema)
        self._check_types = schemas.type_checker(schema)

    def validate(self, proposed: object) -> Arguments:
        parsed = self._parse(proposed)
        self._check_types(proposed)
        dumped = parsed.model_dump(by_alias=True, round_trip=True, warnings=False)
        if any(isinstance(v, float | Decimal) and not math.isfinite(v) for v in walk(dumped)):
            raise InvalidArguments([("", Text("A number is too large, or is not a number"))])
        # A nested field that was left out stays out, so that a partial update is still partial.
        given = parsed.model_dump(
            by_alias=True, round_trip=True, warnings=False, exclude_unset=True
        )
        # The tool is later run from `exact`, which is what the card shows.
        for exact in (to_json(dumped | given), to_json(dumped)):
            with suppress(InvalidArguments):
                if self.values(exact) == self._values(parsed):
                    return Arguments(exact, to_json(dumped, numbers=True))
        problem = (
            "This tool's types alter a value each time it is read, or hide it, so what runs could "
            "differ from what is shown. Its author needs to fix that"
        )
        raise InvalidArguments([("", problem)])

    def values(self, arguments: Json) -> dict[str, Any]:
        return self._values(self._parse(arguments))

    def _values(self, parsed: Any) -> dict[str, Any]:
        return {name: getattr(parsed, f"field_{n}") for n, name in enumerate(self.parameters)}

    def _parse(self, proposed: object) -> Any:
        try:
            return self._model.model_validate_json(schemas.arguments_json(proposed), extra="forbid")
        except ValidationError as error:
            problems = [
                (".".join(map(str, problem["loc"]))[:200], self._explain(problem))
                for problem in error.errors()[: schemas.MAX_PROBLEMS]
            ]
            raise InvalidArguments(problems) from None

    def _explain(self, problem: Any) -> str:
        if problem["type"] == "extra_forbidden" and len(problem["loc"]) == 1:
            return f"No such parameter. This tool takes: {', '.join(self.parameters) or 'nothing'}"
        if message := _COMMON_PROBLEMS.get(problem["type"]):
            return Text(message, **{k: str(v) for k, v in problem.get("ctx", {}).items()})
        return str(problem["msg"]).removeprefix("Value error, ")


class Binding:
    """Calls a function with those of a tool's arguments that it names, and the context if asked."""

    def __init__(self, function: Function, available: Collection[str]) -> None:
        self.function = function
        hints = _hints(function)
        names = _parameters(function)
        self._context = [name for name in names if _is_context(hints.get(name))]
        self.takes_context = bool(self._context)
        self._wanted = [name for name in names if name not in self._context]
        for name in self._wanted:
            if name not in available:
                raise DefinitionError(
                    f"{function.__name__}: `{name}` is not a parameter of its tool. It may take "
                    f"any of: {', '.join([*available, 'ctx: Context'])}."
                )

    def keywords(self, values: dict[str, Any], context: Context) -> dict[str, Any]:
        return {name: values[name] for name in self._wanted} | dict.fromkeys(self._context, context)


def _parameters(function: Function) -> dict[str, inspect.Parameter]:
    parameters = dict(inspect.signature(function).parameters)
    for parameter in parameters.values():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise DefinitionError(
                f"{function.__name__}: `{parameter}` cannot be passed by name. "
                "List each parameter, without `*args`, `**kwargs` or `/`."
            )
    return parameters


def _hints(function: Function) -> dict[str, Any]:
    try:
        return typing.get_type_hints(function, include_extras=True)
    except NameError as error:
        raise DefinitionError(
            f"{function.__name__}: {error}. Define or import that type above the function."
        ) from None


def _is_context(hint: Any) -> bool:
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType, Annotated)
    return hint is Context or (is_union and any(map(_is_context, typing.get_args(hint))))


def _field(name: str, parameter: Parameter) -> Any:
    hint: Any = parameter.hint
    default, description = parameter.default, parameter.description
    if isinstance(default, FieldInfo):
        hint, default = Annotated[hint, default], inspect.Parameter.empty
    elif default is None:
        hint = Optional[hint]  # noqa: UP045
    extra = {"description": description} if description else {}
    annotated = Annotated[hint, Field(alias=name, **extra)]
    return annotated if default is inspect.Parameter.empty else (annotated, default)
