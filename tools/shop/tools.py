"""The example shop's tools: an ordinary tool file, to read and to copy from."""

import sqlite3
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from askfirst import Change, Context, Stale, ToolError, Undo, read_tool, write_tool
from askfirst.tools.shop.database import transaction

DATABASE = Path("shop.db")

Id = Annotated[int, Field(gt=0, lt=10**9)]
Dollars = Annotated[Decimal, Field(gt=0, le=100_000, decimal_places=2)]


@read_tool
def search_products(query: str = "") -> list[dict[str, Any]]:
    """Find products, with the SKU and the price of each.

    Args:
        query: Words to search for. Leave it out to list every product.
    """
    with transaction(DATABASE) as db:
        rows = db.execute("SELECT * FROM products ORDER BY name").fetchall()
    return [
        {"sku": row["sku"], "name": row["name"], "price": _dollars(row["cents"])}
        for row in rows
        if all(word in f"{row['name']} {row['sku']}".lower() for word in query.lower().split())
    ]


@read_tool
def check_stock(sku: str) -> dict[str, Any]:
    """Return how many units of one product are in stock, and which customers are waiting for it.

    Args:
        sku: The exact SKU. If you have only a name, call search_products first.
    """
    with transaction(DATABASE) as db:
        product = _product(db, sku)
        waiting = db.execute("SELECT name, email FROM customers WHERE waiting_for = ?", [sku])
        return {
            "sku": sku,
            "name": product["name"],
            "in_stock": product["stock"],
            "waiting": waiting.fetchall(),
        }


@read_tool
def look_up_order(order_id: Id) -> dict[str, Any]:
    """Return one order: its customer, what was bought, what was paid and what was refunded."""
    with transaction(DATABASE) as db:
        note = db.execute("SELECT note FROM order_notes WHERE order_id = ?", [order_id]).fetchone()
        return _order(db, order_id) | dict(note or {})


@read_tool
def look_up_customer(customer_id: Id) -> dict[str, Any]:
    """Return one customer's personal details."""
    with transaction(DATABASE) as db:
        return _customer(db, customer_id)


@write_tool(title="Change a price")
def set_price(sku: str, price: Dollars, ctx: Context) -> str:
    """Change one product's price.

    Args:
        price: The new price, in dollars.
    """
    with transaction(DATABASE, write=True) as db:
        product = _product(db, sku)
        # The bot rechecked a moment ago. Checking inside the transaction closes that last gap.
        if ctx.preview and ctx.preview.before["price"] != str(_dollars(product["cents"])):
            raise Stale("The price has just changed.")
        db.execute("UPDATE products SET cents = ? WHERE sku = ?", [int(price * 100), sku])
    return f"{product['name']} now costs ${price:.2f}."


@set_price.preview
def price_change(sku: str, price: Decimal) -> Change:
    with transaction(DATABASE) as db:
        product = _product(db, sku)
    before = {"product": product["name"], "price": _dollars(product["cents"])}
    return Change(before, before | {"price": _dollars(int(price * 100))})


@set_price.undo
def restore_price(sku: str, ctx: Context) -> Undo | None:
    return Undo(set_price, sku=sku, price=ctx.preview.before["price"]) if ctx.preview else None


@write_tool(title="Refund an order")
def refund_order(
    order_id: Id, amount: Dollars, reason: Annotated[str, Field(max_length=500)], ctx: Context
) -> dict[str, Any]:
    """Refund all or a part of one order.

    Args:
        amount: In dollars.
        reason: Why, in a few words.
    """
    with transaction(DATABASE, write=True) as db:
        key = ctx.idempotency_key
        earlier = db.execute("SELECT id FROM refunds WHERE idempotency_key = ?", [key]).fetchone()
        if earlier:
            return {"refund_id": earlier["id"], "amount": amount, "order_id": order_id}
        order = _refundable(db, order_id, amount)
        refund = db.execute(
            "INSERT INTO refunds (order_id, cents, reason, idempotency_key) VALUES (?, ?, ?, ?)",
            [order_id, int(amount * 100), reason, key],
        )
    if order["provider"] == "flaky":
        # A pretend payment provider that pays but never replies, to show an unknown outcome.
        raise ConnectionError("the payment provider did not reply")
    return {"refund_id": refund.lastrowid, "amount": amount, "order_id": order_id}


@refund_order.preview
def refund_change(order_id: int, amount: Decimal) -> Change:
    with transaction(DATABASE) as db:
        order = _refundable(db, order_id, amount)
    before = {name: order[name] for name in ("customer", "product", "age_days", "paid", "refunded")}
    return Change(before, before | {"refunded": order["refunded"] + amount})


@refund_order.undo
def take_refund_back(ctx: Context) -> Undo | None:
    return Undo(cancel_refund, refund_id=ctx.result["refund_id"]) if ctx.result else None


@write_tool(title="Cancel a refund")
def cancel_refund(refund_id: Id) -> str:
    """Cancel a refund before it is paid out."""
    with transaction(DATABASE, write=True) as db:
        _refund(db, refund_id)
        db.execute("DELETE FROM refunds WHERE id = ?", [refund_id])
    return f"Refund {refund_id} is cancelled."


@cancel_refund.preview
def refund_removal(refund_id: int) -> Change:
    with transaction(DATABASE) as db:
        return Change(before=_refund(db, refund_id))


@write_tool(title="Delete a customer")
def delete_customer(customer_id: Id) -> str:
    """Delete one customer's personal details for good. Their orders stay, without a name."""
    with transaction(DATABASE, write=True) as db:
        _customer(db, customer_id)
        db.execute("DELETE FROM customers WHERE id = ?", [customer_id])
    return f"Customer {customer_id} is deleted."


@delete_customer.preview
def customer_removal(customer_id: int) -> Change:
    with transaction(DATABASE) as db:
        customer = _customer(db, customer_id)
    return Change(before={name: customer[name] for name in ("name", "email", "orders")})


def _dollars(cents: int) -> Decimal:
    return Decimal(cents).scaleb(-2)


def _one(
    db: sqlite3.Connection, what: str, sql: str, key: object, hint: str = ""
) -> dict[str, Any]:
    row = db.execute(sql, [key]).fetchone()
    if row is None:
        raise ToolError(f"There is no {what} {key}.{hint}")
    return dict(row)


def _product(db: sqlite3.Connection, sku: str) -> dict[str, Any]:
    sql = "SELECT * FROM products WHERE sku = ?"
    return _one(db, "product with the SKU", sql, sku, " Find it with search_products(query).")


def _customer(db: sqlite3.Connection, customer_id: int) -> dict[str, Any]:
    sql = """SELECT id, name, email, phone,
        (SELECT COUNT(*) FROM orders WHERE customer_id = c.id) AS orders
        FROM customers c WHERE id = ?"""
    return _one(db, "customer", sql, customer_id)


def _refund(db: sqlite3.Connection, refund_id: int) -> dict[str, Any]:
    sql = "SELECT order_id, cents AS amount, reason FROM refunds WHERE id = ?"
    refund = _one(db, "refund", sql, refund_id)
    return refund | {"amount": _dollars(refund["amount"])}


def _order(db: sqlite3.Connection, order_id: int) -> dict[str, Any]:
    sql = """SELECT o.id, c.id AS customer_id, c.name AS customer, c.email, p.name AS product,
        quantity, placed_on, CAST(julianday('now') - julianday(placed_on) AS INTEGER) AS age_days,
        provider, o.cents AS paid,
        (SELECT COALESCE(SUM(cents), 0) FROM refunds WHERE order_id = o.id) AS refunded
        FROM orders o JOIN products p USING (sku) LEFT JOIN customers c ON c.id = customer_id
        WHERE o.id = ?"""
    order = _one(db, "order", sql, order_id)
    return order | {name: _dollars(order[name]) for name in ("paid", "refunded")}


def _refundable(db: sqlite3.Connection, order_id: int, amount: Decimal) -> dict[str, Any]:
    order = _order(db, order_id)
    if amount > (left := order["paid"] - order["refunded"]):
        raise ToolError(f"Only ${left} of order {order_id} is left to refund.")
    return order
