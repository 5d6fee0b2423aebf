"""What the model is shown of another system's schema matches what the gate accepts."""

import pytest

from askfirst.tools.tool import InvalidArguments
from providers.tools import Echo, object_of

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
DRAFT_4 = {"$schema": "http://json-schema.org/draft-04/schema#"}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
A, B = object_of({"a": TEXT}), object_of({"b": TEXT})


def shown(schema):
    return Echo("odd", schema).schema["properties"]


@pytest.mark.parametrize(
    "schema",
    [
        {"anyOf": [{"anyOf": [A, B]}]},
        {"allOf": [{"anyOf": [A]}, {"oneOf": [B]}]},
        {"anyOf": [A], "oneOf": [B]},
        A | {"if": {"required": ["a"]}, "then": {"$ref": "#/$defs/b"}, "$defs": {"b": B}},
        A | {"dependentSchemas": {"a": B}},
        A | DRAFT_7 | {"dependencies": {"a": B, "b": ["a"]}},
        object_of({"a": TEXT, "b": TEXT}) | {"type": ["object", "null"]},
    ],
)
def test_an_argument_is_offered_wherever_the_root_defines_it(schema):
    assert shown(schema) == {"a": TEXT, "b": TEXT}
    assert Echo("odd", schema).validate({"a": "x", "b": "y"}).exact == {"a": "x", "b": "y"}


def test_every_alternative_of_a_discriminator_is_offered_and_each_is_still_checked():
    options = [
        object_of({"action": {"const": "open"}, "title": TEXT}, required=["title"]),
        object_of({"action": {"const": "close"}, "id": WHOLE}, required=["id"]),
    ]
    tool = Echo("odd", {"type": "object", "oneOf": options})
    assert tool.schema["properties"]["action"] == {
        "anyOf": [{"enum": ["open"]}, {"enum": ["close"]}]
    }
    with pytest.raises(InvalidArguments):
        tool.validate({"action": "close", "title": "x"})


def test_an_alternative_that_only_requires_an_argument_leaves_its_type():
    schema = object_of({"a": TEXT, "b": TEXT}, anyOf=[{"required": ["a"]}, {"required": ["b"]}])
    assert shown(schema) == {"a": TEXT, "b": TEXT}


def test_an_alternative_does_not_narrow_what_the_root_allows():
    schema = object_of({"a": TEXT}, anyOf=[object_of({"a": {"const": "x"}}), {"required": ["b"]}])
    assert shown(schema)["a"] == TEXT


def test_a_property_that_two_parts_describe_keeps_both():
    parts = [object_of({"id": WHOLE}), object_of({"id": {"minimum": 1}}), {"required": ["id"]}]
    assert shown({"allOf": parts}) == {"id": WHOLE | {"minimum": 1}}


def test_a_tuple_of_an_older_draft_keeps_its_positions():
    pair = {"type": "array", "items": [{"$ref": "#/definitions/n"}, TEXT]}
    schema = object_of({"pair": pair}, definitions={"n": WHOLE}, **DRAFT_7)
    assert shown(schema)["pair"]["prefixItems"] == [WHOLE, TEXT]


def test_an_exclusive_bound_of_draft_4_is_described_by_its_number():
    schema = object_of({"n": WHOLE | {"minimum": 0, "exclusiveMinimum": True}}, **DRAFT_4)
    assert shown(schema) == {"n": WHOLE | {"description": "Above 0."}}


def test_conditions_see_a_decimal_as_a_number_in_any_alternative():
    decimal = {"anyOf": [{"type": "number"}, TEXT]}
    schema = {"oneOf": [object_of({"sum": decimal}), object_of({"sum": {"type": "null"}})]}
    assert Echo("odd", schema).validate({"sum": "19.50"}).plain == {"sum": 19.5}
