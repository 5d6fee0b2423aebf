"""The quick check of a schema gives jsonschema's own verdict."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft4Validator, Draft202012Validator, SchemaError

from askfirst.tools.schema_check import check_schema
from askfirst.tools.tool import DefinitionError
from providers.tools import Echo, object_of

KEYWORDS = [
    *Draft202012Validator.VALIDATORS,
    *("description", "title", "default", "$defs", "definitions", "readOnly", "x-note", "other"),
]
VALUES = [
    *(True, 1, 1.0, 1.5, 0, -1, None, "string", "text"),
    *([], ["a"], ["a", "a"], [1], [{}], [{"type": 5}], ({},)),
    *({}, {"type": 5}, {"a": {}}, {"a": 5}, {"a": {"type": 5}}),
]


def problem(check, *arguments, **options):
    try:
        check(*arguments, **options)
    except SchemaError as error:
        return error.message
    return None


def assert_same_verdict(schema, dialect=Draft202012Validator):
    expected = problem(dialect.check_schema, schema, format_checker=None)
    assert problem(check_schema, dialect, schema) == expected


@pytest.mark.parametrize("keyword", KEYWORDS)
def test_each_keyword_takes_the_values_that_jsonschema_allows(keyword):
    for value in VALUES:
        assert_same_verdict({keyword: value})


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    st.recursive(
        st.sampled_from(VALUES),
        lambda inner: st.dictionaries(st.sampled_from(KEYWORDS), inner, max_size=3),
        max_leaves=4,
    )
)
def test_keywords_together_and_nested_get_the_same_verdict(schema):
    assert_same_verdict({"properties": {"a": {"anyOf": [schema]}}})


def test_an_older_draft_is_judged_by_its_own_rules():
    assert_same_verdict({"exclusiveMinimum": 5}, Draft4Validator)


def nested(depth, **keywords):
    schema = {}
    for _ in range(depth):
        schema = object_of({"a": schema}) | keywords
    return schema


def test_a_schema_that_is_nested_very_deep_is_refused():
    with pytest.raises(DefinitionError, match="nested too deep"):
        Echo("odd", nested(200))


def test_lists_of_types_that_multiply_are_refused_before_they_are_written_out():
    with pytest.raises(DefinitionError, match="over 50,000 characters"):
        Echo("odd", object_of({"a": nested(25, type=["object", "array", "string"])}))
