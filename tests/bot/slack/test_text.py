import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from askfirst.bot.demo.slack.limits import MARKDOWN
from askfirst.bot.slack import blocks, text

PIECES = [
    *("<", "!", "@", "channel", "here", ">", "<!", "<@U1>", "&lt;", "|", " ", "\n", "\n\n", "\\"),
    *("`", "```", "~~~", "[", "]", "(", ")", "](", "![a](http://x.test)", "[a]: http://x.test"),
    *("# h", "---", "    ", "> ", "- ", "word", "é", "\r", "[a]"),
]
NASTY = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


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
def test_nothing_invisible_is_left_unmarked(anything):
    for char in text.show_invisible(anything):
        assert char in " \n\u200d" or unicodedata.category(char)[0] not in "CZ"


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
