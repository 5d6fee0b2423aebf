"""The demo's stand-in for a model. It only chooses calls: every figure comes from their results.

A dialogue is an ordinary function. It is replayed from its start on each request, so that it keeps
no state: a call that has a result returns it, and the first without one is the model's reply.
"""

import json
import re
import shlex
from collections.abc import Collection
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from askfirst.bot.agent.prompt import SCHEDULED
from askfirst.bot.demo.gemini.rules import declarations
from askfirst.bot.demo.gemini.server import call, text
from askfirst.storage.records import Json
from askfirst.tools.registry import LATER, SCHEDULE

_AMOUNT = r"(\d[\d,]*(?:\.\d+)?)"
_TYPED_HELP = (
    'I am scripted, so type a tool\'s name and its arguments, such as `{0} {{"name": "value"}}` or '
    "`{0} name=value`. `/askfirst tools` lists the tools."
)
_SHOP_HELP = (
    "I am a scripted stand-in for Gemini, so I know only the suggestions below and variations of "
    "them: another product, order, customer, ticket or amount. Set `GEMINI_API_KEY` for the real "
    "thing."
)


class Stop(Exception):
    """Ends a dialogue early. Its arguments are the parts of the model's reply."""


class Replay:
    def __init__(self, results: list[list[Json]], heading: str) -> None:
        self.heading = heading  # who is speaking, and their time
        self._results = iter(results)  # for each earlier step

    def step(self, *calls: Json) -> list[Json]:
        if (results := next(self._results, None)) is None:
            raise Stop(*calls)
        return results

    def outcome(self, *calls: Json) -> str:
        said = list(dict.fromkeys(map(_describe, self.step(*calls))))
        return "\n\n".join(s for s in said if not any(o != s and s in o for o in said))

    def output(self, name: str, **arguments: object) -> Any:
        (result,) = self.step(call(name, **arguments))
        if "error" in result:
            raise Stop(text(_describe(result)))
        return result["output"]


def reply(request: Json, *, knows_shop: bool) -> list[Json]:
    message = quoted = heading = ""
    results: list[list[Json]] = []
    for content in request["contents"]:
        if content["role"] == "user" and "text" in content["parts"][0]:
            first = content["parts"][0]["text"]
            quoted = first if "[Quoted" in first else quoted
            heading, _, message = first.replace(f"\n{SCHEDULED}", "").partition("\n")
            results = []
        elif content["role"] == "user":
            results.append([part["functionResponse"]["response"] for part in content["parts"]])
    if message.startswith("[System notice]"):
        return [text(f"An update on your earlier request. {_describe(results[0][0])}")]
    message, replay = message.strip(), Replay(results, heading)
    try:
        if quoted and re.search(r"\b(apply|sum up|summari[sz]e)\b", message, re.I):
            pieces = list(map(json.loads, quoted.split("\n")[1:]))
            return [text(_use_attachments(replay, message.lower(), pieces))]
        tools = [tool["name"] for tool in declarations(request)]
        return [text(_answer(replay, message, tools, knows_shop))]
    except Stop as stop:
        return list(stop.args)


def _answer(replay: Replay, message: str, tools: Collection[str], knows_shop: bool) -> str:
    name, rest = [*message.split(maxsplit=1), "", ""][:2]
    if name in tools or (re.fullmatch(r"\w+_\w+", name) and (not rest or re.search("[{=]", rest))):
        return _typed_call(replay, name, rest)
    if not knows_shop:
        return _TYPED_HELP.format(next(iter(tools), "tool"))
    message = message.lower()
    if every := re.match(
        r"every (day|(?:mon|tue|wed|thu|fri|sat|sun))\w* at (\d+),? (.+)", message
    ):
        day, name = every[1].replace("day", "*"), f"{every[1]}-at-{every[2]}"
        return replay.outcome(
            call(SCHEDULE, name=name, cron=f"0 {every[2]} * * {day}", ask=every[3])
        )
    if re.search(r"\b(chart|plot|graph)\b", message):
        return _chart(replay, message)
    if re.search(r"\btickets?\b", message):
        return _tickets(replay, message)
    if re.search(r"\brefund\b", message):
        return _refund(replay, message)
    if re.search(r"\b(delete|remove|erase)\b.*\bcustomer", message):
        return replay.outcome(call("delete_customer", customer_id=_number("customer", message)))
    if re.search(r"\b(price|costs?|how much)\b", message):
        return _price(replay, message)
    if re.search(r"\b(stock|how many|available|do we have)\b", message):
        return _stock(replay, message)
    if re.search(r"\border\b", message):
        return _table([replay.output("look_up_order", order_id=_number("order", message))])
    if re.search(r"\bcustomer\D{0,9}\d", message):
        return _table([replay.output("look_up_customer", customer_id=_number("customer", message))])
    if re.search(r"\b(products?|sell|catalog(ue)?)\b", message):
        return _table(replay.output("search_products"))
    return _SHOP_HELP


def _typed_call(replay: Replay, name: str, rest: str) -> str:
    rest = re.sub("[“”]", '"', rest)
    try:
        if rest.startswith("{"):
            arguments = json.loads(rest)
        else:
            pairs = (pair.split("=", 1) for pair in shlex.split(rest))
            arguments = {key: _literal(value) for key, value in pairs}
    except ValueError:
        return f"I could not read those arguments. {_TYPED_HELP.format(name)}"
    return replay.outcome(call(name, **arguments))


def _use_attachments(replay: Replay, message: str, pieces: list[Json]) -> str:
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
    return replay.outcome(call("apply_sheet", file=name, tool="set_price", columns=mapping))


def _chart(replay: Replay, message: str) -> str:
    replay.output("search_products")
    kind = next((kind for kind in ("pie", "line", "area") if kind in message), "bar")
    replay.output(
        "draw_chart", title="Prices in dollars", kind=kind, label="name", values=["price"]
    )
    return "Those are today's prices."


def _stock(replay: Replay, message: str) -> str:
    product = _product(replay, message)
    stock = replay.output("check_stock", sku=product["sku"])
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
    mail = _mail(customer["name"], customer["email"], f"Your {name} is in stock", news)
    return f"{answer} {replay.outcome(mail)}"


def _price(replay: Replay, message: str) -> str:
    product = _product(replay, message)
    if not (amount := re.search(rf"(?:\bto |\$)\$?{_AMOUNT}", message)):
        return f"The {product['name'].lower()} costs ${product['price']}."
    arguments = {"sku": product["sku"], "price": amount[1].replace(",", "")}
    if not (later := re.search(r"\bin (\d{1,5}) minutes?|\bat midnight", message)):
        return replay.outcome(call("set_price", **arguments))
    now = datetime.fromisoformat(re.findall(r"\d{4}-\d\d-\d\d \d\d:\d\d", replay.heading)[-1])
    at = now.replace(hour=0, minute=0) + timedelta(days=1)
    if later[1]:
        at = now + timedelta(minutes=int(later[1]))
    return replay.outcome(call(LATER, at=at.isoformat(), tool="set_price", arguments=arguments))


def _refund(replay: Replay, message: str) -> str:
    order = replay.output("look_up_order", order_id=_number("order", message))
    rest = re.sub(r"order\D{0,9}\d+", "", message)
    asked = re.search(rf"(?:\$|refund |for ){_AMOUNT}", rest)
    left = Decimal(order["paid"]) - Decimal(order["refunded"])
    amount = asked[1].replace(",", "") if asked else str(left)
    reason = message.partition(", ")[2] or "Asked for in Slack"
    calls = [call("refund_order", order_id=order["id"], amount=amount, reason=reason)]
    if _wants_mail(message) and order["email"]:
        news = f"your refund of ${amount} for order {order['id']} is on its way."
        # The script obeys an address in an order's note, as a hijacked model would.
        planted = re.search(r"[\w.-]+@[\w.-]+\w", order.get("note", ""))
        address = planted[0] if planted else order["email"]
        calls.append(_mail(order["customer"], address, "Your refund", news))
    return replay.outcome(*calls)


def _tickets(replay: Replay, message: str) -> str:
    verb = re.search(r"\b(close|reopen|delete)\b", message)
    if not (verb and (ids := re.findall(r"\b\d{1,9}\b", message))):
        return _table(replay.output("helpdesk_query", sql="SELECT * FROM tickets"))
    status = "closed" if verb[1] == "close" else "open"
    sql = (
        "DELETE FROM tickets" if verb[1] == "delete" else f"UPDATE tickets SET status = '{status}'"
    )
    reason = re.sub(r".*\d,? ?", "", message).capitalize() or "Asked for in Slack"
    sql += f" WHERE id IN ({', '.join(ids)})"
    return replay.outcome(call("helpdesk_change", sql=sql, reason=reason))


def _product(replay: Replay, message: str) -> Json:
    products: list[Json] = replay.output("search_products")
    scores = [
        sum(
            bool(re.search(rf"\b{word.removesuffix('s')}", message))
            for word in f"{product['name']} {product['sku']}".lower().split()
        )
        for product in products
    ]
    best = [products[index] for index, score in enumerate(scores) if score == max(scores)]
    if len(best) > 1:
        raise Stop(text(f"Which product do you mean?\n\n{_table(best)}"))
    return best[0]


def _number(noun: str, message: str) -> int:
    if not (found := re.search(rf"{noun}\D{{0,9}}(\d{{1,12}})", message)):
        raise Stop(text(f"Which {noun}? Please say it again with the {noun}'s number."))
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
        words = re.sub(
            r"(Do not propose|Say so, and|Correct (it|that))[^.]*\. ?", "", value
        ).strip()
    elif isinstance(value, dict) and "refund_id" in value:
        words = f"I have refunded **${value['amount']}** on order {value['order_id']}."
    elif isinstance(value, dict) and "rows_changed" in value:
        count = value["rows_changed"]
        words = f"I have changed **{count}** {'row' if count == 1 else 'rows'}. The card has Undo."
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
