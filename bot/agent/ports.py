"""What the loop needs from the chat service. `bot/slack` implements these."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from askfirst.storage.attachments import Attachment
from askfirst.storage.records import Turn


@dataclass(frozen=True)
class MessageContent:
    words: str  # the message, with names in place of ids
    pieces: Sequence[Attachment] = ()
    problem: str = ""  # why one of its own files could not be read


class Reader(Protocol):
    async def gather(self, turn: Turn) -> MessageContent:
        """What came with the message, and what was said since the last turn. Raises Unreachable."""


class Progress(Protocol):
    """Shows that a turn is being worked on. All of it is best effort."""

    @property
    def on_text(self) -> Callable[[str], None] | None:
        """Takes the answer as it is written, where it can be streamed."""

    def running(self, tools: Sequence[str]) -> None:
        """What was streamed was not the answer after all: these tools are being called."""

    async def streamed(self) -> str | None:
        """End the stream, and name the message that the answer is to replace."""


class ProgressIndicators(Protocol):
    def working(self, turn: Turn) -> AbstractAsyncContextManager[Progress]: ...
