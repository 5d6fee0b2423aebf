"""Whatever a sheet's row returns, and whenever it does, the log masks its sensitive values."""

import pytest
from payments import Payments, outcomes, send_sheet

from askfirst import write_tool
from askfirst.bot.approvals.outcomes import MAX_ROW_OUTPUT
from world import until


async def exported(world, command):
    await world.admin.runs(command)
    return list(world.admin.files.values())[-1]


async def run_sheet_whose_last_row_returns(world, output):
    @write_tool(sensitive=["account", "pin"])
    async def pay(account: str, cents: int) -> dict | str:
        """Pay into one account."""
        return "Paid." if account.startswith("SAMPLE") else output

    await world.start(tools=[pay])
    # The card's samples come first, and would tell the log what to mask.
    rows = [f"SAMPLE{number},5" for number in range(5)]
    await world.admin.clicks(await send_sheet(world.rita, *rows, "IBAN70001234,5"), "Approve")
    assert outcomes(world) == ["done"] * 6


async def test_a_rows_late_result_is_masked_after_a_person_has_settled_it(world):
    payments = Payments(timeout=0.5, sensitive=["account"])
    payments.block("IBAN7000")
    await world.start(tools=payments.tools)
    card = await send_sheet(world.rita, *(f"IBAN{number}000,5" for number in range(8)))
    await world.admin.clicks(card, "Approve")
    await world.admin.clicks(card, "It happened")
    payments.release("IBAN7000")
    await until(lambda: world.rows("SELECT 1 FROM audit WHERE event = 'late result'"))

    log = await exported(world, "export")
    (entry,) = [line for line in log.splitlines() if "late result" in line]
    assert "Paid 5 to" in entry
    assert "IBAN" not in log


@pytest.mark.parametrize("command", ["export", "export writes"])
async def test_a_sensitive_field_past_the_cut_is_masked_before_it(world, command):
    output = {"note": "The pin is PIN9000.", "padding": "x" * MAX_ROW_OUTPUT, "pin": "PIN9000"}
    await run_sheet_whose_last_row_returns(world, output)
    text = await exported(world, command)
    assert "The pin is" in text
    assert "PIN9000" not in text


@pytest.mark.parametrize("command", ["export", "export writes"])
async def test_the_cut_leaves_no_part_of_a_sensitive_cell(world, command):
    padding = "x" * (MAX_ROW_OUTPUT - len(" IBAN700012"))
    await run_sheet_whose_last_row_returns(world, f"{padding} IBAN70001234 is paid.")
    text = await exported(world, command)
    assert padding in text
    assert "IBAN" not in text
