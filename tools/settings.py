"""Field types that every part of the settings file shares."""

import json
import re
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationInfo,
)

from askfirst.language import Text
from askfirst.tools.labels import parse_labels
from askfirst.tools.tool import MAX_TITLE_CHARS, LabelRead, Tool

T = TypeVar("T")

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_SPAN = r"(\d+(?:\.\d+)?) *(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?) *"  # noqa: E501
MAX_DURATION = 3650 * 86400
USUAL_PARALLEL, MAX_PARALLEL = 16, 64


class Section(BaseModel):
    """A table of the settings file. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)


def seconds(value: Any) -> Any:
    if isinstance(value, str) and re.search(r"\d *M\b", value):
        raise ValueError(Text('M could be minutes or months. Write "30m" or "30d"'))
    if isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)?", value):
        value = float(value)
    elif isinstance(value, str) and re.fullmatch(f"(?:{_SPAN})+", value.lower()):
        spans = re.findall(_SPAN, value.lower())
        value = sum(float(count) * _UNITS[unit[0]] for count, unit in spans)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError(
            Text(
                '{value} is not a length of time. Write it like "90s", "15m" or "24h"',
                value=repr(value),
            )
        )
    if not 0 < value <= MAX_DURATION:
        raise ValueError(Text("A length of time must be above zero, and at most ten years"))
    return value


def _split_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


def resolve_path(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context["folder"] if info.context else Path.cwd()
    try:
        return folder / path.expanduser()
    except RuntimeError:
        raise ValueError(f"{path.parts[0]} is not the home folder of any user") from None


def _check_url(value: str) -> str:
    if not re.fullmatch(r"https?://[^\s/]+\S*", value):
        raise ValueError("Write a whole address, starting with https://")
    if (port := re.match(r"https?://[^/?#]*:([0-9]+)([/?#]|$)", value)) and int(port[1]) > 65_535:
        raise ValueError("Port numbers go up to 65535. Check the one in this address")
    return value


def _check_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not re.fullmatch(r"[\w-]+", name, re.A) or not re.fullmatch(r"[ -~]*", value):
            raise ValueError(f"The header {name} has a character that HTTP does not allow")
    return headers


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


def check_zone(name: str) -> str:
    """Only IANA names, since an offset or an abbreviation would ignore daylight saving."""
    zones, wanted = _zone_names(), name.strip().lower().replace(" ", "_")
    fix = 'Write a region and a city, such as "America/New_York"'
    if wanted in ("est", "mst"):  # IANA has these two, as offsets that never change.
        raise ValueError(f'"{name}" ignores daylight saving. {fix}')
    if wanted in zones:
        return zones[wanted]
    # A near miss among abbreviations is another place, and Etc/GMT+7 is seven hours behind UTC.
    places = sorted(key for key in zones if "/" in key and not key.startswith("etc/"))
    close = [key for key in places if key.endswith(f"/{wanted}")]
    if close := close or get_close_matches(wanted, places, cutoff=0.8):
        fix = f'Did you mean "{zones[close[0]]}"?'
    raise ValueError(f'"{name[:60]}" is not the name of a time zone. {fix}')


def check_title(title: object) -> str:
    if not isinstance(title, str) or len(title.splitlines()) > 1 or len(title) > MAX_TITLE_CHARS:
        raise ValueError(f"A title is one line of text, of at most {MAX_TITLE_CHARS} characters")
    return title.strip()


def check_parallel(value: Any) -> int:
    count = {True: USUAL_PARALLEL, False: 1}[value] if isinstance(value, bool) else value
    if not (isinstance(count, int) and 1 <= count <= MAX_PARALLEL):
        raise ValueError(f"`parallel` is true, or a number from 1 to {MAX_PARALLEL}")
    return count


def is_loopback(host_or_url: str) -> bool:
    host = urlsplit(host_or_url).hostname if "://" in host_or_url else host_or_url
    return host in ("localhost", "127.0.0.1", "::1")


Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_-]*$", max_length=40)]
Url = Annotated[str, AfterValidator(_check_url)]
Zone = Annotated[str, AfterValidator(check_zone)]
Headers = Annotated[dict[str, str], AfterValidator(_check_headers)]
Duration = Annotated[float, BeforeValidator(seconds)]
Many = Annotated[tuple[T, ...], BeforeValidator(_split_commas)]  # a string may stand for a list
LocalPath = Annotated[Path, AfterValidator(resolve_path)]  # relative to the settings file
Parallel = Annotated[int, BeforeValidator(check_parallel)]
Labels = Annotated[dict[str, LabelRead], BeforeValidator(parse_labels)]


class CardSettings(Section):
    """The keys of a tool's table that leave what it does, and so its fingerprint, as it is."""

    title: Annotated[str, AfterValidator(check_title)] = ""
    """What it does, in plain words, for its card. At most 80 characters."""
    labels: Labels = Field(default_factory=dict)
    """For an argument, the read that [says what its value is](tools.md#titles-and-labels):
    `{ customer_id = "crm_get_customer" }`."""
    parallel: Parallel = 1
    """How many of its writes may [run side by side](tools.md#side-by-side): up to 64, or `true`
    for 16."""
    record: Many[str] = ()
    """With `parallel`: the arguments that name a record. Writes of one record take turns."""

    def apply_to(self, tool: Tool) -> None:
        tool.title, tool.labels = self.title or tool.title, self.labels
        tool.parallel, tool.record = self.parallel, self.record


def decode_text(data: bytes) -> str:
    """The text of an operator's file. Only Unicode: a guessed code page would garble a password."""
    encoding = json.detect_encoding(data)  # by the byte order mark, or the first character's zeros
    try:
        return with_plain_newlines(data.decode(encoding))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        name = "UTF-8" if "8" in encoding else encoding[:6].upper()
        raise ValueError(f"line {line} is not {name} text. Save the file as UTF-8") from None


def with_plain_newlines(text: str) -> str:
    """Also removes the byte order mark and the end-of-file mark that Windows programs write."""
    return re.sub(r"\r+\n?", "\n", text).lstrip("\ufeff").rstrip("\x1a")
