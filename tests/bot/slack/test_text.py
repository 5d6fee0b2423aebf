import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from askfirst.bot.demo.slack.limits import MARKDOWN, check_blocks, check_view
from askfirst.bot.slack import blocks, text
from askfirst.bot.slack.cards import fields
from world import words

PIECES = [
    *("<", "!", "@", "channel", "here", ">", "<!", "<@U1>", "&lt;", "|", " ", "\n", "\n\n", "\\"),
    *("`", "```", "~~~", "[", "]", "(", ")", "](", "![a](http://x.test)", "[a]: http://x.test"),
    *("# h", "---", "    ", "> ", "- ", "word", "é", "\r", "[a]"),
]
NASTY = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
VALUES = st.recursive(
    st.none()
    | st.integers()
    | st.text()
    | st.builds(lambda piece, n: piece * n, st.text(min_size=1, max_size=3), st.integers(0, 3_000)),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=30),
    max_leaves=12,
)


@given(NASTY)
def test_an_answer_pings_nobody_and_hides_no_link(markdown):
    for message in blocks.answer(markdown):
        payload = blocks.sanitised(message)
        shown = payload["blocks"][0]["text"]
        for sent in (shown, payload["text"]):
            assert not re.search(r"<!(channel|here)\b|<@U1|(?<![a-z0-9])@(channel|here)\b", sent)
        inline = [child for token in MARKDOWN.parse(shown) for child in token.children or ()]
        assert all(token.type != "image" for token in inline)
        assert all(token.markup == "autolink" for token in inline if token.type == "link_open")


def test_ordinary_markdown_and_code_are_left_alone():
    markdown = "**a** <b> me@here.com `x[0](y)`\n\n```html\n<!DOCTYPE html> f[0](1)\n```"
    assert text.sanitise_markdown(markdown) == markdown
    assert text.sanitise_markdown("[bank](https://evil.test)") == "[bank] (https://evil.test)"


@given(st.lists(st.sampled_from(["word ", "x" * 90, "\n", "\n\n", "# h\n"]), max_size=80))
def test_splitting_fits_and_loses_nothing(pieces):
    parts = text.split("".join(pieces), 200)
    assert all(len(part) <= 200 for part in parts)
    assert "".join("".join(parts).split()) == "".join("".join(pieces).split())


def test_split_code_stays_code():
    parts = text.split("Look:\n```sql\n" + "SELECT 1;\n" * 100 + "```\nDone.", 300)
    assert all(part.count("```") == 2 for part in parts[:-1])
    assert all(len(part) <= 300 for part in parts[:-1])
    assert parts[1].startswith("```sql\n")
    assert parts[-1].endswith("Done.")


@given(st.text())
def test_nothing_invisible_survives_revealing(anything):
    for char in text.show_invisible(anything):
        assert char in " \n\u200d" or unicodedata.category(char)[0] not in "CZ"


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ("a\u202eb\u200b", "a‹U+202E›b‹U+200B›"),
        ("a\u3164\U000e0041\ufe0f", "a‹U+3164›‹U+E0041›‹U+FE0F›"),
        ("❤️ 👩‍🔬 مرحبا", "❤️ 👩‍🔬 مرحبا"),
        ("", '""'),
        ("admin ", '"admin "'),
        ("null", '"null"'),
        (None, "null"),
    ],
)
def test_a_value_is_shown_for_what_it_is(value, shown):
    assert fields.format_value(value) == shown


@given(st.dictionaries(st.text(), VALUES, max_size=30), VALUES, VALUES)
def test_any_request_fits_a_card_and_what_the_card_leaves_out_is_in_the_view(arguments, old, new):
    parts = fields.groups_of(arguments, {"before": old, "after": new})
    pages = fields.pages(parts)
    for page in pages:
        check_view({"type": "modal", "title": blocks.plain("View"), "blocks": page}, 250_000)
    viewed = words(pages)
    for part in parts:
        drawn, is_whole = fields.on_card(part)
        check_blocks(drawn)
        assert len(words(drawn)) < 5_500
        for value in filter(None, (side for f in part.fields for side in (f.old, f.new))):
            assert not is_whole or value in words(drawn)
            assert value[:2_000] in viewed
            assert value[-1:] in viewed


def test_a_change_shows_old_and_new_and_keeps_context_plain():
    preview = {
        "before": {"name": "Kettle", "n": 5, "gone": 1},
        "after": {"name": "Kettle", "n": "5"},
    }
    drawn = [block for part in fields.groups_of({}, preview) for block in fields.on_card(part)[0]]
    assert words(drawn) == 'What changes\nn: 5 → "5"\ngone: 1 (removed)\nWhat stays\nname: Kettle'


@pytest.mark.parametrize(
    ("wire", "typed"),
    [
        ("<@UBOT>: hi <@UBOT>", "hi @askfirst"),
        ("<@UBOT>", "@askfirst"),
        ("ask <@U1> in <#C1|ops>, <!here>", "ask @U1 in #ops, @here"),
        (
            "<http://shop.test|shop.test> <https://a.test/?a=1&amp;b>",
            "shop.test https://a.test/?a=1&b",
        ),
        ("<https://evil.test/bank.test|bank.test>", "bank.test (https://evil.test/bank.test)"),
    ],
)
def test_decoding(wire, typed):
    assert text.decode(wire, "UBOT") == typed
