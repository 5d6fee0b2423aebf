"""The local Slack's state: people, channels, messages and open forms."""

import asyncio
import json
import mimetypes
import re
import secrets
import time
from dataclasses import dataclass, field

from askfirst.storage.records import Json

TEAM_ID, APP_ID, BOT_ID, BOT_USER_ID = "TLOCAL", "ALOCAL", "BLOCAL", "UASKFIRST"
_MENTION = re.compile(r'(?:<@|"user_id": ")(\w+)')


class SlackRefusal(Exception):
    """An error that Slack would give, by its code."""


def require(condition: object, code: str) -> None:
    if not condition:
        raise SlackRefusal(code)


@dataclass
class User:
    id: str
    name: str
    title: str = ""
    fields: Json = field(default_factory=dict)  # these override the fields of users.info

    def info(self) -> Json:
        handle = self.name.split()[0].lower()
        profile = {"real_name": self.name, "title": self.title, "email": f"{handle}@example.com"}
        flags = ("deleted", "is_bot", "is_admin", "is_restricted", "is_ultra_restricted")
        about = {"id": self.id, "team_id": TEAM_ID, "name": handle, "real_name": self.name}
        zone = {"tz": "UTC", "tz_offset": 0}
        return about | zone | dict.fromkeys(flags, False) | {"profile": profile} | self.fields


@dataclass
class Channel:
    id: str
    name: str
    members: set[str] | None = None  # None: public
    has_bot: bool = True
    is_archived: bool = False
    absent: set[str] = field(default_factory=set)  # who has not joined it, if it is public

    def info(self) -> Json:
        about = {"id": self.id, "name": self.name, "is_archived": self.is_archived}
        kinds = {"is_im": self.is_direct, "is_private": self.kind == "groups"}
        return about | kinds | {"is_member": self.has_bot}

    def has_member(self, user_id: str) -> bool:
        return user_id not in self.absent if self.members is None else user_id in self.members

    @property
    def is_direct(self) -> bool:
        return self.id.startswith("D")

    @property
    def kind(self) -> str:
        """As the names of scopes have it."""
        return "im" if self.is_direct else "channels" if self.members is None else "groups"


@dataclass
class File:
    id: str
    name: str
    data: bytes
    owner_id: str = ""
    is_shared: bool = False

    def info(self, host: str) -> Json:
        kind = mimetypes.guess_type(self.name)[0] or "application/octet-stream"
        about = {"id": self.id, "name": self.name, "mimetype": kind, "size": len(self.data)}
        return about | {"url_private_download": f"{host}files/{self.id}"}


@dataclass
class Workspace:
    users: dict[str, User] = field(default_factory=dict)
    groups: dict[str, list[str]] = field(default_factory=dict)
    channels: dict[str, Channel] = field(default_factory=dict)
    messages: list[Json] = field(default_factory=list)  # `only_for` marks a private reply
    files: dict[str, File] = field(default_factory=dict)
    modals: dict[str, Json] = field(default_factory=dict)  # by user
    homes: dict[str, Json] = field(default_factory=dict)
    triggers: dict[str, tuple[str, float]] = field(default_factory=dict)  # unused; user and time
    notifications: list[tuple[str, Json]] = field(default_factory=list)  # user and message
    max_message_chars: int = 11_000  # of blocks; reported by users, and not documented
    max_view_bytes: int = 250_000
    version: int = 0
    _changed: asyncio.Event = field(default_factory=asyncio.Event)
    _last_micros: int = 0

    def add(self, *things: User | Channel) -> None:
        for thing in things:
            if isinstance(thing, User):
                self.users[thing.id] = thing
            else:
                self.channels[thing.id] = thing

    def add_file(self, name: str, data: bytes, owner_id: str = "") -> File:
        file = File(f"F{secrets.token_hex(8).upper()}", name, data, owner_id)
        self.files[file.id] = file
        return file

    def direct_channel(self, user_id: str) -> str:
        channel_id = f"D{user_id}"
        self.channels.setdefault(channel_id, Channel(channel_id, user_id, {user_id}))
        return channel_id

    def timestamp(self) -> str:
        self._last_micros = max(self._last_micros + 1, time.time_ns() // 1000)
        return f"{self._last_micros // 10**6}.{self._last_micros % 10**6:06d}"

    def post(self, channel_id: str, user_id: str, **fields: object) -> Json:
        message: Json = {"type": "message", "channel": channel_id, "user": user_id}
        message |= {"ts": self.timestamp()} | {k: v for k, v in fields.items() if v is not None}
        self.messages.append(message)
        self.touch()
        return message

    def notify(self, message: Json) -> None:
        """A new message notifies the members whom it mentions. An edit notifies nobody."""
        channel = self.channels[message["channel"]]
        mentioned = _MENTION.findall(json.dumps([message["text"], message["blocks"]]))
        user_ids = (channel.members or ()) if channel.is_direct else dict.fromkeys(mentioned)
        self.notifications += [(id_, message) for id_ in user_ids if channel.has_member(id_)]

    def has_replies(self, channel_id: str, thread_ts: str) -> bool:
        return any(
            (m["channel"], m.get("thread_ts")) == (channel_id, thread_ts) and "only_for" not in m
            for m in self.messages
        )

    def find(self, channel_id: str, ts: str) -> Json:
        for message in reversed(self.messages):
            if (message["channel"], message["ts"]) == (channel_id, ts):
                return message
        raise SlackRefusal("message_not_found")

    def touch(self) -> None:
        self.version += 1
        self._changed.set()
        self._changed = asyncio.Event()

    async def change(self) -> None:
        await self._changed.wait()
