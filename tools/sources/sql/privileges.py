"""What the database user can read beyond what the settings list."""

from collections.abc import Collection, Sequence

from askfirst.tools.sources.sql.catalog import Table
from askfirst.tools.sources.sql.sessions import Session

_MAX_NAMES = 10
# A partition counts as its parent. An extension's own tables are left out.
_READABLE_COLUMNS = {
    "postgres": """
        SELECT DISTINCT n.nspname, root.relname, a.attname
        FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
        JOIN pg_class root ON root.oid = COALESCE(pg_partition_root(c.oid), c.oid)
        JOIN pg_namespace n ON n.oid = root.relnamespace
        WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND a.attnum > 0 AND NOT a.attisdropped
          AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
          AND has_schema_privilege(c.relnamespace, 'USAGE')
          AND has_column_privilege(c.oid, a.attnum, 'SELECT')
          AND c.oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e')
    """,
    "mysql": """
        SELECT table_schema, table_name, column_name FROM information_schema.columns
        WHERE FIND_IN_SET('select', privileges)
          AND table_schema NOT IN ('information_schema', 'performance_schema', 'sys')
    """,
}


def excess_privileges(
    session: Session, default_schema: str | None, tables: Sequence[Table], named: Collection[str]
) -> list[str]:
    """Warnings. `named` holds the columns, in lower case, that the operator's statements name."""
    if session.dialect == "sqlite":
        return []  # it has no users
    used = {(table.schema or default_schema, table.name): table for table in tables}
    unlisted, hidden = set(), set()
    for schema, name, column in session.run(_READABLE_COLUMNS[session.dialect]).fetchall():
        table = used.get((schema, name))
        if table is None:
            is_elsewhere = schema != default_schema
            unlisted.add((is_elsewhere, f"{schema}.{name}" if is_elsewhere else name))
        elif column in table.hidden and column.lower() not in named:
            hidden.add(f"{table.title}.{column}")
    warnings = []
    if session.dialect == "postgres" and session.run("SHOW is_superuser").fetchone() == ("on",):
        warnings.append("The database user is a superuser. Connect as a user with only grants.")
    if unlisted:
        names = _short_list([title for _, title in sorted(unlisted)])
        warnings.append(
            f"The database user can read tables that the settings do not list: {names}. "
            "Revoke SELECT on them."
        )
    if hidden:
        warnings.append(
            f"The database user can read hidden columns: {_short_list(sorted(hidden))}. "
            "Grant SELECT on the other columns only."
        )
    return warnings


def _short_list(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_NAMES} more" if len(names) > _MAX_NAMES else ""
    return ", ".join(names[:_MAX_NAMES]) + more
