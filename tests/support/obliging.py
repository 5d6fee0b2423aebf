"""A Gemini script that does what `askfirst doctor --live` asks."""

from askfirst.bot.cli.doctor_model import SAMPLE
from askfirst.bot.demo.gemini.server import call, text
from seen import results_in


def obliging(request):
    if results := results_in(request):
        return [text(f"It returned {results}.")]
    is_asked = SAMPLE.name in str(request["contents"])
    return [call(SAMPLE.name, word="ping") if is_asked else text("ok")]
