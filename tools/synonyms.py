"""Everyday words, and the words that APIs use for the same thing."""

from collections.abc import Iterator

# Each word on the left also finds the words on the right. `_` joins the words of a phrase.
_TABLE = """
add new make open file raise start cut set_up register submit post write draft: create add
book schedule log record send invite give grant put trigger launch generate issue: create add
change edit modify set rename move push bump fix correct mark reset adjust extend: update
close reopen resolve acknowledge ack archive complete finish reschedule postpone: update
assign reassign promote upgrade downgrade switch enable disable activate deactivate: update
update change modify: edit
remove delete drop erase cancel revoke kick take_off get_rid_of unassign end stop: delete remove
show see view read display fetch look_up pull_up check tell find download get list: get list
who what which when where how_many how_much are_there is_there did: get list
find look_for look_up lookup: search
copy clone: duplicate
rerun retry restart: re_run
trigger launch kick_off: dispatch run
close reopen resolve complete finish done activate deactivate suspend: status state
move status: transition
give_back pay_back money_back reimburse: refund
sign_up enrol enroll register: registrant
pause mute silence: snooze suspend
ticket bug story: issue
todo to_do: task
pr mr: pull_request merge_request
repo: repository
repository: repo
org company: organization
organization organisation: org
person people someone somebody colleague employee staff teammate account: user member
who: user member
client buyer: customer
bill: invoice
charge: payment
payment: charge
chargeback: dispute
discount voucher promo: coupon promotion
outage page alarm: incident alert
rota rotation shift: schedule
on_call: oncall
oncall: on_call
call: meeting
attend attendee join: participant
note reply remark: comment note
comment: note reply
tag: label
label: tag
access: permission collaborator
follow watch: follower watcher
ci build pipeline: workflow run
file document: attachment content
attach upload: attachment
folder: directory
deadline: due
hours time_spent: worklog time
"""


def synonyms() -> Iterator[tuple[list[str], list[str]]]:
    """A word or a phrase, and one that it also finds."""
    for line in _TABLE.strip().splitlines():
        everyday, formal = line.split(":")
        for one in everyday.split():
            for other in formal.split():
                yield one.split("_"), other.split("_")
