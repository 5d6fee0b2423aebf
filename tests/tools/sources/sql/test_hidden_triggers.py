"""MariaDB hides a trigger's source from a user who lacks the TRIGGER privilege."""

import pytest

from askfirst.tools.effects import effects_in
from databases import WRITABLE, after, before_update, change, named, restricted
from world import buttons, words

pytestmark = pytest.mark.parametrize("crm", ["mariadb"], indirect=True)


def hide_triggers(crm):
    restricted(crm, "SELECT, INSERT, UPDATE, DELETE ON *")


async def approved_once(world, crm):
    hide_triggers(crm)
    await world.start(crm.settings(WRITABLE))
    card = await world.rita.proposes(change("UPDATE notes SET body = 'x'"))
    assert "If they change other rows, it cannot be undone in full" in words(card)
    await world.admin.clicks(card, "Approve")
    return card


async def test_a_hidden_trigger_that_adds_a_row_needs_one_approval(world, crm):
    after(crm, "history", "UPDATE", "notes", "INSERT INTO salaries VALUES ('x', 1)")
    card = await approved_once(world, crm)
    assert world.states == ["done"]
    assert "It cannot be undone, since triggers also change other tables" in words(card)
    assert "Undo" not in buttons(card)


async def test_a_hidden_trigger_that_only_stamps_its_row_leaves_undo(world, crm):
    before_update(crm, "stamp", "notes", "at", "'2020-01-01'")
    assert "Undo" in buttons(await approved_once(world, crm))


async def test_a_hidden_trigger_that_deletes_a_row_still_asks_again(world, crm):
    after(crm, "sweep", "UPDATE", "notes", "DELETE FROM salaries")
    await approved_once(world, crm)
    assert world.states == ["pending"]


async def test_a_named_update_beside_a_hidden_trigger_runs_at_once_and_keeps_its_undo(crm):
    after(crm, "history", "UPDATE", "notes", "INSERT INTO salaries VALUES ('x', 1)")
    hide_triggers(crm)
    changes = crm.changes(**named("UPDATE notes SET body = 'x'", undo=True))
    assert (await changes.do(tool="crm_do")).saved


async def test_the_card_warns_of_a_hidden_trigger_that_only_the_undo_fires(crm):
    after(crm, "welcome", "INSERT", "notes", "INSERT INTO salaries VALUES ('x', 1)")
    hide_triggers(crm)
    assert effects_in(await crm.changes().card("DELETE FROM notes")).undo_is_uncertain
