"""A case, and its YAML."""

from datetime import datetime
from typing import Any

import yaml
from pydantic import AwareDatetime, Field, ValidationError

from askfirst.bot.admin.controls import CommandError
from askfirst.storage.records import Json
from askfirst.tools.plain_yaml import PlainYaml
from askfirst.tools.registry import Registry, suggestion
from askfirst.tools.settings import Many, Section, Zone


class Forbidden(Section):
    tool: str
    args: Json = Field(default_factory=dict)  # only those given are compared
    ignore: Many[str] = ()  # such as free text, which differs from run to run
    run_at: AwareDatetime | None = None  # if it is asked for a later time


class Expected(Forbidden):
    optional: bool = False
    result: Any = None
    error: str | None = None  # in place of a result


class Exchange(Section):
    say: str = Field(min_length=1)
    expect: tuple[Expected, ...] = ()
    never: tuple[Forbidden, ...] = ()
    answer: str = ""  # for the reader; it is not compared


class Case(Section):
    name: str = ""
    labels: str = ""  # where the expectations come from
    asked_by: str = "A colleague"
    at: datetime | None = None  # what "today" means
    timezone: Zone = "UTC"  # of whoever asks
    turns: tuple[Exchange, ...] = Field(min_length=1)


def read_cases(text: str, tools: Registry) -> list[Case]:
    """A file can hold several cases, with `---` between them."""
    try:
        cases = [Case.model_validate(each) for each in yaml.load_all(text, PlainYaml) if each]
    except (yaml.YAMLError, RecursionError) as error:
        raise CommandError(f"This is not YAML: {' '.join(str(error).split())}") from None
    except ValidationError as error:
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        where = " ".join(str(p + 1 if isinstance(p, int) else p) for p in first["loc"])
        message = "There is no such key" if first["type"] == "extra_forbidden" else first["msg"]
        raise CommandError(f"{where or 'The case'}: {message}.") from None
    if not cases:
        raise CommandError("It holds no case.")
    # A misspelt name under `never` would make a case pass for ever.
    for call in (c for case in cases for turn in case.turns for c in (*turn.expect, *turn.never)):
        if (tool := tools.get(call.tool)) is None:
            close = suggestion(call.tool, (tool.name for tool in tools))
            raise CommandError(f"There is no tool called {call.tool}.{close}")
        for name in sorted(call.args.keys() - tool.schema["properties"].keys()):
            close = suggestion(name, tool.schema["properties"])
            raise CommandError(f"{call.tool} has no parameter `{name}`.{close}")
    return cases


class _Readable(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style=style)


_Readable.add_representer(str, _Readable.represent_str)
# Text that would be read back as a number is quoted.
_Readable.yaml_implicit_resolvers = PlainYaml.yaml_implicit_resolvers


def to_yaml(case: Case) -> str:
    values = case.model_dump(mode="json", exclude_defaults=True)
    return yaml.dump(values, Dumper=_Readable, sort_keys=False, allow_unicode=True, width=100)
