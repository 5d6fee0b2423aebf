"""Auditing every change of rules, roles or tools."""

from askfirst.storage.audit import Keep
from askfirst.storage.records import Json
from askfirst.storage.store import Records
from askfirst.tools.registry import Registry


async def note(
    tx: Records, settings: Json, tools: Registry, occasion: str, actor: str | None
) -> list[str]:
    """Add an entry if anything differs from the last, and say in words what does."""
    was: Json = await tx.controls.mark("governance") or {}
    old_tools: dict[str, str] = was.get("tools", {})
    # A source that is down has changed nothing.
    now_tools = {name: mark for name, mark in old_tools.items() if tools.down_source_of(name)}
    now_tools |= {tool.name: f"{tool.kind} {tool.fingerprint[:16]}" for tool in tools}
    sections = {key: value for key, value in settings.items() if was.get(key) != value}
    moves = {
        "added": {name: mark for name, mark in now_tools.items() if name not in old_tools},
        "changed": {n: mark for n, mark in now_tools.items() if old_tools.get(n, mark) != mark},
        "removed": {name: mark for name, mark in old_tools.items() if name not in now_tools},
    }
    moves = {how: named for how, named in moves.items() if named}
    if sections or moves:
        await tx.controls.set_mark("governance", settings | {"tools": now_tools})
        tx.audit.add(
            "settings changed",
            actor=actor,
            keep=Keep.ALWAYS,
            on=occasion,
            now=sections,
            tools=moves,
        )
    words = [f"Changed: {', '.join(sections)}."] if sections else []
    return words + [f"Tools {how}: {', '.join(named)}." for how, named in moves.items()]
