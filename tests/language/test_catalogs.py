"""The catalogues that ship, and an operator's own."""

import ast
import re

import pytest

import catalog
from askfirst.bot.config.errors import SettingsError
from askfirst.bot.config.loader import load
from askfirst.language import Text, local, speaking, stored, tr, tr_plural
from askfirst.language.catalogs import TRANSLATED, Languages, forms, shipped_catalog
from proposals import PRICE
from world import buttons, words

APPROVE = 'msgid "Approve"\nmsgstr "Go ahead, café"\n'
PLURALS = 'msgid ""\nmsgstr "Plural-Forms: nplurals={};"\n'


def with_file(world, content, name="en.po", top=""):
    (folder := world.folder / "words").mkdir(exist_ok=True)
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return f'translations = "words"\n{top}'


@pytest.mark.parametrize("code", TRANSLATED)
def test_a_catalogue_has_every_message_and_no_other(code):
    """If this fails, run `make translations`, and fill in the empty entries."""
    entries = [message for message in shipped_catalog(code) if message.id]
    assert {message.id for message in entries} ^ set(catalog.messages()) == set()
    assert [m.id for m in entries if m.fuzzy or not all(forms(m.string))] == []


def test_only_code_that_draws_for_slack_translates_at_once():
    """Elsewhere the words may be for the log or the model, whatever language a task inherited."""
    for folder in ("storage", "tools", "bot"):
        for path in (catalog.ROOT / folder).rglob("*.py"):
            if not {"slack", "demo"} & set(path.relative_to(catalog.ROOT).parts):
                assert not re.search(r"\b(tr|tr_plural)\(", path.read_text(encoding="utf-8")), path


def test_no_message_is_built_before_it_is_looked_up():
    for path in (catalog.ROOT / "bot").rglob("*.py"):
        for call in filter(catalog.is_translating, ast.walk(ast.parse(path.read_bytes()))):
            assert not isinstance(call.args[0], ast.JoinedStr | ast.BinOp), (path, call.lineno)


def test_a_text_is_english_until_it_is_shown_and_survives_storage():
    rows = Text("{count:,} row", "{count:,} rows", count=5_000)
    text = stored.from_json(stored.to_json(Text("{rows} in all", rows=rows)))
    with speaking(Languages("id", {}).shared):
        assert str(ValueError(text)) == "5,000 rows in all"
        assert local(str(ValueError(text))) == "Seluruhnya 5.000 baris"
        assert local("{rows} in all") == "{rows} in all"


def test_a_value_is_never_read_as_a_message():
    assert tr("Reason: {text}", text="{text} {0.__class__}") == "Reason: {text} {0.__class__}"
    assert tr_plural("{count:,} row", "{count:,} rows", count=1) == "1 row"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_one_message_is_reworded_by_a_file_of_two_lines(world, encoding):
    await world.start(top=with_file(world, APPROVE.replace("\n", "\r\n").encode(encoding)))
    card = await world.rita.proposes(PRICE)
    assert list(buttons(card))[:2] == ["Go ahead, café", "Deny"]
    await world.admin.clicks(card, "Go ahead, café")
    assert world.states == ["done"]


async def test_a_rewording_of_indonesian_keeps_the_rest_of_it(world):
    await world.start(top=with_file(world, APPROVE, "id.po", 'language = "id"'))
    assert list(buttons(await world.rita.proposes(PRICE)))[:2] == ["Go ahead, café", "Tolak"]


async def test_a_language_is_added_from_the_printed_file_with_its_own_plurals(world):
    _, printed = await world.command("messages", "pl", "--containing", "messages a minute")
    for number, form in enumerate(["wiadomość", "wiadomości (kilka)", "wiadomości (wiele)"]):
        printed = printed.replace(f'[{number}] ""', f'[{number}] "{{count}} {form}"')
    top = with_file(world, printed, "pl.po", 'language = "pl"')
    await world.start("[limits]\nturns_per_user_per_minute = 2", top=top)
    answers = [world.answers(await world.rita.asks("hi", "Hi.")) for _ in range(3)]
    assert answers[-1] == ["2 wiadomości (kilka)"]


async def test_a_tools_title_is_translated_and_an_unused_entry_is_reported(world):
    await world.start()
    title = world.tools.get("set_price").title
    content = f'msgid "{title}"\nmsgstr "Reprice"\n\nmsgid "Aprove"\nmsgstr "Yes"\n'
    world.configure(top=with_file(world, content))
    assert "at line 4 are not used" in await world.admin.runs("reload")
    assert "Needs approval: Reprice" in words(await world.rita.proposes(PRICE))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('msgid "{count:,} row"\nmsgstr "{count:,} line"', "each needs its msgid_plural"),
        (f'msgctxt "card"\n{APPROVE}', "each has a msgctxt"),
    ],
)
async def test_an_entry_that_can_never_be_found_is_reported(world, content, cause):
    await world.start()
    world.configure(top=with_file(world, content))
    assert cause in await world.admin.runs("reload")


async def test_a_translated_description_is_a_hint_and_can_be_searched(world):
    content = (
        'msgid "In dollars."\nmsgstr "In USD."\n'
        'msgid "Change one product\'s price."\nmsgstr "Reprice."\n'
    )
    await world.start(top=with_file(world, content))
    await world.rita.runs("run refund_order")
    assert "In USD." in str(world.rita.form)
    assert "set_price" in await world.rita.runs("tools reprice")
    assert "not used" not in await world.admin.runs("reload")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("en.po", 'msgid "Request #{id}"\nmsgstr "Request"', "line 1: its translation lacks {id}"),
        ("en.po", 'msgid "Request #{id}"\nmsgstr "{id} {id.real}"', "has {id.real}, which"),
        ("en.po", 'msgid "Request #{id}"\nmsgstr "{id} {"', "without the other"),
        ("en.po", 'msgid "Approve"\nmsgstr “Yes”', "line 2 is not like"),
        ("en.po", 'msgid "Approve"\nmsgstr "Say "yes""', "line 2 is not like"),
        ("en.po", 'msgid "Approve"\nmsgstring "No"', "line 2"),
        ("en.po", APPROVE.encode("cp1252"), "Save the file as UTF-8"),
        ("en.po", APPROVE * 2, "line 3 has the same msgid as line 1"),
        ("en.po", 'msgid "Approve"\nmsgstr " "', "line 1: its translation is only spaces"),
        ("fr.po", PLURALS.format("2; plural=(n >)"), "Plural-Forms is wrong"),
        ("fr.po", PLURALS.format("2; plural=(1/n)"), "Plural-Forms is wrong"),
        ("fr.po", PLURALS.format("2; plural=n"), "Plural-Forms is wrong"),
        ("fr.po", PLURALS.format("INTEGER; plural=EXPRESSION"), "its header is wrong"),
        ("french.po", APPROVE, '"french" is not the code of a language'),
        ("fr.po.txt", APPROVE, "with a file such as fr.po"),
    ],
)
async def test_a_wrong_file_is_refused_with_its_cause(world, name, content, cause):
    with pytest.raises(SettingsError, match=re.escape(cause)):
        load(world.configure(top=with_file(world, content, name)), world.variables)


async def test_a_language_with_no_messages_is_refused(world):
    with pytest.raises(SettingsError, match="askfirst messages fr"):
        load(world.configure(top='language = "fr"'), world.variables)
