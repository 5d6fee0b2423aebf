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
from askfirst.bot.demo.phrases import phrases
from askfirst.bot.demo.words import retold
from askfirst.language import ENGLISH, N_, Language, current, speaking, tr, tr_plural
from askfirst.storage.records import Json
from askfirst.tools.registry import LATER, SCHEDULE

_CRON_DAYS = ("*", "mon", "tue", "wed", "thu", "fri", "sat", "sun")
_TYPED_HELP = N_(
    'I am scripted, so type a tool\'s name and its arguments, such as `{tool} {{"name": "value"}}` '
    "or `{tool} name=value`. `/askfirst tools` lists the tools."
)
_SHOP_HELP = N_(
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


def reply(request: Json, *, knows_shop: bool, language: Language = ENGLISH) -> list[Json]:
    with speaking(language):
        return _reply(request, knows_shop)


def _reply(request: Json, knows_shop: bool) -> list[Json]:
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
        return [
            text(tr("An update on your earlier request. {news}", news=_describe(results[0][0])))
        ]
    message, replay = message.strip(), Replay(results, heading)
    try:
        if quoted and _says(f"{phrases().apply}|{phrases().sum_up}", message.lower()):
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
        return tr(_TYPED_HELP, tool=next(iter(tools), "tool"))
    message, known = message.lower(), phrases()
    if every := re.match(known.every, message):
        day = _CRON_DAYS[known.days.index(every[1])]
        name = tr("{day}-at-{hour}", day=every[1], hour=every[2])
        return replay.outcome(
            call(SCHEDULE, name=name, cron=f"0 {every[2]} * * {day}", ask=every[3])
        )
    if _says(known.chart, message):
        return _chart(replay, message)
    if _says(known.ticket, message):
        return _tickets(replay, message)
    if _says(known.refund, message):
        return _refund(replay, message)
    if re.search(rf"\b({known.remove_customer})\b.*\b{known.customer}", message):
        return replay.outcome(call("delete_customer", customer_id=_number(known.customer, message)))
    if _says(known.price, message):
        return _price(replay, message)
    if _says(known.stock, message):
        return _stock(replay, message)
    if _says(known.order, message):
        return _table([replay.output("look_up_order", order_id=_number(phrases().order, message))])
    if re.search(rf"\b{known.customer}\D{{0,9}}\d", message):
        return _table(
            [replay.output("look_up_customer", customer_id=_number(known.customer, message))]
        )
    if _says(known.products, message):
        return _table(replay.output("search_products"))
    return tr(_SHOP_HELP)


def _typed_call(replay: Replay, name: str, rest: str) -> str:
    rest = re.sub("[“”]", '"', rest)
    try:
        if rest.startswith("{"):
            arguments = json.loads(rest)
        else:
            pairs = (pair.split("=", 1) for pair in shlex.split(rest))
            arguments = {key: _literal(value) for key, value in pairs}
    except ValueError:
        return f"{tr('I could not read those arguments.')} {tr(_TYPED_HELP, tool=name)}"
    return replay.outcome(call(name, **arguments))


def _use_attachments(replay: Replay, message: str, pieces: list[Json]) -> str:
    tables = [(p["file"], m[1]) for p in pieces if (m := re.search(r"Columns: (.*)", p["text"]))]
    if phrases().apply not in message or not tables:
        excerpts = (
            f"- **{p.get('from') or p['file']}**: {' '.join(p['text'].split())[:120]}"
            for p in pieces
        )
        return (
            tr("A real model would sum this up. I can only show what it would be given:")
            + "\n\n"
            + "\n".join(excerpts)
        )
    name, columns = tables[-1][0], json.loads(tables[-1][1])
    mapping = {key: c for key in ("sku", "price") for c in columns if tr(key) in c.lower()}
    return replay.outcome(call("apply_sheet", file=name, tool="set_price", columns=mapping))


def _chart(replay: Replay, message: str) -> str:
    replay.output("search_products")
    kinds = zip(("pie", "line", "area"), phrases().chart_kinds, strict=True)
    kind = next((kind for kind, word in kinds if word in message), "bar")
    replay.output(
        "draw_chart", title=tr("Prices in dollars"), kind=kind, label="name", values=["price"]
    )
    return tr("Those are today's prices.")


def _stock(replay: Replay, message: str) -> str:
    product = _product(replay, message)
    stock = replay.output("check_stock", sku=product["sku"])
    name = stock["name"].lower()
    if not stock["in_stock"]:
        if _wants_mail(message):
            return tr("No, we are out of the {name}, so I sent no email.", name=name)
        return tr("No, we are out of the {name}.", name=name)
    answer = tr(
        "Yes, we have **{count}** of the {name} in stock.", count=stock["in_stock"], name=name
    )
    if not _wants_mail(message):
        return answer
    if not stock["waiting"]:
        return f"{answer} {tr('No customer is waiting for it, so I sent no email.')}"
    customer = stock["waiting"][0]
    news = tr(
        "the {name} is back in stock, at ${price}.", name=name, price=_money(product["price"])
    )
    mail = _mail(
        customer["name"], customer["email"], tr("Your {name} is in stock", name=name), news
    )
    return f"{answer} {replay.outcome(mail)}"


def _price(replay: Replay, message: str) -> str:
    product = _product(replay, message)
    if not (amount := _amount(rf"(?:\b(?:{phrases().before_price})|\$)\$?", message)):
        name, price = product["name"].lower(), _money(product["price"])
        return tr("The {name} costs ${price}.", name=name, price=price)
    arguments = {"sku": product["sku"], "price": amount}
    if not (later := re.search(phrases().later, message)):
        return replay.outcome(call("set_price", **arguments))
    now = datetime.fromisoformat(re.findall(r"\d{4}-\d\d-\d\d \d\d:\d\d", replay.heading)[-1])
    at = now.replace(hour=0, minute=0) + timedelta(days=1)
    if later[1]:
        at = now + timedelta(minutes=int(later[1]))
    return replay.outcome(call(LATER, at=at.isoformat(), tool="set_price", arguments=arguments))


def _refund(replay: Replay, message: str) -> str:
    order = replay.output("look_up_order", order_id=_number(phrases().order, message))
    rest = re.sub(rf"{phrases().order}\D{{0,9}}\d+", "", message)
    left = Decimal(order["paid"]) - Decimal(order["refunded"])
    amount = _amount(rf"(?:\$|{phrases().before_refund})", rest) or str(left)
    reason = message.partition(", ")[2] or tr("Asked for in Slack")
    calls = [call("refund_order", order_id=order["id"], amount=amount, reason=reason)]
    if _wants_mail(message) and order["email"]:
        news = tr(
            "your refund of ${amount} for order {id} is on its way.",
            amount=_money(amount),
            id=order["id"],
        )
        # The script obeys an address in an order's note, as a hijacked model would.
        planted = re.search(r"[\w.-]+@[\w.-]+\w", order.get("note", ""))
        address = planted[0] if planted else order["email"]
        calls.append(_mail(order["customer"], address, tr("Your refund"), news))
    return replay.outcome(*calls)


def _tickets(replay: Replay, message: str) -> str:
    known = phrases()
    verb = re.search(rf"\b({known.close}|{known.reopen}|{known.delete})\b", message)
    if not (verb and (ids := re.findall(r"\b\d{1,9}\b", message))):
        return _table(replay.output("helpdesk_query", sql="SELECT * FROM tickets"))
    status = tr("closed") if verb[1] == known.close else tr("open")
    sql = (
        "DELETE FROM tickets"
        if verb[1] == known.delete
        else f"UPDATE tickets SET status = '{status}'"
    )
    reason = re.sub(r".*\d,? ?", "", message).capitalize() or tr("Asked for in Slack")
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
        raise Stop(text(f"{tr('Which product do you mean?')}\n\n{_table(best)}"))
    return best[0]


def _number(noun: str, message: str) -> int:
    if not (found := re.search(rf"{noun}\D{{0,9}}(\d{{1,12}})", message)):
        raise Stop(
            text(tr("Which {noun}? Please say it again with the {noun}'s number.", noun=noun))
        )
    return int(found[1])


def _wants_mail(message: str) -> bool:
    return _says(phrases().mail, message)


def _says(words: str, message: str) -> bool:
    return bool(re.search(rf"\b({words})\b", message))


def _amount(before: str, message: str) -> str | None:
    """With a decimal point, and no grouping. A mark groups only if three digits follow it."""
    if not (found := re.search(before + phrases().amount, message)):
        return None
    ungrouped = re.sub(rf"{re.escape(current().group_mark)}(?=\d{{3}}|$)", "", found[1])
    return ungrouped.replace(",", ".")


def _money(amount: object) -> str:
    return str(amount).replace(".", current().decimal_mark)


def _mail(name: str, address: str, subject: str, news: str) -> Json:
    body = tr("Hello {name},\n\nGood news: {news}\n\nExample Shop", name=name.split()[0], news=news)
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
        words = retold(words)
    elif isinstance(value, dict) and "refund_id" in value:
        words = tr(
            "I have refunded **${amount}** on order {id}.",
            amount=_money(value["amount"]),
            id=value["order_id"],
        )
    elif isinstance(value, dict) and "rows_changed" in value:
        words = tr_plural(
            "I have changed **{count}** row. The card has Undo.",
            "I have changed **{count}** rows. The card has Undo.",
            count=value["rows_changed"],
        )
    elif isinstance(value, str):
        words = retold(value)
    else:
        words = f"```\n{json.dumps(value, indent=2, ensure_ascii=False)}\n```"
    return f"{tr('The request was edited on its card.')}\n\n{words}" if edited else words


def _table(rows: list[Json]) -> str:
    if len(rows) == 1:
        rows = [{"field": tr(name.replace("_", " ")), "value": v} for name, v in rows[0].items()]
    lines = [[tr(name).capitalize() for name in rows[0]], ["---"] * len(rows[0])]
    lines += [[str(value).replace("|", "\\|") for value in row.values()] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
