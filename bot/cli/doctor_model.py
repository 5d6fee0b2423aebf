"""`askfirst doctor`, for a model. Tools are only declared: whatever it calls, nothing is run."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from askfirst.bot.agent import prompt
from askfirst.bot.agent.model_request import ModelCaller
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.offline import OfflineDirectory
from askfirst.bot.config.assembly import build_gate_config, open_model
from askfirst.bot.config.errors import SettingsError
from askfirst.bot.config.loader import Config
from askfirst.bot.models.protocol import (
    ErrorKind,
    Model,
    ModelError,
    ModelReply,
    ModelRequest,
    ModelStep,
    ToolChoice,
    ToolMode,
    UserMessage,
)
from askfirst.bot.models.refusals import RefusalIsolator
from askfirst.bot.models.retries import RetryingModel
from askfirst.bot.models.settings import COMPATIBLE, Endpoint
from askfirst.bot.slack.live.checks import Report
from askfirst.storage.database import open_store
from askfirst.tools.functions import BuiltinTool
from askfirst.tools.registry import Registry
from askfirst.tools.settings import is_loopback
from askfirst.tools.tool import Kind, Tool, ToolError

MAX_DECLARED = 100  # a request never holds many more than `limits.max_tools_offered`
MAX_NAMED = 5  # after this many refused tools no more are tried: each takes several requests
_FIXES = {
    ErrorKind.MISCONFIGURED: "Check {key}, and `name` under [{table}].",
    ErrorKind.UNAVAILABLE: (
        "Try again soon. If it goes on, check the key's rate limit, the network, and `base_url` "
        "under [{table}]."
    ),
    ErrorKind.OUT_OF_QUOTA: "Raise the key's quota, or wait until it resets.",
    ErrorKind.TOO_LONG: "Lower `max_tools_offered` under [limits], or shorten `instructions`.",
    ErrorKind.REJECTED: "If a tool is the cause, `askfirst doctor --live CHANNEL` names it.",
}
_COMPATIBLE_FIXES = _FIXES | {
    ErrorKind.UNAVAILABLE: (
        "Check that the server is running and not overloaded, and the scheme, host and port of "
        "`base_url` under [{table}]."
    ),
    ErrorKind.MISCONFIGURED: (
        "Check `base_url` (it usually ends in /v1), `name` and `api_key` under [{table}], and that "
        "the server has tool calls turned on."
    ),
    ErrorKind.TOO_LONG: (
        "Raise the server's context size and `context_tokens`, or lower `max_tools_offered` under "
        "[limits]."
    ),
}
_REFUSED_TOOL_FIX = "The bot works without it. Simplify its arguments, or leave it out."


def _sample(word: str) -> str:
    """Return the code for a word. Only for askfirst's check of its set-up.

    Args:
        word: Any one word.
    """
    raise ToolError("The sample tool is never run.")


SAMPLE = BuiltinTool(_sample, Kind.READ, name="askfirst_doctor_sample")
_QUESTION = UserMessage(
    f'Call {SAMPLE.name} with the word "ping". Then tell me the code that it returns.'
)
_GREETING = UserMessage("Say ok.")


async def check_model(
    config: Config, endpoint: Endpoint, tools: Registry, report: Report, *, fully: bool
) -> None:
    """Send one request. Or, `fully`: declare every tool, and try a call. Raises SettingsError."""
    is_compatible, url = endpoint.provider == COMPATIBLE, endpoint.base_url or ""
    has_key = config.environment.model_key(endpoint)
    if has_key and url.startswith("http://") and not is_loopback(url):
        report("warn", "Model key", "it is sent unencrypted, as `base_url` starts with http://")
    try:
        async with open_model(config, endpoint) as opened:
            attempts = endpoint.attempts if fully else 1
            model = RetryingModel(opened, attempts=attempts, timeout=endpoint.timeout)
            if fully:
                own = await _own_tools(config, tools)
                await ModelChecks(model, config, tools, own, report).run()
            else:
                # vLLM says that it cannot make calls only when it is free to make one.
                mode = ToolMode.AUTO if is_compatible else ToolMode.NONE
                await _check_briefly(model, _offered(tools), mode, report)
    except ModelError as error:
        fixes = _COMPATIBLE_FIXES if is_compatible else _FIXES
        fix = fixes.get(error.kind, "Try again, or try another model.")
        if fully and error.kind is ErrorKind.REJECTED:
            fix = "No one tool is the cause. Check [{table}]."
        fix = fix.format(
            key="`api_key`" if endpoint.api_key else endpoint.key_variable,
            table="model" if endpoint is config.settings.model else "model.fallback",
        )
        raise SettingsError(f"{endpoint.name}: {str(error).rstrip('.')}. {fix}") from None


async def _check_briefly(model: Model, offered: list[Tool], mode: ToolMode, report: Report) -> None:
    declared, choice = offered[:MAX_DECLARED], ToolChoice(mode)
    await model.reply(ModelRequest("Answer in one word.", [_GREETING], declared, choice))
    takes = f", and takes {_tool_count(declared)}" if declared else ""
    report("ok", "Model", f"{model.name} answers{takes}")
    if rest := offered[MAX_DECLARED:]:
        report("skip", "Model tools", f"{len(rest):,} more are tried only with --live")


class ModelChecks:
    def __init__(
        self, model: Model, config: Config, tools: Registry, own: list[Tool], report: Report
    ) -> None:
        self._model = RefusalIsolator(model)
        self._settings = config.settings
        self._system = prompt.system(config.settings.model.instructions)
        self._tools = _offered(tools)
        self._own = own
        self._sources = {tool.name: name for name, some in tools.sources.items() for tool in some}
        self._report = report
        self._is_forcing = config.settings.model.choice.mode is ToolMode.ANY
        self._reported: set[str] = set()  # the tools that have been reported as refused

    async def run(self) -> None:
        """Tools are declared as many at a time as the bot declares them."""
        name, size = self._model.name, self._settings.limits.max_tools_offered
        await self._model.reply(ModelRequest(self._system, [_GREETING], [SAMPLE], ToolChoice()))
        self._report("ok", "Model", f"{name} answers")
        groups = [self._tools[start : start + size] for start in range(0, len(self._tools), size)]
        first, *rest = groups or [[]]
        first = [*first, *self._own]
        for group in (first, *rest):
            if len(self._reported) >= MAX_NAMED or not await self._declare(group):
                self._report(
                    "skip", "Model tools", "more may be refused. Fix these, and try again."
                )
                return
        if not self._reported:
            how = f", {size} at a time" if rest else ""
            yours = f"your {_tool_count(self._tools)} and " if self._tools else ""
            self._report("ok", "Model tools", f"{name} takes {yours}the built-in tools{how}")
        await self._round_trip([tool for tool in first if tool.name not in self._reported])
        self._report_refused()

    async def _declare(self, tools: Sequence[Tool]) -> bool:
        """False if so many are refused that the search for them gave up."""
        choice = ToolChoice(ToolMode.ANY if self._is_forcing else ToolMode.AUTO)
        try:
            await self._model.reply(ModelRequest(self._system, [_GREETING], tools, choice))
        except ModelError as error:
            if error.kind is not ErrorKind.REJECTED or len(tools) == 1:
                raise
            await self._declare(tools[: len(tools) // 2])
            if not self._reported:
                raise
            return False
        self._report_refused()
        return True

    def _report_refused(self) -> None:
        for name, why in self._model.refused_tools.items():
            if name not in self._reported:
                self._reported.add(name)
                source = self._sources.get(name, "askfirst")
                refusal = f"{self._model.name} refuses {name} (from {source}): {why}."
                self._report("FAIL", "Model tools", f"{refusal}\n{_REFUSED_TOOL_FIX}")

    async def _round_trip(self, tools: list[Tool]) -> None:
        name, code = self._model.name, secrets.token_hex(4)
        streamed: list[str] = []
        on_text = streamed.append if self._settings.slack.agent else None
        request = ModelRequest(self._system, [_QUESTION], [*tools, SAMPLE], ToolChoice(), on_text)
        try:
            step = await self._call(request)
            results = tuple(
                {"output": {"code": code}} if call.name == SAMPLE.name else {"error": "Not run."}
                for call in step.proposals
            )
            called = ModelStep(step.text, step.proposals, results, step.raw, step.model)
            answer = await self._model.reply(replace(request, history=[_QUESTION, called]))
            if code not in answer.text.lower():
                gave = f'"{answer.text[:200]}"' if answer.text else "another call"
                raise ModelError(
                    ErrorKind.MALFORMED, f"it ignored the call's result, and gave {gave}"
                )
        except ModelError as error:
            self._report("FAIL", "Tool call", f"{name}: {error}")
            return
        how = ", streaming" if streamed else ""
        self._report("ok", "Tool call", f"{name} called a sample tool and used its result{how}")

    async def _call(self, request: ModelRequest) -> ModelReply:
        """Get a call of the sample tool. Force it if the settings do, or if asking fails."""
        forced = replace(request, choice=ToolChoice(ToolMode.ANY, (SAMPLE.name,)))
        for attempt in [forced] if self._is_forcing else [request, forced]:
            step = await self._model.reply(attempt)
            if call := next((c for c in step.proposals if c.name == SAMPLE.name), None):
                if call.problem or not isinstance(call.arguments.get("word"), str):
                    why = call.problem or f"It sent {call.arguments}."
                    raise ModelError(ErrorKind.MALFORMED, f"its call lacks the argument. {why}")
                if attempt is forced and not self._is_forcing:
                    self._report("warn", "Tool call", "the model made the call only when forced to")
                return step
        raise ModelError(
            ErrorKind.MALFORMED, "it did not call the sample tool, even when forced to"
        )


def _offered(tools: Registry) -> list[Tool]:
    """The bot never declares a source's undo tools to the model."""
    return [tool for tool in tools if not tool.undoes]


def _tool_count(tools: Sequence[Tool]) -> str:
    return "1 tool" if len(tools) == 1 else f"{len(tools):,} tools"


async def _own_tools(config: Config, tools: Registry) -> list[Tool]:
    """The built-in tools. Creating them needs a store, so an empty temporary one is used."""
    gate = Gate(build_gate_config(config, tools), OfflineDirectory())
    with TemporaryDirectory() as folder:
        async with open_store(Path(folder, "blank.db")) as store:
            return list(ModelCaller(store, gate).builtin_tools)
