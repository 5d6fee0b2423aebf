"""A write with no preview, so that only the bot stands between it and running twice."""

import asyncio
from collections import defaultdict

from records import csv_rows

from askfirst import Context, ToolError, write_tool
from askfirst.bot.demo.gemini.server import call
from world import buttons, until

PAY_SHEET = call(
    "apply_sheet", file="p.csv", tool="pay", columns={"account": "Account", "cents": "Cents"}
)


def pay(account, cents):
    return call("pay", account=account, cents=cents)


def sheet_file(*rows):
    """Each row is written as "A,5"."""
    return {"p.csv": "\n".join(["Account,Cents", *rows]).encode()}


async def send_sheet(person, *rows, beside=(), **where):
    """Returns the first card that asks for approval, if there is one."""
    steps = [PAY_SHEET, *beside]
    root = await person.asks("pay these", steps, files=sheet_file(*rows), **where)
    return next((card for card in person.world.cards(root) if "Approve" in buttons(card)), None)


def sheet_rows(world):
    """The rows of the last file that the bot attached."""
    return csv_rows(list(world.workspace.files.values())[-1].data.decode("utf-8-sig"))


def outcomes(world):
    return [row["row outcome"] for row in sheet_rows(world)]


class Payments:
    def __init__(self, **options):
        self.started, self.keys = [], []
        self.declined = set()  # accounts for which the tool raises ToolError
        self.unanswered = set()  # accounts that are paid, after which the connection drops
        self._gates = defaultdict(asyncio.Event)

        @write_tool(**options)
        async def pay(account: str, cents: int, ctx: Context) -> str:
            """Pay into one account."""
            self.started.append(account)
            self.keys.append(ctx.idempotency_key)
            if account in self._gates:
                await self._gates[account].wait()
            if account in self.declined:
                raise ToolError("The bank declined it.")
            if account in self.unanswered:
                raise ConnectionError
            return f"Paid {cents} to {account}."

        self.tools = [pay]

    def block(self, account):
        self._gates[account].clear()

    def release(self, account):
        self._gates[account].set()

    async def reaches(self, account):
        await until(lambda: account in self.started, 60)
