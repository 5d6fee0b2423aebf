"""The shop's helpdesk: a database with no tools of its own, for one-off changes. It is made up."""

import sqlite3
from contextlib import closing
from pathlib import Path

FILE = "helpdesk.db"
TICKETS = """
SELECT id, subject, status, (SELECT COUNT(*) FROM replies WHERE ticket_id = t.id) AS replies
FROM tickets t ORDER BY id
"""
_SEED = """
CREATE TABLE tickets (id INTEGER PRIMARY KEY, subject TEXT NOT NULL, status TEXT NOT NULL);
CREATE TABLE replies (
    id INTEGER PRIMARY KEY, ticket_id INTEGER NOT NULL REFERENCES tickets ON DELETE CASCADE,
    subject TEXT NOT NULL
);
CREATE TABLE attachments (
    id INTEGER PRIMARY KEY, reply_id INTEGER NOT NULL REFERENCES replies ON DELETE CASCADE,
    file TEXT NOT NULL
);
INSERT INTO tickets VALUES
    (1, 'Chipped mug', 'open'), (2, 'Late kettle', 'waiting'), (3, 'Wrong invoice', 'open'),
    (4, 'Dented grinder', 'open');
INSERT INTO replies VALUES
    (1, 1, 'A new mug is on its way'), (2, 4, 'Could you send a photo?'),
    (3, 4, 'Here are three photos');
INSERT INTO attachments VALUES (1, 3, 'front.jpg'), (2, 3, 'side.jpg'), (3, 3, 'box.jpg');
"""


def seed(folder: Path) -> None:
    with closing(sqlite3.connect(folder / FILE)) as connection:
        connection.executescript(_SEED)
