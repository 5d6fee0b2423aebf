"""Sheets as they are uploaded, stored, and read for a tool."""

import io

import openpyxl

from askfirst.bot.slack.inbound.attachments import read_file
from askfirst.tools.sheets.grid import Grid
from askfirst.tools.sheets.layout import find_table
from askfirst.tools.sheets.mapping import read_rows

TEXT, WHOLE, NUMBER = {"type": "string"}, {"type": "integer"}, {"type": "number"}
DECIMAL = {"anyOf": [NUMBER, TEXT]}
DATE = TEXT | {"format": "date"}


def read(data, *, fixed=None, percent=None, headings=None, **fields):
    """Each keyword is a parameter, and the heading of its column. ¦ separates lines."""
    if isinstance(data, str):
        data = "\n".join(line.strip(" ") for line in data.split("¦")).encode()
    piece = read_file("p.xlsx" if data.startswith(b"PK\3") else "p.csv", "", data, "U1")[0]
    columns = {name: name for name in fields} | (headings or {})
    schema = {"properties": fields | dict.fromkeys(fixed or (), TEXT)}
    sheet = find_table(Grid.loads(piece.data), columns.values())
    return read_rows(sheet, schema, columns, fixed or {}, percent)


def values(reading):
    """By row number: its values, or why it is rejected."""
    return {row.number: row.problem or list(row.arguments.values()) for row in reading.rows}


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()
