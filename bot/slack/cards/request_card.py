"""A request's card, drawn from its rows and nothing else."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.revisions import has_rows_file
from askfirst.bot.slack import blocks, message_size
from askfirst.bot.slack.api import Identity
from askfirst.bot.slack.blocks import (
    Message,
    context,
    literal,
    mentions,
    paragraph,
    rich,
    sentence,
    user,
)
from askfirst.bot.slack.cards import brief, content, controls, fields, remarks, status
from askfirst.bot.slack.cards.data import CallData, CardData
from askfirst.bot.slack.cards.fields import FieldGroup
from askfirst.bot.slack.cards.status import MAX_MENTIONS
from askfirst.bot.slack.text import shorten, show_invisible
from askfirst.language import N_, tr
from askfirst.storage.outbox import Nudge
from askfirst.storage.reasons import words
from askfirst.storage.records import Call, CallState, Json, Link
from askfirst.storage.requests import Request
from askfirst.storage.tokens import PERSONAL

_PRIVATE_WRITE = N_("A private write")
_NUDGES = {
    Nudge.REMINDER: N_("Request #{id} ({subject}) is still waiting, and expires {time}."),
    Nudge.ESCALATED: N_(
        "Request #{id} ({subject}) has waited a while, so more people can now approve it."
    ),
    Nudge.REVISED: N_("Request #{id} ({subject}) has changed, and needs approving again."),
    Nudge.ACCEPTED: N_(
        "Request #{id} ({subject}) needs approving: its requester has accepted the edit."
    ),
    Nudge.NEW_APPROVERS: N_("Request #{id} ({subject}) is waiting, and has new approvers."),
    Nudge.UNKNOWN: N_(
        "Request #{id} ({subject}) has an unknown outcome. Please check, and record it on the card."
    ),
}
_PROGRAM_ASKED = N_(
    "🤖 The program {name} asked on behalf of {user}. Its reason, in its own words:"
)
_PROGRAM_GAVE_NO_REASON = N_("🤖 The program {name} asked on behalf of {user}, and gave no reason.")
_MAX_WORDS = 500
_MAX_OUTCOME = 1_100
_MAX_DIVIDED = 10  # A longer plan has no blocks to spare for lines between its writes.
_MIN_PLAN_FIELDS = 6  # Rather than show fewer, a plan is drawn in brief.
_BRIEF_ROOMS = (2_000, 1_200, 800, 550, 400, 300, 240, 190, 150, 120, 90, 60, 0)  # for each write


@dataclass(frozen=True)
class _Part:
    """What there is to show of one call."""

    data: CallData
    groups: Sequence[FieldGroup]
    remarks: Sequence[Json]
    warnings: Sequence[Json]  # the remarks that are urgent
    outcome: str
    caveats: Sequence[Json]


@dataclass(frozen=True)
class _Size:
    max_fields: int
    brief_room: int | None = None  # characters for each write, if they are drawn in brief


def draw(
    data: CardData,
    identity: Identity,
    max_chars: int = message_size.MAX_CHARS,
    *,
    only_view: bool = False,
) -> Message:
    """Draw as many fields as fit. A card that leaves anything out says so, and has View."""
    parts = {
        each.call.id: _Part(
            each,
            content.groups_on_card(each),
            remarks.about(each, data.shown),
            remarks.warnings(each, data.shown),
            _outcome(each, data),
            content.caveats_of(each),
        )
        for each in data.shown
    }
    for size in _sizes(data.request):
        drawn = [*_blocks(data, parts, size, only_view=only_view), _footer(data, identity)]
        if message_size.size(drawn) <= max_chars and len(drawn) <= message_size.MAX_BLOCKS:
            break
    request = data.request
    what = f"{status.subject(request).strip('`')} (#{request.id})"
    return Message(
        tr(
            "{state}: {what}, asked by <@{requester_id}>",
            state=status.headline(request),
            what=what,
            requester_id=request.requester_id,
        ),
        drawn,
    )


def mentioned(call: Call) -> set[str]:
    """Whom a card and its nudges mention. Any other approver needs a copy to be notified."""
    return {call.requester_id, *call.approver_ids[:MAX_MENTIONS]}


def nudge(data: CardData, why: Nudge, user_ids: Sequence[str]) -> Message:
    request = data.request
    text = tr(
        _NUDGES[why],
        id=request.id,
        subject=status.subject(request),
        time=blocks.local_time(request.expires_at or 0),
    )
    pending = [each for each in data.shown if each.call.state is CallState.PENDING]
    if why is Nudge.REVISED and any(quorum.unaccepted_editors(p.call, p.votes) for p in pending):
        text += " " + tr("Its requester is asked to accept the edit.")
    return blocks.simple(f"{text} {mentions(user_ids, MAX_MENTIONS + 1)}".strip())


def _sizes(request: Request) -> Iterator[_Size]:
    """The largest first."""
    fewest = _MIN_PLAN_FIELDS if request.is_plan else 0
    yield from map(_Size, range(fields.CARD_FIELDS, fewest - 1, -1))
    if request.is_plan:
        yield from (_Size(min(room // 100, fewest), room) for room in _BRIEF_ROOMS)


def _outcome(own: CallData, data: CardData) -> str:
    """A heading says if a write was left out or not run. A plan's denial is said once."""
    call = own.call
    if call.is_left_out or call.was_stopped_by_plan:
        return ""
    if call.state in (CallState.DENIED, CallState.CANCELLED, CallState.EXPIRED):
        later = [each.call for each in data.shown if each.call.id > call.id]
        if any(each.reason == call.reason for each in later):
            return ""
    return content.outcome_of(own)


def _blocks(data: CardData, parts: dict[int, _Part], size: _Size, *, only_view: bool) -> list[Json]:
    request, max_fields = data.request, size.max_fields
    room = 100 + 70 * max_fields  # for each text that is not a field
    text = show_invisible(data.words)
    max_words = min(room, _MAX_WORDS)
    is_whole = len(text) <= max_words and text.count("\n") < 8
    drawn = [
        blocks.header(f"{status.headline(request)}: {_title(data)}"),
        _who_asked(request, text if is_whole else shorten(" ".join(text.split()), max_words)),
    ]
    if (origin := request.first.origin).schedule:
        drawn.insert(1, blocks.schedule_line(origin.schedule, origin.requester_id, origin.late_for))
    for why in data.reasons:
        is_whole = is_whole and len(why) <= max_words
        shown = shorten(" ".join(show_invisible(why).split()), max_words)
        drawn[-1]["elements"].append(
            paragraph(literal(tr("Reason:") + " ", "bold"), literal(shown))
        )
    outcome: list[Json] = []
    divider = [blocks.DIVIDER] if 1 < len(request.calls) <= _MAX_DIVIDED else []
    for position, call in enumerate(request.calls, 1):
        drawn += divider
        if (part := parts.get(call.id)) is None:
            drawn.append(rich(_heading(position, call, tr(_PRIVATE_WRITE))))
            continue
        if size.brief_room is not None:
            drawn.append(_in_brief(position, part, size.brief_room))
            is_whole = False
        else:
            groups, outcome, fits = _fitted(part, max_fields, room)
            is_whole = is_whole and fits
            if request.is_plan:
                heading = _heading(position, call, content.title_of(call))
                drawn.append(rich(heading, *(p for group in groups for p in group), *outcome))
            else:
                drawn += [rich(*group) for group in groups]
        if request.is_plan and not only_view:
            drawn += controls.of_unknown_call(data, part.data)

    drawn += divider
    calls = [each.call for each in data.shown]
    if request.first.is_erased:
        drawn.append(context(tr("Its details have been erased.")))
    elif any(map(has_rows_file, calls)):
        is_whole = False
        drawn.append(context(tr("*Every row* is in the attached file, and under View.")))
    elif not is_whole:
        drawn.append(context(tr("*This card cannot show everything.* View has the rest.")))
    if request.state is CallState.PENDING:
        drawn += blocks.sections([*_look_again(request, parts, size), *status.warnings(data, room)])
    if request.is_plan:
        drawn += blocks.sections([*status.of_time(request), *status.of_plan(data)])
    else:
        drawn += blocks.sections([*status.of_time(request), *status.of_call(data.shown[0])])
        drawn += [rich(*outcome)] if outcome else []
    has_more = any(call.revision.statement or content.is_restoring(call) for call in calls)
    return drawn + controls.of_request(data, has_view=has_more or not is_whole, only_view=only_view)


def _fitted(part: _Part, max_fields: int, room: int) -> tuple[list[list[Json]], list[Json], bool]:
    """A call's groups of paragraphs, its outcome, and whether that is all of it."""
    call, groups, is_whole = part.data.call, [], True
    for group in () if call.is_left_out else part.groups:
        paragraphs, fits = fields.on_card(group, max_fields)
        groups.append(paragraphs if max_fields else [])
        is_whole = is_whole and fits
    most = max(1, max_fields // 2)  # Even the smallest card keeps the most urgent remark.
    if not call.is_left_out:
        groups.insert(1, list(part.remarks[:most]))  # under the arguments
        groups.append(list(part.caveats))
    outcome, max_outcome = part.outcome, min(room, _MAX_OUTCOME)
    is_cut = len(outcome) > max_outcome or len(words(*part.data.warnings)) > room
    quote = [paragraph(literal(shorten(outcome, max_outcome)), kind="quote")] if outcome else []
    return list(filter(None, groups)), quote, is_whole and not is_cut and len(part.remarks) <= most


def _in_brief(position: int, part: _Part, room: int) -> Json:
    call = part.data.call
    heading = _heading(position, call, shorten(content.title_of(call), max(room // 2, 30)))
    if call.is_left_out:
        return rich(heading)
    urgent = [each for each in part.caveats if each["elements"][0]["text"].startswith("⚠️")]
    notes = [tr("✏️ Edited") if part.data.edits else "", part.outcome]
    title, rest = heading["elements"][0], heading["elements"][1:]
    lines = [
        "".join(each["text"] for each in rest),
        brief.text(part.groups, [*part.warnings, *urgent], notes, room),
    ]
    return rich(paragraph(title, literal("\n".join(lines).rstrip())))


def _look_again(request: Request, parts: dict[int, _Part], size: _Size) -> list[str]:
    """On a phone, a plan's earlier writes are off the screen by the time its buttons are on it."""
    doubtful = [call for call in request.open if call.id in parts and parts[call.id].warnings]
    if not doubtful or (doubtful == [request.calls[-1]] and size.brief_room is None):
        return []
    return [tr("⚠️ *Look again at {ids} before you approve.*", ids=status.numbers(doubtful))]


def _heading(position: int, call: Call, title: str) -> Json:
    """Of one write of a plan."""
    heading = [literal(f"{position}. {title}", "bold"), literal(f" · #{call.id}")]
    if call.is_left_out:
        left_out = sentence("✏️ Left out by {editor}", editor=user(call.decided_by or ""))
        return paragraph(*heading, literal(" · "), *left_out)
    state = status.headline(Request((call,)))
    if call.state is CallState.PENDING:
        return paragraph(*heading)
    if call.state is CallState.APPROVED and not call.hold:
        state = tr("Approved") if call.revision.terms else tr("Allowed by a rule")
    elif call.was_stopped_by_plan:
        state = tr("Not run")
    return paragraph(*heading, literal(f" · {state}"))


def _title(data: CardData) -> str:
    shown = {each.call.id for each in data.shown}
    kept = [call for call in data.request.calls if not call.is_left_out]
    titles = [content.title_of(call) for call in kept if call.id in shown] or [tr(_PRIVATE_WRITE)]
    if len(kept) == 1:
        return titles[0]
    if len(titles) == len(kept) == len(set(titles)) == 2:
        return " + ".join(titles)
    return tr("{title}, and {count} more", title=titles[0], count=len(kept) - 1)


def _who_asked(request: Request, text: str) -> Json:
    call = request.first
    asker = user(call.requester_id)
    who = sentence("{user} asked:", user=asker) if text else sentence("{user} asked.", user=asker)
    if call.link is Link.UNDOES:
        undone = ", ".join(f"#{each.linked_id}" for each in request.calls if not each.is_left_out)
        if request.is_plan:
            who = sentence("{user} asked to undo {ids}.", user=asker, ids=undone)
        else:
            who = sentence("{user} asked to undo request {id}.", user=asker, id=undone)
    if call.origin.schedule:
        who = [literal(tr("It asks:") if text else tr("It asks for this call."))]
    elif call.origin.client:
        name = literal(call.origin.client.partition(PERSONAL)[0], "code")
        who = sentence(_PROGRAM_ASKED if text else _PROGRAM_GAVE_NO_REASON, name=name, user=asker)
    quote = [paragraph(literal(text), kind="quote")] if text else []
    if request.is_plan:
        return rich(paragraph(*who), *quote)
    purpose = shorten(show_invisible(tr(call.revision.description)), 300)
    tool = paragraph(literal(call.tool, "code"), literal(f" {purpose}", "italic"))
    return rich(paragraph(*who), *quote, tool)


def _footer(data: CardData, identity: Identity) -> Json:
    request, turn = data.request, data.turn
    facts = [tr("Request #{id}", id=request.id)]
    if request.revision > 1:
        facts.append(tr("revision {revision}", revision=request.revision))
    if request.first.is_private:
        facts.append(tr("🔒 private"))
    if (request.state is CallState.PENDING or request.current.hold) and request.expires_at:
        facts.append(tr("expires {time}", time=blocks.local_time(request.expires_at)))
    elif not request.open:
        facts.append(blocks.local_time(max(call.ended_at or 0 for call in request.calls)))
    if turn and turn.message_ts:
        link = identity.link(turn.channel_id, turn.message_ts, turn.thread_ts)
        facts.append(f"<{link}|{tr('go to the message')}>")
    return context(" · ".join(facts))
