"""Tools and rules for plans: a payment, a note that anyone may add, and a private review."""

from askfirst import Change, ToolError, Undo, write_tool
from askfirst.bot.demo.gemini.server import call
from proposals import rules
from world import buttons

RULES = rules(
    'tools = "pay"; approvers = "finance"',
    'tools = "grant"; approvers = "leads"',
    'tools = "note"; action = "allow"',
    'tools = "review"; approvers = "leads"; private = true',
)


def pay(account, cents):
    return call("pay", account=account, cents=cents)


def grant(role):
    return call("grant", role=role)


def note(text):
    return call("note", text=text)


def review(text):
    return call("review", text=text)


def waiting_card(world, person=None):
    """The newest card that asks for approval: in a channel, or in this person's messages."""
    cards = [card for card in world.cards() if "Approve" in buttons(card)]
    return next(card for card in reversed(cards) if not person or card["channel"] == person.dm)


class Office:
    def __init__(self):
        self.ran = []
        self.balances = {"A": 1_000, "B": 2_000}
        self.declined = set()  # accounts for which `pay` raises ToolError
        self.unanswered = set()  # accounts that are paid, after which the connection drops
        self.after_paying = None  # awaited inside `pay`

        @write_tool(title="Pay from an account")
        async def pay(account: str, cents: int) -> str:
            """Pay."""
            if account in self.declined:
                raise ToolError("The bank declined it.")
            self.ran.append(f"pay {account} {cents}")
            self.balances[account] -= cents
            if self.after_paying:
                await self.after_paying()
            if account in self.unanswered:
                raise ConnectionError
            return "Paid."

        @pay.preview
        async def change(account: str, cents: int) -> Change:
            if account not in self.balances:
                raise ToolError(f"There is no account {account}.")
            balance = self.balances[account]
            return Change({"balance": balance}, {"balance": balance - cents})

        @pay.undo
        async def pay_back(account: str, cents: int) -> Undo:
            return Undo(pay, account=account, cents=-cents)

        @write_tool
        async def grant(role: str) -> None:
            """Grant a role."""
            self.ran.append(f"grant {role}")

        @write_tool
        async def note(text: str) -> None:
            """Add a note."""
            self.ran.append(f"note {text}")

        @write_tool
        async def review(text: str) -> None:
            """File a review."""
            self.ran.append(f"review {text}")

        self.tools = [pay, grant, note, review]
