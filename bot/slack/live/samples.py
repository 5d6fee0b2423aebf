"""Made-up requests, results and answers, drawn by the code that draws real ones. Pure.

No stored request has the number 0, so a running bot refuses a click on any of these buttons. The
only person whom they mention is the bot itself.
"""

from bisect import bisect_left
from dataclasses import replace

from askfirst.bot.agent.builtin_tools.charts import MAX_POINTS, MAX_SERIES, MAX_SLICES
from askfirst.bot.slack import blocks, message_size
from askfirst.bot.slack.api import Identity
from askfirst.bot.slack.blocks import Message
from askfirst.bot.slack.cards import request_card, results
from askfirst.bot.slack.cards.data import CallData, CardData
from askfirst.storage.reasons import Code
from askfirst.storage.records import (
    Action,
    Call,
    CallState,
    Cause,
    Json,
    Origin,
    Revision,
    Terms,
    Via,
    Vote,
    Write,
)
from askfirst.storage.requests import Request

OPENING = blocks.notice(
    "askfirst doctor is trying this channel. Everything in this thread is a sample: its buttons "
    "do nothing, and it will be deleted in a minute or two."
)
FILE_NAME = "askfirst-doctor-sample.csv"
FILE_DATA = "sample,price\nCafé crème,3.50\n緑茶,2.00\n".encode()
STREAMED = ("This is ", "This is a **sample** of ", "This is a **sample** of a streamed answer. ")
CHART_KINDS = ("bar", "line", "area", "pie")

_NO_CALL, _NO_TURN = 0, -1
_DAY = 86_400
_ROLE = "a sample role"
_DESCRIPTION = "A sample from askfirst doctor. Nothing will run, and its buttons do nothing."
_MARKDOWN = """\
## A sample answer

With **bold**, `code`, an address (https://example.com) and a list:

- one
- two

| Sample | Price |
|---|---|
| Tea | 2.00 |

```sql
SELECT 'sample';
```
"""


class Samples:
    def __init__(self, identity: Identity, now: float) -> None:
        self._identity = identity
        self._now = now

    def card(self, state: CallState) -> Message:
        return self._card(self._call(state))

    def largest_card(self, state: CallState) -> Message:
        """A card drops whole fields until it fits. A longer name for the role fills the rest."""
        room = message_size.MAX_CHARS - message_size.size(self._overfull_card(state, _ROLE).blocks)
        return self._overfull_card(state, _filler(len(_ROLE) + min(room, 2_000)))

    def sheet_card(self, state: CallState) -> Message:
        call = self._call(state)
        shown = call.revision
        rows = [{"row": n, "arguments": shown.arguments, "change": shown.preview} for n in (2, 3)]
        revision = replace(
            shown,
            arguments={"sheet": FILE_NAME, "rows to apply": 2, "rows rejected": 1},
            preview={"samples": rows},
        )
        reason = Code.TEXT(text="A sample of a rejected row.")
        rejected = replace(shown.as_write(), number=4, reason=reason)
        return self._card(replace(call, latest=revision, is_sheet=True), rejected)

    def largest_table(self) -> Message:
        rows = [{f"sample {c}": f"row {r} ({c})" for c in range(8)} for r in range(1, 100)]
        return self._largest_result(rows)

    def largest_result(self) -> Message:
        return self._largest_result(_filler(message_size.MAX_CHARS))

    def _overfull_card(self, state: CallState, role: str) -> Message:
        def fields(kind: str, word: str) -> Json:
            return {f"{kind} {n} {_filler(60)}": f"{word}\n{_filler(300)}" for n in range(30)}

        staying = fields("staying", "same")
        call = self._call(state)
        revision = replace(
            call.revision,
            number=2,
            cause=Cause.STALE,
            arguments=fields("argument", "new"),
            description=f"{_DESCRIPTION} {_filler(400)}",
            preview={
                "before": fields("changing", "old") | staying,
                "after": fields("changing", "new") | staying,
            },
            terms=_terms(role),
            editors=(self._identity.user_id,),
            edited_by=self._identity.user_id,
            warnings=(Code.TEXT(text=_filler(2_000)),),
        )
        result = {"output": _filler(2_000)} if call.result else None
        return self._card(replace(call, latest=revision, result=result))

    def _largest_result(self, output: str | list[Json]) -> Message:
        """As much of the output as the bot puts in a message, and not in a file."""

        def read(length: int) -> Call:
            result = {"output": output[:length]}
            return replace(self._call(CallState.DONE), is_write=False, result=result)

        too_long = bisect_left(
            range(len(output) + 1), True, key=lambda n: not results.fits(read(n))
        )
        return results.draw(read(too_long - 1))

    def _card(self, call: Call, *rejected: Write) -> Message:
        votes = []
        if call.state is CallState.DENIED:
            votes = [Vote(self._identity.user_id, Action.DENY)]
        elif call.state is not CallState.PENDING:
            votes = [Vote(self._identity.user_id, Action.APPROVE)]
        shown = CallData(call, votes, call.revision.warnings, first_rejected=rejected)
        return request_card.draw(CardData(Request((call,)), [shown]), self._identity)

    def _call(self, state: CallState) -> Call:
        bot_id, arguments = self._identity.user_id, {"item": "Sample tea", "price": "2.50"}
        revision = Revision(
            number=1,
            cause=Cause.PROPOSED,
            arguments=arguments,
            digest="sample",
            fingerprint="sample",
            description=_DESCRIPTION,
            preview={"before": arguments | {"price": "2.00"}, "after": arguments},
            facts={},
            rule="a sample rule",
            terms=_terms(_ROLE),
        )
        return Call(
            id=_NO_CALL,
            origin=Origin(bot_id, Via.FORM, channel_id=""),
            link=None,
            linked_id=None,
            tool="sample_only",
            is_write=True,
            is_private=False,
            is_sheet=False,
            can_undo=True,
            proposed=arguments,
            idempotency_key="sample",
            state=state,
            latest=revision,
            approver_ids=(bot_id,),
            decided_by=None,
            result={"output": arguments} if state is CallState.DONE else None,
            reason=Code.TEXT(text="A sample of an error.") if state is CallState.FAILED else None,
            hold=None,
            told=None,
            created_at=self._now,
            started_at=None,
            ended_at=None if state.is_open else self._now,
            expires_at=self._now + _DAY,
            remind_at=None,
            escalate_at=None,
            escalated=False,
            deadline=None,
            sensitive=(),
            is_erased=False,
        )


def answer(markdown: str = _MARKDOWN) -> Message:
    """The first message of an answer, with the footer that the last one has."""
    first = blocks.answer(markdown)[0]
    return Message(first.text, first.blocks + blocks.answer_footer("sample_only", _NO_TURN))


def longest_answer() -> Message:
    return answer(f"{_filler(99)}\n" * 300)


def chart(kind: str) -> Message:
    """With as many points as the model may ask for."""
    points, series = (MAX_SLICES, 1) if kind == "pie" else (MAX_POINTS, MAX_SERIES)
    labels = [f"point {n}" for n in range(1, points + 1)]
    values = {f"series {s}": [s + n / 2 for n in range(points)] for s in range(1, series + 1)}
    spec = {"title": f"A sample {kind} chart", "kind": kind, "source": "sample_only"}
    return results.chart(spec | {"labels": labels, "series": values})


def _terms(role: str) -> Terms:
    return Terms((role,), (None,), self_approval=False, expires_after=_DAY)


def _filler(length: int) -> str:
    return ("sample text " * (length // 12 + 1))[:length].strip()
