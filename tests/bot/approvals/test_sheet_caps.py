"""When a sheet's rows count against a cap, and how often the cap is added up."""

import pytest
from payments import Payments, outcomes, pay, send_sheet

from askfirst.storage.charges import Charges
from world import GENERAL, until


def cents_an_hour(most):
    cap = f'{{ sum = "args.cents", max = {most}, period = "1h" }}'
    return f'[[rules]]\ntools = "pay"\napprovers = "leads"\ncap = {cap}\n'


@pytest.fixture
def payments():
    return Payments()


async def test_a_row_counts_from_when_it_ran_and_not_from_its_sheets_start(world, payments):
    payments.block("A")
    await world.start(cents_an_hour(100), tools=payments.tools)
    await world.lena.hasty.click(await send_sheet(world.rita, "A,1", "B,99"), "Approve")
    await payments.reaches("A")
    await world.admin.hasty.command(GENERAL, "/askfirst pause")
    await until(lambda: world.admin.whispers)
    payments.release("A")
    await world.settle()
    await world.later(hours=2)
    await world.admin.runs("resume")
    assert payments.started == ["A", "B"]

    await world.sam.proposes(pay("C", 2))
    assert world.states[-1] == "refused"
    await world.sam.proposes(pay("C", 1))
    assert world.states[-1] == "pending"


async def test_rows_that_fitted_under_a_cap_do_not_add_it_up_again(world, payments, monkeypatch):
    queries, used_before = [], Charges.used_before

    async def counted(*arguments):
        queries.append(arguments)
        return await used_before(*arguments)

    monkeypatch.setattr(Charges, "used_before", counted)
    await world.start(cents_an_hour(100), tools=payments.tools)
    card = await send_sheet(world.rita, *(f"P{number},5" for number in range(20)))
    await world.lena.clicks(card, "Approve")
    assert outcomes(world) == ["done"] * 20
    assert len(queries) == 1


async def test_a_cap_that_is_lowered_while_a_sheet_waits_holds_for_its_rows(world, payments):
    await world.start(cents_an_hour(100), tools=payments.tools)
    card = await send_sheet(world.rita, "A,30", "B,30", "C,30")
    await world.start(cents_an_hour(60), tools=payments.tools)
    await world.lena.clicks(card, "Approve")
    assert outcomes(world) == ["done", "done", "skipped"]
