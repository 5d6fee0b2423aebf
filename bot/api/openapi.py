"""The OpenAPI description of the routes under /v1."""

from pydantic.json_schema import models_json_schema

from askfirst.bot.api.bodies import NewCall, NewPlan
from askfirst.storage.records import CallState, Json

_REF = "#/components/schemas/{model}"
_TEXT, _NUMBER = {"type": "string"}, {"type": "integer"}
_STATE = {"type": "string", "enum": [state.value for state in CallState]}
_ERRORS = {
    "400": "The request cannot be read.",
    "401": "The token is missing or wrong.",
    "403": "It came from a web page, or its person may not use the bot.",
    "404": "This client has no such call.",
    "409": "The key was used with other arguments, or it is too late to withdraw.",
    "413": "The body is too large.",
    "429": "The client is over a limit. See Retry-After.",
    "503": "Slack or the bot's database did not answer. Send the same request again.",
}


def description(max_wait: float) -> Json:
    wait = _parameter("wait", "query", {"type": "number", "minimum": 0, "maximum": max_wait})
    key = _parameter("Idempotency-Key", "header", _TEXT | {"minLength": 1, "maxLength": 255})
    id_ = _parameter("id", "path", _NUMBER) | {"required": True}
    paths = {"/v1/tools": {"get": _operation("listTools", "The tools on offer", "Tools")}}
    for name, what in (("Call", "a call"), ("Plan", "several writes, on one card")):
        path = f"/v1/{name.lower()}s"
        send = _operation(f"send{name}", f"Ask for {what}", name, key, wait)
        send["requestBody"] = {"required": True, **_content(f"New{name}")}
        send["responses"]["202"] = {"description": "It has not ended yet.", **_content(name)}
        paths[path] = {"post": send}
        paths[f"{path}/{{id}}"] = {
            "get": _operation(f"get{name}", "Read it, or wait for its end", name, id_, wait),
            "delete": _operation(f"withdraw{name}", "Withdraw it", name, id_),
        }
    return {
        "openapi": "3.1.0",
        "info": {"title": "askfirst", "version": "1"},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": _schemas(),
        },
    }


def _schemas() -> Json:
    _, sent = models_json_schema(
        [(NewCall, "validation"), (NewPlan, "validation")], ref_template=_REF
    )
    tool = _object(
        name=_TEXT,
        kind={"enum": ["read", "write"]},
        description=_TEXT,
        parameters={"type": "object"},
    )
    call = _object(id=_NUMBER, state=_STATE, tool=_TEXT)
    call["properties"] |= {
        "output": {"description": "What it returned, once it is done."},
        "error": _TEXT | {"description": "Why it did not end done."},
        "code": _TEXT | {"description": "The name of that reason, where it has one."},
        "edited_args": {"type": "object", "description": "If a person changed the arguments."},
        "plan": _NUMBER,
        "run_at": _TEXT | {"format": "date-time"},
        "expires_at": _TEXT | {"format": "date-time"},
        "hold": _TEXT | {"description": "Why it cannot start, although it is approved."},
        "note": _TEXT,
    }
    plan = _object(id=_NUMBER, state=_STATE, calls={"type": "array", "items": _ref("Call")})
    plan["properties"] |= {"note": _TEXT}
    return dict(sent["$defs"]) | {
        "Tools": _object(tools={"type": "array", "items": tool}),
        "Call": call,
        "Plan": plan,
        "Error": _object(error=_TEXT, code=_TEXT),
    }


def _operation(id_: str, summary: str, answer: str, *parameters: Json) -> Json:
    errors = {status: {"description": why, **_content("Error")} for status, why in _ERRORS.items()}
    responses = {"200": {"description": "The answer.", **_content(answer)}} | errors
    return {
        "operationId": id_,
        "summary": summary,
        "parameters": parameters,
        "responses": responses,
    }


def _parameter(name: str, where: str, schema: Json) -> Json:
    return {"name": name, "in": where, "schema": schema}


def _object(**properties: Json) -> Json:
    return {"type": "object", "required": list(properties), "properties": properties}


def _content(name: str) -> Json:
    return {"content": {"application/json": {"schema": _ref(name)}}}


def _ref(name: str) -> Json:
    return {"$ref": _REF.format(model=name)}
