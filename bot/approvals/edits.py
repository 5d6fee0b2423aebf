"""Editing a pending request: new arguments for a write, or leaving one out of its plan."""

import asyncio
import uuid
from collections.abc import Awaitable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from askfirst.bot.approvals import later_changes, lifecycle, notify, revisions
from askfirst.bot.approvals.annotate import check_and_annotate, evidence_for
from askfirst.bot.approvals.checked import CheckedCall, Rejection
from askfirst.bot.approvals.drafts import find_duplicates, points_to
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Person, Refused, Unreachable
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.caps import CapUsage, decide
from askfirst.bot.approvals.policy.matching import Decision
from askfirst.bot.approvals.policy.rules import CONFIRMATION
from askfirst.bot.approvals.revisions import NewRevision
from askfirst.bot.approvals.votes import within_reach
from askfirst.storage.calls import Changes
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import Call, CallState, Cause, Click, Json
from askfirst.storage.requests import Edit, Request
from askfirst.storage.store import Records, Store

T = TypeVar("T")
Edited = Sequence[tuple[Call, CheckedCall]]  # each call, with what it is to become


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

        async with self._store.write() as tx:
            await tx.clicks.take(click)
            request = await tx.calls.reread_request(request)
            decisions = await _decide(tx, edited, left_out)
            for decision in decisions.values():
                if decision.refusal:
                    raise Refused(Code.EDIT_NOT_SAVED(reason=decision.refusal))
            for call in left_out:
                ended = await lifecycle.end_alone(
                    tx, call, CallState.CANCELLED, Code.LEFT_OUT(), by=person.id
                )
                request = request.with_call(ended)
            new = {}
            for call, checked in edited:
                await tx.charges.clear(call.id)
                await tx.charges.add(call.id, 0, checked.writes[0].match.charges)
                new[call.id] = _new_revision(call, checked, decisions[call.id])
            await revisions.revise(tx, request, new, editor=person.id)
            for call, _ in edited:
                if call.linked_id:
                    await notify.redraw(tx, await tx.calls.get(call.linked_id))
        return None

    async def precheck(
        self, request: Request, wanted: Mapping[int, Json | None], editor_id: str, seconds: float
    ) -> dict[int, Sequence[tuple[str, str]]]:
        """By call: the problems that can be found in time, each with its argument if that is known.

        It changes nothing, and `edit` checks everything again.
        """
        ids = sorted(id_ for id_, arguments in wanted.items() if arguments is not None)
        checking = [self._try(request.get(id_), wanted[id_] or {}, editor_id) for id_ in ids]
        may_edit, checks = await asyncio.gather(
            _in_time(self._may_edit(request, wanted, editor_id), seconds),
            asyncio.gather(*(_in_time(each, seconds) for each in checking)),
        )
        rejected = {
            id_: checked.problems or [("", str(checked.reason))]
            for id_, checked in zip(ids, checks, strict=True)
            if isinstance(checked, Rejection)
        }
        # Caps and duplicates depend on all of the edit, and say something of other requests.
        if rejected or not may_edit or not all(checks):
            return rejected
        edited = [
            (call, checked)
            for call, checked in zip(map(request.get, ids), checks, strict=True)
            if isinstance(checked, CheckedCall) and checked.digest != call.revision.digest
        ]
        left_out = [request.get(id_) for id_ in wanted.keys() - ids]
        decisions = await _decide(self._store.read, edited, left_out)
        return {id_: [("", str(each.refusal))] for id_, each in decisions.items() if each.refusal}

    async def _may_edit(
        self, request: Request, wanted: Mapping[int, Json | None], editor_id: str
    ) -> bool:
        roles = self._gate.roles
        with suppress(Refused):
            calls = await within_reach(roles, request, await roles.directory.person(editor_id))
            return wanted.keys() <= {call.id for call in calls if not call.is_sheet}
        return False

    async def _try(
        self, call: Call, arguments: Json, editor_id: str
    ) -> CheckedCall | Rejection | None:
        """With marks, which rules can depend on, but with no labels."""
        gate, edits = self._gate, await self._edits_with(call, arguments, editor_id)
        evidence, _ = await evidence_for(gate, self._store.read, call.origin, edits)
        return await gate.check_without_rehearsal(call.tool, arguments, call.origin, evidence)

    async def _edits_with(self, call: Call, arguments: Json, editor_id: str) -> list[Edit]:
        earlier = await self._store.read.calls.edits(call)
        return [*earlier, Edit(editor_id, call.revision.arguments, arguments)]

    async def _check(
        self, request: Request, call: Call, arguments: Json, editor: Person
    ) -> CheckedCall | None:
        """None if the arguments come to the same as before."""
        if call.is_sheet:
            raise Refused(Code.EDIT_SHEET())
        read = self._store.read
        beside = [c.revision.terms for c in request.calls if c.revision.terms and c.id != call.id]
        edits = await self._edits_with(call, arguments, editor.id)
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


async def _in_time(work: Awaitable[T], seconds: float) -> T | None:
    with suppress(TimeoutError, Unreachable):
        return await asyncio.wait_for(work, seconds)
    return None


async def _decide(
    records: Records, edited: Edited, left_out: Sequence[Call]
) -> dict[int, Decision]:
    """By call: its rule, or why it is refused, once the whole edit has been made. It only reads."""
    replaced = {call.id for call in left_out} | {call.id for call, _ in edited}
    usage = CapUsage(records)
    for call_id in replaced:  # What they have used of the caps is given back.
        charges = await records.charges.of_call(call_id)
        usage.add([replace(charge, amount=-charge.amount) for charge in charges])
    decisions: dict[int, Decision] = {}
    planned: set[str] = set()
    for call, checked in edited:
        match = checked.writes[0].match
        duplicates = await find_duplicates(records, call.origin, checked, replaced=replaced)
        if duplicate := duplicates.get(checked.digest):
            is_beside = call.plan_id and duplicate.plan_id == call.plan_id
            is_in_plan = is_beside and duplicate.state.is_open
            reason = Code.SAME_IN_PLAN() if is_in_plan else points_to(duplicate)
            decision = Decision("", refusal=reason)
        elif checked.digest in planned:
            decision = Decision("", refusal=Code.SAME_IN_PLAN())
        else:
            decision = await decide(match, checked.requester, usage)
        if not decision.refusal:
            usage.add(match.charges)
        planned.add(checked.digest)
        decisions[call.id] = decision
    return decisions


def _new_revision(call: Call, checked: CheckedCall, decision: Decision) -> NewRevision:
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
