"""The Web API's methods. Each takes the request's arguments, and returns or raises SlackRefusal."""

import json
import re
import time
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from askfirst.bot.demo.slack.limits import check_message, check_view
from askfirst.bot.demo.slack.progress_api import ProgressApi
from askfirst.bot.demo.slack.workspace import (
    APP_ID,
    BOT_ID,
    BOT_USER_ID,
    TEAM_ID,
    Channel,
    SlackRefusal,
    Workspace,
)
from askfirst.storage.records import Json

PAGE = 15  # Slack may give fewer than were asked for, and does so for some apps


class WebApi:
    def __init__(self, workspace: Workspace, scopes: set[str]) -> None:
        self._workspace = workspace
        self._scopes = scopes
        self.url = "http://127.0.0.1/"
        progress = ProgressApi(workspace, scopes, self._post)
        # `{}` in a scope stands for the kind of conversation.
        self.methods: dict[str, tuple[str | None, Callable[[Json], Json]]] = {
            "agents.sessions.setStatus": ("chat:write", progress.set_status),
            "auth.test": (None, self._auth_test),
            "chat.appendStream": ("chat:write", progress.append),
            "chat.delete": ("chat:write", progress.delete),
            "chat.startStream": ("chat:write", progress.start),
            "chat.stopStream": ("chat:write", progress.stop),
            "files.info": ("files:read", self._file),
            "reactions.add": ("reactions:write", progress.react),
            "reactions.remove": ("reactions:write", progress.unreact),
            "chat.postEphemeral": ("chat:write", self._post_ephemeral),
            "chat.postMessage": ("chat:write", self._post_message),
            "chat.update": ("chat:write", self._update),
            "conversations.history": ("{}:history", self._history),
            "conversations.info": ("{}:read", self._info),
            "conversations.members": ("{}:read", self._members),
            "conversations.open": ("im:write", self._open),
            "conversations.replies": ("{}:history", self._replies),
            "files.completeUploadExternal": ("files:write", self._share),
            "files.delete": ("files:write", self._delete_file),
            "files.getUploadURLExternal": ("files:write", self._upload_slot),
            "usergroups.users.list": ("usergroups:read", self._group),
            "users.conversations": ("channels:read", self._own_channels),
            "users.info": ("users:read", self._user),
            "views.open": (None, self._open_view),
            "views.publish": (None, self._publish_view),
            "views.update": (None, self._update_view),
        }

    def call(self, method: str, arguments: Json) -> Json:
        if method not in self.methods:
            raise SlackRefusal("unknown_method")
        scope, handler = self.methods[method]
        try:
            if scope and "{}" in scope:
                channel = self._channel(arguments)
                public = channel.members is None
                scope = scope.format(
                    "im" if channel.is_direct else "channels" if public else "groups"
                )
            if scope and scope not in self._scopes:
                raise SlackRefusal("missing_scope")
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
        if not self._channel(arguments).has_member(arguments["user"]):
            raise SlackRefusal("user_not_in_channel")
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
        message = self._workspace.find(self._writable(arguments).id, arguments["ts"])
        if message is None or "only_for" in message:
            raise SlackRefusal("message_not_found")
        if message["user"] != BOT_USER_ID:
            raise SlackRefusal("cant_update_message")
        if message.get("is_streaming"):
            raise SlackRefusal("streaming_state_conflict")
        if len(arguments.get("text", "")) > 4_000:
            raise SlackRefusal("msg_too_long")
        message |= self._content(arguments)
        self._workspace.touch()
        return {"channel": message["channel"], "ts": message["ts"], "text": message["text"]}

    def _replies(self, arguments: Json) -> Json:
        root = arguments["ts"]
        thread = [m for m in self._messages(arguments) if root in (m["ts"], m.get("thread_ts"))]
        if not thread:
            raise SlackRefusal("thread_not_found")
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
        if not self._channel(arguments).has_bot:
            raise SlackRefusal("not_in_channel")
        hidden = () if arguments.get("include_all_metadata") in ("1", True) else ("metadata",)
        return [
            {key: value for key, value in message.items() if key not in hidden}
            for message in self._workspace.messages
            if message["channel"] == arguments["channel"] and "only_for" not in message
        ]

    def _info(self, arguments: Json) -> Json:
        channel = self._channel(arguments)
        private = channel.members is not None and not channel.is_direct
        flags = {"is_im": channel.is_direct, "is_private": private, "is_member": channel.has_bot}
        flags["is_archived"] = channel.is_archived
        return {"channel": {"id": channel.id, "name": channel.name} | flags}

    def _own_channels(self, arguments: Json) -> Json:
        wants_private = "private_channel" in arguments.get("types", "")
        if wants_private and "groups:read" not in self._scopes:
            raise SlackRefusal("missing_scope")
        channels = [
            {"id": channel.id, "name": channel.name, "is_archived": channel.is_archived}
            for channel in sorted(self._workspace.channels.values(), key=lambda c: c.name)
            if channel.has_bot
            and not channel.is_direct
            and (wants_private or channel.members is None)
        ]
        return _page("channels", channels, arguments)

    def _members(self, arguments: Json) -> Json:
        members = filter(self._channel(arguments).has_member, self._workspace.users)
        return _page("members", sorted(members), arguments)

    def _open(self, arguments: Json) -> Json:
        if arguments["users"] not in self._workspace.users:
            raise SlackRefusal("user_not_found")
        return {"channel": {"id": self._workspace.direct_channel(arguments["users"])}}

    def _upload_slot(self, arguments: Json) -> Json:
        if not int(arguments["length"]):
            raise SlackRefusal("invalid_arguments")
        file = self._workspace.add_file(arguments["filename"], b"", BOT_USER_ID)
        return {"file_id": file.id, "upload_url": f"{self.url}upload/{file.id}"}

    def _file(self, arguments: Json) -> Json:
        if arguments["file"] not in self._workspace.files:
            raise SlackRefusal("file_not_found")
        return {"file": self._workspace.files[arguments["file"]].info(self.url)}

    def _delete_file(self, arguments: Json) -> Json:
        if (file := self._workspace.files.get(arguments["file"])) is None:
            raise SlackRefusal("file_not_found")
        if file.owner_id != BOT_USER_ID:
            raise SlackRefusal("cant_delete_file")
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
        if len(shared) < len(files):
            raise SlackRefusal("file_not_found")
        infos = [file.info(self.url) for file in shared]
        where = arguments | {"channel": arguments["channel_id"], "text": " "}
        self._post(where, files=list(infos))
        for file in shared:
            file.is_shared = True
        return {"files": infos}

    def _group(self, arguments: Json) -> Json:
        if arguments["usergroup"] not in self._workspace.groups:
            raise SlackRefusal("no_such_subteam")
        return {"users": self._workspace.groups[arguments["usergroup"]]}

    def _user(self, arguments: Json) -> Json:
        if arguments["user"] not in self._workspace.users:
            raise SlackRefusal("user_not_found")
        info = self._workspace.users[arguments["user"]].info()
        if "users:read.email" not in self._scopes:
            info["profile"].pop("email", None)
        return {"user": info}

    def _open_view(self, arguments: Json) -> Json:
        if arguments["trigger_id"] not in self._workspace.triggers:
            raise SlackRefusal("exchanged_trigger_id")
        user_id, issued = self._workspace.triggers.pop(arguments["trigger_id"])
        if time.monotonic() - issued > 3:
            raise SlackRefusal("expired_trigger_id")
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
        views[user_id] = view | {
            "id": view_id or f"V{self._workspace.timestamp().replace('.', '')}"
        }
        self._workspace.touch()
        return {"view": views[user_id]}

    def _channel(self, arguments: Json) -> Channel:
        channel = self._workspace.channels.get(arguments["channel"])
        if channel is None or (channel.members is not None and not channel.has_bot):
            raise SlackRefusal("channel_not_found")
        return channel

    def _writable(self, arguments: Json) -> Channel:
        channel = self._channel(arguments)
        if channel.is_archived:
            raise SlackRefusal("is_archived")
        if not channel.has_bot:
            raise SlackRefusal("not_in_channel")
        return channel

    def _content(self, arguments: Json) -> Json:
        text, blocks = arguments.get("text", ""), arguments.get("blocks", [])
        if markdown := arguments.get("markdown_text"):
            if text or blocks:
                raise SlackRefusal("markdown_text_conflict")
            blocks = [{"type": "markdown", "text": markdown}]
        if not text and not blocks:
            raise SlackRefusal("no_text")
        check_message(blocks, self._workspace.max_message_chars)
        return {"text": text[:40_000], "blocks": blocks}


def _page(key: str, items: list[Any], arguments: Json) -> Json:
    start = int(arguments.get("cursor") or 0)
    end = start + min(int(arguments.get("limit", PAGE)), PAGE)
    cursor = str(end) if end < len(items) else ""
    return {key: items[start:end], "response_metadata": {"next_cursor": cursor}}
