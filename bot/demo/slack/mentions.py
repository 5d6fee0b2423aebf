"""Turns what a person typed into Slack's encoding, as Slack's composer does."""

import html
import re

from askfirst.bot.demo.slack.workspace import BOT_USER_ID, Workspace


def encode(typed: str, workspace: Workspace) -> str:
    """A whole @name or #channel becomes a mention, unless it is in an address or in backticks."""
    mentions = {"@askfirst": f"<@{BOT_USER_ID}>"}
    for user in workspace.users.values():
        mentions[f"@{_escape(user.name)}"] = f"<@{user.id}>"
    for channel in workspace.channels.values():
        if not channel.is_direct:
            mentions[f"#{channel.name}"] = f"<#{channel.id}|{channel.name}>"
    names = "|".join(map(re.escape, sorted(mentions, key=len, reverse=True)))
    pattern = rf"`[^`]+`|(?<![\w/])(?:{names})(?![.-]?\w)"
    return re.sub(pattern, lambda found: mentions.get(found[0], found[0]), _escape(typed))


def _escape(text: str) -> str:
    return html.escape(text, quote=False)
