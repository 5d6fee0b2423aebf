"""Real servers on loopback, for the tests to use."""

import atexit
import getpass
import glob
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pymysql
import pytest


def require(program, package):
    if not program:
        skip_or_fail = pytest.fail if os.environ.get("CI") else pytest.skip
        skip_or_fail(f"This needs a program that is missing. On Debian: apt-get install {package}")
    return program


def reserved_port():
    """A port that refuses connections until a server is started on it, and that nothing else gets.

    Linux hands out no port that is bound, but lets a server bind it again while nobody listens.
    """
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    port = holder.getsockname()[1]
    if sys.platform == "linux":
        atexit.register(holder.close)
    else:
        holder.close()
    return port


def patiently(attempt, errors, seconds=60):
    deadline = time.monotonic() + seconds
    while True:
        try:
            return attempt()
        except errors:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


class Server:
    """A database server in a temporary folder. Neither kind will run as root."""

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="askfirst-server-"))
        self.user = "nobody" if os.getuid() == 0 else getpass.getuser()
        shutil.chown(self.folder, self.user)
        self.port = reserved_port()
        assert self.launch(*self.initialising()).wait() == 0, (self.folder / "log").read_text()
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)

    def launch(self, *command):
        with (self.folder / "log").open("a") as log:
            user = self.user if os.getuid() == 0 else None
            return subprocess.Popen(command, cwd=self.folder, user=user, stdout=log, stderr=log)

    def start(self):
        self.process = self.launch(*self.serving())
        patiently(self.connect, (psycopg.OperationalError, pymysql.OperationalError)).close()

    def stop(self):
        self.process.send_signal(self.STOP)
        self.process.wait(60)

    def new_database(self):
        name = f"test_{secrets.token_hex(6)}"
        with self.connect() as connection:
            connection.cursor().execute(f"CREATE DATABASE {name}")
        return name


class Postgres(Server):
    STOP = signal.SIGQUIT

    def __init__(self, *, durable=False):
        found = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"))  # noqa: PTH207
        self.programs = Path(
            require(found[-1] if found else shutil.which("initdb"), "postgresql")
        ).parent
        self.durable = durable

    def initialising(self):
        return self.programs / "initdb", "-D", "data", "-U", "tester", "-E", "UTF8", "--no-sync"

    def serving(self):
        where = ("-h", "127.0.0.1", "-p", str(self.port), "-k", "")
        return self.programs / "postgres", "-D", "data", *where, *([] if self.durable else ["-F"])

    def url(self, name):
        return f"postgresql://tester:tester-password@127.0.0.1:{self.port}/{name}"

    def connect(self, name="postgres"):
        return psycopg.connect(self.url(name), autocommit=True)


class MariaDb(Server):
    STOP = signal.SIGKILL

    def __init__(self):
        path = f"{os.environ['PATH']}:/usr/sbin"
        self.program = require(shutil.which("mariadbd", path=path), "mariadb-server")

    def options(self):
        return "--no-defaults", f"--datadir={self.folder}/data", "--innodb-log-file-size=8M"

    def initialising(self):
        setup = ("--auth-root-authentication-method=normal", "--skip-test-db")
        return "mariadb-install-db", *self.options(), *setup

    def serving(self):
        where = ("--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.folder}/s")
        return self.program, *self.options(), *where, "--character-set-server=utf8mb4"

    def url(self, name):
        return f"mysql://root@127.0.0.1:{self.port}/{name}"

    def connect(self, name=None):
        where = {"host": "127.0.0.1", "port": self.port, "user": "root", "database": name}
        return pymysql.connect(**where, autocommit=True, ssl_disabled=True)


@contextmanager
def script(name, port):
    """One of the programs beside this file, once it listens."""
    process = subprocess.Popen([sys.executable, Path(__file__).with_name(name), str(port)])
    try:
        patiently(lambda: socket.create_connection(("127.0.0.1", port)), OSError).close()
        yield process
    finally:
        process.kill()
        process.wait()
