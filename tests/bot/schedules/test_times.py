"""Cron lines, on ordinary days and on both nights of daylight saving."""

import random
from datetime import UTC, datetime
from itertools import islice

import pytest

from askfirst.bot.schedules import times
from askfirst.tools.settings import check_zone

BERLIN = "Europe/Berlin"


def stamp(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


def coming(cron, after, count):
    found = islice(times.times_after(cron, BERLIN, stamp(after)), count)
    return [f"{datetime.fromtimestamp(at, UTC):%d %H:%M}" for at in found]


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("30 2 * * *", "2027-03-27T12:00", ["28 01:00", "29 00:30"]),
        ("0,30 2,3 * * *", "2027-03-27T12:00", ["28 01:00", "28 01:30", "29 00:00"]),
        ("30 2 * * *", "2027-10-30T12:00", ["31 00:30", "01 01:30"]),
        ("30 2 * * *", "2027-10-31T01:10", ["01 01:30"]),  # from the second 02:10
        ("0 * * * *", "2027-10-30T23:30", ["31 00:00", "31 01:00", "31 02:00"]),
    ],
)
def test_a_time_fires_once_when_the_clocks_change(cron, after, expected):
    assert coming(cron, after, len(expected)) == expected


def test_the_latest_time_is_never_one_that_would_not_have_fired():
    chance = random.Random(1)
    for _ in range(300):
        cron = chance.choice(["30 2 * * *", "0 * * * *", "0,30 1-3 * * *", "*/20 2 * * *"])
        night = stamp(chance.choice(["2027-03-27T22:00", "2027-10-30T22:00"]))
        now = night + chance.randrange(40) * 600 + chance.choice([0, 0.5, 61])
        all_times = islice(times.times_after(cron, BERLIN, night - 3 * 86_400), 100)
        assert times.latest_by(cron, BERLIN, now) == max(at for at in all_times if at <= now)


@pytest.mark.parametrize(
    ("typed", "line"),
    [
        (" 0  9 * *\tmon ", "0 9 * * mon"),
        ("@Daily", "0 0 * * *"),
        ("@midnight", "0 0 * * *"),
        ("0 9 * * Monday, Thurs", "0 9 * * Mon,Thu"),
        ("0 9 1 January ?", "0 9 1 Jan *"),
        ("0 9 * * MON\N{EN DASH}FRI", "0 9 * * MON-FRI"),
        ("0 9 * * SAT-SUN", "0 9 * * SAT-7"),
        ("*/60 */24 * * *", "*/60 */24 * * *"),
    ],
)
def test_a_line_is_read_as_people_type_it(typed, line):
    assert times.check_cron(typed) == line


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("0 0 9 * * MON", "five fields"),
        ("every monday", "five fields"),
        ("0 25 * * *", "Bad hour"),
        ("0 9 * * MONTAG", "Bad day-of-week"),
        ("0 22-2 * * *", "cannot wrap"),
        ("*/90 * * * *", "counts minutes only up to 60"),
        ("0 */36 * * *", "counts hours only up to 24"),
        ("0 9 * * MON/14", "counts weekdays only up to 7"),
        ("0 9 31 2 *", "Bad day-of-month"),
    ],
)
def test_a_wrong_line_names_its_fault(typed, cause):
    with pytest.raises(ValueError, match=cause):
        times.check_cron(typed)


def test_a_weekend_includes_its_sunday():
    assert coming(times.check_cron("0 9 * * Sat-Sunday"), "2027-02-01", 3) == [
        "06 08:00",
        "07 08:00",
        "13 08:00",
    ]


@pytest.mark.parametrize(
    ("typed", "zone"), [(" america/new york ", "America/New_York"), ("utc", "UTC"), ("CET", "CET")]
)
def test_a_zone_is_read_as_people_type_it(typed, zone):
    assert check_zone(typed) == zone


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("EST", "ignores daylight saving"),
        ("MST", "ignores daylight saving"),
        ("New York", 'Did you mean "America/New_York"'),
        ("Europe/Berlim", 'Did you mean "Europe/Berlin"'),
        *(
            (typed, "Write a region and a city")
            for typed in ("PST", "IST", "GMT+7", "UTC-5", "Mumbai", "Pacific Standard Time")
        ),
    ],
)
def test_a_wrong_zone_is_never_pointed_to_another_wrong_one(typed, advice):
    with pytest.raises(ValueError, match=advice):
        check_zone(typed)
