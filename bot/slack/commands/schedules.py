"""`/askfirst schedules`, and the same list and buttons in App Home."""

from contextlib import suppress
from dataclasses import dataclass

from askfirst.bot.admin.controls import CommandError
from askfirst.bot.approvals.people import EMAIL, Person, Roles, Unreachable
from askfirst.bot.schedules import manage, times
from askfirst.bot.schedules.personal import short_name
from askfirst.bot.slack.blocks import (
    button,
    context,
    header,
    local_time,
    plain,
    section,
    sections,
)
from askfirst.bot.slack.commands.invocation import Invocation
from askfirst.bot.slack.manifest import COMMAND
from askfirst.bot.slack.text import escape, shorten
from askfirst.language import N_, tr
from askfirst.storage.reasons import Code
from askfirst.storage.records import Json
from askfirst.storage.schedules import Schedule
from askfirst.storage.store import Store
from askfirst.tools.registry import suggestion

VERBS = ("run", "pause", "resume", "delete")
USAGE = f"schedules [{'|'.join(VERBS)} NAME]"
ACTION = "schedule_"  # and a verb: the id of a button
PAGE, IN_HOME = 20, 10
_NONE = N_('There are no schedules. To make one, ask: "every Monday at nine, send me…".')


@dataclass(frozen=True)
class ScheduleCommands:
    store: Store
    roles: Roles

    async def run(self, command: Invocation) -> list[Json]:
        words = command.arguments.replace("`", "").split()
        if len(words) == 2 and words[0].lower() in VERBS:
            return [section(await self._act(command.person, words[0].lower(), words[1]))]
        if " ".join(words).lower() not in ("", "list"):
            raise CommandError(tr("Write {command} {usage}.", command=COMMAND, usage=USAGE))
        person, skip = command.person, (command.page - 1) * PAGE
        if command.may_audit:
            found = await self.store.read.schedules.page(PAGE + 1, skip)
        else:
            found = (await self._own(person))[skip : skip + PAGE + 1]
        lines = [f"{await self._describe(each, person)}\n" for each in found[:PAGE]]
        usage = [context(f"`{COMMAND} {USAGE}`")] if lines else [section(tr(_NONE))]
        return [*sections(lines), *usage, *command.next_page_hint(len(found) > PAGE)]

    async def in_home(self, person: Person) -> list[Json]:
        """A person's own, and for an admin those in the settings too."""
        found = {each.name: each for each in await self._own(person)}
        with suppress(Unreachable):
            if await self.roles.is_admin(person):
                first = await self.store.read.schedules.page(IN_HOME + 1)
                found |= {each.name: each for each in first if not each.definition.is_personal}
        drawn = [header(tr("Schedules"))] if found else []
        for each in list(found.values())[:IN_HOME]:
            drawn += [section(await self._describe(each, person)), _buttons(each)]
        more = (
            [context(tr("There are more: `{command} schedules`", command=COMMAND))]
            if len(found) > IN_HOME
            else []
        )
        return drawn + more

    async def click(self, user_id: str, action_id: str, value: str) -> None:
        """The change is committed before the click is acknowledged."""
        verb, (firings, _, name) = action_id.removeprefix(ACTION), value.partition(":")
        problem = ""
        try:
            await self._act(await self.roles.directory.person(user_id), verb, name, firings)
        except (CommandError, Unreachable) as error:
            problem = str(error)
        async with self.store.write() as tx:
            await tx.outbox.redraw_home(user_id)
            if problem:
                await tx.outbox.reply(user_id, problem)

    async def _act(self, person: Person, verb: str, typed: str, firings: str = "") -> str:
        """With `firings`, it fires only if it has not since its button was drawn."""
        name = await self._name_within_reach(person, typed)
        try:
            async with self.store.write() as tx:
                if (schedule := await tx.schedules.find(name)) is None:
                    raise manage.CannotChange(tr("It has just been removed."))
                if verb == "run":
                    if firings not in ("", str(schedule.firings)):
                        raise manage.CannotChange(
                            tr("It has just run. Click again to run it again.")
                        )
                    await manage.fire_now(tx, schedule, person.id)
                    return tr(
                        "`{name}` is running now, and answers in {place}.",
                        name=name,
                        place=_place(schedule),
                    )
                if verb == "pause":
                    await manage.pause(tx, schedule, Code.SCHEDULE_PAUSED_BY_PERSON(), person.id)
                    done = tr("`{name}` is paused.", name=name)
                elif verb == "resume":
                    resumed = await manage.resume(tx, schedule, person.id)
                    done = tr(
                        "`{name}` next runs {time}.",
                        name=name,
                        time=local_time(resumed.next_at or 0),
                    )
                else:
                    await manage.delete(tx, schedule, person.id)
                    done = tr("`{name}` is deleted.", name=name)
                open_id = await tx.schedules.open_request(name)
        except manage.CannotChange as error:
            raise CommandError(
                tr("{name} was left as it is. {error}", name=name, error=error)
            ) from None
        if open_id:
            done += " " + tr("Its request #{open_id} is still open, on its card.", open_id=open_id)
        return done

    async def _name_within_reach(self, person: Person, typed: str) -> str:
        """Their own, or for an admin anyone's."""
        if not self.roles.access.may_ask(person):
            raise CommandError(str(Code.OUTSIDER()))
        own = [each.name for each in await self._own(person)]
        exact = await self.store.read.schedules.find(typed)
        if exact and (typed in own or await self.roles.is_admin(person)):
            return typed
        if len(named := [name for name in own if short_name(name) == typed.lower()]) == 1:
            return named[0]
        close = suggestion(typed, own) or " " + tr(
            "{command} schedules lists them.", command=COMMAND
        )
        raise CommandError(
            tr(
                "You have no schedule called {typed}.{suggestion}",
                typed=shorten(typed, 60),
                suggestion=close,
            )
        )

    async def _own(self, person: Person) -> list[Schedule]:
        return await self.store.read.schedules.owned_by(person.id, person.email)

    async def _describe(self, schedule: Schedule, viewer: Person) -> str:
        """What a person's own schedule asks is for them alone, as their messages are."""
        definition = schedule.definition
        owner = definition.owner
        whose = escape(owner) if EMAIL.fullmatch(owner) else f"<@{owner}>"
        when = escape(f"{shorten(times.in_words(definition.cron), 300)} ({definition.timezone})")
        lines = [
            tr(
                "*`{name}`* of {whose}: {when}, in {place}",
                name=schedule.name,
                whose=whose,
                when=when,
                place=_place(schedule),
            )
        ]
        if owner == viewer.id or not definition.is_personal:
            what = " ".join(definition.ask.split()) or tr("Calls {tool}.", tool=definition.tool)
            lines.append(escape(shorten(what, 200)))
        if schedule.pause:
            lines.append(tr("⏸️ *Paused.* {pause}", pause=schedule.pause))
        elif open_id := await self.store.read.schedules.open_request(schedule.name):
            lines.append(
                tr("It does not run while its request #{open_id} is open.", open_id=open_id)
            )
        elif schedule.next_at:
            failures = (
                " " + tr("Failures in a row: {failures}.", failures=schedule.failures)
                if schedule.failures
                else ""
            )
            lines.append(tr("Next: {time}.", time=local_time(schedule.next_at)) + failures)
        return "\n".join(lines)


def _place(schedule: Schedule) -> str:
    channel_id = schedule.definition.channel_id
    return f"<#{channel_id}>" if channel_id[:1] not in ("", "D") else tr("a direct message")


def _buttons(schedule: Schedule) -> Json:
    value, switch = f"{schedule.firings}:{schedule.name}", "resume" if schedule.pause else "pause"
    elements = [
        button(tr("Run now"), f"{ACTION}run", value),
        button(tr("Resume") if schedule.pause else tr("Pause"), ACTION + switch, value),
    ]
    if schedule.definition.is_personal:  # In a menu, so that a double tap cannot delete two.
        option = {"text": plain(tr("Delete")), "value": value}
        elements.append({"type": "overflow", "action_id": f"{ACTION}delete", "options": [option]})
    return {"type": "actions", "elements": elements}
