"""Calls to the demo shop that many tests have the model propose, and rules for them."""

from askfirst.bot.demo.gemini.server import call

FINANCE = '[[rules]]\nkind = "write"\napprovers = ["finance"]\n'
TWO_OF_FINANCE = f"{FINANCE}quorum = 2\n"


def refund(amount, order_id=1003, reason="broken"):
    return call("refund_order", order_id=order_id, amount=amount, reason=reason)


CUSTOMER = call("look_up_customer", customer_id=2)
MAIL = call("email_send", to="ada@example.com", subject="Hi", body="Hello")
ORDER = call("look_up_order", order_id=1001)
PRICE = call("set_price", sku="KET-BLU", price=30)
REFUND = refund(600)


def rules(*tables):
    """Each rule's settings are separated by semicolons."""
    return "".join(f"[[rules]]\n{table.replace('; ', chr(10))}\n" for table in tables)


def price(world):
    """Of the product that PRICE changes, in cents."""
    return world.shop("SELECT cents FROM products WHERE sku = 'KET-BLU'")[0][0]
