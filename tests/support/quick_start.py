"""Remembers what is the same at every start of the bot, since most tests start one."""

import sys
import tempfile
from functools import cache
from pathlib import Path

import trustme

from askfirst.storage import migrations
from askfirst.tools import functions
from askfirst.tools.sources import plugins

_ROOT = str(Path(functions.__file__).parent.parent)
_statements = cache(migrations.statements)
_without_card_options = cache(functions._without_card_options)
_read_source, _find_entry_points = functions._source_code, plugins.entry_points
_sources = {}


def apply(monkeypatch, folder):
    monkeypatch.setattr(migrations, "statements", _statements)
    monkeypatch.setattr(functions, "_without_card_options", _without_card_options)
    monkeypatch.setattr(functions, "_source_code", _source_code)
    monkeypatch.setattr(plugins, "entry_points", lambda group: _entry_points(group, *sys.path))
    # Loopback needs no certificate authorities, and the usual list is slow to load.
    monkeypatch.setenv("SSL_CERT_DIR", str(folder))
    monkeypatch.setenv("SSL_CERT_FILE", _one_authority().name)


@cache
def _one_authority():
    file = tempfile.NamedTemporaryFile(suffix=".pem")  # noqa: SIM115
    trustme.CA().cert_pem.write_to_path(file.name)
    return file


def _source_code(function):
    """A test's own tool file can change, so only the project's files are remembered."""
    code = getattr(function, "__code__", None)
    if not code or not code.co_filename.startswith(_ROOT) or hasattr(function, "__wrapped__"):
        return _read_source(function)
    if (key := (code.co_filename, code.co_firstlineno)) not in _sources:
        _sources[key] = _read_source(function)
    return _sources[key]


def _entry_points(group, *path):
    """A tool file's folder joins the path, and holds no package."""
    return _cached_entry_points(group, tuple(each for each in path if _has_packages(each)))


@cache
def _has_packages(folder):
    return any(Path(folder).glob("*.dist-info"))


@cache
def _cached_entry_points(group, folders):
    return _find_entry_points(group=group)
