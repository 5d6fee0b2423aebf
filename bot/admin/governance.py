"""Auditing every change of rules, roles or tools."""

from askfirst.storage.audit import Keep
from askfirst.storage.records import Json
from askfirst.storage.store import Records
from askfirst.tools.registry import Registry


async def audit_changes(
    tx: Records, settings: Json, tools: Registry, occasion: str, actor: str | None
) -> list[str]:
    """Add an entry if anything has changed since the last one, and describe the changes."""
    previous: Json = await tx.controls.marker("governance") or {}
    old: dict[str, str] = previous.get("tools", {})
    # The tools of a source that is down do not count as removed.
    current = {name: digest for name, digest in old.items() if tools.down_source_of(name)}
    current |= {tool.name: f"{tool.kind} {tool.fingerprint[:16]}" for tool in tools}
    sections = {key: value for key, value in settings.items() if previous.get(key) != value}
    changes = {
        "added": {name: digest for name, digest in current.items() if name not in old},
        "changed": {name: new for name, new in current.items() if old.get(name, new) != new},
        "removed": {name: digest for name, digest in old.items() if name not in current},
    }
    changes = {how: named for how, named in changes.items() if named}
    if sections or changes:
        await tx.controls.set_marker("governance", settings | {"tools": current})
        content: Json = {"on": occasion, "now": sections, "tools": changes}
        tx.audit.add("settings changed", actor=actor, keep=Keep.ALWAYS, **content)
    lines = [f"Changed: {', '.join(sections)}."] if sections else []
    return lines + [f"Tools {how}: {', '.join(named)}." for how, named in changes.items()]
