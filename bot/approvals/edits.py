"""Editing a pending request: new arguments for a write, or leaving one out of its plan."""

import uuid
from dataclasses import replace

from askfirst.bot.approvals import later_changes, lifecycle, notify, revisions
from askfirst.bot.approvals.annotate import check_and_annotate
from askfirst.bot.approvals.checked import CheckedCall, Rejection
from askfirst.bot.approvals.drafts import find_duplicates, points_to
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Person, Refused
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.caps import CapUsage, decide
from askfirst.bot.approvals.policy.rules import CONFIRMATION
from askfirst.bot.approvals.revisions import NewRevision
from askfirst.bot.approvals.votes import within_reach
from askfirst.storage.calls import Changes
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import Call, CallState, Cause, Click, Json
from askfirst.storage.requests import Edit, Request
from askfirst.storage.store import Records, Store


class Editing:
    def __init__(self, store: Store, gate: Gate) -> None:
        self._store = store
        self._gate = gate

    async def edit(self, click: Click, request: Request, person: Person) -> Reason | None:
        editable = {call.id for call in await within_reach(self._gate.roles, request, person)}
        wanted: dict[int, Json | None] = {request.id: click.arguments or {}}
        if request.is_plan:
            wanted = {int(id_): arguments for id_, arguments in (click.arguments or {}).items()}
        for call_id in wanted.keys() - editable:
            raise Refused(Code.EDIT_NOT_YOURS(id=call_id))
        left_out = [request.get(id_) for id_, arguments in wanted.items() if arguments is None]
        edited: list[tuple[Call, CheckedCall]] = []
        for call_id, arguments in sorted(wanted.items()):
            call = request.get(call_id)
            if arguments is not None and (
                checked := await self._check(request, call, arguments, person)
            ):
                edited.append((call, checked))
        if not (edited or left_out):
            raise Refused(Code.EDIT_UNCHANGED())
        if len(left_out) == len(request.open):
            raise Refused(Code.EDIT_LEAVES_NOTHING())
        if len({checked.digest for _, checked in edited}) < len(edited):
            raise Refused(Code.EDIT_NOT_SAVED(reason=Code.SAME_IN_PLAN()))

        async with self._store.write() as tx:
            await tx.clicks.take(click)
            request = await tx.calls.reread_request(request)
            for call in left_out:
                ended = await lifecycle.end_alone(
                    tx, call, CallState.CANCELLED, Code.LEFT_OUT(), by=person.id
                )
                request = request.with_call(ended)
            for call, _ in edited:
                await tx.charges.clear(call.id)
            new = {call.id: await _new_revision(tx, call, checked) for call, checked in edited}
            await revisions.revise(tx, request, new, editor=person.id)
            for call, _ in edited:
                if call.linked_id:
                    await notify.redraw(tx, await tx.calls.get(call.linked_id))
        return None

    async def _check(
        self, request: Request, call: Call, arguments: Json, editor: Person
    ) -> CheckedCall | None:
        """None if the arguments come to the same as before."""
        if call.is_sheet:
            raise Refused(Code.EDIT_SHEET())
        read = self._store.read
        beside = [c.revision.terms for c in request.calls if c.revision.terms and c.id != call.id]
        edits = [*await read.calls.edits(call), Edit(editor.id, call.revision.arguments, arguments)]
        checked = await check_and_annotate(
            self._gate, read, call.tool, arguments, call.origin, beside, edits
        )
        if await later_changes.undone_by(read, call):
            raise Refused(Code.EDIT_UNDO())
        if isinstance(checked, Rejection):
            raise Refused(Code.EDIT_NOT_SAVED(reason=checked.reason))
        if checked.is_private and not call.is_hidden:
            raise Refused(Code.EDIT_NOT_SAVED(reason=Code.NOW_PRIVATE(tool=call.tool)))
        return None if checked.digest == call.revision.digest else checked


async def _new_revision(tx: Records, call: Call, checked: CheckedCall) -> NewRevision:
    duplicates = await find_duplicates(tx, call.origin, checked)
    if duplicate := duplicates.get(checked.digest):
        raise Refused(Code.EDIT_NOT_SAVED(reason=points_to(duplicate)))
    match = checked.writes[0].match
    decision = await decide(match, checked.requester, CapUsage(tx))
    if decision.refusal:
        raise Refused(Code.EDIT_NOT_SAVED(reason=decision.refusal))
    await tx.charges.add(call.id, 0, match.charges)
    # An edit never releases a write by itself, even into a rule that allows it.
    terms = decision.terms or CONFIRMATION
    # With other arguments it is another write: it has a new key, and repeats no other.
    warnings = [warning for warning in call.revision.warnings if warning.code is not Code.RETRY]
    if call.linked_id:
        warnings.append(Code.RETRY_EDITED(id=call.linked_id))
    return NewRevision(
        replace(checked.revision(Cause.EDITED, decision.rule, terms), warnings=tuple(warnings)),
        quorum.panel_of(call, checked.requester.roster, terms).approver_ids,
        checked.annotations,
        Changes(idempotency_key=str(uuid.uuid4()), link=None, linked_id=None),
    )
