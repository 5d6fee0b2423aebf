-- Every request gets its writes as rows, and English notes become reasons with a code.
-- The audit tables are not touched.

-- Origin, submission keys, and why an approved request cannot start.
ALTER TABLE calls ADD COLUMN via TEXT NOT NULL DEFAULT 'model';
ALTER TABLE calls ADD COLUMN submission_key TEXT;
ALTER TABLE calls ADD COLUMN hold TEXT NOT NULL DEFAULT '';
ALTER TABLE calls RENAME COLUMN is_batch TO is_sheet;
ALTER TABLE calls RENAME COLUMN note TO reason;
UPDATE calls SET via = CASE WHEN link IN ('undoes', 'retries') THEN 'button' ELSE 'form' END
    WHERE step_id IS NULL;
CREATE UNIQUE INDEX calls_by_submission ON calls (requester_id, submission_key)
    WHERE submission_key IS NOT NULL;

-- Writes. An older sheet's rows have no digest: its call's digest still covers the whole sheet.
ALTER TABLE batch_rows RENAME TO writes;
ALTER TABLE writes RENAME COLUMN note TO reason;
ALTER TABLE writes ADD COLUMN digest TEXT NOT NULL DEFAULT '';
ALTER TABLE writes ADD COLUMN rule TEXT NOT NULL DEFAULT '';
ALTER TABLE writes ADD COLUMN terms TEXT;
ALTER TABLE writes ADD COLUMN cap_limit TEXT NOT NULL DEFAULT '';
ALTER TABLE writes ADD COLUMN started_at DOUBLE PRECISION;
ALTER TABLE writes ADD COLUMN may_run_until DOUBLE PRECISION;
UPDATE writes SET may_run_until = (SELECT deadline FROM calls WHERE id = call_id)
    WHERE state = 'unknown';
INSERT INTO writes
        (call_id, number, state, arguments, preview, facts, reason, digest, rule, terms, may_run_until)
    SELECT c.id, 0,
        CASE WHEN c.state IN ('running', 'done', 'failed', 'unknown') THEN c.state ELSE 'waiting' END,
        r.arguments, r.preview, r.facts, c.reason, COALESCE(c.digest, ''), r.rule, r.terms,
        CASE WHEN c.state = 'unknown' THEN c.deadline END
    FROM calls c JOIN revisions r ON r.call_id = c.id AND r.number = c.revision
    WHERE c.is_write AND NOT c.is_sheet;
ALTER TABLE writes ADD COLUMN record TEXT;
CREATE INDEX writes_by_state ON writes (state, call_id, number);
CREATE INDEX writes_by_digest ON writes (digest);

-- Each write is charged to a cap by itself. An older sheet keeps one charge, for all of its rows.
-- sqlite
CREATE TABLE new_charges (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    call_id BIGINT NOT NULL REFERENCES calls,
    cap TEXT NOT NULL,
    bucket TEXT NOT NULL,
    amount TEXT NOT NULL,
    write_number INTEGER NOT NULL DEFAULT 0
);
-- sqlite
INSERT INTO new_charges SELECT id, call_id, cap, bucket, amount, 0 FROM charges;
-- sqlite
DROP TABLE charges;
-- sqlite
ALTER TABLE new_charges RENAME TO charges;
-- postgres
DROP INDEX charges_by_bucket;
-- postgres
ALTER TABLE charges DROP CONSTRAINT charges_call_id_cap_bucket_key,
    ADD COLUMN write_number INTEGER NOT NULL DEFAULT 0;
CREATE UNIQUE INDEX charges_by_write ON charges (call_id, write_number, cap, bucket);
ALTER TABLE charges ADD COLUMN spent_at DOUBLE PRECISION;
ALTER TABLE charges ADD COLUMN total TEXT;
CREATE INDEX charges_in_line ON charges (cap, bucket, id);
CREATE INDEX charges_unsummed ON charges (cap, bucket, spent_at, id) WHERE total IS NULL;
CREATE INDEX charges_summed ON charges (cap, bucket, spent_at, id) WHERE total IS NOT NULL;
CREATE INDEX charges_to_sum ON charges (id) WHERE spent_at IS NULL;

-- Plans. Older writes that were proposed together each have a card, and stay separate requests.
ALTER TABLE calls ADD COLUMN plan_id BIGINT;
ALTER TABLE calls ADD COLUMN is_private_by_plan BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE calls ADD COLUMN is_paired BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX calls_by_plan ON calls (plan_id) WHERE plan_id IS NOT NULL;
UPDATE calls SET is_paired = TRUE
    WHERE state IN ('pending', 'approved', 'running') AND is_write AND step_id IS NOT NULL;

-- What a card says beside the arguments.
ALTER TABLE revisions ADD COLUMN title TEXT NOT NULL DEFAULT '';
ALTER TABLE revisions ADD COLUMN statement TEXT NOT NULL DEFAULT '';
ALTER TABLE revisions ADD COLUMN texts TEXT; -- the bot's own sentences in it, for translation
CREATE TABLE annotations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    call_id BIGINT NOT NULL REFERENCES calls,
    revision INTEGER NOT NULL,
    kind TEXT NOT NULL,
    argument TEXT NOT NULL,
    value TEXT NOT NULL,
    found TEXT NOT NULL,
    text TEXT NOT NULL,
    source TEXT NOT NULL,
    field TEXT NOT NULL,
    source_call_id BIGINT,
    source_turn_id BIGINT,
    is_restricted BOOLEAN NOT NULL
);
CREATE INDEX annotations_by_call ON annotations (call_id, revision);
CREATE INDEX annotations_by_source_call ON annotations (source_call_id)
    WHERE source_call_id IS NOT NULL;
CREATE INDEX annotations_by_source_turn ON annotations (source_turn_id)
    WHERE source_turn_id IS NOT NULL;

-- App Home.
CREATE TABLE homes (user_id TEXT PRIMARY KEY, opened_at DOUBLE PRECISION NOT NULL);
CREATE TABLE home_cards (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user_id TEXT NOT NULL,
    request_id BIGINT NOT NULL,
    state TEXT NOT NULL,
    UNIQUE (user_id, request_id)
);
CREATE INDEX home_cards_by_request ON home_cards (request_id);

-- The replica that is posting a message.
ALTER TABLE outbox ADD COLUMN holder TEXT;

-- Forms that wait for the gate.
ALTER TABLE orders RENAME TO forms;
ALTER TABLE forms RENAME COLUMN place_id TO card_channel_id;

-- Reasons. An older note is kept as plain text, except the one that names who recorded an outcome,
-- since `forget` must be able to find that.
ALTER TABLE revisions RENAME COLUMN warning TO warnings;
-- sqlite
UPDATE revisions SET warnings = '[{"code":"text","text":' || json_quote(warnings) || '}]'
    WHERE warnings <> '';
-- postgres
UPDATE revisions SET warnings = '[{"code":"text","text":' || to_json(warnings)::text || '}]'
    WHERE warnings <> '';
-- sqlite
CREATE TEMPORARY TABLE notes AS
    SELECT reason AS note, json_quote(reason) AS quoted
    FROM (SELECT reason FROM calls UNION SELECT reason FROM writes) WHERE reason <> '';
-- postgres
CREATE TEMPORARY TABLE notes AS
    SELECT reason AS note, to_json(reason)::text AS quoted
    FROM (SELECT reason FROM calls UNION SELECT reason FROM writes) old WHERE reason <> '';
CREATE TEMPORARY TABLE converted AS SELECT note, CASE
    WHEN note LIKE 'Someone whose name was erased %' OR note LIKE 'Reason: %'
        THEN '{"code":"text","text":' || quoted || '}'
    WHEN note LIKE '% recorded that it happened.'
        THEN '{"code":"recorded_done","name":'
            || replace(quoted, ' recorded that it happened.', '') || '}'
    WHEN note LIKE '% recorded that it did not happen.'
        THEN '{"code":"recorded_failed","name":'
            || replace(quoted, ' recorded that it did not happen.', '') || '}'
    ELSE '{"code":"text","text":' || quoted || '}' END AS reason FROM notes;
UPDATE calls SET reason = converted.reason FROM converted WHERE converted.note = calls.reason;
UPDATE writes SET reason = converted.reason FROM converted WHERE converted.note = writes.reason;
DROP TABLE notes;
DROP TABLE converted;

-- What a database write really did, and the rows that its undo puts back.
ALTER TABLE writes ADD COLUMN actual TEXT;
CREATE TABLE saved_rows (
    call_id BIGINT PRIMARY KEY REFERENCES calls,
    expires_at DOUBLE PRECISION NOT NULL,
    content TEXT NOT NULL
);

-- Outside programs.
ALTER TABLE calls ADD COLUMN client TEXT NOT NULL DEFAULT '';
ALTER TABLE calls ADD COLUMN justification TEXT NOT NULL DEFAULT '';
ALTER TABLE calls ADD COLUMN content_digest TEXT;
CREATE INDEX calls_by_client_key ON calls (client, submission_key) WHERE client <> '';
CREATE INDEX calls_by_client_content ON calls (client, content_digest)
    WHERE content_digest IS NOT NULL;
CREATE INDEX calls_by_client_time ON calls (client, created_at) WHERE content_digest IS NOT NULL;
CREATE TABLE tokens (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user_id TEXT NOT NULL,
    name TEXT NOT NULL,
    digest TEXT NOT NULL UNIQUE,
    created_at DOUBLE PRECISION NOT NULL,
    expires_at DOUBLE PRECISION NOT NULL
);

-- Writes for a later time, and schedules.
ALTER TABLE calls ADD COLUMN run_at DOUBLE PRECISION;
ALTER TABLE calls ADD COLUMN start_at DOUBLE PRECISION;
ALTER TABLE calls ADD COLUMN start_by DOUBLE PRECISION;
ALTER TABLE calls ADD COLUMN schedule TEXT NOT NULL DEFAULT '';
ALTER TABLE calls ADD COLUMN late_for DOUBLE PRECISION;
ALTER TABLE turns ADD COLUMN schedule TEXT NOT NULL DEFAULT '';
ALTER TABLE turns ADD COLUMN late_for DOUBLE PRECISION;
CREATE INDEX calls_by_schedule ON calls (schedule, id) WHERE schedule <> '';
CREATE INDEX turns_by_schedule ON turns (schedule, id) WHERE schedule <> '';
CREATE TABLE schedules (
    name TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    channel_id TEXT NOT NULL,
    cron TEXT NOT NULL,
    timezone TEXT NOT NULL,
    ask TEXT NOT NULL,
    tool TEXT NOT NULL,
    arguments TEXT NOT NULL,
    justification TEXT NOT NULL,
    is_personal BOOLEAN NOT NULL,
    next_at DOUBLE PRECISION,
    due_at DOUBLE PRECISION,
    pause TEXT NOT NULL DEFAULT '',
    firings BIGINT NOT NULL DEFAULT 0,
    is_firing BOOLEAN NOT NULL DEFAULT FALSE,
    fired_at DOUBLE PRECISION,
    failures INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX schedules_by_time ON schedules (next_at);
CREATE INDEX schedules_by_owner ON schedules (owner);
