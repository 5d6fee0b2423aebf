"""Finding the channel that a person means by an id, a name or a link."""

import re
from urllib.parse import parse_qs, urlsplit

from askfirst.bot.slack.api import SlackError
from askfirst.bot.slack.live.tracking import TrackingApi
from askfirst.bot.slack.settings import ConnectionProblem
from askfirst.storage.records import Json
from askfirst.tools.registry import suggestion

INVITE = "Type /invite @askfirst there."
_FORMS = "Give a channel's name, its id (such as C0123ABCD) or a link to it."
_ID = re.compile(r"[CG][A-Z0-9]{2,}")
_PERSON_OR_DIRECT = re.compile(r"@.+|<@.+|[DUW](?=.*\d)[A-Z0-9]{8,}")


async def find_channel(api: TrackingApi, typed: str) -> Json:
    """One that the bot can post in. Raises ConnectionProblem, or SlackError."""
    wanted = _id_or_name(typed.strip())
    if _PERSON_OR_DIRECT.fullmatch(wanted):
        raise ConnectionProblem(f"Samples in a direct message would notify its reader. {_FORMS}")
    channel = await _by_id(api, wanted) or await _by_name(api, wanted)
    if channel.get("is_archived"):
        raise ConnectionProblem(f"#{channel['name']} is archived. Choose another channel.")
    if not channel.get("is_member", True):  # a list of the bot's own channels leaves it out
        raise ConnectionProblem(f"The bot is not in #{channel['name']}. {INVITE}")
    return channel


def _id_or_name(typed: str) -> str:
    if mention := re.fullmatch(r"<#(\w+)(\|.*)?>", typed):
        return mention[1]
    if not typed.lstrip("#"):
        raise ConnectionProblem(f"No channel was named. {_FORMS}")
    if "/" not in typed:
        return typed
    try:
        link = urlsplit(typed.strip("<>"))
    except ValueError:
        raise ConnectionProblem(f"{typed} is not a link. {_FORMS}") from None
    if in_path := re.search(r"/(?:archives|messages|client/\w+)/([\w-]+)", link.path):
        return in_path[1]
    query = parse_qs(link.query)
    if in_query := query.get("channel") or query.get("id"):
        return in_query[0]
    raise ConnectionProblem(f"{typed} does not lead to a channel. {_FORMS}")


async def _by_id(api: TrackingApi, wanted: str) -> Json | None:
    if not _ID.fullmatch(wanted):
        return None
    try:
        return await api.channel(wanted)
    except SlackError as error:
        if error.code != "channel_not_found":
            raise
    return None  # it may be a name in capitals


async def _by_name(api: TrackingApi, wanted: str) -> Json:
    channels = await api.own_channels()
    by_name = {channel["name"].lower(): channel for channel in channels}
    by_id = {channel["id"].lower(): channel for channel in channels}
    name = wanted.removeprefix("#").lower()
    if channel := by_name.get(name) or by_id.get(name):
        return channel
    said = " (channel_not_found)" if _ID.fullmatch(wanted) else ""
    advice = suggestion(name, by_name) or f" Check the spelling. {INVITE}"
    raise ConnectionProblem(f"The bot is in no channel {wanted}{said}.{advice}")
