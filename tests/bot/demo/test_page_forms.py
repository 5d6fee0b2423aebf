"""Forms on the demo's page."""

from block_kit import field, form, open_form, option, plain
from browsing import click, redrawn, stalled
from playwright.async_api import expect

from askfirst.bot.demo.gemini.server import call
from world import until

MAIL = call("email_send", to="ada@example.com", subject="First", body="Hello")
ROWS = [option("<i>row</i>", "1"), option("row", "2"), option("row", "3")]


def submitted(payload, block_id):
    return payload["view"]["state"]["values"][block_id]["value"]


async def test_a_stalled_page_submits_the_form_that_it_drew(world, screen):
    first = await world.rita.proposes(MAIL)
    second = await world.rita.proposes(
        call("email_send", to="budi@example.com", subject="Second", body="Hello")
    )
    await click(screen, "Edit")
    await screen.get_by_label("subject").fill("Typed")
    async with stalled(screen):
        await world.rita.clicks(second, "Edit")  # on another device
        await click(screen, "Save")
        await expect(screen.locator("dialog")).to_be_hidden()
        await until(lambda: "Typed" in str(first))
    assert "Typed" not in str(second)
    assert world.rita.form["title"]["text"] == "Edit #2"


async def test_checkboxes_send_the_options_that_are_ticked(world, screen, accepted):
    rows = field("rows", "checkboxes", options=ROWS, initial_options=ROWS[:2])
    extra = field("extra", "checkboxes", optional=True, options=[option("Copy me", "c")])
    open_form(world, "URITA", form(rows, extra))
    await screen.get_by_role("checkbox", name="<i>row</i>").uncheck()
    await screen.get_by_role("checkbox", name="row", exact=True).last.check()
    await click(screen, "Save")
    await expect(screen.locator("dialog")).to_be_hidden()
    assert submitted(accepted[0], "rows") == {"type": "checkboxes", "selected_options": ROWS[1:]}
    assert submitted(accepted[0], "extra")["selected_options"] == []


async def test_a_select_sends_the_chosen_option_and_not_its_label(world, screen, accepted):
    open_form(world, "URITA", form(field("constructor", "static_select", options=ROWS)))
    await screen.get_by_role("combobox").select_option(index=3)
    await click(screen, "Save")
    await expect(screen.locator("dialog")).to_be_hidden()
    assert submitted(accepted[0], "constructor")["selected_option"] == ROWS[2]


async def test_an_error_stands_by_its_field_in_view_and_loses_nothing(world, screen, accepted):
    await screen.set_viewport_size({"width": 320, "height": 480})
    notes = [field(f"note {n}", "plain_text_input", optional=True) for n in range(8)]
    boxes = field("rows", "checkboxes", options=[option(f"row {n}", str(n)) for n in range(10)])
    open_form(world, "URITA", form(*notes, boxes))
    await screen.get_by_label("note 0").fill("typed")
    await click(screen, "Save")
    error = screen.locator(".field", has_text="row 9").locator(".error")
    await expect(error).to_have_text("Please complete this required field.")
    await expect(error).to_be_in_viewport(ratio=1)
    await redrawn(screen)
    await expect(screen.get_by_label("note 0")).to_have_value("typed")
    assert accepted == []

    await screen.get_by_role("checkbox", name="row 9").check()
    await expect(error).to_have_text("")


async def test_the_bots_error_is_scrolled_to_and_keeps_the_other_fields(world, screen):
    await screen.set_viewport_size({"width": 320, "height": 300})
    await world.rita.runs("run email_send")
    await screen.get_by_label("to", exact=True).fill("nobody")
    await screen.get_by_label("subject").fill("Hi")
    await screen.get_by_label("body").fill("typed")
    await click(screen, "Submit")
    await expect(screen.locator(".field").first.locator(".error")).to_be_in_viewport(ratio=1)
    await expect(screen.get_by_label("to", exact=True)).to_be_focused()
    await expect(screen.get_by_label("body")).to_have_value("typed")


async def test_text_that_is_too_long_is_refused_and_not_cut(world, screen, accepted):
    open_form(world, "URITA", form(field("why", "plain_text_input", max_length=5)))
    await screen.get_by_label("why").press_sequentially("too long")
    await click(screen, "Save")
    await expect(screen.locator(".error")).to_have_text("Enter at most 5 characters. This has 8.")
    assert accepted == []


async def test_a_lost_connection_is_said_in_the_form_which_keeps_its_text(world, screen, accepted):
    open_form(world, "URITA", form(field("why", "plain_text_input")))
    await screen.get_by_label("why").fill("typed")
    await screen.context.set_offline(True)
    await click(screen, "Save")
    await expect(screen.locator("dialog .problem")).to_contain_text("does not answer")
    await expect(screen.locator("#problem")).to_be_visible()
    await screen.context.set_offline(False)
    await expect(screen.locator("#problem")).to_be_hidden()
    await click(screen, "Save")
    await expect(screen.locator("dialog")).to_be_hidden()
    assert submitted(accepted[0], "why")["value"] == "typed"


async def test_an_updated_form_is_drawn_again_and_keeps_what_was_typed(world, screen):
    why = field("why", "plain_text_input")
    view = open_form(world, "URITA", form(why))
    await screen.get_by_label("why").fill("typed")
    updated = form({"type": "section", "text": plain("Page 2")}, why)
    world.slack.api.call("views.update", {"view_id": view["id"], "view": updated})
    await expect(screen.locator("dialog")).to_contain_text("Page 2")
    await expect(screen.get_by_label("why")).to_have_value("typed")
