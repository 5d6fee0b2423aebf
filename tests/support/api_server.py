"""A FastAPI application, which describes itself."""

import asyncio
import sys
from decimal import Decimal
from typing import Annotated, Literal

import uvicorn
from fastapi import FastAPI, Form, HTTPException, Query, Request, UploadFile
from fastapi.responses import JSONResponse, RedirectResponse, StreamingResponse
from pydantic import BaseModel, Field

app = FastAPI()
orders, seen = {}, []
CREDENTIALS = ("Bearer api-token-0123", "Basic Ym90OmFwaS10b2tlbi0wMTIz", "api-token-0123")


class Address(BaseModel):
    city: str
    forwarded_to: "Address | None" = None


class Amendment(BaseModel):
    status: Literal["open", "held"] | None = None
    address: Address | None = None


class Refund(BaseModel):
    amount: Decimal = Field(gt=0, le=1000)


@app.middleware("http")
async def guard(request: Request, proceed):
    if request.url.path.startswith("/orders"):
        seen.append([request.method, request.url.path, request.headers.get("Idempotency-Key")])
        if not set(CREDENTIALS) & {*request.headers.values(), *request.query_params.values()}:
            return JSONResponse({"detail": "Who are you?"}, 401)
    return await proceed(request)


@app.post("/reset")
def reset():
    orders.update({"A1": {"id": "A1", "status": "open", "total": 40}})
    taken = list(seen)
    seen.clear()
    return taken


@app.get("/orders")
def list_orders(status: Annotated[list[str], Query()], paid: bool = False):
    """List the orders in some states."""
    return {"asked": [status, paid]}


@app.get("/orders/export")
def export():
    return orders


@app.get("/orders/{order_id}")
def get_order(order_id: str, request: Request):
    """Return one order."""
    if order_id in ("old", "away"):
        host = "127.0.0.1" if order_id == "old" else "localhost"
        return RedirectResponse(f"http://{host}:{request.url.port}/orders/A1")
    if order_id not in orders:
        raise HTTPException(404, f"No order {order_id} for {request.headers.get('Authorization')}")
    return orders[order_id]


@app.patch("/orders/{order_id}")
def amend_order(order_id: str, amendment: Amendment):
    """Change an order's status or address."""
    orders[order_id] |= amendment.model_dump(exclude_unset=True)
    return orders[order_id]


@app.post("/orders/{order_id}/refund")
async def refund(order_id: str, refund: Refund):
    """Refund a part of one order."""
    match order_id:
        case "500" | "409":
            raise HTTPException(int(order_id), "No.")
        case "307":
            return RedirectResponse("/orders/A1/refund")
        case "cut":
            return StreamingResponse(iter("{"), headers={"Content-Length": "99"})
        case "slow":
            await asyncio.sleep(60)
    return {"refunded": refund.amount}


@app.post("/orders/{order_id}/note")
def note(order_id: str, text: Annotated[str, Form()]):
    return text


@app.post("/orders/{order_id}/photo")
def photo(order_id: str, file: UploadFile):
    return None


@app.get("/v1/forecast")
def forecast(latitude: float, longitude: float, current: str):
    return {"latitude": latitude, "current": dict.fromkeys(current.split(","), 21.5)}


uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="critical")
