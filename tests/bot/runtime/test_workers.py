import asyncio
from contextlib import suppress

from askfirst.bot.runtime import workers


async def test_a_task_that_swallows_its_cancellation_does_not_hold_up_a_stop(monkeypatch):
    monkeypatch.setattr(workers, "CANCEL_AGAIN_SECONDS", 0.01)

    async def stubborn():
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        await asyncio.Event().wait()

    task = asyncio.create_task(stubborn())
    await asyncio.sleep(0)
    await workers.cancel_and_wait(task)
    assert task.cancelled()
