"""The schema, as a numbered list. Add to the end; never edit a released migration."""

from askfirst.storage.sql import Sql, StorageError

MIGRATIONS: tuple[str, ...] = (
    """
    CREATE TABLE conversations (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        channel_id TEXT NOT NULL,
        thread_ts TEXT,
        is_direct BOOLEAN NOT NULL,
        is_private BOOLEAN NOT NULL DEFAULT FALSE,
        created_at DOUBLE PRECISION NOT NULL,
        UNIQUE (channel_id, thread_ts)
    );
    CREATE TABLE turns (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        conversation_id BIGINT NOT NULL REFERENCES conversations,
        requester_id TEXT NOT NULL,
        channel_id TEXT NOT NULL,
        thread_ts TEXT,
        message_ts TEXT,
        text TEXT NOT NULL DEFAULT '',
        call_id BIGINT,
        outcome TEXT,
        state TEXT NOT NULL,
        steps INTEGER NOT NULL DEFAULT 0,
        heading TEXT NOT NULL DEFAULT '',
        notice TEXT,
        omitted BOOLEAN NOT NULL DEFAULT FALSE,
        created_at DOUBLE PRECISION NOT NULL,
        ended_at DOUBLE PRECISION,
        UNIQUE (channel_id, message_ts)
    );
    CREATE INDEX turns_by_conversation ON turns (conversation_id, id);
    CREATE INDEX turns_by_requester ON turns (requester_id, created_at);
    CREATE INDEX turns_unfinished ON turns (conversation_id, id) WHERE state <> 'done';
    CREATE TABLE steps (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        turn_id BIGINT NOT NULL REFERENCES turns,
        text TEXT NOT NULL,
        raw TEXT NOT NULL,
        model TEXT NOT NULL,
        created_at DOUBLE PRECISION NOT NULL
    );
    CREATE INDEX steps_by_turn ON steps (turn_id);
    CREATE TABLE usage (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        turn_id BIGINT NOT NULL,
        user_id TEXT NOT NULL,
        channel_id TEXT NOT NULL,
        model TEXT NOT NULL,
        input_tokens BIGINT NOT NULL,
        output_tokens BIGINT NOT NULL,
        thinking_tokens BIGINT NOT NULL,
        cached_tokens BIGINT NOT NULL,
        at DOUBLE PRECISION NOT NULL
    );
    CREATE INDEX usage_by_time ON usage (at);
    CREATE TABLE calls (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        conversation_id BIGINT NOT NULL REFERENCES conversations,
        requester_id TEXT NOT NULL,
        channel_id TEXT NOT NULL,
        turn_id BIGINT REFERENCES turns,
        step_id BIGINT REFERENCES steps,
        provider_id TEXT,
        link TEXT,
        linked_id BIGINT REFERENCES calls,
        tool TEXT NOT NULL,
        is_write BOOLEAN NOT NULL,
        is_private BOOLEAN NOT NULL,
        can_undo BOOLEAN NOT NULL,
        proposed TEXT,
        idempotency_key TEXT NOT NULL,
        state TEXT NOT NULL,
        revision INTEGER NOT NULL,
        digest TEXT,
        approver_ids TEXT NOT NULL DEFAULT '[]',
        decided_by TEXT,
        result TEXT,
        note TEXT NOT NULL DEFAULT '',
        told TEXT,
        created_at DOUBLE PRECISION NOT NULL,
        started_at DOUBLE PRECISION,
        ended_at DOUBLE PRECISION,
        expires_at DOUBLE PRECISION,
        remind_at DOUBLE PRECISION,
        escalate_at DOUBLE PRECISION,
        escalated BOOLEAN NOT NULL DEFAULT FALSE,
        due_at DOUBLE PRECISION
    );
    CREATE INDEX calls_by_turn ON calls (turn_id);
    CREATE INDEX calls_by_state ON calls (state, tool);
    CREATE INDEX calls_by_requester ON calls (requester_id, id) WHERE is_write;
    CREATE INDEX calls_by_link ON calls (linked_id) WHERE linked_id IS NOT NULL;
    CREATE INDEX calls_unsettled ON calls (digest)
        WHERE state IN ('pending', 'approved', 'running', 'unknown');
    CREATE INDEX calls_due ON calls (due_at) WHERE due_at IS NOT NULL;
    CREATE TABLE revisions (
        call_id BIGINT NOT NULL REFERENCES calls,
        number INTEGER NOT NULL,
        cause TEXT NOT NULL,
        arguments TEXT NOT NULL,
        digest TEXT NOT NULL,
        fingerprint TEXT NOT NULL,
        description TEXT NOT NULL,
        preview TEXT,
        facts TEXT NOT NULL,
        rule TEXT NOT NULL,
        terms TEXT,
        editors TEXT NOT NULL,
        edited_by TEXT,
        warning TEXT NOT NULL,
        created_at DOUBLE PRECISION NOT NULL,
        PRIMARY KEY (call_id, number)
    );
    CREATE TABLE clicks (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        call_id BIGINT NOT NULL,
        revision INTEGER NOT NULL,
        seal TEXT NOT NULL,
        user_id TEXT NOT NULL,
        action TEXT NOT NULL,
        channel_id TEXT NOT NULL,
        thread_ts TEXT,
        message_ts TEXT NOT NULL,
        reason TEXT NOT NULL,
        arguments TEXT
    );
    CREATE INDEX clicks_by_call ON clicks (call_id, id);
    CREATE TABLE votes (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        call_id BIGINT NOT NULL,
        revision INTEGER NOT NULL,
        user_id TEXT NOT NULL,
        action TEXT NOT NULL,
        at DOUBLE PRECISION NOT NULL,
        UNIQUE (call_id, revision, user_id, action),
        FOREIGN KEY (call_id, revision) REFERENCES revisions
    );
    CREATE TABLE charges (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        call_id BIGINT NOT NULL REFERENCES calls,
        cap TEXT NOT NULL,
        bucket TEXT NOT NULL,
        amount TEXT NOT NULL,
        UNIQUE (call_id, cap, bucket)
    );
    CREATE INDEX charges_by_bucket ON charges (cap, bucket);
    CREATE TABLE cards (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        call_id BIGINT NOT NULL REFERENCES calls,
        recipient TEXT NOT NULL,
        conversation_id BIGINT REFERENCES conversations,
        channel_id TEXT,
        thread_ts TEXT,
        message_ts TEXT,
        drawn TEXT NOT NULL DEFAULT '',
        failed BOOLEAN NOT NULL DEFAULT FALSE,
        UNIQUE (call_id, recipient)
    );
    CREATE TABLE outbox (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        tag TEXT NOT NULL,
        lane TEXT NOT NULL,
        purpose TEXT NOT NULL,
        subject_id BIGINT NOT NULL,
        text TEXT NOT NULL,
        mention TEXT,
        parts_sent INTEGER NOT NULL DEFAULT 0,
        attempts INTEGER NOT NULL DEFAULT 0,
        not_before DOUBLE PRECISION NOT NULL DEFAULT 0
    );
    CREATE INDEX outbox_by_lane ON outbox (lane, id);
    CREATE INDEX outbox_postponed ON outbox (not_before) WHERE not_before > 0;
    CREATE TABLE audit (
        seq INTEGER PRIMARY KEY,
        at DOUBLE PRECISION NOT NULL,
        event TEXT NOT NULL,
        actor TEXT,
        conversation_id BIGINT,
        call_id BIGINT,
        tool TEXT,
        state TEXT,
        digest TEXT NOT NULL,
        hash TEXT NOT NULL
    );
    CREATE INDEX audit_by_call ON audit (call_id) WHERE call_id IS NOT NULL;
    CREATE TABLE audit_content (
        seq INTEGER PRIMARY KEY,
        salt TEXT NOT NULL,
        content TEXT NOT NULL
    )
    """,
)


async def version(sql: Sql, name: str) -> int:
    """The database's version. Refuses a stranger's database, and one from a newer askfirst."""
    listed = await sql.rows("SELECT name FROM sqlite_master WHERE type = 'table'")
    tables = {row["name"] for row in listed}
    if not tables:
        return 0
    if "askfirst_migrations" not in tables:
        raise StorageError(
            f"{name} holds another program's tables. `database` is where askfirst keeps its own "
            "records: point it at a new file."
        )
    latest: int = (await sql.rows("SELECT MAX(version) FROM askfirst_migrations"))[0][0] or 0
    if latest > len(MIGRATIONS):
        raise StorageError(
            f"{name} was written by a newer askfirst (database version {latest}; this one knows "
            f"up to {len(MIGRATIONS)}). Upgrade askfirst. The file was not changed."
        )
    return latest


async def migrate(sql: Sql, current: int) -> None:
    """Apply what is missing, inside the caller's transaction."""
    await sql.rows(
        "CREATE TABLE IF NOT EXISTS askfirst_migrations "
        "(version INTEGER PRIMARY KEY, applied_at DOUBLE PRECISION NOT NULL)"
    )
    for number, script in enumerate(MIGRATIONS[current:], start=current + 1):
        for statement in script.split(";"):
            await sql.rows(statement)
        await sql.rows("INSERT INTO askfirst_migrations VALUES (?, ?)", number, sql.now)
