"""Running the `[[checks]]`, through the real gate, with no Slack and no live data."""

from dataclasses import dataclass, replace
from decimal import Decimal
from zoneinfo import ZoneInfo

from askfirst.bot.approvals.checked import CheckedCall, Rejection
from askfirst.bot.approvals.gate import Gate, GateConfig
from askfirst.bot.approvals.offline import OfflineDirectory
from askfirst.bot.approvals.people import EMAIL, RoleConfig
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.caps import CapUsage, decide
from askfirst.bot.approvals.policy.matching import NO_RULE, Decision, Policy
from askfirst.bot.approvals.policy.rules import CONFIRMATION, DIRECT
from askfirst.bot.approvals.previews import GivenPreview
from askfirst.bot.config.assembly import build_gate_config
from askfirst.bot.config.check_settings import Check
from askfirst.bot.config.loader import Config
from askfirst.storage.reasons import Code
from askfirst.storage.records import CallState, Origin, Via, Way
from askfirst.tools.registry import Registry

_CLIENT = "check"


@dataclass(frozen=True)
class Result:
    check: Check
    number: int  # from 0
    found: str  # what the rules decide, or why that is not known
    has_passed: bool
    is_skipped: bool = False  # Its source is down.


async def run(config: Config, tools: Registry) -> list[Result]:
    gate_config = replace(build_gate_config(config, tools), client_tools={_CLIENT: ["*"]})
    zone = ZoneInfo(config.settings.timezone)
    return [
        await _run(gate_config, zone, number, check)
        for number, check in enumerate(config.settings.checks)
    ]


async def failures(config: Config, tools: Registry) -> list[str]:
    """A check whose source is down is no failure here: an outage must not block a reload."""
    results = await run(config, tools) if config.settings.checks else []
    return [describe(config, each) for each in results if not (each.has_passed or each.is_skipped)]


def describe(config: Config, result: Result) -> str:
    check = result.check
    wanted = ", ".join(
        f"{key} = {_text(value)}" for key, value in check.expect if value is not None
    )
    expected = "" if result.has_passed else f"expected {wanted}; "
    message = f"{check.name or check.tool}: {expected}{result.found}"
    return config.scrub(config.file.problem(["checks", result.number], message))


def in_words(decision: Decision) -> str:
    if decision.refusal:
        return f"it is refused ({str(decision.refusal).rstrip('.')})"
    does = f"asks {quorum.describe(decision.terms)}" if decision.terms else "allows it"
    return f"{decision.rule} {does}"


async def _run(config: GateConfig, zone: ZoneInfo, number: int, check: Check) -> Result:
    user_id = check.user.lower() if EMAIL.fullmatch(check.user) else check.user
    roles = dict(config.roles.roles)
    for name in check.roles:  # A group's members are in each role that has the group.
        for role in [role for role, ids in roles.items() if name == role or name in ids]:
            roles[role] = (*roles[role], user_id)
    people = RoleConfig(roles, (), config.roles.access, zone)
    at = (check.now if check.now.tzinfo else check.now.replace(tzinfo=zone)).timestamp()
    given = check.model_dump(include={"before", "after", "change"}, exclude_none=True)
    if given.keys() & {"before", "after"}:
        given = {"before": None, "after": None} | given
    gate = Gate(
        replace(config, roles=people),
        OfflineDirectory(),
        previews=GivenPreview(facts=given),
        clock=lambda: at,
    )
    origin = Origin(
        user_id,
        Via.FORM,
        "D" if check.channel == DIRECT else check.channel or "C",
        client=_CLIENT if check.via is Way.API else "",
        schedule=_CLIENT if check.via is Way.SCHEDULE else "",
        justification=check.reason,
    )
    checked = await gate.check(check.tool, check.args, origin, marked=check.marked_args)
    if isinstance(checked, Rejection) and checked.state is not CallState.REFUSED:
        is_down = checked.reason.code is Code.SOURCE_DOWN
        return Result(check, number, f"it cannot be checked: {checked.reason}", False, is_down)
    decision = await _decide(checked, check.used, config.confirm_marked and bool(check.marked_args))
    if decision.refusal and decision.refusal.code is Code.BAD_CONDITION:
        # Such a refusal would let a check that expects "deny" pass for the wrong reason.
        fix = "Give the check the `before`, `after` or `change` that the rule needs"
        return Result(check, number, f"{decision.refusal} {fix}", False)
    return Result(check, number, in_words(decision), _is_expected(check, decision, config.policy))


async def _decide(checked: CheckedCall | Rejection, used: Decimal, must_confirm: bool) -> Decision:
    if isinstance(checked, Rejection):
        return Decision(checked.reason.values.get("rule", NO_RULE), refusal=checked.reason)
    match, usage = checked.writes[0].match, CapUsage(None)
    usage.add([replace(charge, amount=used) for charge in match.charges])
    decision = await decide(match, checked.requester, usage)
    if decision.refusal:
        return replace(decision, rule=decision.refusal.values.get("rule", NO_RULE))
    return replace(decision, terms=decision.terms or CONFIRMATION) if must_confirm else decision


def _is_expected(check: Check, decision: Decision, policy: Policy) -> bool:
    expect, parts = check.expect, decision.terms.parts if decision.terms else ()
    names = {decision.rule}
    if rule := policy.rules.get(decision.rule):
        number = list(policy.rules).index(decision.rule) + 1
        names |= {rule.name or "", str(number), f"rule {number}"}
    asked = {name.lower() for part in parts for name in part.approvers}
    return (
        expect.action == ("deny" if decision.refusal else "ask" if parts else "allow")
        and (expect.rule is None or str(expect.rule) in names)
        and (expect.approvers is None or {name.lower() for name in expect.approvers} == asked)
        and expect.quorum in (None, sum(len(part.seats) for part in parts))
    )


def _text(value: object) -> str:
    return " and ".join(value) if isinstance(value, tuple) else str(value)
