"""The local Slack's buttons, checkboxes and mentions, without a browser."""

import pytest
from block_kit import actions, beside, button, field, form, open_form, option, plain, post

from askfirst.bot.demo.personas import initials
from askfirst.bot.demo.slack.limits import check_blocks
from askfirst.bot.demo.slack.mentions import encode
from askfirst.bot.demo.slack.workspace import SlackRefusal, User
from world import GENERAL, MENTION

VIEW = button("View", "view", "1")
ROWS = [option(f"row {number}", str(number)) for number in range(11)]
SIDE = option("Good", "1")
THUMBS = {
    "type": "feedback_buttons",
    "action_id": "rate",
    "positive_button": SIDE,
    "negative_button": SIDE,
}
REFUSED = {
    "an action_id twice in a block": [actions(VIEW, button("Other", "view", "2"))],
    "the same among thumbs": [{"type": "context_actions", "elements": [THUMBS, THUMBS]}],
    "a block_id twice": [beside("a", VIEW, block_id="b"), actions(VIEW, block_id="b")],
    "an empty value": [actions(button("View", "view", ""))],
    "an accessory's long label": [beside("a", button("x" * 76, "view", "1"))],
    "two accessories": [beside("a", [VIEW, VIEW])],
    "a text box as an accessory": [beside("a", {"type": "plain_text_input", "action_id": "a"})],
    "a button as an input": [field("a", "button", text=plain("View"))],
    "no checkbox": [field("a", "checkboxes", options=[])],
    "eleven checkboxes": [field("a", "checkboxes", options=ROWS)],
    "a checkbox's long label": [field("a", "checkboxes", options=[option("x" * 76, "1")])],
    "a long description": [
        field("a", "checkboxes", options=[SIDE | {"description": plain("x" * 76)}])
    ],
    "a tick that is no option": [field("a", "checkboxes", options=[SIDE], initial_options=ROWS)],
    "an empty list of ticks": [field("a", "checkboxes", options=[SIDE], initial_options=[])],
}


@pytest.mark.parametrize("case", REFUSED)
def test_it_refuses(case):
    with pytest.raises(SlackRefusal, match="invalid_blocks"):
        check_blocks(REFUSED[case])


async def test_a_test_can_click_any_of_several_buttons_of_one_label(world, accepted):
    card = post(world, GENERAL, beside("a", VIEW), actions(VIEW | {"value": "2"}, block_id="b"))
    await world.rita.click(card, "View")
    await world.rita.click(card, "View", nth=1)
    sent = [payload["actions"][0] for payload in accepted]
    assert [(action["block_id"], action["value"]) for action in sent] == [("+0", "1"), ("b", "2")]
    with pytest.raises(SlackRefusal, match="no View button number 3"):
        await world.rita.click(card, "View", nth=2)


@pytest.mark.parametrize(
    ("typed", "ticked"), [({}, ROWS[:1]), ({"rows": ["row 2", "row 1"]}, ROWS[1:3])]
)
async def test_checkboxes_are_ticked_by_label_or_stay_as_drawn(world, accepted, typed, ticked):
    rows = field("rows", "checkboxes", options=ROWS[:10], initial_options=ROWS[:1])
    open_form(world, "URITA", form(rows))
    assert await world.rita.submit({"rows": []}) == {"rows": "Please complete this required field."}
    with pytest.raises(SlackRefusal, match="no checkbox row 10"):
        await world.rita.submit({"rows": ["row 10"]})
    await world.rita.submit(typed)
    assert accepted[0]["view"]["state"]["values"]["rows"]["value"]["selected_options"] == ticked


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("@askfirst, ask @Fay Finance.", f"{MENTION}, ask <@UFAY>."),
        ("in #general", f"in <#{GENERAL}|general>"),
        ("<@UFAY> & <!here>", "&lt;@UFAY&gt; &amp; &lt;!here&gt;"),
        ("ops@askfirst.example `@askfirst` @Fay #general-2", None),
    ],
)
async def test_only_a_whole_name_becomes_a_mention(world, typed, sent):
    assert encode(typed, world.workspace) == (sent or typed)


def test_initials_differ_however_alike_the_names():
    names = ["Lead 1", "Legal 1", "Lawyer 1", "Lead 2", "Lead 10", "Rule 1 1", "Rule 2 1"]
    found = initials(User(f"U{number}", name) for number, name in enumerate(names))
    assert len(set(found.values())) == len(names)
