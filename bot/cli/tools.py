"""`askfirst tools`, with `lint` and `explain`."""

import json
import sys
from contextlib import AsyncExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from askfirst.bot.approvals.checked import Rejection
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import USER_ID, Unreachable, is_person
from askfirst.bot.approvals.policy import caps, quorum
from askfirst.bot.approvals.policy.matching import DEFAULT, Decision, Policy, default_for
from askfirst.bot.approvals.policy.rules import Rule
from askfirst.bot.cli.common import load_config
from askfirst.bot.cli.directory import open_directory
from askfirst.bot.cli.options import ConfigOption, JsonOption, command
from askfirst.bot.config.assembly import build_gate_config
from askfirst.bot.config.errors import SettingsError
from askfirst.bot.config.loader import Config
from askfirst.bot.config.settings import WHERE_IDS_ARE
from askfirst.storage.database import open_reader
from askfirst.storage.records import CallState, Json, Origin, Via, Way
from askfirst.storage.store import Records
from askfirst.tools import lint
from askfirst.tools.effects import EFFECTS
from askfirst.tools.registry import Registry
from askfirst.tools.values import compact

app = typer.Typer(rich_markup_mode=None)


async def list_tools(path: Path, *, as_json: bool) -> bool:
    config = load_config(path)
    tools, policy = await _tools(config), Policy(config.settings.rules)
    listed: list[Json] = [
        {
            "name": tool.name,
            "kind": tool.kind,
            "source": source,
            "rules": [_describe_rule(c.label, c.decision, c.rule) for c in policy.covering(tool)]
            or [_describe_rule(DEFAULT, default_for(tool))],
            "preview": tool.has_preview,
            "undo": tool.has_undo,
            "description": tool.description,
            "parameters": tool.schema,
        }
        for source, its_tools in tools.sources.items()
        for tool in its_tools
    ]
    if as_json:
        print(json.dumps(listed, indent=2))
    else:
        width = max((len(tool.name) for tool in tools), default=0)
        for tool in listed:
            print(f"{tool['name']:<{width}}  {tool['kind']:<5}  {'; '.join(tool['rules'])}")
    return not tools.down


@command(app, "lint")
async def lint_tools(path: ConfigOption, as_json: JsonOption = False) -> bool:
    """Flag what makes a model choose tools badly. The exit status is 1 if anything does."""
    tools = await _tools(load_config(path))
    found = list(lint.findings(list(tools)))
    if as_json:
        print(json.dumps([asdict(finding) for finding in found], indent=2))
    else:
        for finding in found:
            print(f"{finding.tool}: {finding.advice} [{finding.check}]")
        print(f"{len(found) or 'Nothing'} to look at, in {len(tools)} tools.")
    return not found and not tools.down


async def _tools(config: Config) -> Registry:
    async with config.open_tools() as tools:
        for name, why in tools.down.items():
            print(f"The source {name} is down, so its tools are missing. {why}", file=sys.stderr)
        for source, skipped in tools.skipped.items():
            for why in skipped:
                print(f"The source {source} skipped {why}", file=sys.stderr)
        return tools


def _describe_rule(label: str, decision: Decision | None, rule: Rule | None = None) -> str:
    if decision is None:
        return f"{label}: skipped"
    if rule and rule.owners:
        return f"{label}: asks the record's owner"
    asks = f"asks {quorum.describe(decision.terms)}" if decision.terms else "allows"
    return f"{label}: {'denies' if decision.refusal else asks}"


@command(app, "explain")
async def explain_call(
    path: ConfigOption,
    tool: str,
    user: Annotated[str, typer.Option(metavar="ID", help="Who asks.")],
    args: Annotated[str, typer.Option(metavar="JSON", help="The call's arguments.")] = "{}",
    channel: Annotated[
        str | None, typer.Option(metavar="ID", help='Where: a channel id, or "dm".')
    ] = None,
    via: Annotated[Way, typer.Option(help="How the call comes.")] = Way.SLACK,
    reason: Annotated[str, typer.Option(help="The requester's reason.")] = "",
) -> bool:
    """Say which rule decides a call, and who could approve it. Only its preview is run."""
    try:
        arguments = json.loads(args)
    except (ValueError, RecursionError) as error:
        example = """--args '{"amount": 600}'"""
        raise SettingsError(f"--args is not JSON ({error}). Write it like {example}.") from None
    if not is_person(user):
        raise SettingsError(
            f"--user takes a member id, such as U0123ABCD, or an email. {WHERE_IDS_ARE}."
        )
    config = load_config(path)
    async with AsyncExitStack() as stack:
        tools = await stack.enter_async_context(config.open_tools())
        gate_config = replace(build_gate_config(config, tools), client_tools={"any": ["*"]})
        gate = Gate(gate_config, await open_directory(stack, config))
        records = await stack.enter_async_context(open_reader(config.settings.database))
        try:
            origin = Origin(
                (await gate.roles.person_named(user)).id,
                Via.FORM,
                "D" if channel == "dm" else channel or "C",  # By default, one that no rule names.
                client="any" if via is Way.API else "",
                schedule="any" if via is Way.SCHEDULE else "",
                justification=reason,
            )
            lines, is_valid = await _explanation(gate, records, tool, arguments, origin)
        except Unreachable as error:
            raise SettingsError(str(error)) from None
    print("\n".join(lines))
    return is_valid


async def _explanation(
    gate: Gate, records: Records | None, tool: str, arguments: Any, origin: Origin
) -> tuple[list[str], bool]:
    """The lines to show, and whether the call got as far as the rules. Nothing is stored."""
    checked = await gate.check(tool, arguments, origin)
    if isinstance(checked, Rejection):
        is_valid = checked.state is CallState.REFUSED
        return [f"{checked.state.capitalize()}. {checked.reason}"], is_valid

    write, usage, roster = checked.writes[0], caps.CapUsage(records), checked.requester.roster
    decision = await caps.decide(write.match, checked.requester, usage)
    lines = [f"Arguments: {compact(write.arguments)}"]
    lines += [
        f"{k.capitalize()}: {compact(v)}" for k, v in (write.preview or {}).items() if k != EFFECTS
    ]
    if "change" in write.facts:
        lines.append(f"Change: {compact(write.facts['change'])}")
    for option in write.match.capped:
        lines += [
            f"Cap of {option.decision.rule}: {await usage.of(limit)} of {limit.max} used; "
            f"this call adds {limit.charge.amount}."
            for limit in option.limits
        ]
    lines.append(f"Decided by: {decision.rule}")
    if decision.refusal:
        return [*lines, f"Refused. {decision.refusal}"], True
    if checked.is_private:
        lines.append("Private: it is answered by direct message.")
    if (terms := decision.terms) is None:
        return [*lines, "Allowed: it runs without approval."], True

    user_id = origin.requester_id
    ids = quorum.panel(terms, user_id, roster).approver_ids
    roster = await gate.roles.vet(roster, set(ids) - {user_id})
    people = [await gate.roles.directory.person(id_) for id_ in ids if id_ not in roster.ineligible]
    names = dict.fromkeys(
        f"{p.name} ({p.id})" if p.name != p.id and USER_ID.fullmatch(p.id) else p.name
        for p in people
    )
    lines += [
        f"Asks: it needs {quorum.describe(terms)}, within {_period(terms.expires_after)}.",
        f"Could approve: {', '.join(names) or 'nobody yet'}",
        f"The requester's own approval {'counts' if user_id in ids else 'does not count'}.",
    ]
    if terms.escalate_after:
        lines.append(f"After {_period(terms.escalate_after)}, also: {', '.join(terms.escalate_to)}")
    return lines, True


def _period(seconds: float) -> str:
    units = ((3600, "h"), (60, "m"))
    size, unit = next(((size, unit) for size, unit in units if seconds % size == 0), (1, "s"))
    return f"{seconds / size:g}{unit}"
