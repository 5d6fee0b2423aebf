"""The demo's stand-in for a model. It only chooses calls: every figure comes from their results.

A plan is a generator that yields calls and is sent their results. It is replayed from its start on
each request, so that it needs no memory.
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

Plan = Generator[list[Json], list[Json], str]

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
    """Ends a plan early, with these words."""


def reply(request: Json, *, knows_shop: bool) -> list[Json]:
    said = quoted = ""
    results: list[list[Json]] = []
    for content in request["contents"]:
        if content["role"] == "user" and "text" in content["parts"][0]:
            quoted = (
                content["parts"][0]["text"] if "[Quoted" in content["parts"][0]["text"] else quoted
            )
            said, results = content["parts"][0]["text"].partition("\n")[2], []
        elif content["role"] == "user":
            results.append([part["functionResponse"]["response"] for part in content["parts"]])
    if said.startswith("[System notice]"):
        return [text(f"An update on your earlier request. {_told(results[0][0])}")]
    plan = _choose(said.strip(), [tool["name"] for tool in declarations(request)], knows_shop)
    if quoted and re.search(r"\b(apply|sum up|summari[sz]e)\b", said, re.I):
        plan = _material(said.lower(), [json.loads(line) for line in quoted.split("\n")[1:]])
    try:
        calls = next(plan)
        for step in results:
            calls = plan.send(step)
    except StopIteration as end:
        return [text(end.value)]
    except Stop as stop:
        return [text(str(stop))]
    return calls


def _choose(said: str, tools: Collection[str], knows_shop: bool) -> Plan:
    name, rest = [*said.split(maxsplit=1), "", ""][:2]
    if name in tools or (re.fullmatch(r"\w+_\w+", name) and (not rest or re.search("[{=]", rest))):
        return (yield from _typed(name, rest))
    if not knows_shop:
        example = next(iter(tools), "tool")
        return _TYPED_HELP.format(example, example)
    for pattern, plan in _SHOP_PLANS:
        if re.search(pattern, said, re.I):
            return (yield from plan(said.lower()))
    return _SHOP_HELP


def _typed(name: str, rest: str) -> Plan:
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
    return _told(result)


def _material(said: str, pieces: list[Json]) -> Plan:
    tables = [(p["file"], m[1]) for p in pieces if (m := re.search(r"Columns: (.*)", p["text"]))]
    if "apply" not in said or not tables:
        heard = (
            f"- **{p.get('from') or p['file']}**: {' '.join(p['text'].split())[:120]}"
            for p in pieces
        )
        return (
            "A real model would sum this up. I can only show what it would be given:\n\n"
            + "\n".join(heard)
        )
    name, columns = tables[-1][0], json.loads(tables[-1][1])
    mapping = {
        key: column for key in ("sku", "price") for column in columns if key in column.lower()
    }
    (result,) = yield [call("apply_sheet", file=name, tool="set_price", columns=mapping)]
    return _told(result)


def _chart(said: str) -> Plan:
    yield from _ask("search_products")
    kind = next((kind for kind in ("pie", "line", "area") if kind in said), "bar")
    yield from _ask(
        "draw_chart", title="Prices in dollars", kind=kind, label="name", values=["price"]
    )
    return "Those are today's prices."


def _stock(said: str) -> Plan:
    product = yield from _product(said)
    stock = yield from _ask("check_stock", sku=product["sku"])
    name = stock["name"].lower()
    if not stock["in_stock"]:
        return f"No, we are out of the {name}{', so I sent no email' * _wants_mail(said)}."
    answer = f"Yes, we have **{stock['in_stock']}** of the {name} in stock."
    if not _wants_mail(said):
        return answer
    if not stock["waiting"]:
        return f"{answer} No customer is waiting for it, so I sent no email."
    customer = stock["waiting"][0]
    news = f"the {name} is back in stock, at ${product['price']}."
    (sent,) = yield [_mail(customer["name"], customer["email"], f"Your {name} is in stock", news)]
    return f"{answer} {_told(sent)}"


def _price(said: str) -> Plan:
    product = yield from _product(said)
    if not (amount := re.search(rf"(?:\bto |\$)\$?{_AMOUNT}", said)):
        return f"The {product['name'].lower()} costs ${product['price']}."
    (result,) = yield [call("set_price", sku=product["sku"], price=amount[1].replace(",", ""))]
    return _told(result)


def _refund(said: str) -> Plan:
    order = yield from _ask("look_up_order", order_id=_number("order", said))
    rest = re.sub(r"order\D{0,9}\d+", "", said)
    asked = re.search(rf"(?:\$|refund |for ){_AMOUNT}", rest)
    left = Decimal(order["paid"]) - Decimal(order["refunded"])
    amount = asked[1].replace(",", "") if asked else str(left)
    reason = said.partition(", ")[2] or "Asked for in Slack"
    calls = [call("refund_order", order_id=order["id"], amount=amount, reason=reason)]
    if _wants_mail(said) and order["email"]:
        news = f"your refund of ${amount} for order {order['id']} is on its way."
        calls.append(_mail(order["customer"], order["email"], "Your refund", news))
    return "\n\n".join(map(_told, (yield calls)))


def _order(said: str) -> Plan:
    return _table([(yield from _ask("look_up_order", order_id=_number("order", said)))])


def _deletion(said: str) -> Plan:
    (result,) = yield [call("delete_customer", customer_id=_number("customer", said))]
    return _told(result)


def _customer(said: str) -> Plan:
    return _table([(yield from _ask("look_up_customer", customer_id=_number("customer", said)))])


def _products(said: str) -> Plan:
    return _table((yield from _ask("search_products")))


_SHOP_PLANS: tuple[tuple[str, Callable[[str], Plan]], ...] = (
    (r"\b(chart|plot|graph)\b", _chart),
    (r"\brefund\b", _refund),
    (r"\b(delete|remove|erase)\b.*\bcustomer", _deletion),
    (r"\b(price|costs?|how much)\b", _price),
    (r"\b(stock|how many|available|do we have)\b", _stock),
    (r"\border\b", _order),
    (r"\bcustomer\D{0,9}\d", _customer),
    (r"\b(products?|sell|catalog(ue)?)\b", _products),
)


def _ask(name: str, **arguments: object) -> Generator[list[Json], list[Json], Any]:
    (result,) = yield [call(name, **arguments)]
    if "error" in result:
        raise Stop(_told(result))
    return result["output"]


def _product(said: str) -> Generator[list[Json], list[Json], Json]:
    products: list[Json] = yield from _ask("search_products")
    scores = [
        sum(
            bool(re.search(rf"\b{word.removesuffix('s')}", said))
            for word in f"{product['name']} {product['sku']}".lower().split()
        )
        for product in products
    ]
    best = [
        product for product, score in zip(products, scores, strict=True) if score == max(scores)
    ]
    if len(best) > 1:
        raise Stop(f"Which product do you mean?\n\n{_table(best)}")
    return best[0]


def _number(noun: str, said: str) -> int:
    if not (found := re.search(rf"{noun}\D{{0,9}}(\d{{1,12}})", said)):
        raise Stop(f"Which {noun}? Please say it again with the {noun}'s number.")
    return int(found[1])


def _wants_mail(said: str) -> bool:
    return bool(re.search(r"\b(e-?mail|mail|notify|tell the)\b", said))


def _mail(name: str, address: str, subject: str, news: str) -> Json:
    body = f"Hello {name.split()[0]},\n\nGood news: {news}\n\nExample Shop"
    return call("email_send", to=address, subject=subject, body=body)


def _literal(value: str) -> Any:
    try:
        return json.loads(value)
    except ValueError:
        return value


def _told(result: Json) -> str:
    ((kind, value),) = result.items()
    edited = isinstance(value, dict) and value.keys() == {"note", "arguments", "result"}
    value = value["result"] if edited else value
    if kind == "error":
        # The rest is advice to a model.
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
