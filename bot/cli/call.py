"""`askfirst call`: ask a running bot for one call, from a script."""

import json
import os
import re
import sys
import time
import uuid
from pathlib import Path
from typing import Any

import httpx2
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_exponential

EXIT_CODES = {
    "done": 0,
    **dict.fromkeys(("pending", "approved", "running"), 3),
    **{"denied": 4, "refused": 5, "invalid": 6, "failed": 7, "unknown": 8},
    **{"expired": 9, "cancelled": 10},
}
NO_ANSWER, USAGE, OPEN = 1, 2, 3
USAGE_CODES = ("bad_request", "not_set", "key_reused", "too_large")  # Trying again cannot help.
POLL_SECONDS = 30.0
GRACE_SECONDS = 15.0  # past --timeout, for the answer to arrive
RETRY_SECONDS = 60.0  # for which a bot that is restarting is tried again


class Problem(Exception):
    def __init__(self, message: str, code: str, *, is_passing: bool = False) -> None:
        super().__init__(message)
        self.code, self.is_passing = code, is_passing


def call_tool(
    tool: str,
    args: str,
    reason: str,
    run_at: str | None,
    key: str | None,
    wait: bool,
    timeout: float | None,
) -> int:
    """Prints the call, or an error, as JSON. Returns the exit code."""
    key = str(uuid.uuid4()) if key is None else key  # An empty one is likely an unset variable.
    call, waits = {}, wait or bool(timeout)
    try:
        body = {"tool": tool, "args": _arguments(args), "reason": reason}
        body |= {} if run_at is None else {"run_at": run_at}
        first = {"json": body, "headers": _key_header(key), "params": {"wait": 0} if waits else {}}
        with _http() as http:
            deadline = time.monotonic() + (timeout or float("inf"))
            call = _send(http, "POST", "v1/calls", deadline, **first)
            if waits and EXIT_CODES[call["state"]] == OPEN and sys.stderr.isatty():
                print(f"Waiting for request #{call['id']}. Ctrl-C leaves it open.", file=sys.stderr)
            while waits and EXIT_CODES[call["state"]] == OPEN:
                if (left := min(deadline - time.monotonic(), POLL_SECONDS)) <= 0:
                    break
                path = f"v1/calls/{call['id']}"
                call = _send(http, "GET", path, deadline, params={"wait": f"{left:.1f}"})
    except KeyboardInterrupt:  # Without its key, running the command again would ask again.
        if not call:
            print(json.dumps({"error": "It was interrupted.", "code": "interrupted", "key": key}))
            return NO_ANSWER
    except Problem as problem:
        known = {"id": call["id"]} if call else {}
        print(json.dumps({"error": str(problem), "code": problem.code, "key": key} | known))
        return USAGE if problem.code in USAGE_CODES else NO_ANSWER
    is_open = EXIT_CODES[call["state"]] == OPEN
    print(json.dumps(call | ({"key": key} if is_open else {})))
    return EXIT_CODES[call["state"]]


def _arguments(text: str) -> Any:
    try:
        if text == "-":
            return json.loads(sys.stdin.buffer.read())
        return json.loads(Path(text[1:]).read_bytes() if text.startswith("@") else text)
    except (OSError, ValueError, RecursionError) as error:
        message = f"--args takes a JSON object, @FILE or -. {error}."
        raise Problem(message, "bad_request") from None


def _key_header(key: str) -> dict[str, str]:
    if not re.fullmatch(r"[ -~]{1,255}", key) or key != key.strip():
        message = "--key takes 1 to 255 ASCII characters, with no space at either end."
        raise Problem(message, "bad_request")
    return {"Idempotency-Key": key}


def _http() -> httpx2.Client:
    url, token = (os.environ.get(f"ASKFIRST_{name}", "").strip() for name in ("URL", "TOKEN"))
    if not url.startswith(("http://", "https://")) or not (
        token.isascii() and token.isprintable() and token
    ):
        message = "Set ASKFIRST_URL, such as http://127.0.0.1:8700, and ASKFIRST_TOKEN."
        raise Problem(message, "not_set")
    try:
        return httpx2.Client(
            base_url=re.sub(r"(?<!/)/(mcp|v1)$", "", url.rstrip("/")),
            headers={"Authorization": f"Bearer {token}"},
        )
    except httpx2.InvalidURL as error:
        raise Problem(f"ASKFIRST_URL is not an address: {error}.", "not_set") from None


def _send(http: httpx2.Client, method: str, path: str, deadline: float, **options: Any) -> Any:
    """Sending again is safe, because of the key. A bot that was never reached is not waited for."""
    has_reached = method == "GET"

    def attempt() -> Any:
        nonlocal has_reached
        seconds = min(max(deadline - time.monotonic(), 0) + GRACE_SECONDS, POLL_SECONDS + 60)
        timeout = httpx2.Timeout(seconds, connect=10)
        try:
            response = http.request(method, path, timeout=timeout, **options)
        except httpx2.TransportError as error:
            has_reached |= not isinstance(error, httpx2.ConnectError)
            message = f"The bot did not answer: {str(error) or type(error).__name__}."
            raise Problem(message, "unreachable", is_passing=has_reached) from None
        except (ValueError, httpx2.HTTPError) as error:
            raise Problem(f"The request cannot be sent: {error}.", "bad_request") from None
        has_reached = True
        return _answer(response)

    return Retrying(
        retry=retry_if_exception(lambda error: isinstance(error, Problem) and error.is_passing),
        stop=stop_after_delay(min(RETRY_SECONDS, deadline - time.monotonic())),
        wait=wait_exponential(0.25, max=5),
        reraise=True,
    )(attempt)


def _answer(response: httpx2.Response) -> Any:
    try:
        body = dict(response.json())
    except (ValueError, TypeError):
        body = {}
    if response.is_success and body.get("state") in EXIT_CODES:
        return body
    other = f"The address answered {response.status_code}, and not as askfirst does."
    is_throttled_wait = response.status_code == 429 and response.request.method == "GET"
    is_passing = is_throttled_wait or response.status_code in (502, 503, 504)
    raise Problem(body.get("error", other), body.get("code", "unreachable"), is_passing=is_passing)
