"""Regenerate the tables in docs/settings.md from the settings models: `make docs`."""

import ast
import inspect
import json
import tomllib
import typing
from itertools import pairwise
from pathlib import Path

from askfirst.bot.config.settings import Settings
from askfirst.tools.settings import Duration, Section
from askfirst.tools.sources.base import SourceSettings
from askfirst.tools.sources.email.settings import EmailSettings
from askfirst.tools.sources.oauth.settings import OAuthSettings
from askfirst.tools.sources.plugins import GROUP, SourceTypes

PAGE = Path(__file__).with_name("settings.md")
MARK = "<!-- Generated below by `make docs`, from the docstrings of the settings models. -->"


def built_in_sources():
    """The name of each source type, by its settings class."""
    project = tomllib.loads((PAGE.parents[1] / "pyproject.toml").read_text())["project"]
    return {
        SourceTypes().load(name).settings_class: name for name in project["entry-points"][GROUP]
    }


def field_docs(model):
    docs = {}
    for base in reversed(model.__mro__[: model.__mro__.index(Section)]):
        for field, doc in pairwise(ast.parse(inspect.getsource(base)).body[0].body):
            if isinstance(field, ast.AnnAssign) and isinstance(doc, ast.Expr):
                docs[field.target.id] = " ".join(doc.value.value.split())
    return docs


def tables_in(annotation, path):
    if annotation is SourceSettings:
        yield from ((path, model) for model in built_in_sources())
    elif isinstance(annotation, type) and issubclass(annotation, Section):
        yield path, annotation
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    suffix = {dict: ".NAME", tuple: "[]"}.get(origin, "")
    for argument in arguments:
        yield from tables_in(argument, path + suffix)


def default_of(field):
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if value in (None, "", (), {}):
        return ""
    if typing.get_args(Duration)[1] in field.metadata or Duration in typing.get_args(
        field.annotation
    ):
        units = ((86400, "d"), (3600, "h"), (60, "m"), (1, "s"))
        value = next(f"{value // size:g}{unit}" for size, unit in units if value % size == 0)
    return f"`{json.dumps(value, default=str)}`"


def describe(model, path, source=None):
    title = f"`[[{path[:-2]}]]`" if path.endswith("[]") else f"`[{path.replace('[]', '')}]`"
    if source := built_in_sources().get(model, source):
        types = '"mcp"`, `"openapi"` or `"email"' if model is OAuthSettings else f'"{source}"'
        title += f" with `type = {types}`"
    yield f"## {title if path else 'The top of the file'}\n"
    yield "| Key | Default | Meaning |\n|---|---|---|"
    docs, inner = field_docs(model), []
    for name, field in model.model_fields.items():
        tables = list(tables_in(field.annotation, f"{path}.{name}".lstrip(".")))
        is_one_or_a_list = len(tables) == 2 and tables[0][1] is tables[1][1]
        inner += tables[:1] if is_one_or_a_list else tables
        if name in docs or not (tables or (name, path) == ("type", "sources.NAME")):
            yield f"| `{field.alias or name}` | {default_of(field)} | {docs[name]} |"
    yield ""
    for inner_path, table in inner:
        if table is not OAuthSettings or model is EmailSettings:  # once, after its last user
            yield from describe(table, inner_path, source)


def page():
    return "\n".join([PAGE.read_text().partition(MARK)[0] + MARK, "", *describe(Settings, "")])


if __name__ == "__main__":
    PAGE.write_text(page())
