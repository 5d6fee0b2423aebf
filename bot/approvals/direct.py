"""Calls that come with no model and no message, such as an outside program's."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from askfirst.bot.approvals.annotate import annotated
from askfirst.bot.approvals.checked import CheckedCall, Rejection
from askfirst.bot.approvals.drafts import Submission
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.submit import submit
from askfirst.storage.masking import Mask
from askfirst.storage.records import Call, Origin
from askfirst.storage.store import Records

Checks = Sequence[CheckedCall | Rejection]


async def check_together(gate: Gate, origin: Origin, calls: Sequence[tuple[str, Any]]) -> Checks:
    """Raises Unreachable if Slack is busy."""
    if len(calls) == 1:  # A task would only slow a read down.
        return [
            await annotated(gate, await gate.check(*calls[0], origin, raise_if_busy=True), (), ())
        ]
    checks = await asyncio.gather(*(gate.check(*c, origin, raise_if_busy=True) for c in calls))
    terms = {t for each in checks if isinstance(each, CheckedCall) for t in each.possible_terms}
    return await asyncio.gather(*(annotated(gate, each, (), (), terms) for each in checks))


async def store_together(
    tx: Records,
    origin: Origin,
    checks: Checks,
    place: tuple[str, bool],
    *,
    key: str | None = None,
    content_digest: str | None = None,
) -> list[Call]:
    """Store them in a new conversation. `place` is its channel, and whether that is direct."""
    conversation = await tx.conversations.at(place[0], None, is_direct=place[1])
    is_private = any(checked.is_private for checked in checks)
    if is_private:
        await tx.conversations.make_private(conversation.id)
    sensitive = {name for checked in checks for name in checked.sensitive}
    message = Mask(sensitive, [checked.proposed for checked in checks])(origin.justification)
    submissions = [
        Submission(
            replace(origin, conversation_id=conversation.id),
            checked,
            key=None if place_in_plan else key,
            is_private_by_plan=is_private,
            message=message,
            content_digest=content_digest,
        )
        for place_in_plan, checked in enumerate(checks)
    ]
    return await submit(tx, submissions)
