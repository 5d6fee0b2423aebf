import pytest

from plans import RULES, Office


@pytest.fixture
async def office(world):
    office = Office()
    await world.start(RULES, tools=office.tools)
    return office
