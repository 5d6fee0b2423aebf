import pytest
from hypothesis import given
from hypothesis import strategies as st

from askfirst.bot.demo.slack.limits import check_blocks, check_view
from askfirst.bot.slack import blocks
from askfirst.bot.slack.cards import fields
from world import words

VALUES = st.recursive(
    st.none()
    | st.integers()
    | st.text()
    | st.builds(lambda piece, n: piece * n, st.text(min_size=1, max_size=3), st.integers(0, 3_000)),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=30),
    max_leaves=12,
)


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
    groups = fields.groups_of(arguments, {"before": old, "after": new})
    pages = fields.pages(groups)
    for page in pages:
        check_view({"type": "modal", "title": blocks.plain("View"), "blocks": page}, 250_000)
    viewed = words(pages)
    for group in groups:
        drawn, is_whole = fields.on_card(group)
        check_blocks([blocks.rich(*drawn)] if drawn else [])
        assert len(words(drawn)) < 5_500
        for value in filter(None, (side for f in group.fields for side in (f.old, f.new))):
            assert not is_whole or value in words(drawn)
            assert value[:2_000] in viewed
            assert value[-1:] in viewed


def test_a_change_shows_old_and_new_and_keeps_context_plain():
    preview = {
        "before": {"name": "Kettle", "n": 5, "gone": 1},
        "after": {"name": "Kettle", "n": "5"},
    }
    drawn = [block for group in fields.groups_of({}, preview) for block in fields.on_card(group)[0]]
    assert words(drawn) == 'What changes\nn: 5 → "5"\ngone: 1 (removed)\nWhat stays\nname: Kettle'


def test_no_page_parts_a_row_from_its_number():
    values = [fields.note("account", "A"), fields.note("cents", "5")]
    pages = fields.pages([fields.FieldGroup(f"Row {number}", values) for number in range(100)])
    assert sum(map(len, pages)) == 300
    assert ["Row" in str(page[0]) for page in pages] == [True] * 4
