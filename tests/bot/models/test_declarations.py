"""Properties of declarations, over generated schemas."""

import json
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from askfirst.bot.demo.gemini.rules import violations
from askfirst.bot.models.declarations import Declaration
from askfirst.tools.tool import DefinitionError
from providers import messages, responses
from providers.tools import Echo, object_of

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
NAMES = st.sampled_from(
    ["a", "a[]", "$a", "a_2", "$ref", "ref", "", "名", "é", "e", "x" * 65, "type", "\ud83d"]
)
VALUES = st.sampled_from(
    [
        *(None, True, False, 0, -1, 1.5, 2**63, float("inf"), "", "(?=a)", "#", "\ud83d"),
        *("object", "array", "string", "date", [], [""], ["a", "a"], ["$a"], [None, 1]),
        *(["object", "null"], {}, {"$ref": "#"}),
    ]
)
KEYWORDS = st.sampled_from(
    [
        *("type", "enum", "const", "default", "description", "required", "pattern", "format"),
        *("minimum", "exclusiveMinimum", "minLength", "maxItems", "uniqueItems", "$ref", "items"),
        *("properties", "additionalProperties", "anyOf", "prefixItems", "dependencies", "$schema"),
    ]
)
FLAT = st.dictionaries(KEYWORDS, VALUES, max_size=2)


def around(inner):
    one = st.sampled_from(["items", "additionalProperties", "not", "then"])
    many = st.sampled_from(["anyOf", "oneOf", "allOf", "prefixItems", "items"])
    holding = st.one_of(
        st.dictionaries(NAMES, inner, max_size=4).map(object_of),
        st.dictionaries(one, inner, max_size=2),
        st.dictionaries(many, st.lists(inner, max_size=2), max_size=2),
    )
    return st.builds(dict.__or__, FLAT, holding)


SCHEMAS = st.recursive(FLAT, around, max_leaves=6)


def require_accepted(schema):
    json.dumps(schema, allow_nan=False, ensure_ascii=False).encode()
    messages.check_schema("tools.0", schema)
    responses.check_schema("odd", schema)
    tools = [{"functionDeclarations": [{"name": "odd", "parametersJsonSchema": schema}]}]
    body = {"tools": tools, "contents": [{"parts": [{"text": "hi"}]}]}
    assert list(violations(body, bool)) == []


@seeded
@given(SCHEMAS)
def test_any_schema_is_declared_in_a_form_that_every_provider_accepts(schema):
    require_accepted(Declaration(schema).schema)


@seeded
@given(SCHEMAS)
def test_a_foreign_tool_is_either_accepted_or_skipped_with_a_reason(schema):
    with suppress(DefinitionError):
        require_accepted(Declaration(Echo("odd", schema).schema).schema)


def schema_of(value):
    if isinstance(value, dict):
        return object_of({name: schema_of(item) for name, item in value.items()})
    if isinstance(value, list):
        return {"type": "array", "items": {"anyOf": [{"type": "null"}, *map(schema_of, value)]}}
    return {"type": "integer"}


ARGUMENTS = st.recursive(
    st.integers(0, 9),
    lambda inner: st.dictionaries(NAMES, inner, max_size=5) | st.lists(inner, max_size=2),
    max_leaves=10,
)


@seeded
@given(st.dictionaries(NAMES, ARGUMENTS))
def test_aliases_read_back_as_the_real_names(arguments):
    declaration = Declaration(schema_of(arguments))
    aliased = declaration.with_aliases(arguments)
    assert aliased.keys() == declaration.schema["properties"].keys()
    assert declaration.with_real_names(aliased) == arguments


def test_the_keys_of_a_free_form_object_are_not_taken_for_aliases():
    declaration = Declaration(object_of({"$top": {}, "labels": {"type": "object"}}))
    given = {"top": 1, "labels": {"top": "shelf"}}
    assert declaration.with_real_names(given) == {"$top": 1, "labels": {"top": "shelf"}}
