"""Each limit that a page states is the one in the code."""

from importlib import import_module

import pytest

from manual import ROOT

MINUTES, HOURS, DAYS, MB, MIB = 60, 3600, 86_400, 10**6, 2**20
IN_WORDS = {1: "one", 2: "two", 3: "three", 4: "four", 5: "five", 6: "six", 10: "ten"}
APPROVALS, SOURCES = "bot.approvals", "tools.sources"
CHANGES, INBOUND = f"{SOURCES}.sql.changes", "bot.slack.inbound"

# For each page: its words, the constant, and the unit in which the page gives it.
LIMITS = {
    "api": [
        ("A person can have {}", "bot.api.clients.MAX_PERSONAL_TOKENS"),
        ("waits up to {} seconds for a call", "bot.api.routes.FREE_WAIT_SECONDS"),
        ("At most {}.", "bot.api.routes.MAX_WAIT_SECONDS"),
        ("with up to {} writes", f"{APPROVALS}.plans.MAX_WRITES"),
        ("in the next {} days", f"{APPROVALS}.submit.MAX_DAYS_AHEAD"),
        ("in the last {} minutes", "bot.api.calls.REPEAT_SECONDS", MINUTES),
        ("at most {} HTTP requests in progress", "bot.api.limits.MAX_CONNECTIONS"),
        ("a reason has up to {} characters", "bot.api.bodies.MAX_REASON_CHARS"),
    ],
    "approvals": [
        ("emails for {}.", "bot.slack.directory.EMAIL_SECONDS", MINUTES),
        ("up to {} owners", f"{APPROVALS}.policy.owners.MAX_OWNERS"),
        ("again every {} seconds", f"{APPROVALS}.execute.RETRY_HELD_SECONDS"),
        ("mentions up to {} approvers", "bot.slack.cards.status.MAX_MENTIONS"),
        ("Up to {} copies", "bot.slack.delivery.routing.MAX_COPIES_PER_ROLE"),
        ("click again after {} minutes", f"{APPROVALS}.clicks.GIVE_UP_AFTER", MINUTES),
        ("tried every {} minutes", "bot.slack.delivery.cards.RETRY_SECONDS", MINUTES),
    ],
    "audit": [("at least {} characters long", "storage.masking.MIN_LENGTH")],
    "cards": [
        ("takes over {} seconds, the form", f"{INBOUND}.interactions.CHECK_SECONDS"),
        ("fit in {} characters", "bot.slack.message_size.MAX_CHARS"),
        ("at most {} arguments", "bot.slack.cards.fields.CARD_FIELDS"),
        ("or takes over {} seconds", f"{APPROVALS}.annotate.LABEL_READ_SECONDS"),
        ("at most {} such reads", f"{APPROVALS}.annotate.MAX_LABEL_READS"),
        ("up to {} labels", f"{APPROVALS}.provenance.labels.MAX_LABELS"),
        ("of {} characters each", f"{APPROVALS}.provenance.names.MAX_LABEL"),
    ],
    "commands": [("a file of up to {} MB", "bot.slack.commands.audit.MAX_EXPORT_BYTES", MB)],
    "evals": [("text of {} words or more", "bot.evals.from_log.FREE_TEXT_WORDS")],
    "languages": [("at most {} MB", "bot.config.errors.MAX_FILE_BYTES", MB)],
    "mcp": [
        ("up to {} characters", "tools.runner.MAX_ERROR_CHARS"),
        ("may be up to {} MB", f"{SOURCES}.mcp.transports.MAX_MESSAGE_BYTES", MB),
        ("waiting up to {} seconds", f"{SOURCES}.mcp.transports.EXIT_SECONDS"),
    ],
    "models": [
        ("A reply passes {} MB", "bot.models.openai_compatible.MAX_REPLY_BYTES", MIB),
        ("Nesting past {} levels", "bot.models.declarations.MAX_DEPTH"),
        ("After {} trials", "bot.models.refusals.MAX_TRIALS"),
    ],
    "oauth": [
        ("background, {} minutes before", f"{SOURCES}.oauth.client.REFRESH_SECONDS", MINUTES),
        ("until {} seconds before", f"{SOURCES}.oauth.client.LAST_USE_SECONDS"),
        ("up to {} kB", f"{SOURCES}.oauth.endpoint.MAX_REPLY_BYTES", 1000),
        ("a token of up to {} characters", f"{SOURCES}.oauth.endpoint.MAX_TOKEN_CHARS"),
        ("the last {} tokens", "tools.issued_tokens.MAX_TOKENS"),
    ],
    "openapi": [
        ("A file of {} MB", f"{SOURCES}.openapi.description.MAX_BYTES", MB),
        ("nested {} deep", "tools.plain_yaml.MAX_DEPTH"),
        ("{} million values", "tools.plain_yaml.MAX_VALUES", MB),
        ("{} million steps", f"{SOURCES}.openapi.budget.MAX_DESCRIPTION_STEPS", MB),
        ("{} steps for one", f"{SOURCES}.openapi.budget.MAX_OPERATION_STEPS"),
        ("schema of {} parts", "tools.schemas.MAX_SCHEMA_PARTS"),
        ("at most {} characters", f"{SOURCES}.openapi.paths.MAX_PATH_CHARS"),
        ("a reply {} MB", f"{SOURCES}.openapi.client.MAX_REPLY_BYTES", MB),
        ("up to {} redirects", f"{SOURCES}.openapi.client.MAX_REDIRECTS"),
    ],
    "operations": [
        ("committed within {} seconds", "bot.runtime.monitoring.PROBE_SECONDS"),
        ("For {} seconds more", "bot.slack.delivery.outbox.PACED_FOR"),
        ("at most {} seconds of waiting", "bot.models.retries.MAX_WAIT"),
        ("within {} seconds of the repair", "bot.runtime.workers.MAX_BACKOFF"),
        ("{} seconds to finish", "bot.app.SHUTDOWN_SECONDS"),
        ("{} seconds after the tool's timeout", "tools.runner.GRACE_SECONDS"),
    ],
    "plans": [("holds up to {} writes", f"{APPROVALS}.plans.MAX_WRITES")],
    "schedules": [
        ("after {} failures in a row", "bot.schedules.firing.MAX_FAILURES"),
        ("more than {} minutes late", "bot.schedules.firing.LATE_SECONDS", MINUTES),
        ("can hold {} schedules", "bot.schedules.settings.MAX_SCHEDULES"),
        ("a question can have {} characters", "bot.schedules.settings.MAX_QUESTION_CHARS"),
        ("up to {} days ahead", f"{APPROVALS}.submit.MAX_DAYS_AHEAD"),
        ("start within {} minutes", f"{APPROVALS}.submit.MAX_LATE_SECONDS", MINUTES),
    ],
    "settings": [
        ("arguments | {} characters", "tools.schemas.MAX_ARGUMENT_CHARS"),
        ("nested {} deep", "tools.schemas.MAX_ARGUMENT_DEPTH"),
        ("one step | {},", "bot.agent.tool_calls.MAX_CALLS_PER_STEP"),
        ("| Tools | {} |", "tools.registry.MAX_TOOLS"),
        ("schema | {} characters", "tools.foreign.MAX_SCHEMA_CHARS"),
        ("description | {} characters", "tools.foreign.MAX_DESCRIPTION_CHARS"),
        ("A quorum | {} people", f"{APPROVALS}.policy.rules.MAX_QUORUM"),
        ("A result | {} items", "tools.values.MAX_RESULT_ITEMS"),
        ("An answer | {} characters", "bot.agent.loop.MAX_ANSWER_CHARS"),
        ("as a file | {} characters", "tools.runner.MAX_TABLE_CHARS"),
        ("reason | {} characters", f"{APPROVALS}.votes.MAX_REASON_CHARS"),
        ("A condition | {} characters", f"{APPROVALS}.policy.conditions.MAX_LENGTH"),
        ("time | {} days", "tools.settings.MAX_DURATION", DAYS),
        ("file | {} MB", "bot.config.errors.MAX_FILE_BYTES", MB),
        ("a list of up to {} that", f"{APPROVALS}.policy.cap_settings.MAX_CAPS"),
    ],
    "sheets": [
        ("the first {} characters", "tools.sheets.reading._SAMPLE_CHARS"),
        ("the first {} rows", "tools.sheets.layout.HEADER_WITHIN"),
    ],
    "slack": [("after {} refused tools", "bot.cli.doctor_model.MAX_NAMED")],
    "sql": [
        ("SELECT of up to {} characters", f"{SOURCES}.sql.reads.MAX_QUERY_CHARS"),
        ("those pass {} characters", f"{SOURCES}.sql.reads.MAX_SCHEMA_CHARS"),
        ("padding to more than {} characters", f"{SOURCES}.sql.syntax.MAX_PADDING"),
        ("a list of up to {},", f"{SOURCES}.sql.settings.MAX_LIST_ITEMS"),
    ],
    "sql-changes": [
        ("more than {} rows, a CSV", f"{CHANGES}.tool.ROWS_WITHOUT_FILE"),
        ("at most {} second for a lock", f"{SOURCES}.sql.sessions.BRIEF_LOCK_SECONDS"),
        ("runs for at most {}.", f"{SOURCES}.sql.sessions.BRIEF_SECONDS"),
        ("| {} in a named write", f"{SOURCES}.sql.settings.MAX_STATEMENTS"),
        ("{} in a one-off change", f"{CHANGES}.change_guard.MAX_STATEMENTS"),
        ("in {} characters", f"{CHANGES}.one_off.MAX_SQL_CHARS"),
        ("a reason of {}.", f"{CHANGES}.one_off.MAX_REASON_CHARS"),
        ("| {} are counted", f"{CHANGES}.cascades.MAX_ROWS"),
        ("{} of a table are listed", f"{CHANGES}.report.MAX_NAMED"),
        ("preview | {} characters", f"{CHANGES}.tool.MAX_PREVIEW_CHARS"),
        ("Undo | {} rows", f"{CHANGES}.saving.MAX_ROWS"),
        ("rows, and {} characters", f"{CHANGES}.saving.MAX_CHARS"),
        ("up to {} rows to compare", f"{CHANGES}.table_diff.MAX_ROWS"),
    ],
    "talking": [
        ("after {} hours of silence", f"{INBOUND}.events.DIRECT_IDLE_SECONDS", HOURS),
        ("they pass {} characters", f"{INBOUND}.message_reader.MAX_QUOTED_CHARS"),
        (", {} turns or", "storage.threads.MAX_TURNS"),
        ("or {} MB of files", "bot.agent.history.MAX_FILE_BYTES", MB),
        ("after {} seconds says", "bot.slack.delivery.progress.NAME_TOOLS_AFTER"),
        ("at most {} turns at once", "bot.slack.delivery.progress.MAX_AT_ONCE"),
        ("Its first {} characters", f"{INBOUND}.attachments.MAX_TEXT_CHARS"),
        ("the first {} characters of them", f"{INBOUND}.attachments.MAX_SHEET_CHARS"),
        ("can bring {} files", f"{INBOUND}.message_reader.MAX_FILES"),
        ("of {} MB each", "bot.slack.files.MAX_BYTES", MIB),
        ("{} MB together", f"{INBOUND}.message_reader.MAX_FILE_BYTES", MIB),
        ("{} million cells", "tools.sheets.grid.MAX_CELLS", MB),
        ("a workbook {} tabs", "tools.sheets.workbook.MAX_TABS"),
        ("{} MB once unpacked", "tools.sheets.workbook.MAX_UNPACKED_BYTES", MB),
        ("a table of up to {} rows", f"{APPROVALS}.sheets.MAX_ROWS"),
        ("After {} unknown outcomes", f"{APPROVALS}.outcomes.MAX_UNKNOWN_IN_A_ROW"),
    ],
    "threat-model": [
        ("{} values of one write", f"{APPROVALS}.provenance.marks.MAX_TRACED"),
        ("and {} are marked", f"{APPROVALS}.provenance.marks.MAX_MARKS"),
    ],
    "tools": [
        ("line of at most {} characters", "tools.tool.MAX_TITLE_CHARS"),
        ("refused for {} minutes", f"{APPROVALS}.outcomes.MAY_RUN_SECONDS", MINUTES),
        ("| {} for `True`", "tools.settings.USUAL_PARALLEL"),
        ("you give, up to {}.", "tools.settings.MAX_PARALLEL"),
        ("| More than {} |", "tools.lint.MAX_PARAMETERS"),
        ("the {} that best match", "bot.agent.builtin_tools.search.GUESSED"),
        ("the first {} keywords", "tools.search.MAX_WORDS"),
        ("{} characters of a request", "tools.search.MAX_REQUEST_CHARS"),
        ("{} characters of each part", "tools.search.MAX_FIELD_CHARS"),
    ],
}


def spellings(words, constant, unit=1):
    module, _, name = constant.rpartition(".")
    number = getattr(import_module(f"askfirst.{module}"), name) / unit
    return [words.format(spelt) for spelt in (f"{number:,.12g}", IN_WORDS.get(number)) if spelt]


@pytest.mark.parametrize("page", LIMITS)
def test_a_page_states_the_limits_that_the_code_has(page):
    text = " ".join((ROOT / f"docs/{page}.md").read_text().split())
    expected = [spellings(*limit) for limit in LIMITS[page]]
    assert [each[0] for each in expected if not any(words in text for words in each)] == []
