import pytest

from askfirst.bot.admin.controls import CommandError
from askfirst.bot.admin.filters import parse_filter, split_line
from askfirst.storage.log import Filter

DAY = 86_400
NOW = 10 * DAY + 3_600


def read(line, *, writes=False):
    return parse_filter(NOW, split_line(line), writes=writes)


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("<@USAM|Sam Staff> denied", Filter(user="USAM", state="denied")),
        ("—user USAM --tool=pay", Filter(user="USAM", tool="pay")),
        ("Tool: “pay” STATE:`Done`", Filter(tool="pay", state="done")),
        ("since 2 days", Filter(since=NOW - 2 * DAY)),
        ("since:1970-01-02 01:00 until:1970-01-03", Filter(since=DAY + 3_600, until=3 * DAY)),
        ("today", Filter(since=10 * DAY)),
    ],
)
def test_filters_are_read_as_people_type_them(line, wanted):
    assert read(line) == wanted


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("<@USAM> <@URITA>", "Give only one"),
        ("@sam", "not a person"),
        ("state:skipped", "Only a sheet's rows"),
        ("since:9999-12-31T23:59-23:00", "not a time"),
        ("since:", "no value"),
        ("since:1d until:7d", "ends .7d. before it starts"),
    ],
)
def test_a_filter_that_cannot_be_followed_is_refused(line, advice):
    with pytest.raises(CommandError, match=advice):
        read(line)


def test_writes_can_be_filtered_by_the_state_of_a_sheets_row():
    assert read("skipped", writes=True) == Filter(state="skipped")


async def test_when_nothing_matches_it_says_why(world):
    await world.start()
    for line, why in {
        "export xlsx": "There is no tool called xlsx. The formats are csv and jsonl.",
        "export writs": "Did you mean writes?",
        "export tool:refund_ordr": "Did you mean refund_order?",
        "log refund_ordr": "Did you mean refund_order?",
        "log page 9": "There is no page 9",
    }.items():
        assert why in await world.admin.runs(line)
