"""The Slack app's manifest. `app_manifest.yml` is the Socket Mode form of this."""

import json
from urllib.parse import quote

from askfirst.storage.records import Json

COMMAND = "/askfirst"
SCOPES = {
    "app_mentions:read": "hear mentions",
    "channels:history": "check whether a post arrived before sending it again",
    "channels:read": "tell whether approvers can see a channel",
    "chat:write": "post answers and cards",
    "commands": f"offer {COMMAND}",
    "files:write": "send exports and large results as files",
    "groups:history": "check whether a post arrived in a private channel",
    "groups:read": "tell whether approvers are in a private channel",
    "im:history": "hear direct messages",
    "im:write": "send cards and private answers by direct message",
    "mpim:history": "check whether a post arrived in a group message",
    "mpim:read": "tell whether approvers are in a group message",
    "usergroups:read": "read the user groups in roles",
    "users:read": "know names, time zones and who is a guest",
    "users:read.email": "give tools the requester's email",
}
EVENTS = ("app_home_opened", "app_mention", "message.im")


def manifest(request_url: str | None = None) -> Json:
    """For Socket Mode; or for HTTP, given the address at which Slack can reach the bot."""
    url = {"request_url": request_url} if request_url else {}
    command = {
        "command": COMMAND,
        "description": "See what is waiting for you, and what you can ask",
        "usage_hint": "help",
        "should_escape": True,
    }
    return {
        "display_information": {
            "name": "askfirst",
            "description": "Looks things up at once. Changes things only after a person approves.",
            "background_color": "#14532d",
        },
        "features": {
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            "bot_user": {"display_name": "askfirst", "always_online": True},
            "slash_commands": [command | ({"url": request_url} if request_url else {})],
        },
        "oauth_config": {"scopes": {"bot": list(SCOPES)}},
        "settings": {
            "event_subscriptions": url | {"bot_events": list(EVENTS)},
            "interactivity": {"is_enabled": True} | url,
            "org_deploy_enabled": False,
            "socket_mode_enabled": not request_url,
            "token_rotation_enabled": False,
        },
    }


def creation_link(request_url: str | None = None) -> str:
    text = json.dumps(manifest(request_url), separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(text, safe='')}"
