"""The lines of a card that say who has decided what, and what came of it."""

from collections.abc import Iterable, Sequence

from askfirst.bot.approvals.policy import quorum
from askfirst.bot.slack.blocks import exact_time, mentions
from askfirst.bot.slack.cards import content, controls
from askfirst.bot.slack.cards.data import CallData, CardData
from askfirst.bot.slack.text import escape, shorten
from askfirst.language import N_, tr, tr_plural
from askfirst.storage.reasons import Code, words
from askfirst.storage.records import Action, Call, CallState, Cause, Link, Via
from askfirst.storage.requests import Request

MAX_MENTIONS = 25
HEADLINES = {
    CallState.PENDING: N_("✋ Needs approval"),
    CallState.APPROVED: N_("⏳ Approved"),
    CallState.RUNNING: N_("⏳ Running"),
    CallState.DONE: N_("✅ Done"),
    CallState.FAILED: N_("❌ Failed"),
    CallState.UNKNOWN: N_("❓ Outcome unknown"),
    CallState.DENIED: N_("🚫 Denied"),
    CallState.CANCELLED: N_("↩️ Withdrawn"),
    CallState.EXPIRED: N_("⌛ Expired"),
    CallState.REFUSED: N_("⛔ Refused"),
    CallState.INVALID: N_("⛔ Invalid"),
}
_REASK_REASONS = {
    Cause.STALE: N_("The data has changed since this was first shown."),
    Cause.DIFFERED: (
        N_(
            "The database did something other than the card showed, so it was rolled back. "
            "The card now shows what really happens."
        )
    ),
    Cause.REDEFINED: (
        N_(
            "The tool has changed since this was first shown, as it can with an upgrade or "
            "new settings."
        )
    ),
    Cause.RULES: (
        N_(
            "The rules or the roles have changed since this was first shown, or another rule "
            "now applies."
        )
    ),
    Cause.LATE: N_("Its time has passed."),
}
_PLEASE_CHECK = N_(
    "*{subject} may or may not have happened,* and it will not be run again by itself. "
    "Please check the system, and record what you find."
)


def headline(request: Request) -> str:
    if request.current.hold:
        return tr("⏸️ On hold")
    if request.is_approved_for_later:
        return tr("⏰ Approved for later")
    return tr("⚠️ Partly done") if request.is_partly_done else tr(HEADLINES[request.state])


def subject(request: Request) -> str:
    """What a request is for. A plan's tools are not named, since one may be private."""
    if request.is_plan:
        return tr_plural(
            "a plan of {count} write", "a plan of {count} writes", count=len(request.calls)
        )
    return f"`{request.first.tool}`"


def of_time(request: Request) -> list[str]:
    """For a request that was asked for a later time."""
    if (run_at := request.first.origin.run_at) is None:
        return []
    when = exact_time(run_at)
    if request.is_approved_for_later:
        return [
            tr(
                "⏰ *It runs on {when},* if nothing has changed. Until then, Deny cancels it.",
                when=when,
            )
        ]
    if request.waits_until:
        return [tr("⏰ *It runs on {when},* not when it is approved.", when=when)]
    if request.state is CallState.PENDING:
        return [
            tr("⏰ It was to run on {when}. *It now runs as soon as it is approved.*", when=when)
        ]
    return [tr("⏰ It was set for {when}.", when=when)]


def warnings(data: CardData, max_chars: int) -> list[str]:
    """Of a pending request."""
    request, lines = data.request, []
    pending = [each for each in data.shown if each.call.state is CallState.PENDING]
    editors = [id_ for each in pending for id_ in quorum.unaccepted_editors(each.call, each.votes)]
    if editors:
        lines.append(
            tr(
                "Approval by {people} counts only once <@{requester_id}> accepts the edit.",
                people=mentions(dict.fromkeys(editors)),
                requester_id=request.requester_id,
            )
        )
    for each in (each for each in data.shown if each.call.is_left_out):
        # This one is about the whole undo, though it is stored with its first write.
        lines += [f"⚠️ *{escape(str(w))}*" for w in each.warnings if w.code is Code.NOT_UNDONE]
    calls_with: dict[str, list[Call]] = {}
    for each in (each for each in data.shown if each.call.state.is_open):
        revision = each.call.revision
        why = (
            tr(_REASK_REASONS.get(revision.cause, ""))
            if revision.number == request.revision
            else ""
        )
        if why and revision.cause is not Cause.DIFFERED and not request.in_state(CallState.DONE):
            why += " " + tr("Nothing ran.")
        if warning := f"{why} {shorten(words(*each.warnings), max_chars)}".strip():
            calls_with.setdefault(warning, []).append(each.call)
    for warning, calls in calls_with.items():
        which = f"{numbers(calls)}: " if request.is_plan else ""
        again = " " + tr("Earlier approvals are void.") if request.revision > 1 else ""
        lines.append(f"⚠️ *{which}{escape(warning)}*{again}")
    return lines


def of_call(data: CallData) -> list[str]:
    call, lines = data.call, []
    if call.state is CallState.PENDING:
        approvers = mentions(call.approver_ids, MAX_MENTIONS) or tr("nobody yet")
        lines.append(tr("*Needs* {needs}: {approvers}", needs=_needs(call), approvers=approvers))
        if approvals := _voters([data], Action.APPROVE):
            lines.append(tr("*Approved so far by* {people}", people=mentions(approvals)))
    elif denial := _denial(call.state, [data]):
        lines.append(f"{denial} " + tr("Nothing ran."))
    elif call.state in (CallState.EXPIRED, CallState.REFUSED, CallState.CANCELLED):
        lines.append(tr("Nothing ran."))
    else:
        lines += _approval([data])
    if data.waits_for and call.state.is_open:
        lines.append(
            tr(
                "It runs only after #{id} (`{tool}`).",
                id=data.waits_for.id,
                tool=data.waits_for.tool,
            )
        )
    lines += _hold(data)
    if call.state is CallState.FAILED:
        lines.append(tr("Nothing was changed."))
    if call.state is CallState.UNKNOWN:
        lines.append(tr(_PLEASE_CHECK, subject=tr("This")))
    if call.state is CallState.DONE and not call.is_write and call.origin.via is Via.FORM:
        lines.append(
            tr(
                "The result goes to <@{requester_id}> by direct message.",
                requester_id=call.requester_id,
            )
        )
    return [*lines, *_afterwards([data])] or [escape(str(call.status()))]


def of_plan(data: CardData) -> list[str]:
    request, lines = data.request, []
    if request.state is CallState.PENDING:
        lines += _awaited(data)
    elif denial := _denial(request.state, data.shown):
        lines.append(denial)
    else:
        started = [each for each in data.shown if each.call.started_at]
        lines += _approval(data.shown if request.open else started)
    if request.current.hold and len(data.shown) < len(request.calls):
        lines.append(tr("*It is on hold,* and goes on if that changes before it expires."))
    else:
        lines += [line for each in data.shown for line in _hold(each)]

    done, unknown = request.in_state(CallState.DONE), request.in_state(CallState.UNKNOWN)
    rest = [c for c in request.calls if not c.state.may_take_effect]
    if done and request.state is not CallState.DONE:
        lines.append(tr("*Ran:* {ids}.", ids=numbers(done)))
    if unknown:
        lines.append(tr(_PLEASE_CHECK, subject=numbers(unknown)))
    if not request.open and rest:
        failed = request.in_state(CallState.FAILED)
        lines += (
            [tr("*Failed,* and changed nothing: {ids}.", ids=numbers(failed))] if failed else []
        )
        if not_run := [call for call in rest if call not in failed]:
            is_all = len(not_run) == len(request.calls)
            lines.append(
                tr("Nothing ran.") if is_all else tr("*Did not run:* {ids}.", ids=numbers(not_run))
            )
    final = [call for call in done if not call.can_undo]
    if final and not request.open and any(map(controls.can_be_undone, data.shown)):
        lines.append(tr("Undo cannot reverse {ids}.", ids=numbers(final)))
    return [*lines, *_afterwards(data.shown)] or [escape(str(request.status()))]


def _awaited(data: CardData) -> list[str]:
    """Whom a pending plan still waits for. Calls that need the same people share a line."""
    groups: dict[tuple[str, str], list[Call]] = {}
    shown = {each.call.id: each for each in data.shown}
    for call in data.request.in_state(CallState.PENDING):
        key = (tr("its own approvers"), "")
        if each := shown.get(call.id):
            voted = _voters([each], Action.APPROVE)
            people = [id_ for id_ in call.approver_ids[:MAX_MENTIONS] if id_ not in voted]
            key = (_needs(call), f": {mentions(people, MAX_MENTIONS)}" if people else ".")
        groups.setdefault(key, []).append(call)
    lines = [
        tr("*Needs* {needs} for {ids}", needs=needs, ids=numbers(calls)) + (people or ".")
        for (needs, people), calls in groups.items()
    ]
    if voters := _voters([e for e in data.shown if e.call.state.is_open], Action.APPROVE):
        lines.append(tr("*Approved so far by* {people}", people=mentions(voters)))
    if data.request.in_state(CallState.DONE):
        return [*lines, tr("The rest runs in this order, once all of it is approved.")]
    if data.request.waits_until:
        return [*lines, tr("It runs in this order, if all of it is approved.")]
    return [*lines, tr("It runs in this order, once all of it is approved.")]


def _needs(call: Call) -> str:
    terms = call.revision.terms
    needs = quorum.describe(terms) if terms else tr("nobody")
    if terms and call.escalated:
        needs = tr("{needs}, or now {roles}", needs=needs, roles=quorum.any_of(terms.escalate_to))
    return escape(needs)


def _approval(calls: Sequence[CallData]) -> list[str]:
    counted = [id_ for each in calls for id_ in quorum.approvals(each.call, each.votes)]
    if counted:  # A restored backup may have none.
        return [tr("*Approved* by {people}.", people=mentions(dict.fromkeys(counted)))]
    if not calls or any(each.call.revision.terms for each in calls):
        return []
    rules = dict.fromkeys(each.call.revision.rule for each in calls)
    return [tr("*Allowed* by {rules:list}.", rules=list(map(escape, rules)))]


def _denial(state: CallState, calls: Sequence[CallData]) -> str:
    if not (denials := _voters(calls, Action.DENY)):
        return ""
    if state is CallState.DENIED:
        return tr("*Denied* by {people}.", people=mentions(denials))
    return tr("*Withdrawn* by {people}.", people=mentions(denials))


def _hold(data: CallData) -> list[str]:
    lines = []
    if hold := data.call.hold:
        lines.append(
            tr("*{hold}* It goes on if that changes before it expires.", hold=escape(str(hold)))
        )
    return [*lines, escape(str(data.position))] if data.position else lines


def _afterwards(calls: Sequence[CallData]) -> list[str]:
    lines = []
    for each in calls:
        if content.may_have_repeated(each.call):
            lines.append(f"⚠️ *{escape(str(each.call.reason))}*")
        if linked := each.linked:
            which = f"#{each.call.id}: " if each.call.plan_id else ""
            is_undo = linked.link is Link.UNDOES
            asked = (
                tr("An undo has been asked for.") if is_undo else tr("It has been proposed again.")
            )
            lines.append(f"{which}{asked} {escape(str(linked.status()))}")
    return lines


def _voters(calls: Sequence[CallData], action: Action) -> list[str]:
    votes = (vote for each in calls for vote in each.votes)
    return list(dict.fromkeys(vote.user_id for vote in votes if vote.action is action))


def numbers(calls: Iterable[Call]) -> str:
    return ", ".join(f"#{call.id}" for call in calls)
