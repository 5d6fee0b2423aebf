"""Labels for a call's ids, and marks on values that may have been planted.

`provenance/` finds them. This gathers the evidence for it, and keeps from a card whatever its
readers may not see.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from askfirst.bot.approvals.checked import CheckedCall, Rejection
from askfirst.bot.approvals.gate import Gate, is_annotated
from askfirst.bot.approvals.people import Person, Unreachable
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.rules import DIRECT
from askfirst.bot.approvals.provenance.evidence import Evidence, EvidenceKind, has_others_text
from askfirst.bot.approvals.provenance.labels import FoundLabel, find_labels, name_of
from askfirst.bot.approvals.provenance.marks import FoundMark
from askfirst.storage.annotations import Annotation, AnnotationKind, Found
from askfirst.storage.attachments import AttachmentKind
from askfirst.storage.records import Call, CallState, Origin, Revision, Via
from askfirst.storage.store import Records
from askfirst.storage.threads import Thread, load_thread
from askfirst.tools.runner import RunStatus
from askfirst.tools.tool import Kind, ResultWithExtras

LABEL_READ_SECONDS = 5.0
MAX_LABEL_READS = 20  # for one call
MAX_READERS = 100  # With more approvers than this, only what anyone may see is shown.


async def check_and_annotate(
    gate: Gate, read: Records, name: str, proposed: Any, origin: Origin
) -> CheckedCall | Rejection:
    """For a call that a person makes or changes. Raises Unreachable if Slack is busy."""
    thread = Thread((), (), ())
    if origin.turn_id:
        thread = await load_thread(read, await read.turns.get(origin.turn_id))
    evidence = evidence_in(thread, await gate.roles.directory.person(origin.requester_id))
    checked = await gate.check(name, proposed, origin, evidence=evidence, raise_if_busy=True)
    return await annotated(gate, checked, evidence, thread.calls)


def evidence_in(thread: Thread, requester: Person) -> list[Evidence]:
    """All that the model has read in a thread, oldest first."""
    evidence = []
    for turn in thread.turns:
        for piece in (piece for piece in thread.material if piece.turn_id == turn.id):
            if piece.kind is not AttachmentKind.QUOTE:
                kind, name = EvidenceKind.FILE, piece.name
            # What the requester forwards, or links to, is quoted under another name.
            elif (piece.author_id, piece.name) == (requester.id, requester.name):
                kind, name = EvidenceKind.REQUESTER, ""
            else:
                kind, name = EvidenceKind.MESSAGE, ""
            evidence.append(Evidence(kind, piece.text, name, turn_id=turn.id))
        kind = EvidenceKind.REQUESTER if turn.requester_id == requester.id else EvidenceKind.MESSAGE
        evidence.append(Evidence(kind, turn.text, turn_id=turn.id))
        for call in thread.calls_of(turn):
            if call.result and call.state in (CallState.DONE, CallState.FAILED):
                result = next(iter(call.result.values()))
                evidence.append(
                    Evidence(
                        EvidenceKind.RESULT, result, call.tool, call.id, arguments=call.proposed
                    )
                )
    return evidence


async def annotated(
    gate: Gate,
    checked: CheckedCall | Rejection,
    evidence: Sequence[Evidence],
    calls: Sequence[Call],
) -> CheckedCall | Rejection:
    """`calls` are those whose results are among the evidence."""
    if isinstance(checked, Rejection) or not is_annotated(checked.tool):
        return checked
    labels, named = [], []
    if not checked.sheet:
        write = checked.writes[0]
        named = await _labels_from_reads(gate, checked)
        taken = {(label.argument, label.value) for label in named}
        if has_others_text(evidence):
            found = await asyncio.to_thread(find_labels, write.arguments, evidence, write.preview)
        else:
            found = find_labels(write.arguments, (), write.preview)
        labels = [label for label in found if (label.argument, label.value) not in taken]

    used = [*(mark.evidence for mark in checked.marks), *(label.evidence for label in labels)]
    ids = {each.call_id for each in used if each}
    visible = {c.id: c for c in calls if c.id in ids and await _all_may_see(gate, checked, c)}

    def may_show(label: FoundLabel) -> bool:
        if label.evidence is None:  # The preview is on the card itself.
            return True
        source = visible.get(label.evidence.call_id or 0)
        return source is not None and not _is_sensitive(label.field, source.sensitive)

    marks = [_mark(mark, mark.evidence.call_id in (None, *visible)) for mark in checked.marks]
    return replace(checked, annotations=(*named, *map(_label, filter(may_show, labels)), *marks))


def with_new_preview(old: Sequence[Annotation], revision: Revision) -> list[Annotation]:
    """For a revision with the same arguments. Only labels from the preview can have changed."""
    kept = [each for each in old if each.found is not Found.PREVIEW]
    taken = {(each.argument, each.value) for each in kept if each.kind is AnnotationKind.LABEL}
    found = find_labels(revision.arguments, (), revision.preview)
    return [*(_label(x) for x in found if (x.argument, x.value) not in taken), *kept]


async def _all_may_see(gate: Gate, checked: CheckedCall, source: Call) -> bool:
    """Whether everyone who can read this call's card may see an earlier call's result.

    Anyone may come to read a channel. A direct message's card goes only to the approvers.
    """
    requester = checked.requester
    if gate.anyone_may_see(source, requester):
        return True
    all_terms = {d.terms for write in checked.writes for d in write.match.decisions if d.terms}
    is_direct = requester.is_direct or checked.is_private or source.is_private
    if not is_direct or any(terms.send_to not in ("thread", DIRECT) for terms in all_terms):
        return False
    readers = {requester.person.id}
    for terms in all_terms:
        panel = quorum.panel(terms, requester.person.id, requester.roster, escalated=True)
        readers |= panel.approvers
    tool = gate.tool(source.tool)
    if tool and gate.policy.is_private(tool) and not checked.is_private:
        return readers == {source.requester_id}
    return len(readers) <= MAX_READERS and all(
        [await gate.may_see(source, reader, requester.channel_id) for reader in readers]
    )


async def _labels_from_reads(gate: Gate, checked: CheckedCall) -> list[Annotation]:
    """From the reads that the operator has named. One that fails or is slow gives no label."""
    wanted = [
        (name, value)
        for name, given in checked.writes[0].arguments.items()
        if name in checked.tool.labels
        for value in (given if isinstance(given, list) else [given])
        if isinstance(value, str | int)
    ]
    reads = [_label_from_read(gate, checked, *each) for each in wanted[:MAX_LABEL_READS]]
    return [label for label in await asyncio.gather(*reads) if label] if reads else []


async def _label_from_read(
    gate: Gate, write: CheckedCall, argument: str, value: str | int
) -> Annotation | None:
    named, requester = write.tool.labels[argument], write.requester
    if (tool := gate.tool(named.tool)) is None or tool.kind is not Kind.READ:
        return None
    origin = Origin(requester.person.id, Via.FORM, requester.channel_id)
    with suppress(TimeoutError, Unreachable):
        async with asyncio.timeout(LABEL_READ_SECONDS):
            read = await gate.check(tool.name, named.arguments_for(tool, argument, value), origin)
            if isinstance(read, Rejection) or read.is_private or not read.is_free:
                return None
            outcome = await gate.runner.execute(tool, read.writes[0].arguments, requester.context)
        result = outcome.value
        record = result.result if isinstance(result, ResultWithExtras) else result
        if outcome.status is RunStatus.RETURNED and (name := name_of(record, named.field)):
            field, text = name
            if not _is_sensitive(field, read.sensitive):
                kind, found = AnnotationKind.LABEL, Found.RESULT
                return Annotation(kind, argument, str(value), found, text, tool.name, field)
    return None


def _is_sensitive(fields: str, sensitive: Sequence[str]) -> bool:
    names = {name.lower() for name in sensitive}
    return any(field.strip().lower() in names for field in fields.split(","))


def _label(label: FoundLabel) -> Annotation:
    kind, source = AnnotationKind.LABEL, label.evidence
    own = Annotation(kind, label.argument, label.value, Found.PREVIEW, label.text, "", label.field)
    if source is None:
        return own
    return replace(own, found=Found.RESULT, source=source.name, source_call_id=source.call_id)


def _mark(mark: FoundMark, may_say_where: bool) -> Annotation:
    own = Annotation(AnnotationKind.MARK, mark.argument, mark.value, Found.UNDISCLOSED)
    if not may_say_where:
        return own
    source = mark.evidence
    return replace(
        own,
        found=Found(source.kind.value),
        source=source.name,
        field=mark.field,
        source_call_id=source.call_id,
        source_turn_id=source.turn_id,
    )
