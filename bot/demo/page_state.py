"""What the demo's page shows to one persona."""

import secrets
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from askfirst.bot.approvals.policy import quorum
from askfirst.bot.demo import helpdesk
from askfirst.bot.demo.inbox import Inbox
from askfirst.bot.demo.personas import Suggestion, initials
from askfirst.bot.demo.slack.actor import with_block_ids
from askfirst.bot.demo.slack.limits import MARKDOWN
from askfirst.bot.demo.slack.server import LocalSlack
from askfirst.bot.demo.slack.workspace import BOT_USER_ID
from askfirst.bot.wiring import Bot
from askfirst.language import ENGLISH, N_, Language, current, speaking, tr
from askfirst.storage.log import Filter
from askfirst.storage.records import CallState, Json
from askfirst.tools.shop.database import transaction

MAX_MESSAGES = 500
MAX_ENTRIES = 60

_SHOP_TABLES = {
    N_("Products"): "SELECT name, printf('$%.2f', cents / 100.0) AS price, stock FROM products",
    N_("Orders"): """SELECT o.id AS "order", p.name AS product,
        printf('$%.2f', o.cents / 100.0) AS paid,
        printf('$%.2f', (SELECT SUM(cents) FROM refunds WHERE order_id = o.id) / 100.0) AS refunded
        FROM orders o JOIN products p USING (sku)""",
    N_("Customers"): "SELECT id, name, email FROM customers",
}


class SkippingClock:
    """Lets the page show reminders and expiry without the wait."""

    skipped = 0.0

    def __call__(self) -> float:
        return time.time() + self.skipped


@dataclass(frozen=True)
class PageState:
    slack: LocalSlack
    bot: Bot
    clock: SkippingClock
    inbox: Inbox | None
    shop: Path | None  # None when an operator's own tools are used
    model: str | None  # None when it is scripted
    suggestions: Callable[[], Sequence[Suggestion]]
    language: Language = ENGLISH
    run_id: str = field(default_factory=secrets.token_hex)  # tells a page of a restart

    async def seen_by(self, user_id: str) -> Json:
        workspace, read = self.slack.workspace, self.bot.store.read
        version = workspace.version
        direct = workspace.direct_channel(user_id)
        channels = [c for c in workspace.channels.values() if not c.is_direct]
        visible = {direct, *(channel.id for channel in channels)}
        messages = [
            _drawable(message)
            for message in workspace.messages[-MAX_MESSAGES:]
            if message["channel"] in visible and message.get("only_for", user_id) == user_id
        ]
        waiting: defaultdict[str, set[int]] = defaultdict(set)  # request ids, by person
        for state in (CallState.PENDING, CallState.UNKNOWN):
            for call in await read.calls.in_state(state):
                for awaited_id in quorum.awaited(call, await read.votes.on(call)):
                    waiting[awaited_id].add(call.request_id)
        letters = initials(workspace.users.values())
        modal, home = workspace.modals.get(user_id), workspace.homes.get(user_id)
        with speaking(self.language):
            suggestions, tables = self.suggestions(), self.shop and _shop_tables(self.shop)
        return {
            "run": self.run_id,
            "version": version,
            "me": user_id,
            "bot": BOT_USER_ID,
            "model": self.model,
            "ownTools": self.shop is None,
            "hoursSkipped": round(self.clock.skipped / 3600),
            "people": [
                {"id": user.id, "name": user.name, "title": user.title}
                | {"initials": letters[user.id], "waiting": len(waiting[user.id])}
                | {"direct": workspace.direct_channel(user.id)}
                for user in workspace.users.values()
            ],
            "channels": [{"id": channel.id, "name": channel.name} for channel in channels],
            "direct": direct,
            "messages": messages,
            "modal": modal and _drawable(modal),
            "home": home and _drawable(home),
            "suggestions": [asdict(suggestion) for suggestion in suggestions],
            "shop": tables,
            "inbox": self.inbox and _mails(self.inbox),
            "audit": [
                {key: getattr(entry, key) for key in ("seq", "event", "actor", "call_id", "tool")}
                | {"hash": entry.hash[:8]}
                for entry in await read.log.page(Filter(), MAX_ENTRIES)
            ],
        }


def _shop_tables(path: Path) -> Json:
    with transaction(path) as db:
        tables = {tr(name): _rows(db, sql) for name, sql in _SHOP_TABLES.items()}
    with transaction(path.with_name(helpdesk.FILE)) as db:
        return tables | {tr("Tickets"): _rows(db, helpdesk.TICKETS)}


def _rows(db: sqlite3.Connection, sql: str) -> list[Json]:
    def cell(value: object) -> object:
        is_money = isinstance(value, str) and value.startswith("$")
        return str(value).replace(".", current().decimal_mark) if is_money else value

    return [{tr(name): cell(value) for name, value in dict(row).items()} for row in db.execute(sql)]


def _mails(inbox: Inbox) -> list[Json]:
    return [
        {"to": mail["To"], "subject": mail["Subject"], "body": mail.get_content()}
        for mail in reversed(inbox.mails[-MAX_ENTRIES:])
    ]


def _drawable(where: Json) -> Json:
    """Markdown is rendered here, with raw HTML off, so that the page needs no library."""
    blocks = [
        block | {"html": MARKDOWN.render(block["text"])} if block["type"] == "markdown" else block
        for block in with_block_ids(where)
    ]
    return where | {"blocks": blocks}
