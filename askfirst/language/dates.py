"""Days and times in words."""

from datetime import datetime

from askfirst.language.text import Text

WEEKDAYS = (
    *(Text("Monday"), Text("Tuesday"), Text("Wednesday"), Text("Thursday")),
    *(Text("Friday"), Text("Saturday"), Text("Sunday")),
)
MONTHS = (
    *(Text("January"), Text("February"), Text("March"), Text("April"), Text("May")),
    *(Text("June"), Text("July"), Text("August"), Text("September"), Text("October")),
    *(Text("November"), Text("December")),
)


def in_words(at: datetime) -> Text:
    return Text(
        "{weekday} {day} {month} {year} at {time}",
        weekday=WEEKDAYS[at.weekday()],
        day=at.day,
        month=MONTHS[at.month - 1],
        year=at.year,
        time=f"{at:%H:%M}",
    )
