"""What a function's decorator says about its card."""

import pytest

from askfirst import read_tool, write_tool
from askfirst.tools.sources.base import Source, SourceSettings, SourceUnavailable
from askfirst.tools.sources.email.settings import EmailSettings
from askfirst.tools.sources.email.source import EmailSource
from askfirst.tools.sources.python.source import load_file, tools_in
from askfirst.tools.sources.shop.settings import ShopSettings
from askfirst.tools.sources.shop.source import ShopSource
from askfirst.tools.sources.supervisor import run_sources
from askfirst.tools.tool import DefinitionError, LabelRead, as_title


@read_tool
def get_customer(id: int, verbose: bool = False):
    """Get a customer."""


@read_tool
def search(name: str = "", city: str = ""):
    """Search."""


@read_tool
def get_seat(row: int, customer_id: str):
    """Get a seat."""


@read_tool
def get_many(ids: list[int]):
    """Get several."""


def closing(**options):
    @write_tool(**options)
    def close(customer_id: str):
        """Close an account."""

    return close


class Given(Source):
    def __init__(self, name, tools):
        super().__init__(name, SourceSettings(type="given"), str)
        self.tools = tools

    async def run(self, publish):
        if not self.tools:
            raise SourceUnavailable("It is down.")
        publish(self.tools)


async def errors_with(labels):
    reads = Given("reads", [get_customer, search, get_seat])
    sources = [Given("mine", [closing(labels=labels)]), reads, Given("crm", [])]
    async with run_sources(sources) as (_, errors):
        return errors


def test_a_tool_has_no_title_label_or_statement_by_default():
    tool = closing()
    assert tool.title == ""
    assert not tool.labels
    assert tool.statement({"customer_id": "1"}) == ""


@pytest.mark.parametrize(
    ("given", "parsed"),
    [
        ("get_customer", LabelRead("get_customer")),
        (get_customer, LabelRead("get_customer")),
        (
            {"tool": "search", "argument": "name", "field": "a.b"},
            LabelRead("search", "name", "a.b"),
        ),
    ],
)
def test_a_label_is_a_name_a_tool_or_a_table(given, parsed):
    assert closing(labels={"customer_id": given}).labels == {"customer_id": parsed}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"title": "x" * 81}, "at most 80"),
        ({"title": "two\nlines"}, "one line"),
        ({"title": 5}, "one line of text"),
        ({"labels": ["customer_id"]}, "Name a read for each argument"),
        ({"labels": {"customer_id": {"field": "name"}}}, "needs a name as its `tool`"),
        ({"labels": {"customer_id": {"tool": "a", "feild": "b"}}}, "no key `feild`"),
    ],
)
def test_a_malformed_option_is_refused(options, cause):
    with pytest.raises(DefinitionError, match=cause):
        closing(**options)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ({"customer": "get_customer"}, "no such argument. Did you mean `customer_id`?"),
        ({"customer_id": "get_custmer"}, "no read called `get_custmer`. Did you mean"),
        ({"customer_id": "close"}, "`close` is a write"),
        ({"customer_id": "search"}, "any of: name, city. Set `argument`"),
        ({"customer_id": {"tool": "search", "argument": "nam"}}, "no argument `nam`"),
        ({"customer_id": "get_seat"}, "also needs `row`"),
    ],
)
async def test_a_wrong_name_in_a_label_is_an_error_of_its_source(labels, cause):
    assert cause in (await errors_with(labels))["mine"]


@pytest.mark.parametrize("read", ["get_customer", "crm_get"])
async def test_a_label_may_name_a_read_of_another_source_even_one_that_is_down(read):
    assert await errors_with({"customer_id": read}) == {}


@pytest.mark.parametrize(
    ("read", "argument", "value", "expected"),
    [
        (get_customer, None, 7, {"id": 7}),
        (get_customer, None, "7", {"id": 7}),
        (get_customer, None, "007", {"id": "007"}),
        (get_seat, None, 7, {"customer_id": "7"}),
        (get_many, None, 7, {"ids": [7]}),
        (search, "city", "Oslo", {"city": "Oslo"}),
    ],
)
def test_the_read_is_given_the_value_in_the_form_that_it_takes(read, argument, value, expected):
    assert LabelRead(read.name, argument).arguments_for(read, "customer_id", value) == expected


@pytest.mark.parametrize(
    ("plain", "titled"),
    [
        ("", '(title="Zahlen, bitte (€)")'),
        ("(timeout=5)", '(title="Pay", timeout=5)'),
        ("(timeout=5)", '(\n    timeout=5,\n    labels={"to": "who"},\n)'),
    ],
)
@pytest.mark.parametrize("indent", ["", "    "])
def test_a_title_or_a_label_leaves_the_fingerprint_alone(tmp_path, plain, titled, indent):
    def fingerprint(name, options):
        code = f'@write_tool{options}\ndef pay(to: str):\n    """Pay."""\n'
        code = "".join(indent + line for line in code.splitlines(keepends=True))
        path = tmp_path / f"{name}.py"
        path.write_text(f"from askfirst import write_tool\n{'if True:' if indent else ''}\n{code}")
        return tools_in(load_file(path, name))[0].fingerprint

    assert fingerprint("titled", titled) == fingerprint("plain", plain)
    assert fingerprint("other", "(title='Pay', timeout=6)") != fingerprint("plain", plain)


def test_foreign_text_becomes_one_short_line():
    assert as_title(" Pay\n\tthe\u202e bill\0") == "Pay the bill"
    assert as_title("x" * 500) == "x" * 79 + "…"


def test_mail_has_a_title_and_takes_labels():
    settings = EmailSettings(
        type="email", host="localhost", sender="a@example.com", labels={"to": "who"}
    )
    tool = EmailSource("email", settings, str).send_tool()
    assert tool.title == "Send an email"
    assert tool.labels == {"to": LabelRead("who")}


async def test_every_write_of_the_shop_has_a_title(tmp_path):
    tools = []
    await ShopSource("shop", ShopSettings(type="shop", database=tmp_path / "s.db"), str).run(
        tools.extend
    )
    assert [tool.title for tool in tools if tool.kind == "write"] == [
        "Change a price",
        "Refund an order",
        "Cancel a refund",
        "Delete a customer",
    ]
