"""A rule's `approvers_from`: the owners that a preview names, as terms. Pure."""

from dataclasses import replace
from typing import Any

from askfirst.bot.approvals.people import Requester, is_person
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.conditions import Condition, Unevaluable, scope_of
from askfirst.bot.approvals.policy.rules import Rule
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import Json, Terms

MAX_OWNERS = 50  # of one request

Names = tuple[str, ...]  # the ids and emails of one row's owners


def names_by_row(owners: Condition, requester: Json, facts: Json) -> list[Names]:
    """Rows with the same owners count once. Raises Unevaluable."""
    if "before" not in owners.variables:
        return [_names(owners.value(scope_of({"requester": requester})))]
    if "before" not in facts:
        raise Unevaluable("'before' is not there")
    if not (before := facts["before"]):  # A new record has no owner yet.
        return [()]
    rows = before if isinstance(before, list) else [before]

    def value(before: Any) -> Any:
        return owners.value(scope_of({"requester": requester, "before": before}))

    found = value(rows) if owners.takes_all_rows else [value(row) for row in rows]
    return list(dict.fromkeys(map(_names, found if isinstance(found, list) else [found]))) or [()]


def terms_for(rule: Rule, label: str, rows: list[Names], requester: Requester) -> Terms | Reason:
    """One owner of each row must approve. `requester.roster` knows who the names are."""
    if len({name for names in rows for name in names}) > MAX_OWNERS:
        return Code.TOO_MANY_OWNERS(limit=MAX_OWNERS)
    known, each_row = requester.roster.owners, []
    for names in rows:
        ids = {known[name] for name in names if name in known}
        if others := tuple(sorted(ids - {requester.person.id})):
            own = replace(rule.terms, approvers=others, seats=(None,), self_approval=False)
            each_row.append(replace(own, is_owners=True))
        elif rule.names_approvers:
            each_row.append(rule.terms)
        elif ids:
            return Code.OWNER_IS_REQUESTER(rule=label)
        else:
            return (Code.OWNER_NOT_FOUND if names else Code.NO_OWNER)(rule=label)
    return quorum.combined(sorted(each_row, key=lambda terms: terms.approvers))


def _names(value: Any) -> Names:
    """Text that is neither an id nor an email, such as a role's name, names nobody."""
    items = [item for item in (value if isinstance(value, list) else [value]) if item is not None]
    if not all(isinstance(item, str) for item in items):
        raise Unevaluable("`approvers_from` gives neither text nor a list of texts")
    return tuple(sorted({item.strip() for item in items if is_person(item.strip())}))
