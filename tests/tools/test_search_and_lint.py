"""Keeping the tool list good and small."""

import json
from typing import Annotated

import pytest
from pydantic import Field

from askfirst import read_tool, write_tool
from askfirst.bot.config.errors import SettingsError
from askfirst.bot.demo.gemini.server import call
from askfirst.tools import lint
from askfirst.tools.foreign import simplify_schema, tool_name
from askfirst.tools.functions import FunctionTool
from askfirst.tools.registry import LATER, SCHEDULE
from askfirst.tools.tool import DefinitionError, Kind


def named(name, description):
    def body() -> str:
        return name

    body.__doc__ = description
    return FunctionTool(body, Kind.READ, name=name)


MANY = [named(f"meter_{n}", f"Read meter number {n}.") for n in range(600)]
INVOICES = named("billing_listOverdueInvoices", "Those past their date.")
PAY = named("hr_pay", "Overdue salaries and invoices.")


async def test_among_many_tools_the_model_searches_and_keeps_what_it_found(world):
    rule = '[[rules]]\ntools = "hr_*"\nusers = ["leads"]\naction = "allow"\n'
    await world.start(rule, tools=[*MANY, INVOICES, PAY])
    thread = await world.rita.asks(
        "siapa belum bayar?",
        call("search_tools", query='overdue "invoice* OR'),
        call(INVOICES.name),
    )
    assert world.offered == [SCHEDULE, "search_tools", INVOICES.name]
    assert "hr_pay" not in str(world.request)
    assert world.result == {"output": INVOICES.name}
    await world.rita.asks("and what is the stock of kettles?", "Let me see.", thread=thread)
    assert {INVOICES.name, "check_stock"} <= set(world.offered)
    assert len(set(world.offered) - {LATER, SCHEDULE}) < 10


async def test_a_person_who_may_use_few_of_them_gets_those_and_no_search(world):
    await world.start('[[rules]]\ntools = "meter_*"\naction = "deny"', tools=MANY)
    await world.rita.asks("hello", "Hello.")
    assert len(set(world.offered) - {LATER, SCHEDULE}) == 9
    assert "search_tools" not in world.offered


async def test_a_rule_on_everything_does_not_stop_the_search(world):
    await world.start('[[rules]]\napprovers = ["finance"]', tools=MANY)
    await world.rita.asks("hm", call("search_tools", query="meter_77"))
    assert world.result["output"][0]["name"] == "meter_77"


async def test_a_name_clash_is_an_error_that_names_both_sources(world):
    with pytest.raises(SettingsError, match=r"Two tools are called .*`shop` and `again`"):
        await world.start('[sources.again]\ntype = "shop"')


def test_a_foreign_schema_is_made_plain():
    original = {
        "$schema": "x",
        "allOf": [{"$ref": "#/$defs/base"}, {"properties": {"kind": {"const": "a"}}}],
        "properties": {"n": {"type": ["number", "null"], "exclusiveMinimum": 0}, "any": True},
        "$defs": {"base": {"properties": {"title": {"type": "array"}}, "required": ["title"]}},
    }
    assert simplify_schema(original) == {
        "type": "object",
        "required": ["title"],
        "properties": {
            "title": {"type": "array", "items": {}},
            "kind": {"enum": ["a"]},
            "n": {"description": "Above 0.", "anyOf": [{"type": "number"}, {"type": "null"}]},
            "any": {},
        },
    }
    assert len({tool_name("s", "é." * 70 + end) for end in "ab"}) == 2


def test_references_that_multiply_are_refused_not_followed():
    twice = {str(n): {"anyOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(60)}
    with pytest.raises(DefinitionError, match="parts"):
        simplify_schema({"$ref": "#/$defs/0", "$defs": twice | {"60": {}}})


def test_lint_flags_each_fault_and_leaves_good_tools_alone():
    @write_tool
    def pay(order_id: int, amount: float, tip: Annotated[int, Field(gt=0, le=9)]) -> None:
        """Pay the supplier of one order."""

    @read_tool
    def wide(
        a: str, b: str, c: str, d: str, e: str, f: str, g: str, h: str, i: str, j: str, k: str
    ):
        """Filter parcels by anything."""

    silent = named("silent", "x")
    silent.description = ""
    tools = [
        pay,
        wide,
        silent,
        named("get_user", "Get the user."),
        named("crm_delete_lead", "Remove one lead for good."),
        named("get_refund_status", "Return whether a refund has been paid out."),
        named("refund_state", "Return whether the refund has been paid out."),
        named("look_up_order", "Return one order and its customer."),
    ]
    assert [(finding.tool, finding.check) for finding in lint.findings(tools)] == [
        ("pay", "unbounded-number"),
        ("wide", "too-many-parameters"),
        ("silent", "no-description"),
        ("get_user", "vague-description"),
        ("crm_delete_lead", "read-named-like-write"),
        ("refund_state", "read-named-like-write"),
        ("refund_state", "near-identical"),
    ]


async def test_the_command_lists_kinds_and_rules_and_the_shop_lints_clean(world):
    world.configure('[[rules]]\ntools = "set_price"\napprovers = "finance"\nquorum = 2')
    listed = {
        tool["name"]: tool for tool in json.loads((await world.command("tools", "--json"))[1])
    }
    assert listed["set_price"]["rules"] == ["rule 1: asks 2 of finance"]
    assert (listed["check_stock"]["kind"], listed["check_stock"]["source"]) == ("read", "shop")
    assert await world.command("tools", "lint") == (0, "Nothing to look at, in 9 tools.\n")
