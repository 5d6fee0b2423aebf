"""What a person does in the local Slack, and the payloads that it sends to the bot."""

import asyncio
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence

from askfirst.bot.demo.slack.limits import check_message
from askfirst.bot.demo.slack.server import LocalSlack
from askfirst.bot.demo.slack.workspace import APP_ID, BOT_ID, BOT_USER_ID, TEAM_ID, SlackRefusal
from askfirst.language import Text
from askfirst.storage.records import Json

Typed = str | Sequence[str]  # a field's text, an option's label, or the labels of ticked boxes


def payload_of(event: Json) -> Json:
    return {
        "type": "event_callback",
        "team_id": TEAM_ID,
        "api_app_id": APP_ID,
        "event": event,
        "event_id": f"Ev{secrets.token_hex(6).upper()}",
        "event_time": int(time.time()),
        "authorizations": [{"team_id": TEAM_ID, "user_id": BOT_USER_ID, "is_bot": True}],
    }


class Actor:
    def __init__(self, slack: LocalSlack, user_id: str) -> None:
        self._slack = slack
        self._workspace = slack.workspace
        self.id = user_id

    async def say(
        self,
        channel_id: str,
        text: str,
        thread_ts: str | None = None,
        files: Mapping[str, bytes] | None = None,
    ) -> Json:
        """Post a message. Its text is in Slack's own encoding."""
        message = self._workspace.post(channel_id, self.id, text=text, thread_ts=thread_ts)
        if files:
            added = [self._workspace.add_file(*named) for named in files.items()]
            infos = [file.info(self._slack.api.url) for file in added]
            message |= {"subtype": "file_share", "files": infos}
        await asyncio.gather(*map(self.send_event, self.events_for(message)))
        return message

    def events_for(self, message: Json) -> list[Json]:
        """The events that a message raises, of those that the app subscribes to."""
        channel = self._workspace.channels[message["channel"]]
        event = message | {"team": TEAM_ID, "event_ts": message["ts"]}
        if channel.is_direct:
            raised = {"message.im": event | {"channel_type": "im"}}
        else:
            raised = {"message.channels": event | {"channel_type": "channel"}}
            if f"<@{BOT_USER_ID}>" in message["text"]:
                bare = {key: event[key] for key in event.keys() - {"files", "subtype"}}
                raised["app_mention"] = bare | {"type": "app_mention"}
        return [event for name, event in raised.items() if name in self._slack.events]

    async def send_event(self, event: Json, retry: int = 0) -> None:
        await self._slack.deliver("events_api", payload_of(event), retry)

    async def invite_bot(self, channel_id: str) -> None:
        self._workspace.channels[channel_id].has_bot = True
        words = f"<@{BOT_USER_ID}> has joined the channel"
        message = self._workspace.post(
            channel_id, BOT_USER_ID, subtype="channel_join", text=words, inviter=self.id
        )
        await self.send_event(message | {"channel_type": "channel"})

    async def open_home(self) -> None:
        channel = self._workspace.direct_channel(self.id)
        event = {"type": "app_home_opened", "user": self.id, "channel": channel, "tab": "home"}
        if "app_home_opened" in self._slack.events:
            await self.send_event(event)

    async def click(self, where: Json, label: str, nth: int = 0) -> None:
        """Click a button, or pick from a menu, by its label. `nth` counts those of that label."""
        found = [action for name, action in labelled_actions(where) if name == label]
        if nth >= len(found):
            labels = [name for name, _ in labelled_actions(where)]
            which = f"{label} button number {nth + 1}" if nth else f"{label} button"
            raise SlackRefusal(f"there is no {which} here, only {labels}")
        await self.send_action(where, found[nth])

    async def send_action(self, where: Json, action: Json) -> None:
        """Send a control as it was drawn, whatever its message or view holds by now."""
        action = action | {"action_ts": f"{time.time():.6f}"}
        payload = self._interaction("block_actions") | {"actions": [action]}
        if "ts" in where:
            channel_id, ts = where["channel"], where["ts"]
            container = {"type": "message", "message_ts": ts, "channel_id": channel_id}
            container |= {"is_ephemeral": "only_for" in where}
            container |= {key: where[key] for key in where.keys() & {"thread_ts"}}
            if self._workspace.has_replies(channel_id, ts):
                where = where | {"thread_ts": ts}  # a thread's first message names itself
            payload |= {"container": container, "channel": {"id": channel_id}, "message": where}
        else:
            payload |= {"container": {"type": "view", "view_id": where["id"]}, "view": where}
        await self._slack.deliver("interactive", payload)

    async def submit(self, typed: Mapping[str, Typed]) -> dict[str, str]:
        """Submit the open form, by block id; other fields stay as they were. Returns its errors."""
        view = self._workspace.modals[self.id]
        values = {
            id_: {block["element"]["action_id"]: _state(block["element"], typed.get(id_))}
            for id_, block in _inputs(view).items()
        }
        return await self.send_view(view, values)

    async def send_view(self, view: Json, values: Json) -> dict[str, str]:
        """Submit a form as it was drawn, with the state of its inputs. Returns its errors."""
        inputs, errors = _inputs(view), dict[str, str]()
        for id_, block in inputs.items():
            state = values[id_][block["element"]["action_id"]]
            if not block.get("optional") and not any(state[k] for k in state.keys() - {"type"}):
                errors[id_] = Text("Please complete this required field.")
        if not errors:
            payload = self._interaction("view_submission")
            payload["view"] = view | {"state": {"values": values}}
            errors = (await self._slack.deliver("interactive", payload)).get("errors", {})
        if errors.keys() - inputs.keys():
            raise SlackRefusal("an error names a block that is not an input")
        if not errors:
            self.close_form(view["id"])
        return errors

    def close_form(self, view_id: str | None = None) -> None:
        """Close the open form, unless it is another than the one named."""
        if (view := self._workspace.modals.get(self.id)) and view_id in (None, view["id"]):
            del self._workspace.modals[self.id]
            self._workspace.touch()

    async def command(self, channel_id: str, line: str) -> Json:
        """Run a slash command, and return its private reply."""
        name, _, text = line.partition(" ")
        payload = {"command": name, "text": text.strip(), "team_id": TEAM_ID, "api_app_id": APP_ID}
        payload |= {"user_id": self.id, "channel_id": channel_id, "trigger_id": self._trigger()}
        reply = await self._slack.deliver("slash_commands", payload)
        if not reply:
            return {}
        check_message(reply.get("blocks", []), self._workspace.max_message_chars)
        shown = {key: reply.get(key) for key in ("text", "blocks")}
        private = None if reply.get("response_type") == "in_channel" else self.id
        return self._workspace.post(
            channel_id, BOT_USER_ID, bot_id=BOT_ID, only_for=private, **shown
        )

    def _interaction(self, kind: str) -> Json:
        who = {"user": {"id": self.id, "team_id": TEAM_ID}, "team": {"id": TEAM_ID}}
        return who | {"type": kind, "api_app_id": APP_ID, "trigger_id": self._trigger()}

    def _trigger(self) -> str:
        trigger_id = secrets.token_hex(8)
        self._workspace.triggers[trigger_id] = (self.id, time.monotonic())
        return trigger_id


def with_block_ids(where: Json) -> list[Json]:
    """The blocks of a message or a view. Slack makes up an id for each that has none."""
    blocks = where.get("blocks") or ()
    return [{"block_id": f"+{index}"} | block for index, block in enumerate(blocks)]


def labelled_actions(where: Json) -> Iterator[tuple[str, Json]]:
    """Each button and menu item in reading order: its label, and what a click on it sends."""
    for block in with_block_ids(where):
        beside = [block["accessory"]] if "accessory" in block else []
        for element in block["elements"] if block["type"].endswith("actions") else beside:
            action = {key: element[key] for key in ("type", "action_id")}
            action["block_id"] = block["block_id"]
            thumbs = [element[k] for k in ("positive_button", "negative_button") if k in element]
            for button in [element] if element["type"] == "button" else thumbs:
                sent = {key: button[key] for key in ("text", "value") if key in button}
                yield button["text"]["text"], action | sent
            if element["type"] in ("overflow", "static_select"):
                for option in element["options"]:
                    yield option["text"]["text"], action | {"selected_option": option}


def controls(where: Json) -> dict[str, Json]:
    """What a click sends, for the first control of each label."""
    found: dict[str, Json] = {}
    for label, action in labelled_actions(where):
        found.setdefault(label, action)
    return found


def _inputs(view: Json) -> dict[str, Json]:
    return {block["block_id"]: block for block in with_block_ids(view) if block["type"] == "input"}


def _ticked(element: Json, labels: Typed | None) -> list[Json]:
    if labels is None:
        return list(element.get("initial_options", ()))
    wanted = {labels} if isinstance(labels, str) else set(labels)
    offered = [option["text"]["text"] for option in element["options"]]
    if missing := wanted.difference(offered):
        raise SlackRefusal(f"there is no checkbox {min(missing)} here, only {offered}")
    return [option for option in element["options"] if option["text"]["text"] in wanted]


def _state(element: Json, typed: Typed | None) -> Json:
    state: Json = {"type": element["type"]}
    if element["type"] == "checkboxes":
        return state | {"selected_options": _ticked(element, typed)}
    if element["type"] == "static_select":
        chosen = (option for option in element["options"] if option["text"]["text"] == typed)
        option = element.get("initial_option") if typed is None else next(chosen, None)
        return state | {"selected_option": option}
    if element["type"] == "datepicker":
        date = element.get("initial_date") if typed is None else typed
        return state | {"selected_date": date or None}
    return state | {"value": (element.get("initial_value") if typed is None else typed) or None}
