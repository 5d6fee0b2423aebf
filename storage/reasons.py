"""Why something was refused, held or asked again: a code and its values.

Code compares codes. `str(reason)` gives the words, as a Text. A code's name is stored, so it is
never renamed or removed, and neither are its values' names. Its sentences can change.
"""

from dataclasses import dataclass
from enum import Enum, unique
from typing import Any

from askfirst.language import Text
from askfirst.language import stored as stored_text

# The states of calls and of writes, each as its own translatable word.
STATE_WORDS = {
    word.message: word
    for word in (
        *(Text("pending"), Text("approved"), Text("waiting"), Text("running"), Text("done")),
        *(Text("failed"), Text("unknown"), Text("denied"), Text("cancelled"), Text("expired")),
        *(Text("refused"), Text("invalid"), Text("rejected"), Text("skipped")),
    )
}


@unique
class Code(Enum):
    """Call a code to make a reason: `Code.TOOL_DISABLED(tool="refund")`."""

    TEXT = "{text}"  # A tool's or a validator's own words, or a note from storage format 1.

    # Where a request stands.
    IS_PENDING = "Request {request} is waiting for approval."
    IS_APPROVED = "Request {request} is approved and has yet to run."
    IS_RUNNING = "Request {request} is running."
    IS_INVALID = "Request {request} was invalid."
    IS_REFUSED = "Request {request} was refused."
    IS_DENIED = "Request {request} was denied."
    IS_EXPIRED = "Request {request} expired."
    IS_CANCELLED = "Request {request} was withdrawn."
    IS_DONE = "Request {request} is done."
    IS_PARTLY_DONE = "Request {request} is only partly done."
    IS_FAILED = "Request {request} failed."
    IS_UNKNOWN = "Request {request} has an unknown outcome."

    # Why the gate refuses a call.
    OUTSIDER = (
        "This bot is only for full members of this workspace. If you need it, ask one of its "
        "admins."
    )
    NO_SUCH_TOOL = "There is no tool called {tool}.{suggestion}"
    UNDO_ONLY = "Only the Undo button of a {tool} receipt can propose this."
    PREVIEW_FAILED = "Its preview failed. {error}"
    PRIVATE_FROM_PROGRAM = (
        "{tool} is private, and no rule opens it to programs. An admin can add one that has "
        'via = ["api"].'
    )
    CLIENT_REMOVED = "The program that asked for it may no longer use {tool}."
    LIKE_READ = "Its card would show rows that {tool} may not show here. {reason}"
    READ_NEEDS_APPROVAL = "It needs approval, by {rule}."
    NOT_FOR_SHEETS = "{tool} cannot be run for each row of a sheet. Use a named tool."
    NO_RULE = "No rule lets this person use {tool} in this way here."
    DENIED_BY_RULE = "It is not allowed, by {rule}. {text}"
    BAD_CONDITION = "The condition or cap of {rule} cannot be evaluated: {error}."
    OVER_CAP = "It would go past the cap of {rule}."
    TOO_FEW_APPROVERS = (
        "Too few people could approve it: {rule} needs {needs}, and only {count} could vote. An "
        "admin can add approvers in the settings."
    )
    TOO_FEW_OTHER_APPROVERS = (
        "Too few people could approve it: {rule} needs {needs}, and only {count} other than the "
        "requester could vote. An admin can add approvers in the settings."
    )
    NEEDS_REASON = "It needs a reason from the requester, by {rule}. {text}"
    NEEDS_REASON_LIKE = (
        "It needs a reason from the requester that matches {pattern}, by {rule}. {text}"
    )
    REASON_NOT_QUOTED = (
        "{argument} must be the requester's own words, copied exactly. If they gave no reason, ask."
    )
    NO_OWNER = (
        "The record's owner must approve it, by {rule}, but the record gives no email or member id."
    )
    OWNER_NOT_FOUND = (
        "The record's owner must approve it, by {rule}, but is not an active, full member of this "
        "workspace."
    )
    OWNER_IS_REQUESTER = (
        "The record's owner must approve it, by {rule}, but that is the requester, and the rule "
        "names nobody else."
    )
    TOO_MANY_OWNERS = "Its records have more than {limit} owners. Ask for it in smaller parts."
    PRIVATE_IN_SCHEDULE = (
        "A schedule can use a private tool only if it answers in its owner's direct messages."
    )
    NOT_IN_SCHEDULE = "A schedule cannot make another schedule."
    TIMES_DIFFER = (
        "Writes that are proposed together share one card and one time. Propose those for one time "
        "now, and the others afterwards."
    )
    DUPLICATE = "It is the same as request #{id}. {status}"
    TOO_MANY_CALLS = "At most {limit} calls can be made at once."
    TOO_MANY_WRITES = "At most {limit} writes can be proposed at once."

    # Why a call cannot go ahead just now.
    PAUSED = "Writes are paused until an admin resumes them."
    TOOL_DISABLED = "An admin has disabled {tool}."
    SOURCE_DOWN = "The source {source} is down."
    RECORD_IN_DOUBT = "An earlier write to the same record may still be running."
    PERMISSIONS_UNKNOWN = "Permissions could not be checked. {error}"
    INTERNAL_ERROR = "Something went wrong on my side. The bot's log has the details."

    # Why a request ended.
    DENIAL = "Reason: {text}"
    NOT_APPROVED_IN_TIME = "It was not approved in time."
    NOT_RUN_IN_TIME = "It was not run in time."
    CLIENT_WITHDREW = "The program withdrew it."
    TOKEN_REVOKED = "The token of the program that asked for it was revoked."
    TOOL_REMOVED = "Its tool has been removed."
    NOW_PRIVATE = "A rule has made {tool} private since this was asked. Please ask again."
    CARD_UNDELIVERED = "Its card could not be shown to an approver: Slack said {error}."
    TIMED_OUT = "{error} It may still be running."
    INTERRUPTED = "The bot stopped while this was running."
    RESTORED = (
        "The bot was restored from a backup in which this was still open. It may have run since."
    )
    RESTORED_BEFORE_ITS_TIME = (
        "The bot was restored from a backup, which does not know if this was changed or cancelled "
        "since. Ask again if it should still run."
    )
    RECORDED_DONE = "{name} recorded that it happened."
    RECORDED_FAILED = "{name} recorded that it did not happen."
    NAME_ERASED_DONE = "Someone whose name was erased recorded that it happened."
    NAME_ERASED_FAILED = "Someone whose name was erased recorded that it did not happen."
    EARLIER_TRY_DONE = "An earlier try, #{id}, did happen."
    LATER_TRY_DONE = "Its new try, #{id}, is done. One of the two made the change, or both did."
    MAY_HAVE_REPEATED = (
        "The data had changed since request #{id}, which this repeats. If that one went through, "
        "this may have changed nothing more. Please check the system."
    )

    # Plans.
    PLAN_NOT_OFFERED = (
        "It was not offered, since a call of {tool} that was proposed with it could not be. "
        "Correct that call or drop it, and propose again all the writes that still make sense."
    )
    FOLLOWS_REJECTED_ROWS = (
        "It follows a sheet that has rejected rows, so it could never start. Once the sheet has "
        "ended, propose it again if it is still right."
    )
    SAME_IN_PLAN = "It is the same as another write of this plan."
    PLAN_STOPPED = "It was not run, since #{id} did not end done."
    LEFT_OUT = "A person left it out of the plan."
    REST_STOPPED = "The writes that had not started will not run."
    EDIT_NOT_YOURS = "Your edit was not saved, since you may not approve #{id}."
    EDIT_LEAVES_NOTHING = "That would leave out every write. To run none of them, use Deny."
    NOT_UNDONE = "This does not undo {writes}."

    # Sheets, and their rows.
    SHEET_SIZE = "The sheet has {count:,} rows, and must have 1 to {limit:,}."
    NO_ROW_APPLIES = "No row can be applied. {rows}"
    ROW = "Row {number}: {reason}"
    ROW_DUPLICATE = "It is the same as row {number}."
    ROW_SAME_RECORD = "Row {number} changes the same record. Send this row again afterwards."
    ROWS_DISAGREE = "{rows} give different values for the same {key}. Keep one."
    ROW_STOPPED = "It was stopped."
    ROW_STALE = "The data changed after it was shown."
    ROW_DIFFERED = "The database did something other than was shown, so it was rolled back."
    ROW_NEEDS_VOTES = "It now needs {needs}."
    ROW_NOT_TRIED = "It was not tried, after {count} unknown outcomes in a row."
    SHEET_TOOL_CHANGED = (
        "The tool has changed since the sheet was read, as it can with an upgrade or new "
        "settings. Please ask again."
    )
    SHEET_PAUSED = (
        "Request #{id} is paused at row {position:,} of {count:,}, which is row {number} in the "
        "file."
    )
    SHEET_ENDED = "Rows: {counts}. The attached file gives each row's outcome. {cause}"
    SHEET_PARTLY_DONE = (
        "Only some rows were changed. Rows: {counts}. The attached file gives each row's outcome. "
        "{cause}"
    )
    SHEET_UNKNOWN = (
        "Rows: {counts}. The attached file gives each row's outcome. Only the unknown rows are in "
        "doubt. {cause}"
    )

    # Warnings on a card.
    EARLIER_NOT_DONE = "This follows {tool} (#{id}) in the same job. {status}"
    EARLIER_EDITED = "An earlier step of this job, {tool} (#{id}), was edited."
    RETRY = (
        "This repeats request #{id}, whose outcome is unknown. If that one went through, "
        "approving may do it twice."
    )
    RETRY_EDITED = (
        "This began as a new try of request #{id}, and was edited. If that one went through, "
        "approving makes a second change."
    )
    LATER_CHANGE = (
        "The data is no longer as request #{id} left it. Approving may overwrite a later change."
    )
    LATER_CHANGE_UNKNOWN = (
        "I cannot tell whether the data is still as request #{id} left it. Check that approving "
        "would overwrite no later change."
    )

    # Why a schedule is paused.
    SCHEDULE_PAUSED_BY_PERSON = "Someone paused it."
    SCHEDULE_KEEPS_FAILING = "It failed {count} times in a row."
    SCHEDULE_OWNER_GONE = "Its owner has left the workspace, or may no longer use the bot."
    SCHEDULE_OWNER_NOT_THERE = "Its owner is not in its channel, or the bot is not."
    SCHEDULE_RESTORED = "The bot was restored from a backup, which does not know what ran since."

    # Replies to a click.
    FOREIGN_CARD = "I have no record of this card, so your click changed nothing. Please ask again."
    TOO_LATE = "Too late: your click changed nothing. {status} {reason}"
    OLD_CARD = (
        "Request #{id} has changed since that card was drawn, so your click did not count. Please "
        "look at it again."
    )
    JUST_REVISED = (
        "The tool or the rules have changed since request #{id} was made, so your click did not "
        "count. The card now shows how it stands: please look again."
    )
    CLICK_WAITING = (
        "Your click is saved. Slack is slow to tell me who may act on request #{id}, so I will "
        "keep trying for two minutes."
    )
    CLICK_UNCHECKED = "I could not check this just now. {error} Please click again soon."
    PART_UNAVAILABLE = "Something that this plan needs is not available."
    CLICK_FAILED = (
        "Something went wrong on my side. Please look at the card, and click again if it has not "
        "changed. The bot's log has the details."
    )
    NOT_APPROVER = "You are not an approver of request #{id}. It needs {needs}."
    NOT_APPROVER_OR_ADMIN = "Only an approver of request #{id}, or an admin, can do that."
    NO_LONGER_APPROVER = "Request #{id} is private, and you are no longer one of its approvers."
    OWN_REQUEST = "You cannot approve your own request. It needs {needs}. Deny withdraws it."
    ALREADY_VOTED = "You have already approved request #{id}. It needs someone else."
    VOTE_AWAITS_REQUESTER = (
        "You edited this request, so your approval counts once the requester accepts."
    )
    VOTE_WHILE_PAUSED = (
        "Your approval is recorded. Writes are paused, so nothing runs until they resume."
    )
    ROWS_STOPPED = "The rows that had not started are skipped."
    NO_EDIT_TO_ACCEPT = "There is no edit left to accept."
    ONLY_REQUESTER_ACCEPTS = "Only the person who asked can accept an edit."
    EDIT_NOT_SAVED = "Your edit was not saved. {reason}"
    EDIT_UNCHANGED = "You changed nothing, so the request stands as it was."
    EDIT_SHEET = "To change a sheet's rows, deny this and send the sheet again."
    EDIT_UNDO = "An undo cannot be edited. Deny it, and ask for the change that you want."
    EDIT_TOO_LONG = "These arguments are too long for a form. Deny it, and say what to change."
    FORM_NOT_OPENED = "The form did not open ({error}). Please click again."
    FORM_NOT_RUN = "{tool} was not run. {reason}"
    MAY_BE_RUNNING = (
        "Request #{id} is still running, and may yet happen. Its card will say if it ends. "
        "Otherwise, click again in {minutes} min."
    )
    NO_RETRY = "Request #{id} cannot be proposed again from here."
    NO_UNDO = "Request #{id} can no longer be undone from here. Ask for the change that you want."
    UNDO_FAILED = "Request #{id} cannot be undone. {error}"
    UNDO_PERSONAL = (
        "Request #{id} acted on its requester's own record, so only they can undo it. Please ask "
        "them."
    )
    ALREADY_ASKED = "That has been asked for already. {status}"
    NOT_PROPOSED = "That cannot be proposed. {reason}"

    def __call__(self, **values: Any) -> "Reason":
        return Reason(self, values)


@dataclass(frozen=True, slots=True)
class Reason:
    code: Code
    values: dict[str, Any]  # Each is text, a number, None, a reason, or a list of reasons.

    def __str__(self) -> str:
        return Text(self.code.value, **self.values)

    def to_json(self) -> dict[str, Any]:
        return {"code": self.code.name.lower()} | {k: _to_json(v) for k, v in self.values.items()}


def from_json(stored: Any) -> Any:
    """The reverse of `to_json`, for a reason, a list of reasons, or a plain value."""
    if isinstance(stored, list):
        return [from_json(item) for item in stored]
    if not isinstance(stored, dict) or "code" not in stored:
        return stored_text.from_json(stored)
    values = {name: from_json(value) for name, value in stored.items() if name != "code"}
    return Reason(Code[stored["code"].upper()], values)


def words(*reasons: Reason | None) -> str:
    return Text("{sentences}", sentences=reasons) if any(reasons) else ""


def _to_json(value: Any) -> Any:
    if isinstance(value, list):
        return [_to_json(item) for item in value]
    return value.to_json() if isinstance(value, Reason) else stored_text.to_json(value)
