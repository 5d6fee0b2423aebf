"""Why a request is turned away before it becomes a call."""

from askfirst.storage.records import Json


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
