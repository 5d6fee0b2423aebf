"""Reading the settings file, and loading the tools that it names."""

import os
import re
import tomllib
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from askfirst.bot.approvals.people import GROUP_ID, REQUESTER
from askfirst.bot.config.environment import Environment, read_environment
from askfirst.bot.config.errors import Key, SettingsError, SettingsFile, read_text
from askfirst.bot.config.settings import WHERE_IDS_ARE, Settings, is_id
from askfirst.bot.config.translations import read_languages
from askfirst.bot.models.settings import COMPATIBLE
from askfirst.bot.runtime.redaction import Redactor, secrets_in
from askfirst.language.catalogs import Languages
from askfirst.tools.registry import Registry, suggestion
from askfirst.tools.sources.base import Source
from askfirst.tools.sources.plugins import SourceTypes
from askfirst.tools.sources.supervisor import run_sources

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")


@dataclass(frozen=True)
class Config:
    settings: Settings
    environment: Environment
    file: SettingsFile
    process: Mapping[str, str] = field(repr=False)  # the environment, before `.env` was exported
    scrub: Redactor
    sources: dict[str, Source[Any]]
    languages: Languages

    def reread(self) -> "Config":
        return load(self.file.path, self.process, self.scrub)

    def with_model(self, name: str) -> "Config":
        """A copy that uses only the named model, or else the first one, with no fallback."""
        model = self.settings.model
        model = model.with_only(name or f"{model.provider}:{model.name}")
        if model.provider == COMPATIBLE and not model.base_url:
            raise SettingsError(
                f"{name} has no address. Give [model] or [model.fallback] that `provider`, and a "
                "`base_url`."
            )
        return replace(self, settings=self.settings.model_copy(update={"model": model}))

    def export_variables(self) -> None:
        """Let the operator's tools read `.env` through os.environ."""
        os.environ.update({name: self.environment.values[name] for name in self.environment.lines})

    @asynccontextmanager
    async def open_tools(self) -> AsyncIterator[Registry]:
        """The sources' tools, kept up to date. Only a wrongly defined source is an error."""
        async with run_sources(self.sources.values()) as (tools, errors):
            if problems := [*self.source_problems(errors).values()] or self.tool_problems(tools):
                raise SettingsError("\n".join(problems))
            yield tools

    def source_problems(self, errors: Mapping[str, str]) -> dict[str, str]:
        return {name: self.file.problem(["sources", name], errors[name]) for name in errors}

    def tool_problems(self, tools: Registry) -> list[str]:
        def is_missing(name: str) -> bool:
            return not tools.get(name) and not tools.down_source_of(name)

        known = [tool.name for tool in tools]
        problems = []
        for name in filter(is_missing, self.settings.model.choice.names):
            close = suggestion(name, ["auto", "any", "none", *known])
            message = f'"{name}" is not "auto", "any", "none" or the name of a tool.{close}'
            problems.append(self.file.problem(["model", "tool_choice"], message))
        # A typo in a rule that restricts a tool would leave that tool open to everyone.
        covered = {t.name for t in tools if any(rule.covers(t) for rule in self.settings.rules)}
        for number, rule in enumerate(self.settings.rules):
            if rule.private or rule.users or rule.action == "deny":
                for name in filter(is_missing, rule.tools):
                    is_pattern = re.search(r"[*?[]", name)
                    if not is_pattern and (close := suggestion(name, set(known) - covered)):
                        message = f'"{name}" matches no tool.{close}'
                        problems.append(self.file.problem(["rules", number, "tools"], message))
        return problems


def load(
    path: Path, process: Mapping[str, str] = os.environ, scrub: Redactor | None = None
) -> Config:
    """Read and validate the settings. The secrets in them are added to `scrub`."""
    if not path.exists():
        fix = "`askfirst init` writes one; --config names another."
        if misnamed := next(path.parent.glob(f"{path.name}.*"), None):
            fix = f"Rename {misnamed.name}."
        raise SettingsError(f"There is no {path}. {fix}")
    file = SettingsFile(path, read_text(path))
    environment = read_environment(path.parent, process)
    scrub = scrub or Redactor()
    scrub.add(secrets_in({name: environment.get(name) or "" for name in environment.values}))
    try:
        parsed = tomllib.loads(file.text)
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(file.syntax_problem(error)) from None
    except RecursionError:
        raise SettingsError(f"{path}: its lists or tables are nested too deep.") from None
    values = _expand_variables(parsed, [], file, environment)
    source_types = SourceTypes()

    def source_class(name: str) -> type[Source[Any]]:
        return source_types.load(values["sources"][name]["type"])

    try:
        context = {"folder": path.parent.absolute(), "source_types": source_types}
        settings = Settings.model_validate(values, context=context)
    except ValidationError as error:
        explanation = file.explain(error, lambda name: source_class(name).settings_class)
        raise SettingsError(scrub(explanation)) from None
    scrub.add(client.token.get_secret_value() for client in settings.clients.values())
    found = (*_rule_problems(settings), *_api_problems(settings), *_check_problems(settings))
    if problems := [file.problem(*problem) for problem in found]:
        raise SettingsError("\n".join(problems))
    scrub.add(secret for source in settings.sources.values() for secret in source.secrets())
    scrub.add(secrets_in({"": str(settings.database)}))
    scrub.add(each.api_key.get_secret_value() for each in settings.model.endpoints if each.api_key)
    sources = {}
    for name, source_settings in settings.sources.items():
        try:
            sources[name] = source_class(name)(name, source_settings, scrub)
        except Exception as error:
            problem = f"Its `__init__` raised {type(error).__name__}: {error}"
            raise SettingsError(scrub(file.problem(["sources", name], problem))) from None
        if not hasattr(sources[name], "scrub"):
            problem = "Its `__init__` must call `super().__init__(name, settings, scrub)`"
            raise SettingsError(file.problem(["sources", name], problem))
    return Config(
        settings, environment, file, dict(process), scrub, sources, _languages(settings, file)
    )


def _languages(settings: Settings, file: SettingsFile) -> Languages:
    try:
        languages = read_languages(settings.language, settings.translations)
    except ValueError as error:
        raise SettingsError(file.problem(["translations"], str(error))) from None
    if not {settings.language, settings.language.partition("_")[0]} & set(languages.codes):
        problem = (
            f'There are no messages in "{settings.language}", only in '
            f"{', '.join(languages.codes)}. "
            f"`askfirst messages {settings.language}` prints a file to translate"
        )
        raise SettingsError(file.problem(["language"], problem))
    return languages


def _expand_variables(value: Any, key: Key, file: SettingsFile, environment: Environment) -> Any:
    """Strip each string, and replace `${NAME}` with the variable. `$${NAME}` stays as text."""

    def variable(match: re.Match[str]) -> str:
        if match[1]:
            return match[0][1:]
        if not environment.values.get(match[2]):
            raise SettingsError(file.problem(key, environment.missing_message(match[2])))
        return environment.values[match[2]]

    if isinstance(value, str):
        return _VARIABLE.sub(variable, value.strip())
    if isinstance(value, list):
        return [_expand_variables(v, [*key, n], file, environment) for n, v in enumerate(value)]
    if isinstance(value, dict):
        return {k: _expand_variables(v, [*key, k], file, environment) for k, v in value.items()}
    return value


def _rule_problems(settings: Settings) -> Iterator[tuple[Key, str]]:
    names = [rule.name for rule in settings.rules]
    for number, rule in enumerate(settings.rules):
        if rule.name and rule.name in names[:number]:
            yield ["rules", number, "name"], "An earlier rule has this name. Choose another"
        for key, people in rule.people.items():
            known = [*settings.all_roles, *([REQUESTER] if key in ("approvers", "quorum") else [])]
            for name in people:
                if name not in known and not is_id(name):
                    fix = suggestion(name, known) or " Add it under [roles]"
                    if name.startswith("@") and name[1:] not in known:
                        fix = f" For one person, give their id or email. {WHERE_IDS_ARE}"
                    yield ["rules", number, key], f'There is no role "{name}".{fix}'


def _api_problems(settings: Settings) -> Iterator[tuple[Key, str]]:
    owners: dict[str, str] = {}
    for name, client in settings.clients.items():
        if settings.api is None:
            yield ["clients", name], "A client needs an [api] table, even an empty one"
        if (owner := owners.setdefault(client.token.get_secret_value(), name)) != name:
            yield ["clients", name, "token"], f"The client {owner} has the same token"
    for name in settings.token_holders:
        if name not in settings.all_roles and not is_id(name):
            fix = suggestion(name, settings.all_roles) or " Write true, or add it under [roles]"
            yield ["api", "personal_tokens"], f'There is no role "{name}".{fix}'


def _check_problems(settings: Settings) -> Iterator[tuple[Key, str]]:
    for number, check in enumerate(settings.checks):
        for name in check.roles:
            if name not in settings.all_roles and not GROUP_ID.fullmatch(name):
                close = suggestion(name, settings.all_roles)
                yield ["checks", number, "roles"], f'There is no role "{name}".{close}'
