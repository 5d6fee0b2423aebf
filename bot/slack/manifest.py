"""The Slack app's manifest. `app_manifest.yml` is the Socket Mode form of this."""

import json
from urllib.parse import quote

from askfirst.storage.records import Json

COMMAND = "/askfirst"
SCOPES = {
    "app_mentions:read": "receive mentions",
    "channels:history": "read threads, and receive follow-ups",
    "channels:read": "tell whether approvers can see a channel",
    "chat:write": "post answers and cards",
    "commands": f"offer {COMMAND}",
    "files:read": "read attached files",
    "files:write": "send exports and large results as files",
    "groups:history": "read threads in private channels",
    "groups:read": "tell whether approvers are in a private channel",
    "im:history": "receive direct messages",
    "im:write": "send cards and private answers by direct message",
    "mpim:history": "read threads in group messages",
    "mpim:read": "tell whether approvers are in a group message",
    "reactions:write": "show that it is working",
    "usergroups:read": "read the user groups in roles",
    "users:read": "know names, time zones and who is a guest",
    "users:read.email": "give tools the requester's email, and find people by theirs",
}
EVENTS = (
    "app_home_opened",
    "app_mention",
    *(f"message.{kind}" for kind in ("channels", "groups", "im", "mpim")),
)
AGENT_SCOPE, AGENT_EVENT = "assistant:write", "agent_session_stopped"
_ABOUT = "Looks things up at once. Changes things only after a person approves."
_AGENT_VIEW = {
    "agent_description": _ABOUT,
    "suggested_prompts": [
        {"title": "What can you look up?", "message": "What can you look up for me?"},
        {
            "title": "What can you change?",
            "message": "What can you change, and how is it approved?",
        },
    ],
}


def manifest(request_url: str | None = None, *, agent: bool = False) -> Json:
    """For Socket Mode; or for HTTP, given the address at which Slack can reach the bot."""
    url = {"request_url": request_url} if request_url else {}
    events = [*EVENTS, AGENT_EVENT] if agent else [*EVENTS]
    command = {
        "command": COMMAND,
        "description": "See what is waiting for you, and what you can ask",
        "usage_hint": "help",
        "should_escape": True,
    }
    return {
        "display_information": {
            "name": "askfirst",
            "description": _ABOUT,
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
            **({"agent_view": _AGENT_VIEW} if agent else {}),
        },
        "oauth_config": {"scopes": {"bot": [*SCOPES, AGENT_SCOPE] if agent else [*SCOPES]}},
        "settings": {
            "event_subscriptions": url | {"bot_events": events},
            "interactivity": {"is_enabled": True} | url,
            "org_deploy_enabled": False,
            "socket_mode_enabled": not request_url,
            "token_rotation_enabled": False,
        },
    }


def creation_link(request_url: str | None = None, *, agent: bool = False) -> str:
    text = json.dumps(manifest(request_url, agent=agent), separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(text, safe='')}"
