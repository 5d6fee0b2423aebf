"""A YAML loader that gives only JSON values."""

import re

import yaml

from askfirst.tools.tool import Json


class PlainYaml(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """As in YAML 1.2, `no`, `on`, 12:30 and dates stay text."""

    yaml_implicit_resolvers: Json = {}  # noqa: RUF012


for _tag, _pattern in {
    "bool": "true|false|True|False",
    "null": "null|~|",
    "int": "-?(0|[1-9][0-9]*)",
    "float": r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?",
    "merge": "<<",
}.items():
    PlainYaml.add_implicit_resolver(
        f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None
    )
