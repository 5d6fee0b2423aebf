"""The Web API's methods for showing progress: reactions, streams, agent status and deletion."""

from collections.abc import Callable

from askfirst.bot.demo.slack.workspace import BOT_USER_ID, SlackRefusal, Workspace
from askfirst.storage.records import Json

_STATUSES = ("processing", "active", "suspended", "closed")


class ProgressApi:
    def __init__(self, workspace: Workspace, scopes: set[str], post: Callable[..., Json]) -> None:
        self._workspace, self._scopes, self._post = workspace, scopes, post

    def react(self, arguments: Json) -> Json:
        reactions = self._message(arguments, "timestamp").setdefault("reactions", [])
        if arguments["name"] in reactions:
            raise SlackRefusal("already_reacted")
        reactions.append(arguments["name"])
        return {}

    def unreact(self, arguments: Json) -> Json:
        message = self._message(arguments, "timestamp")
        if arguments["name"] not in message.get("reactions", ()):
            raise SlackRefusal("no_reaction")
        message["reactions"].remove(arguments["name"])
        return {}

    def delete(self, arguments: Json) -> Json:
        if arguments["channel"] not in self._workspace.channels:
            raise SlackRefusal("channel_not_found")
        if "only_for" in (message := self._message(arguments)):
            raise SlackRefusal("message_not_found")
        if message["user"] != BOT_USER_ID:
            raise SlackRefusal("cant_delete_message")
        self._workspace.messages.remove(message)
        return {}

    def set_status(self, arguments: Json) -> Json:
        if "assistant:write" not in self._scopes:
            raise SlackRefusal("feature_disabled")
        if arguments["status"] not in _STATUSES:
            raise SlackRefusal("invalid_arguments")
        root = self._message(arguments | {"channel": arguments["channel_id"]}, "thread_ts")
        root["status"] = arguments["status"]
        return {}

    def start(self, arguments: Json) -> Json:
        user = self._workspace.users.get(arguments.get("recipient_user_id", ""))
        is_direct = arguments["channel"].startswith("D")
        if not is_direct and not (
            user and user.info()["team_id"] == arguments.get("recipient_team_id")
        ):
            raise SlackRefusal("missing_recipient_team_id")
        self._message(arguments, "thread_ts")
        message = self._post(arguments | {"markdown_text": " "}, is_streaming=True)
        message["blocks"][0]["text"] = ""
        return {"ts": message["ts"], "channel": message["channel"]}

    def append(self, arguments: Json) -> Json:
        if len(arguments["markdown_text"]) > 12_000:
            raise SlackRefusal("msg_too_long")
        self._streaming(arguments)["blocks"][0]["text"] += arguments["markdown_text"]
        return {}

    def stop(self, arguments: Json) -> Json:
        if (status := arguments.get("session_status") or "active") not in _STATUSES:
            raise SlackRefusal("invalid_arguments")
        message = self._streaming(arguments)
        del message["is_streaming"]
        self._message(message, "thread_ts")["status"] = status
        return {}

    def _streaming(self, arguments: Json) -> Json:
        if not (message := self._message(arguments)).get("is_streaming"):
            raise SlackRefusal("message_not_in_streaming_state")
        return message

    def _message(self, arguments: Json, key: str = "ts") -> Json:
        if (message := self._workspace.find(arguments["channel"], arguments[key])) is None:
            raise SlackRefusal("message_not_found")
        self._workspace.touch()
        return message
