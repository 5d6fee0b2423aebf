"""Parting what the model says about a call, its time and its reason, from the call itself."""

import re
from dataclasses import replace

from askfirst.bot.agent import prompt
from askfirst.bot.agent.builtin_tools import later
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Person
from askfirst.bot.approvals.reason_argument import REASON, split_reason
from askfirst.bot.models.protocol import Proposal
from askfirst.storage.reasons import Code
from askfirst.storage.records import Origin
from askfirst.storage.threads import Thread
from askfirst.tools.registry import LATER, SCHEDULE
from askfirst.tools.tool import InvalidArguments, Kind


def unpack(
    gate: Gate, proposal: Proposal, origin: Origin, person: Person, thread: Thread
) -> tuple[Proposal, Origin]:
    """The call to check, and its own origin. A mistake becomes the proposal's `problem`."""
    origin = replace(origin, provider_id=proposal.provider_id)
    if proposal.name == LATER and not proposal.problem:
        try:
            given = later.TOOL.validate(proposal.arguments).exact
            tool = gate.tool(given["tool"])
            if tool and (tool.kind is Kind.READ or tool.name in (LATER, SCHEDULE)):
                raise ValueError("Only a change to one of the company's systems can run later")
            run_at = later.time_of(given["at"], prompt.zone_of(person), gate.roles.clock())
        except (InvalidArguments, ValueError) as error:
            return replace(proposal, problem=f"{error}."), origin
        proposal = replace(proposal, name=given["tool"], arguments=proposal.arguments["arguments"])
        origin = replace(origin, run_at=run_at)
    arguments, why = split_reason(proposal.arguments)
    if why and not _is_quoted(why, person, thread):
        return replace(proposal, problem=str(Code.REASON_NOT_QUOTED(argument=REASON))), origin
    return replace(proposal, arguments=arguments), replace(origin, justification=why)


def _is_quoted(words: str, person: Person, thread: Thread) -> bool:
    """Otherwise the model could invent the ticket number that a rule asks for."""

    def folded(text: str) -> str:
        return " ".join(text.casefold().split())

    quoted = re.compile(rf"(?<![\w-]){re.escape(folded(words).rstrip('.'))}(?!\w)")
    return any(quoted.search(folded(t.text)) for t in thread.turns if t.requester_id == person.id)
