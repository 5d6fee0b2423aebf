"""What a PostgreSQL plan, from EXPLAIN (VERBOSE, FORMAT JSON), reads. No I/O."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from askfirst.tools.tool import Json
from askfirst.tools.values import walk

WHOLE_ROW = "*"
_NAME = r'"(?:[^"]|"")*"|[a-z_][a-z0-9_]*'
_REFERENCE = re.compile(
    rf"'(?:[^']|'')*'|::(?:{_NAME})|(?:(?P<alias>{_NAME})\.)?(?P<column>{_NAME}|(?<=\.)\*)(?![(\w])"
)
_EXPRESSION_KEYS = ("Output", "Filter", "Cond", "Key", "Keys", "Call", "Order By", "Parameters")
# These nodes select their own columns, so a scan below one outputs every column, used or not.
_PROJECTING_NODES = frozenset(
    [
        *("Aggregate", "Group", "WindowAgg", "Result", "ProjectSet"),
        *("Nested Loop", "Hash Join", "Merge Join"),
    ]
)

Relation = tuple[str, str]  # schema and name


@dataclass(frozen=True)
class Reads:
    relations: frozenset[Relation]
    columns: frozenset[tuple[Relation, str]]  # may also hold words that are not columns


def reads_in(plan: Json) -> Reads:
    nodes = list(_nodes(plan, parent_projects=False))
    scans = {
        node["Alias"]: (node["Schema"], node["Relation Name"])
        for node, _ in nodes
        if "Relation Name" in node
    }
    columns = set()
    for node, parent_projects in nodes:
        for expression in _expressions(node, parent_projects=parent_projects):
            for found in _REFERENCE.finditer(expression):
                if not found["column"]:
                    continue
                if found["alias"]:
                    relation = scans.get(_unquoted(found["alias"]))
                else:  # a plan of one table leaves its name out
                    relation = next(iter(scans.values())) if len(scans) == 1 else None
                if relation:
                    columns.add((relation, _unquoted(found["column"])))
    return Reads(frozenset(scans.values()), frozenset(columns))


def _nodes(node: Json, *, parent_projects: bool) -> Iterator[tuple[Json, bool]]:
    """Each node, and whether the node above names the columns that it takes from it."""
    yield node, parent_projects
    kind = node["Node Type"]
    projects = kind in _PROJECTING_NODES or (kind == "Materialize" and parent_projects)
    for child in node.get("Plans", ()):
        is_input = child.get("Parent Relationship") in ("Outer", "Inner")
        yield from _nodes(child, parent_projects=projects and is_input)


def _expressions(node: Json, *, parent_projects: bool) -> Iterator[str]:
    for key, value in node.items():
        if key.endswith((*_EXPRESSION_KEYS, "Sets")):
            for expression in (item for item in walk(value) if isinstance(item, str)):
                is_column = re.fullmatch(rf"(?:(?:{_NAME})\.)?(?:{_NAME})", expression)
                if not (key == "Output" and parent_projects and is_column):
                    yield expression


def _unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if name.startswith('"') else name
