"""A limit on the work of making tools. References can make a small description a vast one."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from askfirst.tools.tool import DefinitionError

MAX_OPERATION_STEPS = 500_000
MAX_DESCRIPTION_STEPS = 5_000_000


class Budget:
    """A step is one look at one part of a schema."""

    def __init__(self) -> None:
        self.spent = 0
        self._limit = math.inf

    @contextmanager
    def one_operation(self) -> Iterator[None]:
        self._limit = self.spent + MAX_OPERATION_STEPS
        try:
            yield
        finally:
            self._limit = math.inf

    def spend(self, steps: int = 1) -> None:
        self.spent += steps
        if self.spent > self._limit:
            raise DefinitionError(f"Its schemas take over {MAX_OPERATION_STEPS:,} steps to read.")

    def require_some_left(self) -> None:
        if self.spent > MAX_DESCRIPTION_STEPS:
            raise DefinitionError(
                f"Its operations' schemas take over {MAX_DESCRIPTION_STEPS:,} steps to read. "
                "Pick fewer `operations`."
            )
