"""The demo's people and channels. All of the people are fictional."""

from base64 import b64encode
from dataclasses import dataclass, field

from askfirst.bot.approvals.people import GROUP_ID, USER_ID
from askfirst.bot.config.settings import Settings
from askfirst.bot.demo.slack.workspace import Channel, User, Workspace

REQUESTER = User("URITA", "Rita Requester", "asks")


@dataclass(frozen=True)
class Suggestion:
    label: str
    text: str
    files: dict[str, str] = field(default_factory=dict)  # in base64, by name


PRICE_SHEET = b64encode(b"""Spring prices;
SKU;New price
KET-BLU;29,99
KET-RED;29,99
MUG-SET;16,50
GRI-HND;ask Finn
TEA-CUP;4,00
""").decode()
SHOP_SUGGESTIONS = (
    Suggestion("Check stock, then email", "is the blue kettle in stock? if so, email the customer"),
    Suggestion("Change a price", "set the price of the glass teapot to $19.50"),
    Suggestion("Small refund", "refund $20 on order 1002, one mug arrived chipped"),
    Suggestion("Large refund, then email", "refund $600 on order 1003 and email the customer"),
    Suggestion("A lost reply", "refund $30 on order 1006, whose provider never replies"),
    Suggestion("Delete a customer", "delete customer 4"),
    Suggestion("A private look-up", "show me the details of customer 2"),
    Suggestion("Apply a price sheet", "apply these prices", {"prices.csv": PRICE_SHEET}),
    Suggestion("Draw a chart", "chart our prices"),
    Suggestion("List products", "what do we sell?"),
    Suggestion("/askfirst help", "/askfirst help"),
)


def shop_workspace() -> Workspace:
    workspace = Workspace(groups={"SFINANCE": ["UFINN", "UFAY"]})
    workspace.add(
        REQUESTER,
        User("UFINN", "Finn Finance", "finance"),
        User("UFAY", "Fay Finance", "finance"),
        User("UOMAR", "Omar Admin", "admin"),
        Channel("CSUPPORT", "support"),
        Channel("CAPPROVALS", "approvals"),
    )
    return workspace


def workspace_for(settings: Settings) -> Workspace:
    """A persona for everyone named in an operator's settings, so that the rules can be tried."""
    workspace = Workspace()
    workspace.add(REQUESTER, Channel("CGENERAL", "general"))
    roles = dict(settings.all_roles)
    for number, rule in enumerate(settings.rules, 1):
        roles[f"rule {number}"] = tuple(id_ for ids in rule.people.values() for id_ in ids)
        for channel_id in (*(rule.channels or ()), rule.send_to):
            if channel_id[0] in "CG":
                workspace.channels.setdefault(channel_id, Channel(channel_id, channel_id))
    group_size = max(2, *(len(rule.terms.seats) for rule in settings.rules), 0)
    for role, ids in roles.items():
        for group in filter(GROUP_ID.fullmatch, ids):
            workspace.groups[group] = [f"U{group}{n}" for n in range(1, group_size + 1)]
        users = [user for id_ in ids for user in workspace.groups.get(id_, [id_])]
        for number, user_id in enumerate(filter(USER_ID.fullmatch, users), 1):
            name = f"{role.removesuffix('s').capitalize()} {number}"
            workspace.users.setdefault(user_id, User(user_id, name, user_id))
    return workspace
