import asyncio

import pytest

from askfirst.bot.models.protocol import ErrorKind, ModelError, ModelReply, ModelRequest, ToolChoice
from askfirst.bot.models.retries import RetryingModel
from askfirst.storage.records import Tokens

REQUEST = ModelRequest("", [], [], ToolChoice())


def failure(kind, retry_after=None):
    return ModelError(ErrorKind[kind], kind, retry_after=retry_after, tokens=Tokens(input=10))


class Flaky:
    """Raises each error in turn, and then answers."""

    name = "flaky"

    def __init__(self, *errors):
        self.errors, self.pauses = list(errors), []
        self.retried = RetryingModel(self, attempts=4, timeout=5, sleep=self.pause)

    async def pause(self, seconds):
        self.pauses.append(seconds)

    async def reply(self, request):
        if self.errors:
            raise self.errors.pop(0)
        return ModelReply("ok", (), {}, Tokens(input=1), self.name)


async def test_each_kind_of_error_has_its_own_retries_and_all_tokens_are_counted():
    kinds = ["UNAVAILABLE", "MALFORMED", "UNAVAILABLE", "EMPTY", "MALFORMED", "UNAVAILABLE"]
    model = Flaky(*map(failure, kinds))
    reply = await model.retried.reply(REQUEST)
    assert reply.tokens == Tokens(input=61)
    assert list(map(int, model.pauses)) == [1, 0, 2, 0, 0, 4]


@pytest.mark.parametrize(
    ("kind", "attempts"), [("UNAVAILABLE", 4), ("MALFORMED", 3), ("EMPTY", 2), ("BLOCKED", 1)]
)
async def test_the_last_error_carries_the_tokens_of_every_attempt(kind, attempts):
    model = Flaky(*(failure(kind) for _ in range(9)))
    with pytest.raises(ModelError, match=kind) as raised:
        await model.retried.reply(REQUEST)
    assert raised.value.tokens == Tokens(input=10 * attempts)
    assert len(model.pauses) == attempts - 1


async def test_it_gives_up_rather_than_wait_over_90_seconds_in_all():
    model = Flaky(failure("UNAVAILABLE", 50), failure("UNAVAILABLE", 50))
    with pytest.raises(ModelError):
        await model.retried.reply(REQUEST)
    assert list(map(int, model.pauses)) == [50]


@pytest.mark.parametrize("kind", [asyncio.CancelledError, KeyError])
async def test_a_cancellation_or_a_bug_during_a_retry_is_not_retried(kind):
    model = Flaky(failure("EMPTY"), kind())
    with pytest.raises(kind):
        await model.retried.reply(REQUEST)
