"""Labels for an undo, which has no conversation to find them in: those of the write it reverses."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from askfirst.bot.approvals.annotate import annotated, is_sensitive, labelled_values, labelling_read
from askfirst.bot.approvals.checked import CheckedCall, Rejection
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Unreachable
from askfirst.bot.approvals.provenance.labels import arguments_with_same_id
from askfirst.bot.approvals.readers import Readers, SeenBy
from askfirst.storage.annotations import Annotation, AnnotationKind, Found
from askfirst.storage.records import Call, Terms
from askfirst.storage.store import Records


async def with_labels(
    gate: Gate,
    read: Records,
    original: Call,
    undo: CheckedCall | Rejection,
    beside: Collection[Terms] = (),
) -> CheckedCall | Rejection:
    """Its own labels come first. `beside` has the terms of the other writes on its card."""
    undo = await annotated(gate, undo, (), (), beside)
    if isinstance(undo, Rejection) or undo.tool.undoes:
        return undo  # The card of a source's own undo tool shows no arguments.
    readers, labels = Readers(gate, undo, beside), list(undo.annotations)
    old, new = original.revision.arguments, undo.writes[0].arguments
    for label in await read.annotations.of(original):
        if label.kind is not AnnotationKind.LABEL:
            continue
        same = arguments_with_same_id(
            old, label.argument, label.value, new, is_same_tool=undo.name == original.tool
        )
        taken = {each.argument for each in labels if each.value == label.value}
        unlabelled = [name for name in same if name not in taken]
        if not unlabelled or not (
            source := await read.calls.find(label.source_call_id or original.id)
        ):
            continue
        if (seen_by := await _seen_by(readers, label, source)) is not SeenBy.NOT_ALL:
            # It is erased with its source, which is the original unless it has another.
            is_restricted = seen_by is SeenBy.THESE_READERS
            reused = replace(label, source_call_id=source.id, is_restricted=is_restricted)
            labels += [replace(reused, argument=name) for name in unlabelled]
    return replace(undo, annotations=tuple(labels))


async def _seen_by(readers: Readers, label: Annotation, source: Call) -> SeenBy:
    """Asked afresh: an undo has its own requester, approvers and place, and rules change."""
    if source.is_erased or is_sensitive(label.field, source.sensitive):
        return SeenBy.NOT_ALL
    if label.found is Found.PREVIEW or label.source == source.tool:
        return await readers.may_see(source)
    # It came from a read that the source's tool names. That is not rerun: the record may be gone.
    if (tool := readers.gate.tool(source.tool)) is None:
        return SeenBy.NOT_ALL
    for argument, value in labelled_values(tool, source.revision.arguments):
        named = tool.labels[argument]
        if (named.tool, str(value)) == (label.source, label.value):
            with suppress(Unreachable):
                read = await labelling_read(readers, named, argument, value)
                if read and not is_sensitive(label.field, read.sensitive):
                    return await readers.may_see_read(read)
    return SeenBy.NOT_ALL
