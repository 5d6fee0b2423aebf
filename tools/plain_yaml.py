"""A YAML loader that gives only JSON values."""

import re

import yaml

from askfirst.tools.tool import Json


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
