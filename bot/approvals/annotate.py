"""Labels for a call's ids, and marks on values that may have been planted.

`provenance/` finds them. This gathers the evidence for it, and keeps from a card whatever its
readers may not see.
"""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from string import punctuation
from typing import Any

from askfirst.bot.approvals.checked import CheckedCall, Rejection
from askfirst.bot.approvals.gate import Gate, is_annotated
from askfirst.bot.approvals.people import Person, Unreachable
from askfirst.bot.approvals.provenance.evidence import Evidence, EvidenceKind, has_others_text
from askfirst.bot.approvals.provenance.labels import FoundLabel, find_labels, name_of
from askfirst.bot.approvals.provenance.marks import FoundMark
from askfirst.bot.approvals.readers import Readers, SeenBy
from askfirst.storage.annotations import Annotation, AnnotationKind, Found
from askfirst.storage.attachments import AttachmentKind
from askfirst.storage.records import Call, CallState, Json, Origin, Revision, Terms, Via
from askfirst.storage.requests import Edit
from askfirst.storage.store import Records
from askfirst.storage.threads import Thread, load_thread
from askfirst.tools.runner import RunStatus
from askfirst.tools.tool import Kind, LabelRead, ResultWithExtras, Tool

LABEL_READ_SECONDS = 5.0
MAX_LABEL_READS = 20  # for one call


async def check_and_annotate(
    gate: Gate,
    read: Records,
    name: str,
    proposed: Any,
    origin: Origin,
    beside: Collection[Terms] = (),
    edits: Sequence[Edit] = (),
) -> CheckedCall | Rejection:
    """For a call that a person makes or changes. Raises Unreachable if Slack is busy."""
    evidence, calls = await evidence_for(gate, read, origin, edits)
    checked = await gate.check(name, proposed, origin, evidence=evidence, raise_if_busy=True)
    return await annotated(gate, checked, evidence, calls, beside)


async def evidence_for(
    gate: Gate, read: Records, origin: Origin, edits: Sequence[Edit]
) -> tuple[list[Evidence], Sequence[Call]]:
    """With the calls whose results are among it."""
    thread = Thread((), (), ())
    if origin.turn_id:
        thread = await load_thread(read, await read.turns.get(origin.turn_id))
    evidence = evidence_in(thread, await gate.roles.directory.person(origin.requester_id))
    own_edits = [edit for edit in edits if edit.editor == origin.requester_id]
    evidence += [Evidence(EvidenceKind.REQUESTER, _typed_in(edit)) for edit in own_edits]
    return evidence, thread.calls


def _typed_in(edit: Edit) -> str:
    """The words that an edit added. One that was only kept, or moved, is not the editor's."""
    old, new = (" ".join(_texts(arguments)) for arguments in (edit.old, edit.new))
    old = old.casefold()
    return " ".join(word for word in new.split() if word.strip(punctuation).casefold() not in old)


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    return [t for item in value for t in _texts(item)] if isinstance(value, list) else [str(value)]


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
    beside: Collection[Terms] = (),
) -> CheckedCall | Rejection:
    """`calls` are those whose results are among the evidence.

    `beside` has the terms of the other writes of its plan, whose approvers read the same card.
    """
    if isinstance(checked, Rejection) or not is_annotated(checked.tool):
        return checked
    readers, labels, named = Readers(gate, checked, beside), [], []
    if not checked.sheet:
        write = checked.writes[0]
        named = await _labels_from_reads(gate, readers)
        taken = {(label.argument, label.value) for label in named}
        if has_others_text(evidence):
            found = await asyncio.to_thread(find_labels, write.arguments, evidence, write.preview)
        else:
            found = find_labels(write.arguments, (), write.preview)
        labels = [label for label in found if (label.argument, label.value) not in taken]

    used = [*(mark.evidence for mark in checked.marks), *(label.evidence for label in labels)]
    ids = {each.call_id for each in used if each}
    seen_by = {call.id: await readers.may_see(call) for call in calls if call.id in ids}
    sources = {
        call.id: call for call in calls if seen_by.get(call.id) not in (None, SeenBy.NOT_ALL)
    }

    def may_show(label: FoundLabel) -> bool:
        if label.evidence is None:  # The preview is on the card itself.
            return True
        source = sources.get(label.evidence.call_id or 0)
        return source is not None and not is_sensitive(label.field, source.sensitive)

    marks = [_mark(mark, mark.evidence.call_id in (None, *sources)) for mark in checked.marks]
    quoting = [
        replace(each, is_restricted=seen_by.get(each.source_call_id or 0) is SeenBy.THESE_READERS)
        for each in (*map(_label, filter(may_show, labels)), *marks)
    ]
    return replace(checked, annotations=(*named, *quoting))


def with_new_preview(old: Sequence[Annotation], revision: Revision) -> list[Annotation]:
    """For a revision with the same arguments. Only labels from its preview can have changed."""
    kept = [each for each in old if each.found is not Found.PREVIEW or each.source_call_id]
    taken = {(each.argument, each.value) for each in kept if each.kind is AnnotationKind.LABEL}
    found = find_labels(revision.arguments, (), revision.preview)
    return [*(_label(x) for x in found if (x.argument, x.value) not in taken), *kept]


async def _labels_from_reads(gate: Gate, readers: Readers) -> list[Annotation]:
    """From the reads that the operator has named. One that fails or is slow gives no label."""
    checked = readers.checked
    wanted = labelled_values(checked.tool, checked.writes[0].arguments)
    reads = [_label_from_read(gate, readers, *each) for each in wanted[:MAX_LABEL_READS]]
    return [label for label in await asyncio.gather(*reads) if label] if reads else []


def labelled_values(tool: Tool, arguments: Json) -> list[tuple[str, str | int]]:
    """Each value for which the tool names a read, with its argument."""
    return [
        (name, value)
        for name, given in arguments.items()
        if name in tool.labels
        for value in (given if isinstance(given, list) else [given])
        if isinstance(value, str | int)
    ]


async def labelling_read(
    readers: Readers, named: LabelRead, argument: str, value: str | int
) -> CheckedCall | None:
    """None unless the requester may make it freely."""
    gate, requester = readers.gate, readers.checked.requester
    if (tool := gate.tool(named.tool)) is None or tool.kind is not Kind.READ:
        return None
    origin = Origin(requester.person.id, Via.FORM, requester.channel_id)
    read = await gate.check(tool.name, named.arguments_for(tool, argument, value), origin)
    return None if isinstance(read, Rejection) or read.is_private or not read.is_free else read


async def _label_from_read(
    gate: Gate, readers: Readers, argument: str, value: str | int
) -> Annotation | None:
    named, requester = readers.checked.tool.labels[argument], readers.checked.requester
    with suppress(TimeoutError, Unreachable):
        async with asyncio.timeout(LABEL_READ_SECONDS):
            if (read := await labelling_read(readers, named, argument, value)) is None:
                return None
            if (seen_by := await readers.may_see_read(read)) is SeenBy.NOT_ALL:
                return None
            outcome = await gate.runner.execute(
                read.tool, read.writes[0].arguments, requester.context
            )
        result = outcome.value
        record = result.result if isinstance(result, ResultWithExtras) else result
        if outcome.status is RunStatus.RETURNED and (name := name_of(record, named.field)):
            field, text = name
            if not is_sensitive(field, read.sensitive):
                kind, found = AnnotationKind.LABEL, Found.RESULT
                label = Annotation(kind, argument, str(value), found, text, read.name, field)
                return replace(label, is_restricted=seen_by is SeenBy.THESE_READERS)
    return None


def is_sensitive(fields: str, sensitive: Sequence[str]) -> bool:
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
