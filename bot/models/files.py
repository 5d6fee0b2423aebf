"""A provider's limits on files. A file over them is replaced by a note that tells the model why."""

from collections.abc import Sequence
from dataclasses import dataclass

from askfirst.bot.models.protocol import File, HistoryEntry, UserMessage
from askfirst.tools.values import compact

PDF = "application/pdf"
COMMON_TYPES = ("image/png", "image/jpeg", "image/webp", PDF)
MB = 2**20


@dataclass(frozen=True)
class FileLimits:
    """What a provider takes in one request. Sizes are before base64, which adds a third."""

    media_types: tuple[str, ...]
    image_bytes: int
    total_bytes: int
    count: int

    def exceeded_by(self, history: Sequence[HistoryEntry]) -> dict[File, str]:
        """The files to leave out, and why. The newest are kept."""
        left_out, count, size = {}, 0, 0
        for file in reversed(files_in(history)):
            if file.media_type not in self.media_types:
                left_out[file] = f"this model cannot read the type {file.media_type}"
            elif file.media_type != PDF and len(file.data) > self.image_bytes:
                left_out[file] = f"this model reads no image over {self.image_bytes / MB:g} MB"
            elif count == self.count:
                left_out[file] = f"this model reads at most {self.count} files at once"
            elif size + len(file.data) > self.total_bytes:
                left_out[file] = f"this model reads at most {self.total_bytes / MB:g} MB at once"
            else:
                count, size = count + 1, size + len(file.data)
        return left_out


def files_in(history: Sequence[HistoryEntry]) -> list[File]:
    return [file for entry in history if isinstance(entry, UserMessage) for file in entry.files]


def without_files(history: Sequence[HistoryEntry], left_out: dict[File, str]) -> list[HistoryEntry]:
    return [
        _with_notes(entry, left_out) if left_out and isinstance(entry, UserMessage) else entry
        for entry in history
    ]


def _with_notes(message: UserMessage, left_out: dict[File, str]) -> UserMessage:
    notes = [
        f"[The file {compact(file.name)} was left out: {left_out[file]}. Say so if it matters.]"
        for file in message.files
        if file in left_out
    ]
    kept = tuple(file for file in message.files if file not in left_out)
    return UserMessage("\n".join([message.text, *notes]), kept)
