"""Reading a set of rules for mistakes, and for what an auditor would ask about. Pure."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from askfirst.bot.approvals.policy.matching import Covering, Policy, default_for
from askfirst.bot.approvals.policy.rules import Rule
from askfirst.tools.registry import Registry, suggestion
from askfirst.tools.tool import Kind, Tool


def mistakes(policy: Policy, tools: Registry) -> Iterator[str]:
    """Rules that cannot do what they seem to say."""
    for label, rule in policy.rules.items():
        for pattern in rule.tools:
            named = [tool for tool in tools if fnmatchcase(tool.name, pattern)]
            if not named and tools.down_source_of(pattern):
                continue
            if not named:
                close = suggestion(pattern, (tool.name for tool in tools))
                yield f'{label}: "{pattern}" matches no tool.{close}'
            elif not any(map(rule.covers, named)):
                yield f'{label}: "{pattern}" matches no {rule.kind} tool. Check its `kind`.'
    for tool in tools:
        covering = policy.covering(tool)
        if covering and not any(c.decision for c in covering):
            yield (
                f"{covering[0].label} allows {tool.name} only through a pattern, which never frees "
                "a write, so every call of it is refused. Name it exactly, add an `ask` rule, or "
                'give the rule kind = "read".'
            )
        for each in covering:
            if each.decision:
                yield from _unevaluable(each.label, each.rule, tool)


def remarks(policy: Policy, tools: Registry, roles: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """What may well be meant, but deserves a look."""
    free: dict[Kind, list[str]] = {Kind.READ: [], Kind.WRITE: []}
    self_approved, gaps = [], []
    deciding: set[str] = set()
    for tool in tools:
        reached = _reached(policy.covering(tool))
        deciding |= {c.label for c in reached}
        decisions = [(c.decision, c.rule.users) for c in reached if c.decision]
        if not policy.covering(tool):
            decisions = [(default_for(tool), None)]
        elif reached and not _is_total(reached[-1].rule):
            gaps.append(tool.name)
        if any(not d.refusal and not d.terms and users is None for d, users in decisions):
            free[tool.kind].append(tool.name)
        if tool.kind is Kind.WRITE and any(
            d.terms and d.terms.self_approval and len(d.terms.seats) == 1 for d, _ in decisions
        ):
            self_approved.append(tool.name)
    for finding, names in (
        ("Reads open to everyone", free[Kind.READ]),
        ("Writes that anyone can run without approval", free[Kind.WRITE]),
        ("Writes that an approver can ask for and approve alone", self_approved),
        ("Tools whose rules leave gaps, in which calls are refused", gaps),
        ("Rules that never decide a call", [r for r in policy.rules if r not in deciding]),
        ("Empty roles, which grant nothing", [name for name, ids in roles.items() if not ids]),
    ):
        if names:
            yield f"{finding}: {', '.join(names)}."


def _reached(covering: Sequence[Covering]) -> list[Covering]:
    reached = []
    for each in covering:
        if each.decision:
            reached.append(each)
            if _is_total(each.rule):
                break
    return reached


def _is_total(rule: Rule) -> bool:
    return all(part is None for part in (rule.users, rule.channels, rule.via, rule.when, rule.cap))


def _unevaluable(label: str, rule: Rule, tool: Tool) -> Iterator[str]:
    parameters = tool.schema.get("properties", {})
    expressions = [each for each in (rule.condition, rule.owners) if each]
    used = {name for each in expressions for name in each.arguments}
    used |= {name for cap in rule.caps for name in cap.arguments}
    for name in sorted(used - parameters.keys()):
        yield (
            f"{label} uses args.{name}, which {tool.name} does not take, so calls that reach it "
            f"are refused.{suggestion(name, parameters)}"
        )
    if any(each.needs_preview for each in expressions) and not tool.has_preview:
        yield (
            f"{label} uses `before` or `after`, but {tool.name} has no preview, so calls that "
            "reach it are refused."
        )
    if (known := tool.preview_fields) is not None:
        for name in sorted({name for each in expressions for name in each.preview_fields} - known):
            fix = suggestion(name, known) or " If it is a column, add it to the tool's `show`."
            yield (
                f"{label} uses the field {name}, which the preview of {tool.name} does not have, "
                f"so calls that reach it are refused.{fix}"
            )
    if rule.condition and rule.condition.needs_effects and not tool.has_effects:
        yield (
            f"{label} uses `change`, but {tool.name} is no write of a `sql` source, so calls that "
            "reach it are refused."
        )
