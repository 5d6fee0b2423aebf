"""Keeping stored waits true when the wall clock is set.

Back-offs and deadlines are stored as times of day, so that they outlast a restart. Expiries and
schedules are meant to follow the wall clock, and are left alone.
"""

from askfirst.storage.sql import Statement


def after_clock_step(step: float, *, is_shared: bool) -> list[Statement]:
    if is_shared:
        # Each replica may see the same step, so none can add it. A back-off ends early instead.
        sql = "UPDATE outbox SET not_before = 1 WHERE not_before > 0 AND attempts > 0 AND ?"
        return [(sql, [step < 0])]
    return [
        ("UPDATE outbox SET not_before = not_before + ? WHERE not_before > 0", [step]),
        ("UPDATE calls SET deadline = deadline + ? WHERE state = 'running'", [step]),
        ("UPDATE writes SET may_run_until = may_run_until + ? WHERE state = 'unknown'", [step]),
    ]
