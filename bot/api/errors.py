"""Why a request is turned away before it becomes a call."""

import structlog

from askfirst.bot.approvals.people import Unreachable
from askfirst.storage.reasons import Code
from askfirst.storage.records import Json
from askfirst.storage.sql import Unavailable

log = structlog.get_logger()


class ApiError(Exception):
    """Nothing was stored. `code` is for programs, and never changes."""

    def __init__(self, status: int, code: str, message: str, retry_after: int = 0) -> None:
        super().__init__(message)
        self.status, self.code, self.retry_after = status, code, retry_after

    @property
    def body(self) -> Json:
        return {"error": str(self), "code": self.code}

    @property
    def headers(self) -> dict[str, str]:
        if self.status == 401:
            return {"WWW-Authenticate": "Bearer"}
        return {"Retry-After": str(self.retry_after)} if self.retry_after else {}


def bad_request(message: str) -> ApiError:
    return ApiError(400, "bad_request", message)


def unavailable(cause: Exception) -> ApiError:
    why = str(cause).rstrip(".")
    return ApiError(503, "unavailable", f"{why}. Send the same request again soon.", 5)


def as_api_error(error: Exception) -> ApiError:
    """What a client may be told. An unexpected error's message may hold anything."""
    if isinstance(error, ApiError):
        return error
    if isinstance(error, Unreachable | Unavailable):
        return unavailable(error)
    log.error("an API request broke", exc_info=error)
    return ApiError(500, "internal", str(Code.INTERNAL_ERROR()))
