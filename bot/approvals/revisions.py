"""Replacing what a request's card shows, or who is asked. A new revision voids the votes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from askfirst.bot.approvals import notify
from askfirst.bot.approvals.people import Roster
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.rules import CONFIRMATION, DAY
from askfirst.storage.annotations import Annotation
from askfirst.storage.calls import Changes
from askfirst.storage.outbox import Nudge
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import Call, CallState, Cause, Revision, Terms
from askfirst.storage.requests import Request
from askfirst.storage.store import Records
from askfirst.tools.effects import EFFECTS


@dataclass(frozen=True)
class NewRevision:
    revision: Revision
    approver_ids: tuple[str, ...]
    annotations: Sequence[Annotation] | None = None  # None keeps the old ones
    changes: Changes = field(default_factory=Changes)


def has_rows_file(call: Call) -> bool:
    """Whether its card comes with a file of every row."""
    preview = call.revision.preview or {}
    return call.is_sheet or bool(preview.get(EFFECTS, {}).get("has_file"))


def timers(terms: Terms | None, now: float, life: float | None = None) -> Changes:
    life = life or (terms.expires_after if terms else DAY)
    return Changes(
        expires_at=now + life,
        remind_at=now + life / 2 if terms else None,
        escalate_at=now + terms.escalate_after if terms and terms.escalate_after else None,
        escalated=False,
    )


async def revise(
    tx: Records, request: Request, revised: Mapping[int, NewRevision], editor: str | None = None
) -> Request:
    """Revise some of a request's calls, by id. Its other calls that have votes lose them too."""
    unchanged = {
        call.id: NewRevision(replace(call.revision, cause=Cause.PLAN), call.approver_ids)
        for call in request.open
        if call.revision.terms
    }
    new = dict(sorted({**unchanged, **revised}.items()))
    # Once people have seen the card, what is left of it never runs changed without a click.
    was_seen = editor or any(call.revision.terms for call in request.calls)
    if was_seen and not any(each.revision.terms for each in new.values()):
        call = request.get(min(new)) if new else request.open[0]
        kept = new.get(call.id) or NewRevision(replace(call.revision, cause=Cause.PLAN), ())
        revision = replace(kept.revision, terms=CONFIRMATION)
        new[call.id] = replace(kept, revision=revision, approver_ids=(call.requester_id,))

    new_terms = {
        i for i, each in new.items() if each.revision.terms != request.get(i).revision.terms
    }
    number, editors = request.revision + 1, await _editors(tx, request, editor)
    for call_id, each in new.items():
        revision = replace(each.revision, number=number, editors=editors)
        call = await _store(tx, request.get(call_id), replace(each, revision=revision), editor)
        request = request.with_call(call)
    for call in request.open:
        if call.start_by and (call.origin.run_at or 0) <= tx.now:
            # The card now says that its time has passed, and that it runs once it is approved.
            changes = Changes(start_at=None, start_by=None)
            if not call.revision.terms:
                changes |= timers(None, tx.now)
            moved = await tx.calls.move(call, call.state, event="time passed", **changes)
            request = request.with_call(moved)
    for call in request.calls:
        # Other terms bring other readers. An edited call was annotated for its own new terms.
        was_edited = call.id in new and new[call.id].revision.cause is Cause.EDITED
        if new_terms - {call.id} if was_edited else new_terms:
            await tx.annotations.withhold_restricted(call)
    await notify.redraw(tx, *request.calls)
    if request.state is CallState.PENDING:
        await notify.nudge(tx, request.current, Nudge.REVISED, editor=editor)
        await notify.post_card(tx, request)  # An interrupted read has none yet.
    for later in await tx.calls.paired_with(request.first) if editor else ():
        if later.id > request.id and later.state.is_open:
            warning = Code.EARLIER_EDITED(tool=request.first.tool, id=request.id)
            await ask_again(tx, later, Cause.EARLIER, warning)
    return request


async def ask_again(
    tx: Records, call: Call, cause: Cause, *warnings: Reason, approver_ids: tuple[str, ...] = ()
) -> Request:
    """Void the votes. A call that needed none now needs the requester's."""
    old = call.revision
    added = [warning for warning in warnings if warning not in old.warnings]
    revision = replace(
        old, cause=cause, terms=old.terms or CONFIRMATION, warnings=(*old.warnings, *added)
    )
    new = NewRevision(revision, approver_ids or call.approver_ids or (call.requester_id,))
    return await revise(tx, await tx.calls.request_of(call), {call.id: new})


async def set_approvers(tx: Records, call: Call, roster: Roster, *, nudge: bool = True) -> Call:
    """As roles change, so do the names on a pending card, and who is sent one."""
    call = await tx.calls.reread(call)  # Another job may have told them already.
    if not (call.state.is_open and call.revision.terms):
        return call
    if (approver_ids := quorum.panel_of(call, roster).approver_ids) == call.approver_ids:
        return call
    added = sorted(set(approver_ids) - set(call.approver_ids))
    call = await tx.calls.move(
        call, call.state, event="approvers changed", approver_ids=approver_ids
    )
    await notify.redraw(tx, call)
    if nudge and added:
        await notify.nudge(tx, call, Nudge.NEW_APPROVERS, added)
    elif nudge:
        await notify.send_copies(tx, call)
    return call


async def _editors(tx: Records, request: Request, editor: str | None) -> tuple[str, ...]:
    """Whose edits the requester has yet to accept."""
    if editor == request.requester_id:
        return ()
    earlier = [
        user_id
        for call in request.open
        for user_id in quorum.unaccepted_editors(call, await tx.votes.on(call))
    ]
    return tuple(dict.fromkeys([*earlier, editor] if editor else earlier))


async def _store(tx: Records, call: Call, new: NewRevision, editor: str | None) -> Call:
    old, is_edit = call.revision, new.revision.cause is Cause.EDITED
    revision = replace(new.revision, edited_by=editor if is_edit else old.edited_by)
    changes = Changes(approver_ids=new.approver_ids, decided_by=None, started_at=None, hold=None)
    changes |= new.changes
    has_waited = call.start_by and call.state is CallState.APPROVED
    if revision.terms != old.terms or has_waited:
        changes |= timers(revision.terms, tx.now)
    call = await tx.calls.move(
        call,
        CallState.PENDING if revision.terms else CallState.APPROVED,
        event="revised",
        actor=editor if is_edit else None,
        revision=revision,
        annotations=await tx.annotations.of(call) if new.annotations is None else new.annotations,
        **changes,
    )
    if not call.is_sheet:  # A sheet's rows never change.
        await tx.writes.replace(call, revision.as_write())
    if has_rows_file(call) and revision.preview != old.preview:
        await notify.attach_rows(tx, call)
    return call
