"""The demo's stand-in for a model. It only chooses calls: every figure comes from their results.

A dialogue is a generator that yields calls and is sent their results. It is replayed from its start
on each request, so that it keeps no state.
"""

import json
import re
import shlex
from collections.abc import Callable, Collection, Generator
from decimal import Decimal
from typing import Any

from askfirst.bot.demo.gemini.rules import declarations
from askfirst.bot.demo.gemini.server import call, text
from askfirst.storage.records import Json

Dialogue = Generator[list[Json], list[Json], str]

_AMOUNT = r"(\d[\d,]*(?:\.\d+)?)"
_TYPED_HELP = (
    'I am scripted, so type a tool\'s name and its arguments, such as `{} {{"name": "value"}}` or '
    "`{} name=value`. `/askfirst tools` lists the tools."
)
_SHOP_HELP = (
    "I am a scripted stand-in for Gemini, so I know only the suggestions below and variations of "
    "them: another product, order, customer or amount. Set `GEMINI_API_KEY` for the real thing."
)


class Stop(Exception):
    """Ends a dialogue early, with this answer."""


def reply(request: Json, *, knows_shop: bool) -> list[Json]:
    message = quoted = ""
    results: list[list[Json]] = []
    for content in request["contents"]:
        if content["role"] == "user" and "text" in content["parts"][0]:
            first = content["parts"][0]["text"]
            quoted = first if "[Quoted" in first else quoted
            message, results = first.partition("\n")[2], []
        elif content["role"] == "user":
            results.append([part["functionResponse"]["response"] for part in content["parts"]])
    if message.startswith("[System notice]"):
        return [text(f"An update on your earlier request. {_describe(results[0][0])}")]
    tools = [tool["name"] for tool in declarations(request)]
    dialogue = _choose(message.strip(), tools, knows_shop)
    if quoted and re.search(r"\b(apply|sum up|summari[sz]e)\b", message, re.I):
        dialogue = _use_attachments(message.lower(), list(map(json.loads, quoted.split("\n")[1:])))
    try:
        calls = next(dialogue)
        for step in results:
            calls = dialogue.send(step)
    except StopIteration as end:
        return [text(end.value)]
    except Stop as stop:
        return [text(str(stop))]
    return calls


def _choose(message: str, tools: Collection[str], knows_shop: bool) -> Dialogue:
    name, rest = [*message.split(maxsplit=1), "", ""][:2]
    if name in tools or (re.fullmatch(r"\w+_\w+", name) and (not rest or re.search("[{=]", rest))):
        return (yield from _typed_call(name, rest))
    if not knows_shop:
        example = next(iter(tools), "tool")
        return _TYPED_HELP.format(example, example)
    for pattern, dialogue in _SHOP_DIALOGUES:
        if re.search(pattern, message, re.I):
            return (yield from dialogue(message.lower()))
    return _SHOP_HELP


def _typed_call(name: str, rest: str) -> Dialogue:
    rest = re.sub("[“”]", '"', rest)
    try:
        if rest.startswith("{"):
            arguments = json.loads(rest)
        else:
            pairs = (pair.split("=", 1) for pair in shlex.split(rest))
            arguments = {key: _literal(value) for key, value in pairs}
    except ValueError:
        return f"I could not read those arguments. {_TYPED_HELP.format(name, name)}"
    (result,) = yield [call(name, **arguments)]
    return _describe(result)


def _use_attachments(message: str, pieces: list[Json]) -> Dialogue:
    tables = [(p["file"], m[1]) for p in pieces if (m := re.search(r"Columns: (.*)", p["text"]))]
    if "apply" not in message or not tables:
        excerpts = (
            f"- **{p.get('from') or p['file']}**: {' '.join(p['text'].split())[:120]}"
            for p in pieces
        )
        return (
            "A real model would sum this up. I can only show what it would be given:\n\n"
            + "\n".join(excerpts)
        )
    name, columns = tables[-1][0], json.loads(tables[-1][1])
    mapping = {
        key: column for key in ("sku", "price") for column in columns if key in column.lower()
    }
    (result,) = yield [call("apply_sheet", file=name, tool="set_price", columns=mapping)]
    return _describe(result)


def _chart(message: str) -> Dialogue:
    yield from _call_tool("search_products")
    kind = next((kind for kind in ("pie", "line", "area") if kind in message), "bar")
    yield from _call_tool(
        "draw_chart", title="Prices in dollars", kind=kind, label="name", values=["price"]
    )
    return "Those are today's prices."


def _stock(message: str) -> Dialogue:
    product = yield from _product(message)
    stock = yield from _call_tool("check_stock", sku=product["sku"])
    name = stock["name"].lower()
    if not stock["in_stock"]:
        no_mail = ", so I sent no email" if _wants_mail(message) else ""
        return f"No, we are out of the {name}{no_mail}."
    answer = f"Yes, we have **{stock['in_stock']}** of the {name} in stock."
    if not _wants_mail(message):
        return answer
    if not stock["waiting"]:
        return f"{answer} No customer is waiting for it, so I sent no email."
    customer = stock["waiting"][0]
    news = f"the {name} is back in stock, at ${product['price']}."
    (sent,) = yield [_mail(customer["name"], customer["email"], f"Your {name} is in stock", news)]
    return f"{answer} {_describe(sent)}"


def _price(message: str) -> Dialogue:
    product = yield from _product(message)
    if not (amount := re.search(rf"(?:\bto |\$)\$?{_AMOUNT}", message)):
        return f"The {product['name'].lower()} costs ${product['price']}."
    (result,) = yield [call("set_price", sku=product["sku"], price=amount[1].replace(",", ""))]
    return _describe(result)


def _refund(message: str) -> Dialogue:
    order = yield from _call_tool("look_up_order", order_id=_number("order", message))
    rest = re.sub(r"order\D{0,9}\d+", "", message)
    asked = re.search(rf"(?:\$|refund |for ){_AMOUNT}", rest)
    left = Decimal(order["paid"]) - Decimal(order["refunded"])
    amount = asked[1].replace(",", "") if asked else str(left)
    reason = message.partition(", ")[2] or "Asked for in Slack"
    calls = [call("refund_order", order_id=order["id"], amount=amount, reason=reason)]
    if _wants_mail(message) and order["email"]:
        news = f"your refund of ${amount} for order {order['id']} is on its way."
        calls.append(_mail(order["customer"], order["email"], "Your refund", news))
    return "\n\n".join(map(_describe, (yield calls)))


def _order(message: str) -> Dialogue:
    return _table([(yield from _call_tool("look_up_order", order_id=_number("order", message)))])


def _deletion(message: str) -> Dialogue:
    (result,) = yield [call("delete_customer", customer_id=_number("customer", message))]
    return _describe(result)


def _customer(message: str) -> Dialogue:
    customer = yield from _call_tool("look_up_customer", customer_id=_number("customer", message))
    return _table([customer])


def _products(message: str) -> Dialogue:
    return _table((yield from _call_tool("search_products")))


_SHOP_DIALOGUES: tuple[tuple[str, Callable[[str], Dialogue]], ...] = (
    (r"\b(chart|plot|graph)\b", _chart),
    (r"\brefund\b", _refund),
    (r"\b(delete|remove|erase)\b.*\bcustomer", _deletion),
    (r"\b(price|costs?|how much)\b", _price),
    (r"\b(stock|how many|available|do we have)\b", _stock),
    (r"\border\b", _order),
    (r"\bcustomer\D{0,9}\d", _customer),
    (r"\b(products?|sell|catalog(ue)?)\b", _products),
)


def _call_tool(name: str, **arguments: object) -> Generator[list[Json], list[Json], Any]:
    (result,) = yield [call(name, **arguments)]
    if "error" in result:
        raise Stop(_describe(result))
    return result["output"]


def _product(message: str) -> Generator[list[Json], list[Json], Json]:
    products: list[Json] = yield from _call_tool("search_products")
    scores = [
        sum(
            bool(re.search(rf"\b{word.removesuffix('s')}", message))
            for word in f"{product['name']} {product['sku']}".lower().split()
        )
        for product in products
    ]
    best = [products[index] for index, score in enumerate(scores) if score == max(scores)]
    if len(best) > 1:
        raise Stop(f"Which product do you mean?\n\n{_table(best)}")
    return best[0]


def _number(noun: str, message: str) -> int:
    if not (found := re.search(rf"{noun}\D{{0,9}}(\d{{1,12}})", message)):
        raise Stop(f"Which {noun}? Please say it again with the {noun}'s number.")
    return int(found[1])


def _wants_mail(message: str) -> bool:
    return bool(re.search(r"\b(e-?mail|mail|notify|tell the)\b", message))


def _mail(name: str, address: str, subject: str, news: str) -> Json:
    body = f"Hello {name.split()[0]},\n\nGood news: {news}\n\nExample Shop"
    return call("email_send", to=address, subject=subject, body=body)


def _literal(value: str) -> Any:
    try:
        return json.loads(value)
    except ValueError:
        return value


def _describe(result: Json) -> str:
    ((kind, value),) = result.items()
    edited = isinstance(value, dict) and value.keys() == {"note", "arguments", "result"}
    value = value["result"] if edited else value
    if kind == "error":
        # Remove the sentences that are instructions to a model.
        words = re.sub(r"(Do not propose|Say so, and|Correct it)[^.]*\. ?", "", value).strip()
    elif isinstance(value, dict) and "refund_id" in value:
        words = f"I have refunded **${value['amount']}** on order {value['order_id']}."
    elif isinstance(value, str):
        words = value
    else:
        words = f"```\n{json.dumps(value, indent=2, ensure_ascii=False)}\n```"
    return f"The request was edited on its card.\n\n{words}" if edited else words


def _table(rows: list[Json]) -> str:
    if len(rows) == 1:
        rows = [{"field": name.replace("_", " "), "value": v} for name, v in rows[0].items()]
    lines = [[name.capitalize() for name in rows[0]], ["---"] * len(rows[0])]
    lines += [[str(value).replace("|", "\\|") for value in row.values()] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
