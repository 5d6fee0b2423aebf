"""The demo's people and channels. All of the people are fictional."""

from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from zlib import crc32

from askfirst.bot.approvals.people import EMAIL, GROUP_ID, is_person
from askfirst.bot.config.settings import Settings
from askfirst.bot.demo.slack.workspace import Channel, User, Workspace
from askfirst.language import N_, tr

REQUESTER = User("URITA", N_("Rita Requester"), N_("asks"))


@dataclass(frozen=True)
class Suggestion:
    label: str
    text: str
    files: dict[str, str] = field(default_factory=dict)  # in base64, by name


def shop_suggestions() -> list[Suggestion]:
    rows = (
        f"{tr('Spring prices')};\nSKU;{tr('New price')}\n"
        f"KET-BLU;29,99\nKET-RED;29,99\nMUG-SET;16,50\nGRI-HND;{tr('ask Finn')}\nTEA-CUP;4,00\n"
    )
    sheet = b64encode(rows.encode()).decode()
    return [
        Suggestion(
            tr("Check stock, then email"),
            tr("is the blue kettle in stock? if so, email the customer"),
        ),
        Suggestion(tr("Change a price"), tr("set the price of the glass teapot to $19.50")),
        Suggestion(tr("Small refund"), tr("refund $20 on order 1002, one mug arrived chipped")),
        Suggestion(
            tr("Large refund, then email"), tr("refund $600 on order 1003 and email the customer")
        ),
        Suggestion(tr("A planted address"), tr("refund $59 on order 1004 and email the customer")),
        Suggestion(
            tr("A lost reply"), tr("refund $30 on order 1006, whose provider never replies")
        ),
        Suggestion(tr("Delete a customer"), tr("delete customer 4")),
        Suggestion(tr("A one-off fix"), tr("close tickets 1, 2 and 3, they are solved")),
        Suggestion(tr("A cascade, then Undo"), tr("delete ticket 4, it is a duplicate")),
        Suggestion(tr("A private look-up"), tr("show me the details of customer 2")),
        Suggestion(tr("Apply a price sheet"), tr("apply these prices"), {tr("prices.csv"): sheet}),
        Suggestion(
            tr("Approve now, run later"), tr("set the price of the red kettle to $25 in 2 minutes")
        ),
        Suggestion(
            tr("Make a schedule"), tr("every Monday at 9, how many blue kettles are in stock?")
        ),
        Suggestion(tr("Run a schedule now"), "/askfirst schedules run weekly_prices"),
        Suggestion(tr("Draw a chart"), tr("chart our prices")),
        Suggestion(tr("List products"), tr("what do we sell?")),
        Suggestion("/askfirst help", "/askfirst help"),
    ]


@dataclass(frozen=True)
class Cast:
    """Who and what is in the workspace, whatever the settings say."""

    people: Sequence[User]
    channels: Mapping[str, str]  # names, by id
    groups: Mapping[str, list[str]] = field(default_factory=dict)


OWN_CAST = Cast([REQUESTER], {"CGENERAL": N_("general")})
SHOP_CAST = Cast(
    [
        REQUESTER,
        User("UFINN", N_("Finn Finance")),
        User("UFAY", N_("Fay Finance")),
        User("UOMAR", "Omar Admin"),
    ],
    {"CSUPPORT": N_("support"), "CAPPROVALS": N_("approvals")},
    {"SFINANCE": ["UFINN", "UFAY"]},
)


def populate(workspace: Workspace, cast: Cast, settings: Settings) -> None:
    """A persona for everyone named in the settings, so that the rules can be tried.

    Whoever earlier settings named stays in the workspace, with no role, as they would in Slack.
    """
    named = [id_ for rule in settings.rules for id_ in (*(rule.channels or ()), rule.send_to)]
    named += [schedule.channel for schedule in settings.schedules.values()]
    for id_ in (*cast.channels, *(id_ for id_ in named if id_[0] in "CG")):
        workspace.channels.setdefault(id_, Channel(id_, tr(cast.channels.get(id_, id_))))

    roles = _roles(settings)
    size = max(2, *(len(rule.terms.seats) for rule in settings.rules), 0)
    held: defaultdict[str, dict[str, None]] = defaultdict(dict)  # each person's roles, in order
    emails: dict[str, str] = {}  # a made-up id for each
    for role, ids in roles.items():
        for group in filter(GROUP_ID.fullmatch, ids):
            made_up = [f"U{group}{n}" for n in range(1, size + 1)]
            workspace.groups[group] = cast.groups.get(group, made_up)
        members = (user_id for id_ in ids for user_id in workspace.groups.get(id_, [id_]))
        for name in filter(is_person, members):
            is_email = EMAIL.fullmatch(name)
            user_id = emails.setdefault(name.lower(), _id_for(name)) if is_email else name
            held[user_id][role] = None

    people = {user.id: replace(user, name=tr(user.name)) for user in cast.people}
    for email, user_id in emails.items():
        profile = {"profile": {"real_name": email, "email": email}}
        people[user_id] = User(user_id, email, fields=profile)
    locale = {} if settings.language == "en" else {"locale": settings.language.replace("_", "-")}
    numbers: Counter[str] = Counter()
    for user_id in dict.fromkeys([*people, *held, *workspace.users]):
        if user_id not in people:
            stem = next(iter(held[user_id]), tr("member")).removesuffix("s").capitalize()
            numbers[stem] += 1
            people[user_id] = User(user_id, f"{stem} {numbers[stem]}")
        user = people[user_id]
        title = ", ".join(held[user_id]) or tr(user.title) or tr("no role")
        workspace.add(replace(user, title=title, fields=user.fields | locale))
    workspace.touch()


def initials(users: Iterable[User]) -> dict[str, str]:
    """For each person's avatar, by id. No two are the same."""
    words = {user.id: user.name.split() for user in users}
    usual = {id_: name[0][0] + name[-1][0] for id_, name in words.items()}
    times = Counter(usual.values())
    found = {id_: letters for id_, letters in usual.items() if times[letters] == 1}
    for id_, name in words.items():
        if id_ not in found:
            first, last = name[0], name[-1]
            wanted = first[:2] + last if last.isdigit() else first[:2]
            spares = (f"{first[0]}{n}" if n else wanted for n in count())
            found[id_] = next(letters for letters in spares if letters not in found.values())
    return found


def _roles(settings: Settings) -> dict[str, tuple[str, ...]]:
    """The settings' roles, and one for each rule, of the people whom it names."""
    roles = {
        tr("admins") if name == "admins" else name: ids for name, ids in settings.all_roles.items()
    }
    for number, rule in enumerate(settings.rules, 1):
        roles[tr("rule {number}", number=number)] = tuple(
            id_ for ids in rule.people.values() for id_ in ids
        )
    owners = (each.user for each in settings.schedules.values())
    return roles | {tr("schedules"): tuple(user for user in owners if user != REQUESTER.id)}


def _id_for(email: str) -> str:
    return f"U{crc32(email.lower().encode()):08X}"
