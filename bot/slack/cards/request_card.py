"""A call's card, drawn from its rows and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass

from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.sheets import SAMPLES
from askfirst.bot.slack import blocks, message_size
from askfirst.bot.slack.api import Identity
from askfirst.bot.slack.blocks import Message, button, context, literal, mentions, paragraph, rich
from askfirst.bot.slack.cards import fields, sheet
from askfirst.bot.slack.text import escape, shorten, show_invisible
from askfirst.storage.outbox import Nudge
from askfirst.storage.reasons import Code, Reason, words
from askfirst.storage.records import (
    Action,
    Call,
    CallState,
    Cause,
    Json,
    Link,
    Turn,
    Via,
    Vote,
    Write,
    WriteState,
)
from askfirst.storage.store import Records
from askfirst.tools.tool import RESTORE, UNDO_SUFFIX

# These buttons open a form. The others are Actions, which are committed at once.
OPEN_EDIT, OPEN_VIEW, OPEN_REASON = "open_edit", "open_view", "open_reason"

HEADLINES = {
    CallState.PENDING: "✋ Needs approval",
    CallState.APPROVED: "⏳ Approved",
    CallState.RUNNING: "⏳ Running",
    CallState.DONE: "✅ Done",
    CallState.FAILED: "❌ Failed",
    CallState.UNKNOWN: "❓ Outcome unknown",
    CallState.DENIED: "🚫 Denied",
    CallState.CANCELLED: "↩️ Withdrawn",
    CallState.EXPIRED: "⌛ Expired",
    CallState.REFUSED: "⛔ Refused",
    CallState.INVALID: "⛔ Invalid",
}
_REASK_REASONS = {
    Cause.STALE: "The data has changed since this was first shown. Nothing ran.",
    Cause.REDEFINED: (
        "The tool has changed since this was first shown, as it can with an upgrade or new "
        "settings. Nothing ran."
    ),
    Cause.RULES: "The rules or the roles have changed since this was first shown. Nothing ran.",
}
MAX_MENTIONS = 25
_MAX_WORDS = 500
_MAX_OUTCOME = 1_100


@dataclass(frozen=True)
class CardData:
    """All that a card says about one call."""

    call: Call
    votes: Sequence[Vote]
    turn: Turn | None = None  # the message that led to it
    waits_for: Call | None = None  # an earlier request of its step
    linked: Call | None = None  # its undo, or its retry
    first_rejected: Sequence[Write] = ()  # of a sheet's rows
    position: Reason | None = None  # where a held sheet has stopped


async def load(read: Records, call_id: int) -> CardData:
    call = await read.calls.get(call_id)
    turn, turn_id = None, call.origin.turn_id
    while turn_id:
        turn = await read.turns.get(turn_id)
        turn_id = (await read.calls.get(turn.call_id)).origin.turn_id if turn.call_id else None
    earlier = [w for w in await read.calls.others_in_step(call) if w.id < call.id]
    link = {CallState.DONE: Link.UNDOES, CallState.UNKNOWN: Link.RETRIES}.get(call.state)
    return CardData(
        call,
        await read.votes.on(call),
        turn,
        next((write for write in reversed(earlier) if write.state.is_open), None),
        await read.calls.linked_to(call, link) if link else None,
        await read.writes.in_state(call, WriteState.REJECTED, SAMPLES) if call.is_sheet else (),
        await read.writes.position(call),
    )


def reference(call: Call) -> str:
    """A button's value. It names one revision of one call, and holds nothing else."""
    return f"{call.id}:{call.revision.number}:{call.seal}"


def headline(call: Call) -> str:
    if call.hold:
        return "⏸️ On hold"
    return "⚠️ Partly done" if call.is_partly_done else HEADLINES[call.state]


def title_of(call: Call) -> str:
    name = call.tool.replace("_", " ").replace("-", " ").strip()
    return name[:1].upper() + name[1:]


def draw(data: CardData, identity: Identity, max_chars: int = message_size.MAX_CHARS) -> Message:
    """Draw as many fields as fit. A card that leaves anything out says so, and has View."""
    call, revision = data.call, data.call.revision
    if call.is_sheet:
        groups = sheet.on_card(revision, data.first_rejected)
    else:
        arguments = {} if _is_restoring(call) else revision.arguments
        groups = fields.groups_of(arguments, None if _may_have_repeated(call) else revision.preview)
    for max_fields in range(fields.CARD_FIELDS, -1, -1):
        drawn = _blocks(data, identity, groups, max_fields)
        if message_size.size(drawn) <= max_chars:
            break
    return Message(summary(call), drawn)


def outcome_of(call: Call) -> str:
    """Why a call ended as it did, or what a write returned."""
    output = (call.result or {}).get("output") if call.is_write else None
    if call.reason and not _may_have_repeated(call):
        return show_invisible(str(call.reason))
    return fields.outline(output) if output else ""


def _blocks(
    data: CardData, identity: Identity, groups: Sequence[fields.FieldGroup], max_fields: int
) -> list[Json]:
    call = data.call
    room = 100 + 70 * max_fields  # for each text that is not a field
    text = show_invisible(data.turn.text) if data.turn and data.turn.message_ts else ""
    max_words = min(room, _MAX_WORDS)
    is_whole = len(text) <= max_words and text.count("\n") < 8
    drawn = [
        blocks.header(f"{headline(call)}: {title_of(call)}"),
        _who_asked(call, text if is_whole else shorten(" ".join(text.split()), max_words)),
    ]
    for group in groups:
        field_blocks, fits = fields.on_card(group, max_fields)
        if max_fields:
            drawn += field_blocks
        is_whole = is_whole and fits
    outcome, max_outcome = outcome_of(call), min(room, _MAX_OUTCOME)
    if len(outcome) > max_outcome or len(words(*call.revision.warnings)) > room:
        is_whole = False
    if call.is_erased:
        drawn.append(context("Its details have been erased."))
    elif call.is_sheet:
        is_whole = False
        drawn.append(context("*Every row* is in the attached file, and under View."))
    elif not is_whole:
        drawn.append(context("*This card cannot show everything.* View has the rest."))
    drawn += [*_warnings(data, room), _status(data)]
    if outcome:
        drawn.append(rich(paragraph(literal(shorten(outcome, max_outcome)), kind="quote")))
    if controls := _controls(data, is_whole and not _is_restoring(call)):
        drawn.append({"type": "actions", "elements": controls})
    return [*drawn, _footer(data, identity)]


def summary(call: Call) -> str:
    return f"{headline(call)}: {call.tool} (#{call.id}), asked by <@{call.requester_id}>"


def mentioned(call: Call) -> set[str]:
    """Whom a card and its nudges mention. Any other approver needs a copy to be notified."""
    return {call.requester_id, *call.approver_ids[:MAX_MENTIONS]}


def nudge(data: CardData, why: Nudge, user_ids: Sequence[str]) -> Message:
    call = data.call
    update = {
        Nudge.REMINDER: f"is still waiting, and expires {blocks.local_time(call.expires_at or 0)}.",
        Nudge.ESCALATED: "has waited a while, so more people can now approve it.",
        Nudge.REVISED: "has changed, and needs approving again.",
        Nudge.ACCEPTED: "needs approving: its requester has accepted the edit.",
        Nudge.NEW_APPROVERS: "is waiting, and has new approvers.",
        Nudge.UNKNOWN: "has an unknown outcome. Please check, and record it on the card.",
    }[why]
    if why is Nudge.REVISED and quorum.unaccepted_editors(call, data.votes):
        update += " Its requester is asked to accept the edit."
    text = f"Request #{call.id} (`{call.tool}`) {update}"
    return blocks.simple(f"{text} {mentions(user_ids, MAX_MENTIONS + 1)}".strip())


def _is_restoring(call: Call) -> bool:
    """A source's own undo. Its arguments only repeat its preview, so they are left for View."""
    revision = call.revision
    is_undo = call.link is Link.UNDOES and call.tool.endswith(UNDO_SUFFIX)
    return is_undo and RESTORE in revision.arguments and bool(revision.preview)


def _may_have_repeated(call: Call) -> bool:
    """If so, its preview may show a change that did not happen, so the receipt leaves it out."""
    return call.reason is not None and call.reason.code is Code.MAY_HAVE_REPEATED


def _who_asked(call: Call, text: str) -> Json:
    asked = " asked:" if text else " asked."
    if call.link is Link.UNDOES:
        asked = f" asked to undo request #{call.linked_id}."
    who = paragraph({"type": "user", "user_id": call.requester_id}, literal(asked))
    quote = [paragraph(literal(text), kind="quote")] if text else []
    purpose = shorten(show_invisible(call.revision.description), 300)
    tool = paragraph(literal(call.tool, "code"), literal(f" {purpose}", "italic"))
    return rich(who, *quote, tool)


def _warnings(data: CardData, max_chars: int) -> list[Json]:
    call, revision = data.call, data.call.revision
    lines = []
    if revision.edited_by:
        lines.append(f"✏️ Edited by <@{revision.edited_by}>.")
    if call.state is CallState.PENDING:
        if editors := quorum.unaccepted_editors(call, data.votes):
            lines.append(
                f"Approval by {mentions(editors)} counts only once <@{call.requester_id}> accepts "
                "the edit."
            )
        warnings = shorten(words(*revision.warnings), max_chars)
        warning = f"{_REASK_REASONS.get(revision.cause, '')} {warnings}".strip()
        if warning:
            again = " Earlier approvals are void." if revision.number > 1 else ""
            lines.append(f"⚠️ *{escape(warning)}*{again}")
    return [blocks.section("\n".join(lines))] if lines else []


def _status(data: CardData) -> Json:
    """Who has decided what, and what came of it."""
    call, terms = data.call, data.call.revision.terms
    approvals = [vote.user_id for vote in data.votes if vote.action is Action.APPROVE]
    denials = [vote.user_id for vote in data.votes if vote.action is Action.DENY]
    lines = []
    if call.state is CallState.PENDING and terms:
        needs = escape(quorum.describe(terms))
        if call.escalated:
            needs += f", or now {escape(' or '.join(terms.escalate_to))}"
        approvers = mentions(call.approver_ids, MAX_MENTIONS) or "nobody yet"
        lines.append(f"*Needs* {needs}: {approvers}")
        if approvals:
            lines.append(f"*Approved so far by* {mentions(approvals)}")
    elif denials:
        verb = "Denied" if call.state is CallState.DENIED else "Withdrawn"
        lines.append(f"*{verb}* by {mentions(denials)}. Nothing ran.")
    elif call.state in (CallState.EXPIRED, CallState.REFUSED, CallState.CANCELLED):
        lines.append("Nothing ran.")
    elif not terms:
        lines.append(f"*Allowed* by {escape(call.revision.rule)}.")
    elif counted := quorum.approvals(call, data.votes):  # A restored backup may have none.
        lines.append(f"*Approved* by {mentions(counted)}.")
    if data.waits_for and call.state.is_open:
        lines.append(f"It runs only after #{data.waits_for.id} (`{data.waits_for.tool}`).")
    if call.hold:
        lines.append(f"*{escape(str(call.hold))}* It goes on if that changes before it expires.")
    if data.position:
        lines.append(str(data.position))
    if _may_have_repeated(call):
        lines.append(f"⚠️ *{call.reason}*")
    if call.state is CallState.FAILED:
        lines.append("Nothing was changed.")
    if call.state is CallState.UNKNOWN:
        lines.append(
            "*This may or may not have happened,* and it will not be run again by itself. Please "
            "check the system, and record what you find."
        )
    if call.state is CallState.DONE and not call.is_write and call.origin.via is not Via.MODEL:
        lines.append(f"The result goes to <@{call.requester_id}> by direct message.")
    if linked := data.linked:
        is_undo = linked.link is Link.UNDOES
        asked = "An undo has been asked for." if is_undo else "It has been proposed again."
        lines.append(f"{asked} {linked.status()}")
    return blocks.section("\n".join(lines) or str(call.status()))


def _controls(data: CardData, is_whole: bool) -> list[Json]:
    call, value = data.call, reference(data.call)
    controls = []
    if call.state is CallState.PENDING:
        controls = [
            button("Approve", Action.APPROVE, value, "primary"),
            button("Deny", Action.DENY, value, "danger"),
        ]
        if call.revision.arguments and call.link is not Link.UNDOES and not call.is_sheet:
            controls.append(button("Edit", OPEN_EDIT, value))
        if quorum.unaccepted_editors(call, data.votes):
            controls.append(button("Accept edit", Action.ACCEPT, value))
    elif call.state is CallState.APPROVED:
        controls = [button("Deny", Action.DENY, value, "danger")]
    elif call.state is CallState.RUNNING and call.is_sheet:
        controls = [button("Stop", Action.DENY, value, "danger")]
    elif call.state is CallState.UNKNOWN:
        controls = [
            button("It happened", Action.HAPPENED, value),
            button("It did not", Action.NOT_HAPPENED, value),
        ]
        if not data.linked and not call.is_sheet:
            controls.append(button("Propose again", Action.RETRY, value))
    elif call.state is CallState.DONE and call.can_undo and not data.linked:
        controls = [button("Undo", Action.UNDO, value)]
    if not is_whole:
        controls.append(button("View", OPEN_VIEW, value))
    if call.state is CallState.PENDING:
        option = {"text": blocks.plain("Deny with a reason…"), "value": value}
        controls.append({"type": "overflow", "action_id": OPEN_REASON, "options": [option]})
    return controls


def _footer(data: CardData, identity: Identity) -> Json:
    call, turn = data.call, data.turn
    facts = [f"Request #{call.id}"]
    if call.revision.number > 1:
        facts.append(f"revision {call.revision.number}")
    if call.is_private:
        facts.append("🔒 private")
    if (call.state is CallState.PENDING or call.hold) and call.expires_at:
        facts.append(f"expires {blocks.local_time(call.expires_at)}")
    elif call.ended_at:
        facts.append(blocks.local_time(call.ended_at))
    if turn and turn.message_ts:
        link = identity.link(turn.channel_id, turn.message_ts, turn.thread_ts)
        facts.append(f"<{link}|go to the message>")
    return context(" · ".join(facts))
