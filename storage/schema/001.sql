CREATE TABLE conversations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel_id TEXT NOT NULL,
    thread_ts TEXT,
    is_direct BOOLEAN NOT NULL,
    is_private BOOLEAN NOT NULL DEFAULT FALSE,
    listener_id TEXT,
    active_at DOUBLE PRECISION NOT NULL DEFAULT 0,
    window_from BIGINT NOT NULL DEFAULT 0,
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
    place BIGINT NOT NULL,
    text TEXT NOT NULL DEFAULT '',
    enclosed TEXT,
    has_material BOOLEAN NOT NULL DEFAULT FALSE,
    call_id BIGINT,
    outcome TEXT,
    state TEXT NOT NULL,
    steps INTEGER NOT NULL DEFAULT 0,
    heading TEXT NOT NULL DEFAULT '',
    notice TEXT,
    omitted BOOLEAN NOT NULL DEFAULT FALSE,
    left_id BIGINT,
    is_erased BOOLEAN NOT NULL DEFAULT FALSE,
    created_at DOUBLE PRECISION NOT NULL,
    ended_at DOUBLE PRECISION,
    UNIQUE (channel_id, message_ts)
);
CREATE INDEX turns_by_conversation ON turns (conversation_id, place);
CREATE INDEX turns_by_requester ON turns (requester_id, created_at);
CREATE INDEX turns_by_age ON turns (created_at) WHERE NOT is_erased;
CREATE INDEX turns_unfinished ON turns (conversation_id, place) WHERE state <> 'done';
CREATE TABLE material (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    turn_id BIGINT NOT NULL REFERENCES turns,
    form TEXT NOT NULL,
    author_id TEXT NOT NULL,
    name TEXT NOT NULL,
    text TEXT NOT NULL,
    media_type TEXT NOT NULL,
    data BLOB NOT NULL
);
CREATE INDEX material_by_turn ON material (turn_id);
CREATE INDEX material_by_author ON material (author_id);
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
    is_batch BOOLEAN NOT NULL,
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
    due_at DOUBLE PRECISION,
    deadline DOUBLE PRECISION,
    approved_at DOUBLE PRECISION,
    sensitive TEXT NOT NULL,
    is_erased BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX calls_by_turn ON calls (turn_id);
CREATE INDEX calls_by_state ON calls (state, tool);
CREATE INDEX calls_by_requester ON calls (requester_id, id);
CREATE INDEX calls_by_tool ON calls (tool, id);
CREATE INDEX calls_by_conversation ON calls (conversation_id);
CREATE INDEX calls_by_age ON calls (is_erased, is_write, created_at);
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
CREATE TABLE batch_rows (
    call_id BIGINT NOT NULL REFERENCES calls,
    number INTEGER NOT NULL,
    state TEXT NOT NULL,
    arguments TEXT NOT NULL,
    preview TEXT,
    facts TEXT NOT NULL,
    note TEXT NOT NULL,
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
    details TEXT,
    parts_sent INTEGER NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0,
    not_before DOUBLE PRECISION NOT NULL DEFAULT 0
);
CREATE INDEX outbox_by_lane ON outbox (lane, id);
CREATE INDEX outbox_postponed ON outbox (not_before) WHERE not_before > 0;
CREATE TABLE orders (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    form_id TEXT NOT NULL UNIQUE,
    user_id TEXT NOT NULL,
    channel_id TEXT NOT NULL,
    place_id TEXT NOT NULL,
    tool TEXT NOT NULL,
    arguments TEXT NOT NULL
);
CREATE INDEX orders_untaken ON orders (id) WHERE tool <> '';
CREATE TABLE feedback (
    turn_id BIGINT NOT NULL REFERENCES turns,
    user_id TEXT NOT NULL,
    is_good BOOLEAN NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (turn_id, user_id)
);
CREATE TABLE spending (
    day BIGINT NOT NULL,
    spender TEXT NOT NULL,
    tokens BIGINT NOT NULL,
    PRIMARY KEY (day, spender)
);
CREATE TABLE switches (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE marks (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE audit (
    seq INTEGER PRIMARY KEY,
    at DOUBLE PRECISION NOT NULL,
    event TEXT NOT NULL,
    actor TEXT,
    requester TEXT,
    conversation_id BIGINT,
    call_id BIGINT,
    tool TEXT,
    state TEXT,
    digest TEXT NOT NULL,
    hash TEXT NOT NULL
);
CREATE INDEX audit_by_time ON audit (at);
CREATE INDEX audit_by_call ON audit (call_id) WHERE call_id IS NOT NULL;
CREATE INDEX audit_by_actor ON audit (actor, seq, tool, state) WHERE actor IS NOT NULL;
CREATE INDEX audit_by_requester ON audit (requester, seq, tool, state) WHERE requester IS NOT NULL;
CREATE INDEX audit_by_tool ON audit (tool, seq, state) WHERE tool IS NOT NULL;
CREATE INDEX audit_by_state ON audit (state, seq) WHERE state IS NOT NULL;
CREATE TABLE audit_content (
    seq INTEGER PRIMARY KEY,
    keep INTEGER NOT NULL,
    salt TEXT NOT NULL,
    content TEXT NOT NULL
);
CREATE INDEX audit_content_by_keep ON audit_content (keep, seq);
-- sqlite
CREATE TRIGGER audit_is_never_changed BEFORE UPDATE ON audit
    BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
-- sqlite
CREATE TRIGGER audit_is_never_cut BEFORE DELETE ON audit
    BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
-- postgres
CREATE FUNCTION audit_is_append_only() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN RAISE EXCEPTION 'the audit log is append-only'; END $$;
-- postgres
CREATE TRIGGER audit_is_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit
    FOR EACH STATEMENT EXECUTE FUNCTION audit_is_append_only();
