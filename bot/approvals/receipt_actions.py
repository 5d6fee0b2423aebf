"""What people can do once a write has ended: undo it, settle an unknown outcome, or try again."""

import math
from collections.abc import Sequence
from dataclasses import replace

from askfirst.bot.approvals import later_changes, lifecycle, notify
from askfirst.bot.approvals.annotate import check_and_annotate
from askfirst.bot.approvals.checked import CheckedCall, Rejection
from askfirst.bot.approvals.claim import context_for
from askfirst.bot.approvals.drafts import Submission
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Person, Refused
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.privacy import move_to_direct
from askfirst.bot.approvals.submit import submit
from askfirst.bot.approvals.undo_labels import with_labels
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import (
    Action,
    Call,
    CallState,
    Click,
    Json,
    Link,
    Origin,
    Via,
    WriteState,
)
from askfirst.storage.requests import Request
from askfirst.storage.store import Records, Store
from askfirst.tools.runner import RunStatus
from askfirst.tools.tool import Context, Tool


class ReceiptActions:
    """Each handler consumes its click, and may return something to tell the person privately."""

    def __init__(self, store: Store, gate: Gate) -> None:
        self._store = store
        self._gate = gate
        self._roles = gate.roles

    async def undo(self, click: Click, request: Request, person: Person) -> Reason | None:
        """Propose the opposite calls, last first, as a request of the person who clicked."""
        if person.id != request.requester_id:
            await self._require_approver_or_admin(request.calls, person)
        # The request goes beside the card that was clicked: they may not see the original thread.
        card, asked_in = await self._store.read.cards.clicked(click), request.first.origin
        is_copy = card is not None and card.conversation_id is None
        channel_id = click.channel_id if is_copy or not asked_in.channel_id else asked_in.channel_id
        origin = Origin(person.id, Via.BUTTON, channel_id)

        opposites: list[Submission] = []
        refusals: dict[int, Refused] = {}
        for call in reversed(request.in_state(CallState.DONE)):
            if request.is_plan and await self._store.read.calls.linked_to(call, Link.UNDOES):
                continue
            try:
                opposites.append(await self._undo_of(request, call, origin))
            except Refused as refusal:
                refusals[call.id] = refusal
        if not opposites:
            raise next(iter(refusals.values()), Refused(Code.NO_UNDO(id=request.id)))
        opposites = await self._labelled(opposites)
        if left := sorted([*refusals, *(call.id for call in request.in_state(CallState.UNKNOWN))]):
            warning = Code.NOT_UNDONE(writes=", ".join(f"#{id_}" for id_ in left))
            opposites[0] = replace(opposites[0], warnings=(warning,))

        is_private = request.first.is_private or any(x.checked.is_private for x in opposites)
        direct = await self._roles.directory.direct_channel(person.id) if is_private else None
        async with self._store.write() as tx:
            if card:
                conversation = await tx.conversations.under(card)
            else:
                conversation = await tx.conversations.get(asked_in.conversation_id)
            if direct:
                conversation = await move_to_direct(tx, conversation, person.id, direct, "")
            submissions = [
                replace(
                    each,
                    origin=replace(each.origin, conversation_id=conversation.id),
                    is_private_by_plan=is_private,
                )
                for each in opposites
            ]
            return await _submit_linked(tx, click, submissions)

    async def settle(self, click: Click, request: Request, person: Person) -> Reason | None:
        """Record a person's word on whether a call's unknown writes happened."""
        call = request.get(click.call_id)
        await self._require_approver_or_admin(_deciding(request, call), person)
        if click.action is Action.HAPPENED:
            state, reason = WriteState.DONE, Code.RECORDED_DONE(name=person.name)
        else:
            await self._require_not_running(call)
            state, reason = WriteState.FAILED, Code.RECORDED_FAILED(name=person.name)
        can_undo = state is WriteState.FAILED or await self._has_opposite_without_result(call)
        async with self._store.write() as tx:
            await tx.clicks.take(click)
            await tx.writes.move_all(call, WriteState.UNKNOWN, state, reason, person.id)
            await lifecycle.write_ended(
                tx, call, state, reason, by=person.id, event="settled", can_undo=can_undo
            )
        return None

    async def retry(self, click: Click, request: Request, person: Person) -> Reason | None:
        """Propose the same call again, for the same requester and with the same idempotency key."""
        call, read = request.get(click.call_id), self._store.read
        await self._require_approver_or_admin(_deciding(request, call), person)
        await self._require_not_running(call)
        if call.is_erased or call.is_sheet:
            raise Refused(Code.NO_RETRY(id=call.id))
        origin = replace(call.origin, via=Via.BUTTON, step_id=None, provider_id=None, run_at=None)
        arguments = call.revision.arguments
        if undone := await later_changes.undone_by(read, call):
            checked = await self._gate.check(call.tool, arguments, origin, raise_if_busy=True)
            checked = await with_labels(self._gate, read, undone, checked)
            checked = await later_changes.with_warning(self._gate, undone, checked)
        else:
            checked = await check_and_annotate(self._gate, read, call.tool, arguments, origin)
        submission = Submission(
            origin,
            checked,
            is_private=call.is_private,
            warnings=(Code.RETRY(id=call.id),),
            link=Link.RETRIES,
            linked=call,
        )
        async with self._store.write() as tx:
            return await _submit_linked(tx, click, [submission])

    async def _undo_of(self, request: Request, call: Call, origin: Origin) -> Submission:
        """Raises Refused if this person cannot undo this call."""
        if request.is_plan and not request.shows(call, origin.requester_id):
            raise Refused(Code.NOT_APPROVER_OR_ADMIN(id=call.id))
        # With a reason, the outcome was recorded by a person, and the tool returned nothing.
        result = call.result["output"] if call.result and not call.reason else None
        name, arguments = await self._opposite(call, result)
        if (tool := self._gate.tool(name)) and self._gate.policy.asks_reason(tool):
            origin = replace(origin, justification=call.origin.justification)  # A button has none.
        checked = await self._gate.check(name, arguments, origin, raise_if_busy=True)
        if isinstance(checked, CheckedCall) and await self._acts_on_someone_else(call, checked):
            raise Refused(Code.UNDO_PERSONAL(id=call.id))
        if request.is_plan and isinstance(checked, Rejection):
            raise Refused(Code.NOT_PROPOSED(reason=checked.reason))
        checked = await later_changes.with_warning(self._gate, call, checked)
        return Submission(origin, checked, is_private=call.is_hidden, link=Link.UNDOES, linked=call)

    async def _labelled(self, undos: Sequence[Submission]) -> list[Submission]:
        """They share a card, so the approvers of each are readers of all."""
        checks = [each.checked for each in undos if isinstance(each.checked, CheckedCall)]
        beside = {terms for checked in checks for terms in checked.possible_terms}
        read, labelled = self._store.read, []
        for each in undos:
            assert each.linked
            checked = await with_labels(self._gate, read, each.linked, each.checked, beside)
            labelled.append(replace(each, checked=checked))
        return labelled

    async def _opposite(self, call: Call, result: Json | None) -> tuple[str, Json]:
        """The tool and the arguments that reverse a write."""
        tool = self._gate.tool(call.tool)
        if not call.can_undo or tool is None or not tool.has_undo:
            raise Refused(Code.NO_UNDO(id=call.id))
        requester = await self._roles.directory.person(call.requester_id)
        write = call.revision.as_write()
        saved = await self._store.read.saved_rows.of(call.id, call.tool)
        context = replace(context_for(call, write, requester), result=result, saved=saved)
        outcome = await self._gate.runner.undo_call(tool, write.arguments, context)
        if outcome.status is not RunStatus.RETURNED:
            raise Refused(Code.UNDO_FAILED(id=call.id, error=outcome.problem))
        name, arguments = outcome.value
        return name, arguments

    async def _has_opposite_without_result(self, call: Call) -> bool:
        try:
            await self._opposite(call, None)
        except Refused:
            return False
        return True

    async def _acts_on_someone_else(self, call: Call, undo: CheckedCall) -> bool:
        """An undo runs as whoever clicked, so one that acts on its requester would miss."""
        if undo.requester.person.id == call.requester_id:
            return False
        if undo.tool.undoes:  # A source knows whether its own tool is personal.
            return undo.tool.undoes.personal
        requester = await self._roles.requester(call.requester_id, call.origin.channel_id)
        # Two people's records can be equal, so the preview for nobody is compared too.
        contexts = (requester.context, undo.requester.context, Context("", requester.channel_id))
        tool = self._gate.tool(call.tool)
        return await self._is_personal(undo.tool, undo.writes[0].arguments, contexts) or (
            tool is not None and await self._is_personal(tool, call.revision.arguments, contexts)
        )

    async def _is_personal(self, tool: Tool, arguments: Json, contexts: Sequence[Context]) -> bool:
        """A tool can depend on who asks without saying so. Its previews then differ."""
        if tool.personal or tool.has_effects:
            return tool.personal
        first, *others = [await self._gate.runner.preview(tool, arguments, c) for c in contexts]
        return any(other.value != first.value for other in others)

    async def _require_not_running(self, call: Call) -> None:
        read = self._store.read
        if (seconds := await read.writes.may_run_until(call) - read.now) > 0:
            raise Refused(Code.MAY_BE_RUNNING(id=call.id, minutes=math.ceil(seconds / 60)))

    async def _require_approver_or_admin(self, calls: Sequence[Call], person: Person) -> None:
        """Admins always can, so that an outcome is never left with nobody to settle it."""
        roles, roster = self._roles, await self._roles.roster()
        is_approver = any(quorum.is_approver(c, person, roster, roles.access) for c in calls)
        if not (is_approver or await roles.is_admin(person)):
            raise Refused(Code.NOT_APPROVER_OR_ADMIN(id=calls[0].id))


def _deciding(request: Request, call: Call) -> Sequence[Call]:
    """The calls whose approvers may settle this one. An allowed write has none of its own."""
    return [call] if call.revision.terms or call.is_hidden else [call, *request.calls]


async def _submit_linked(
    tx: Records, click: Click, submissions: Sequence[Submission]
) -> Reason | None:
    await tx.clicks.take(click)
    originals = []
    for each in submissions:
        assert each.link
        assert each.linked
        originals.append(await tx.calls.reread(each.linked))
        if earlier := await tx.calls.linked_to(each.linked, each.link):
            raise Refused(Code.ALREADY_ASKED(status=earlier.status()))
    calls = await submit(tx, submissions)
    for original, new in zip(originals, calls, strict=True):
        tx.calls.audit(original, f"{click.action} asked", click.user_id, new_call=new.id)
    await notify.redraw(tx, *originals)
    if any(call.state.is_open for call in calls):
        return None
    reasons = [c.reason for c in calls if c.reason and c.reason.code is not Code.PLAN_NOT_OFFERED]
    return Code.NOT_PROPOSED(reason=reasons[0])
