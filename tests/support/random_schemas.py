"""Seeded random tables with foreign keys, their rows, and statements that change them."""

from dataclasses import dataclass, field

ACTIONS = ("CASCADE", "CASCADE", "CASCADE", "SET NULL", "SET NULL", "RESTRICT")
VALUES = {
    "name": ("VARCHAR(30)", ["'Zoë'", "'100%'", "'a''b'", "''", "' x'", "'007'", "NULL"]),
    "amount": ("NUMERIC(8, 2)", ["0", "1.5", "-20.25", "999.99", "NULL"]),
    "n": ("INTEGER", ["0", "1", "2", "3", "NULL"]),
    "due": ("DATE", ["'2027-01-31'", "'1999-12-01'", "NULL"]),
    "ratio": ("DOUBLE PRECISION", ["0.1", "1e-7", "2.5", "NULL"]),
    "secret": ("VARCHAR(30)", ["'SECRET-1'", "'SECRET-2'", "NULL"]),
}
SETTINGS = {
    "name": ["'new'", "NULL", "upper(name)", "'50%'"],
    "amount": ["amount + 1", "amount * 1.333", "5", "'7.5'"],
    "n": ["n + 1", "7", "-1"],
    "due": ["'2030-02-03'", "NULL"],
    "ratio": ["ratio / 3", "2"],
}


@dataclass
class Link:
    columns: list
    parent: "Table"
    on_delete: str
    on_update: str


@dataclass
class Table:
    name: str
    key: list
    values: list
    links: list = field(default_factory=list)
    rows: list = field(default_factory=list)

    @property
    def columns(self):
        linked = [column for link in self.links for column in link.columns]
        return list(dict.fromkeys([*self.key, *linked, *self.values]))

    def definition(self):
        parts = [f"{name} {VALUES.get(name, ['INTEGER'])[0]}" for name in self.columns]
        parts += [f"PRIMARY KEY ({', '.join(self.key)})"] if self.key else []
        parts += [
            f"FOREIGN KEY ({', '.join(link.columns)}) REFERENCES {link.parent.name} "
            f"({', '.join(link.parent.key)}) ON DELETE {link.on_delete} ON UPDATE {link.on_update}"
            for link in self.links
        ]
        return f"CREATE TABLE {self.name} ({', '.join(parts)})"


def schema(random, prefix):
    """The tables, and the statements that create and fill them."""
    tables, script = [], []
    for number in range(random.randint(2, 6)):
        key = random.choice([["id"], ["id"], ["id"], ["id", "part"], []]) if tables else ["id"]
        values = [*random.sample(list(SETTINGS), random.randint(1, 4)), "secret"]
        table = Table(f"{prefix}{number}", key, values)
        parents = [each for each in (*tables, table) if each.key]
        for index in range(random.choice([1, 1, 2]) if tables else random.randint(0, 1)):
            parent = random.choice(parents)
            columns = [f"to{index}_{name}" for name in parent.key]
            # InnoDB refuses an update that cascades to its own table.
            on_update = "RESTRICT" if parent is table else random.choice(ACTIONS)
            link = Link(columns, parent, random.choice(ACTIONS), on_update)
            if not index and key and parent is not table and random.random() < 0.25:
                table.key, link.on_delete, link.on_update = [*columns, *key], "CASCADE", "CASCADE"
                parents.remove(table)
            table.links.append(link)
        script.append(table.definition())
        for row_id in range(1, random.randint(4, 9)):
            script.append(_insert(table, [row := _row(random, table, row_id)], table.columns))
            table.rows.append(row)
        if not key:
            script.append(script[-1])  # two equal rows
        tables.append(table)
    return tables, script


def statement(random, tables, *, joins):
    table = random.choice([tables[0], *(each for each in tables if each.key)])
    ids = ", ".join(str(random.randint(1, 7)) for _ in range(random.randint(1, 3)))
    other = random.choice([each for each in tables if each.key])
    where = random.choice(
        [
            f"id IN ({ids})",
            f"id IN ({ids})",
            f"id > {random.randint(1, 5)}",
            f"{table.values[0]} IS NOT NULL AND id < 4",
            f"id IN (SELECT id + 1 FROM {other.name} WHERE id < 3)"
            if other is not table
            else "id = 2",
        ]
    )
    columns = random.sample(table.values[:-1], random.randint(1, len(table.values) - 1))
    assignments = ", ".join(f"{name} = {random.choice(SETTINGS[name])}" for name in columns)
    visible = table.columns[:-1]
    new = [
        _row(random, table, row_id) for row_id in random.sample(range(20, 90), random.randint(1, 3))
    ]
    choices = [
        *[f"DELETE FROM {table.name} WHERE {where}"] * 3,
        *[f"UPDATE {table.name} SET {assignments} WHERE {where}"] * 2,
        f"UPDATE {table.name} SET id = id + 100 WHERE {where}",
        _insert(table, new, visible),
    ]
    for link in table.links:
        target = random.choice(link.parent.rows)
        pairs = zip(link.columns, link.parent.key, strict=True)
        moves = ", ".join(f"{own} = {target[theirs]}" for own, theirs in pairs)
        choices.append(f"UPDATE {table.name} SET {moves} WHERE {where}")
    if joins:
        upsert = _insert(table, [*new, random.choice(table.rows)], visible)
        constant = f"{columns[0]} = {VALUES[columns[0]][1][0]}"
        if joins == "mariadb":
            choices.append(f"{upsert} ON DUPLICATE KEY UPDATE {constant}")
            choices.append(
                f"UPDATE {table.name} t JOIN {other.name} o ON o.id = t.id + 1 SET t.{constant}"
            )
        else:
            choices.append(
                f"{upsert} ON CONFLICT ({', '.join(table.key)}) DO UPDATE SET {constant}"
            )
            choices.append(
                f"UPDATE {table.name} AS t SET {constant} FROM {other.name} o WHERE o.id = t.id + 1"
            )
    return random.choice(choices)


def _row(random, table, row_id):
    row = {"id": row_id, "part": random.randint(1, 2)}
    for link in table.links:
        is_optional = link.columns[0] not in table.key
        candidates = [*link.parent.rows * 3, *([None] if is_optional else [])]
        parent = random.choice(candidates)
        for own, theirs in zip(link.columns, link.parent.key, strict=True):
            row[own] = parent[theirs] if parent else "NULL"
    return row | {name: random.choice(VALUES[name][1]) for name in table.values}


def _insert(table, rows, columns):
    values = ", ".join(f"({', '.join(str(row[name]) for name in columns)})" for row in rows)
    return f"INSERT INTO {table.name} ({', '.join(columns)}) VALUES {values}"
