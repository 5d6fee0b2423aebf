"""The tools that the stored databases were made with. They keep their data in `data.json`.

Never edit or reformat this file: a tool's source is in the fingerprint of its stored requests.
"""

# fmt: off
# ruff: noqa

import asyncio
import json
from pathlib import Path

from askfirst import Change, Context, ToolError, Undo, read_tool, write_tool

DATA = Path(__file__).with_name("data.json")


def load():
    return json.loads(DATA.read_text())


async def run(tool, target, value, ctx):
    """Record the run and its effect. Then hang, or lose the reply, if the data says so."""
    data = load()
    data["runs"].append({
        "tool": tool, "target": target, "value": value, "user": ctx.user_id,
        "call_id": ctx.call_id, "key": ctx.idempotency_key, "approvers": sorted(ctx.approvers),
    })
    if tool == "reprice":
        data["prices"][target] = value
    DATA.write_text(json.dumps(data))
    while target in load()["hanging"]:
        await asyncio.sleep(0.01)
    if target in data["reply_is_lost"]:
        raise ConnectionError
    return f"Receipt for {target}."


@read_tool
async def get_price(sku: str) -> int:
    """Return one product's price, in cents."""
    if sku not in load()["prices"]:
        raise ToolError("No such product.")
    return load()["prices"][sku]


@write_tool
async def reprice(sku: str, cents: int, ctx: Context) -> str:
    """Change one product's price."""
    return await run("reprice", sku, cents, ctx)


@reprice.preview
async def price_change(sku: str, cents: int) -> Change:
    return Change({"cents": await get_price(sku)}, {"cents": cents})


@reprice.undo
def restore_price(sku: str, ctx: Context) -> Undo:
    return Undo(reprice, sku=sku, cents=ctx.preview.before["cents"])


@write_tool
async def credit(account: str, amount: int, ctx: Context) -> str:
    """Give an account some credit."""
    return await run("credit", account, amount, ctx)


@write_tool
async def pay(supplier: str, amount: int, ctx: Context) -> str:
    """Pay a supplier."""
    return await run("pay", supplier, amount, ctx)


@write_tool
async def close_account(account: str, ctx: Context) -> str:
    """Close an account for good."""
    return await run("close_account", account, None, ctx)


@write_tool
async def set_salary(employee: str, amount: int, ctx: Context) -> str:
    """Change an employee's salary."""
    return await run("set_salary", employee, amount, ctx)
