from functools import partial

from askfirst.bot.demo import helpdesk, script
from askfirst.bot.demo.personas import shop_suggestions
from world import words


async def scripted(world):
    world.gemini.script = partial(script.reply, knows_shop=True)
    helpdesk.seed(world.folder)
    source = '[sources.helpdesk]\ntype = "sql"\nurl = "sqlite:///helpdesk.db"\ntables = "*"\n'
    return await world.start(f"{source}writable = '*'\n[limits]\nturns_per_user_per_minute = 99")


async def test_every_suggestion_leads_to_a_call(world):
    await scripted(world)
    for suggestion in (s for s in shop_suggestions() if not s.files and s.text[0] != "/"):
        before = len(world.states)
        await world.rita.asks(suggestion.text)
        assert set(world.states[before:]) in ({"done"}, {"pending"}, {"done", "pending"}), (
            suggestion
        )


async def test_variations_work_and_their_figures_come_from_the_database(world):
    await scripted(world)
    world.shop("UPDATE products SET stock = 4321 WHERE sku = 'MUG-SET'")
    for question, expected in (
        ("How many mugs do we have?", "**4321**"),
        ("is the red kettle in stock? if so, email the customer", "so I sent no email"),
        ("is the kettle in stock?", "Which product do you mean?"),
        ("change the espresso machine's price to 1,099.00", "749.00 → 1099.00"),
        ("how much is the hand grinder?", "costs $59.00"),
        ("Refund order #1004", "0.00 → 118.00"),
        ("refund 5 on order 1001", "0.00 → 5.00"),
        ("refund $9999 on order 1001", "Only $22.50 of order 1001 is left"),
        ("what about order 77?", "There is no order 77."),
        ("check_stock sku=TEA-POT", '"in_stock": 31'),
        ("check_stock {oops", "could not read those arguments"),
        ("write me a poem", "I am a scripted stand-in"),
    ):
        assert expected in words(world.thread(await world.rita.asks(question))), question
