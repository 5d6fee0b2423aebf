"""The Web API's methods. Each takes the request's arguments, and returns or raises SlackRefusal."""

import json
import re
import secrets
import time
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from askfirst.bot.demo.slack.limits import check_message, check_view
from askfirst.bot.demo.slack.workspace import (
    APP_ID,
    BOT_ID,
    BOT_USER_ID,
    TEAM_ID,
    Channel,
    SlackRefusal,
    Workspace,
    require,
)
from askfirst.storage.records import Json

PAGE_SIZE = 15  # Slack may give fewer than were asked for, and does so for some apps
_STATUSES = ("processing", "active", "suspended", "closed")


class WebApi:
    def __init__(self, workspace: Workspace, scopes: set[str]) -> None:
        self._workspace = workspace
        self._scopes = scopes
        self.url = "http://127.0.0.1/"
        # `{}` in a scope stands for the kind of conversation.
        self.methods: dict[str, tuple[str | None, Callable[[Json], Json]]] = {
            "agents.sessions.setStatus": ("chat:write", self._set_status),
            "auth.test": (None, self._auth_test),
            "chat.appendStream": ("chat:write", self._append_stream),
            "chat.delete": ("chat:write", self._delete),
            "chat.postEphemeral": ("chat:write", self._post_ephemeral),
            "chat.postMessage": ("chat:write", self._post_message),
            "chat.startStream": ("chat:write", self._start_stream),
            "chat.stopStream": ("chat:write", self._stop_stream),
            "chat.update": ("chat:write", self._update),
            "conversations.history": ("{}:history", self._history),
            "conversations.info": ("{}:read", self._info),
            "conversations.members": ("{}:read", self._members),
            "conversations.open": ("im:write", self._open),
            "conversations.replies": ("{}:history", self._replies),
            "files.completeUploadExternal": ("files:write", self._share),
            "files.delete": ("files:write", self._delete_file),
            "files.getUploadURLExternal": ("files:write", self._upload_slot),
            "files.info": ("files:read", self._file),
            "reactions.add": ("reactions:write", self._react),
            "reactions.remove": ("reactions:write", self._unreact),
            "usergroups.users.list": ("usergroups:read", self._group),
            "users.conversations": ("channels:read", self._own_channels),
            "users.info": ("users:read", self._user),
            "users.lookupByEmail": ("users:read.email", self._user_with_email),
            "views.open": (None, self._open_view),
            "views.publish": (None, self._publish_view),
            "views.update": (None, self._update_view),
        }

    def call(self, method: str, arguments: Json) -> Json:
        require(method in self.methods, "unknown_method")
        scope, handler = self.methods[method]
        try:
            if scope and "{}" in scope:
                scope = scope.format(self._channel(arguments).kind)
            require(not scope or scope in self._scopes, "missing_scope")
            return handler(arguments)
        except KeyError:
            raise SlackRefusal("invalid_arguments") from None

    def _auth_test(self, arguments: Json) -> Json:
        names = {"url": self.url, "team": "Local Slack", "user": "askfirst"}
        return names | {"team_id": TEAM_ID, "user_id": BOT_USER_ID, "bot_id": BOT_ID}

    def _post_message(self, arguments: Json) -> Json:
        if arguments["channel"] in self._workspace.users:
            arguments["channel"] = self._workspace.direct_channel(arguments["channel"])
        metadata = arguments.get("metadata")
        if metadata and not re.fullmatch(r"[\w-]+", metadata["event_type"]):
            metadata = None
        message = self._post(arguments, metadata=metadata)
        self._workspace.notify(message)
        return {"channel": message["channel"], "ts": message["ts"], "message": message}

    def _post_ephemeral(self, arguments: Json) -> Json:
        require(self._channel(arguments).has_member(arguments["user"]), "user_not_in_channel")
        message = self._post(arguments, only_for=arguments["user"])
        thread_ts = message.get("thread_ts")
        if thread_ts and not self._workspace.has_replies(message["channel"], thread_ts):
            self._workspace.messages.remove(message)  # Slack says ok, and shows nothing
        return {"message_ts": message["ts"]}

    def _post(self, arguments: Json, **fields: Any) -> Json:
        channel = self._writable(arguments)
        fields |= self._content(arguments) | {"bot_id": BOT_ID, "app_id": APP_ID}
        return self._workspace.post(
            channel.id, BOT_USER_ID, thread_ts=arguments.get("thread_ts"), **fields
        )

    def _update(self, arguments: Json) -> Json:
        self._writable(arguments)
        message = self._message(arguments)
        require("only_for" not in message, "message_not_found")
        require(message["user"] == BOT_USER_ID, "cant_update_message")
        require(not message.get("is_streaming"), "streaming_state_conflict")
        require(len(arguments.get("text", "")) <= 4_000, "msg_too_long")
        message |= self._content(arguments)
        return {"channel": message["channel"], "ts": message["ts"], "text": message["text"]}

    def _react(self, arguments: Json) -> Json:
        reactions = self._message(arguments, "timestamp").setdefault("reactions", [])
        require(arguments["name"] not in reactions, "already_reacted")
        reactions.append(arguments["name"])
        return {}

    def _unreact(self, arguments: Json) -> Json:
        message = self._message(arguments, "timestamp")
        require(arguments["name"] in message.get("reactions", ()), "no_reaction")
        message["reactions"].remove(arguments["name"])
        return {}

    def _delete(self, arguments: Json) -> Json:
        require(arguments["channel"] in self._workspace.channels, "channel_not_found")
        message = self._message(arguments)
        require("only_for" not in message, "message_not_found")
        require(message["user"] == BOT_USER_ID, "cant_delete_message")
        self._workspace.messages.remove(message)
        return {}

    def _set_status(self, arguments: Json) -> Json:
        require("assistant:write" in self._scopes, "feature_disabled")
        require(arguments["status"] in _STATUSES, "invalid_arguments")
        root = self._message(arguments | {"channel": arguments["channel_id"]}, "thread_ts")
        root["status"] = arguments["status"]
        return {}

    def _start_stream(self, arguments: Json) -> Json:
        user = self._workspace.users.get(arguments.get("recipient_user_id", ""))
        is_named = user and user.info()["team_id"] == arguments.get("recipient_team_id")
        require(is_named or arguments["channel"].startswith("D"), "missing_recipient_team_id")
        self._message(arguments, "thread_ts")
        message = self._post(arguments | {"markdown_text": " "}, is_streaming=True)
        message["blocks"][0]["text"] = ""
        return {"ts": message["ts"], "channel": message["channel"]}

    def _append_stream(self, arguments: Json) -> Json:
        require(len(arguments["markdown_text"]) <= 12_000, "msg_too_long")
        self._streaming(arguments)["blocks"][0]["text"] += arguments["markdown_text"]
        return {}

    def _stop_stream(self, arguments: Json) -> Json:
        status = arguments.get("session_status") or "active"
        require(status in _STATUSES, "invalid_arguments")
        message = self._streaming(arguments)
        del message["is_streaming"]
        self._message(message, "thread_ts")["status"] = status
        return {}

    def _streaming(self, arguments: Json) -> Json:
        message = self._message(arguments)
        require(message.get("is_streaming"), "message_not_in_streaming_state")
        return message

    def _message(self, arguments: Json, key: str = "ts") -> Json:
        """A message that the caller is about to change."""
        message = self._workspace.find(arguments["channel"], arguments[key])
        self._workspace.touch()
        return message

    def _replies(self, arguments: Json) -> Json:
        root = arguments["ts"]
        thread = [m for m in self._messages(arguments) if root in (m["ts"], m.get("thread_ts"))]
        require(thread, "thread_not_found")
        oldest = Decimal(arguments.get("oldest") or 0)
        latest = Decimal(arguments.get("latest") or "inf")
        ends = (oldest, latest) if arguments.get("inclusive") in ("1", True) else ()
        replies = [
            m for m in thread[1:] if oldest < (ts := Decimal(m["ts"])) < latest or ts in ends
        ]
        page = _page("messages", replies, arguments)
        return page | {"messages": [thread[0], *page["messages"]]}

    def _history(self, arguments: Json) -> Json:
        top = [message for message in self._messages(arguments) if "thread_ts" not in message]
        return _page("messages", top[::-1], arguments)

    def _messages(self, arguments: Json) -> list[Json]:
        require(self._channel(arguments).has_bot, "not_in_channel")
        hidden = () if arguments.get("include_all_metadata") in ("1", True) else ("metadata",)
        return [
            {key: value for key, value in message.items() if key not in hidden}
            for message in self._workspace.messages
            if message["channel"] == arguments["channel"] and "only_for" not in message
        ]

    def _info(self, arguments: Json) -> Json:
        return {"channel": self._channel(arguments).info()}

    def _own_channels(self, arguments: Json) -> Json:
        wants_private = "private_channel" in arguments.get("types", "")
        require(not wants_private or "groups:read" in self._scopes, "missing_scope")
        kinds = ("channels", "groups") if wants_private else ("channels",)
        by_name = sorted(self._workspace.channels.values(), key=lambda channel: channel.name)
        joined = [c.info() for c in by_name if c.has_bot and c.kind in kinds]
        return _page("channels", joined, arguments)

    def _members(self, arguments: Json) -> Json:
        members = filter(self._channel(arguments).has_member, self._workspace.users)
        return _page("members", sorted(members), arguments)

    def _open(self, arguments: Json) -> Json:
        require(arguments["users"] in self._workspace.users, "user_not_found")
        return {"channel": {"id": self._workspace.direct_channel(arguments["users"])}}

    def _upload_slot(self, arguments: Json) -> Json:
        require(int(arguments["length"]), "invalid_arguments")
        file = self._workspace.add_file(arguments["filename"], b"", BOT_USER_ID)
        return {"file_id": file.id, "upload_url": f"{self.url}upload/{file.id}"}

    def _file(self, arguments: Json) -> Json:
        require(arguments["file"] in self._workspace.files, "file_not_found")
        return {"file": self._workspace.files[arguments["file"]].info(self.url)}

    def _delete_file(self, arguments: Json) -> Json:
        require(arguments["file"] in self._workspace.files, "file_not_found")
        file = self._workspace.files[arguments["file"]]
        require(file.owner_id == BOT_USER_ID, "cant_delete_file")
        del self._workspace.files[file.id]
        # The message that shared it stays, with a tombstone in the file's place.
        for message in self._workspace.messages:
            for index, shared in enumerate(message.get("files", ())):
                if shared["id"] == file.id:
                    message["files"][index] = {"id": file.id, "mode": "tombstone"}
        self._workspace.touch()
        return {}

    def _share(self, arguments: Json) -> Json:
        files = [self._workspace.files.get(one["id"]) for one in json.loads(arguments["files"])]
        shared = [file for file in files if file and file.data and not file.is_shared]
        require(len(shared) == len(files), "file_not_found")
        infos = [file.info(self.url) for file in shared]
        where = arguments | {"channel": arguments["channel_id"], "text": " "}
        self._post(where, files=list(infos))
        for file in shared:
            file.is_shared = True
        return {"files": infos}

    def _group(self, arguments: Json) -> Json:
        require(arguments["usergroup"] in self._workspace.groups, "no_such_subteam")
        return {"users": self._workspace.groups[arguments["usergroup"]]}

    def _user(self, arguments: Json) -> Json:
        require(arguments["user"] in self._workspace.users, "user_not_found")
        info = self._workspace.users[arguments["user"]].info()
        locale = info.pop("locale", "en-US")
        if str(arguments.get("include_locale")).lower() in ("1", "true"):
            info["locale"] = locale
        if "users:read.email" not in self._scopes:
            info["profile"].pop("email", None)
        return {"user": info}

    def _user_with_email(self, arguments: Json) -> Json:
        """Slack finds neither deactivated accounts nor those of other organisations."""
        users = (user.info() for user in self._workspace.users.values())
        own = [user for user in users if not user["deleted"] and user["team_id"] == TEAM_ID]
        found = [u for u in own if u["profile"].get("email", "").lower() == arguments["email"]]
        require(bool(found), "users_not_found")
        return {"user": found[0]}

    def _open_view(self, arguments: Json) -> Json:
        require(arguments["trigger_id"] in self._workspace.triggers, "exchanged_trigger_id")
        user_id, issued = self._workspace.triggers.pop(arguments["trigger_id"])
        require(time.monotonic() - issued <= 3, "expired_trigger_id")
        return self._show(self._workspace.modals, user_id, arguments["view"])

    def _update_view(self, arguments: Json) -> Json:
        for user_id, view in self._workspace.modals.items():
            if view["id"] == arguments["view_id"]:
                return self._show(self._workspace.modals, user_id, arguments["view"], view["id"])
        raise SlackRefusal("not_found")

    def _publish_view(self, arguments: Json) -> Json:
        return self._show(self._workspace.homes, arguments["user_id"], arguments["view"])

    def _show(self, views: dict[str, Json], user_id: str, view: Json, view_id: str = "") -> Json:
        check_view(view, self._workspace.max_view_bytes)
        views[user_id] = view | {"id": view_id or f"V{secrets.token_hex(8).upper()}"}
        self._workspace.touch()
        return {"view": views[user_id]}

    def _channel(self, arguments: Json) -> Channel:
        require(arguments["channel"] in self._workspace.channels, "channel_not_found")
        channel = self._workspace.channels[arguments["channel"]]
        require(channel.has_bot or channel.members is None, "channel_not_found")
        return channel

    def _writable(self, arguments: Json) -> Channel:
        channel = self._channel(arguments)
        require(not channel.is_archived, "is_archived")
        require(channel.has_bot, "not_in_channel")
        return channel

    def _content(self, arguments: Json) -> Json:
        text, blocks = arguments.get("text", ""), arguments.get("blocks", [])
        if markdown := arguments.get("markdown_text"):
            require(not text and not blocks, "markdown_text_conflict")
            blocks = [{"type": "markdown", "text": markdown}]
        require(text or blocks, "no_text")
        check_message(blocks, self._workspace.max_message_chars)
        return {"text": text[:40_000], "blocks": blocks}


def _page(key: str, items: list[Any], arguments: Json) -> Json:
    start = int(arguments.get("cursor") or 0)
    end = start + min(int(arguments.get("limit", PAGE_SIZE)), PAGE_SIZE)
    cursor = str(end) if end < len(items) else ""
    return {key: items[start:end], "response_metadata": {"next_cursor": cursor}}
