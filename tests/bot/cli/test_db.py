"""`askfirst db`."""

import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from askfirst.bot.cli import db
from askfirst.bot.config.loader import load
from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.slack.server import Fault
from askfirst.storage.migrations import primary_keys
from askfirst.storage.postgres import PostgresWriter
from askfirst.storage.sql import StorageError, Unavailable
from world import GENERAL, MENTION, buttons, until, words

pytestmark = pytest.mark.sqlite


def mail(to="ada@example.com"):
    return call("email_send", to=to, subject="Hello", body="Hello.")


@pytest.fixture
def settings(world, monkeypatch):
    """For commands that run in this process, whose logging they must leave alone."""
    monkeypatch.setattr(db, "load_config", lambda path: load(path, world.variables))
    return world.folder / "askfirst.toml"


@pytest.fixture
def backup(world):
    return world.folder / "backup.db"


async def refusal(command):
    with pytest.raises(StorageError) as raised:
        await command
    return str(raised.value)


def files(world):
    return {file.name: file.read_bytes() for file in world.folder.glob("*.db")} | {
        folder.name: None for folder in world.folder.glob("tmp*")
    }


async def test_a_backup_of_a_running_bot_is_one_private_file_with_every_row(world, backup):
    await world.start()
    card = await world.rita.proposes(call("check_stock", sku="KET-BLU"), mail())

    status, output = await world.command("db", "backup", "backup.db")

    assert status == 0
    assert output.startswith("Wrote backup.db.")
    for table in set(primary_keys()) - {"marks"}:
        query = f"SELECT * FROM {table}"
        assert set(world.rows(query, "backup.db")) == set(world.rows(query)), table
    assert world.rows("PRAGMA journal_mode", "backup.db") == [("delete",)]
    assert backup.stat().st_mode & 0o777 == 0o600
    await world.admin.clicks(card, "Approve")
    assert world.states == ["done", "done"]


@pytest.mark.parametrize("way", ["restore", "put in place", "restored"])
async def test_no_write_runs_again_from_an_older_copy(world, settings, backup, way, capsys):
    await world.start()
    await world.admin.runs("pause")
    await world.admin.clicks(await world.rita.proposes(mail("approved@example.com")), "Approve")
    clicked = await world.rita.proposes(mail("clicked@example.com"))
    pending = await world.rita.proposes(mail("pending@example.com"))
    as_it_was = dict(pending)
    await world.bot.workers.stop()
    await world.admin.clicks(clicked, "Approve")
    queued = await world.rita.say(GENERAL, f"{MENTION} hello")
    if way == "restored":
        world.rows(f"VACUUM INTO '{backup}'")
    else:
        await db.back_up(settings, backup)
    await world.start()
    await world.admin.runs("resume")
    await world.admin.clicks(pending, "Approve")
    await world.stop()
    asked = len(world.gemini.requests)

    if way == "restore":
        await db.restore_backup(settings, backup)
        (kept,) = world.folder.glob("askfirst.db.before-*[0-9]")
        assert str(kept) in capsys.readouterr().out
        assert world.rows("SELECT state FROM calls", kept.name) == [("done",)] * 3
    else:
        shutil.copy(backup, world.folder / "askfirst.db")
    if way == "restored":
        await db.restored(settings)
    await world.start()
    await world.admin.runs("resume")
    await world.admin.clicks(as_it_was, "Approve")

    assert world.states == ["unknown"] * 3
    assert len(world.smtp.mails) == 3
    assert len(world.gemini.requests) == asked
    assert "restored from a backup" in world.answers(queued)[-1]
    assert len(world.cards()) == 3
    assert "restored from a backup" in words(pending)
    assert "#3" in await world.admin.runs("pending")
    await world.rita.asks("and now?", "Still here.", thread=world.root_of(pending))
    assert world.answers(world.root_of(pending))[-1] == "Still here."


async def test_a_restored_bot_repeats_no_post_and_no_undo(world, settings, backup):
    await world.start()
    card = await world.rita.proposes(call("delete_customer", customer_id=4))
    await world.admin.clicks(card, "Approve")
    world.rows("UPDATE calls SET can_undo = TRUE")
    world.slack.faults["chat.postMessage"].append(Fault(retry_after=300))
    thread = await world.rita.asks("hi", "Once.")
    await db.back_up(settings, backup)
    await world.later(seconds=301)
    await world.stop()

    await db.restore_backup(settings, backup)
    await world.start()
    await world.later(seconds=1)

    assert world.answers(thread) == ["Once."]
    assert world.rows("SELECT can_undo FROM calls") == [(0,)]


async def test_a_bad_backup_is_refused_by_name_and_changes_nothing(world, settings, backup):
    await world.start()
    await world.rita.proposes(mail())
    await db.back_up(settings, backup)
    assert "Stop it first" in await refusal(db.restore_backup(settings, backup))
    await world.stop()
    whole = backup.read_bytes()
    bad = {"text.db": b"not a database", "empty.db": b"", "half.db": whole[: len(whole) // 2]}
    for name, content in (bad | {"altered.db": whole, "newer.db": whole}).items():
        (world.folder / name).write_bytes(content)
    world.rows("UPDATE audit_content SET content = '{}'", "altered.db")
    world.rows("UPDATE askfirst_migrations SET version = version + 99", "newer.db")
    before = files(world)

    for name, why in {
        "missing.db": "There is no file",
        "text.db": "was not restored: file is not a database",
        "empty.db": "was not restored: it is empty",
        "half.db": "was not restored: database disk image is malformed",
        "altered.db": "was not restored: entry 1 of its log",
        "newer.db": "Upgrade askfirst",
        "shop.db": "another program's tables",
    }.items():
        told = await refusal(db.restore_backup(settings, world.folder / name))
        assert name in told
        assert why in told

    assert files(world) == before
    assert not list(world.folder.glob("*.before-*"))


async def test_a_backup_overwrites_nothing_and_needs_something_to_copy(world, settings, backup):
    world.configure()
    assert "stored nothing yet" in await refusal(db.back_up(settings, backup))
    assert "Is `database` right?" in await refusal(db.restored(settings))
    assert files(world) == {}
    await world.start()
    assert "there already" in await refusal(db.back_up(settings, world.folder / "shop.db"))
    told = await refusal(db.back_up(settings, world.folder / "nowhere" / "backup.db"))
    assert told.startswith("No backup was written")
    assert "nowhere: No such file" in told


@pytest.mark.skipif(sys.platform != "linux", reason="it limits the size of a process's files")
async def test_a_disk_that_fills_at_the_last_moment_leaves_no_backup(world, settings, backup):
    await world.start()
    await world.rita.asks("hi")
    await world.stop()
    # The write-ahead log fits in the limit, and the file that it is folded into does not.
    script = (
        "import resource\nfrom askfirst.bot.cli import main\nfrom askfirst.storage import sqlite\n"
        "close = sqlite.SqliteStore.close\n"
        "async def fill(store):\n"
        "    await close(store)\n"
        f"    resource.setrlimit({resource.RLIMIT_FSIZE}, (50_000, 50_000))\n"
        "sqlite.SqliteStore.close = fill\nmain()"
    )
    command = [sys.executable, "-c", script, "db", "backup", "backup.db"]
    ran = subprocess.run(command, cwd=world.folder, capture_output=True, text=True, timeout=60)
    assert ran.returncode == 1
    assert ran.stderr.startswith("No backup was written")
    assert files(world).keys() == {"askfirst.db", "shop.db"}


async def test_a_restore_makes_its_folder_follows_a_link_and_keeps_all_that_it_replaces(
    world, settings, backup, monkeypatch
):
    await world.start()
    await db.back_up(settings, backup)
    await world.stop()
    (link := world.folder / "link.db").symlink_to(world.folder / "new" / "real.db")
    world.configure(top='database = "link.db"')
    monkeypatch.setattr(db.time, "strftime", lambda pattern: "1")
    for _ in range(3):
        await db.restore_backup(settings, backup)
    assert link.is_symlink()
    assert len(list(world.folder.glob("new/real.db.before-*"))) == 2
    with closing(sqlite3.connect(link)) as restored:
        assert ("restored",) in restored.execute("SELECT event FROM audit").fetchall()


async def test_a_copy_to_postgres_keeps_pending_approvals_and_retires_the_file(
    world, settings, backup, postgres
):
    url = postgres.url(name := postgres.new_database())
    await world.start()
    await world.rita.asks("read this", "Read.", files={"notes.txt": b"100% of it?"})
    card = await world.rita.proposes(call("check_stock", sku="KET-BLU"), mail())
    assert "Stop it first" in await refusal(db.move(settings, url))
    await world.stop()
    assert "postgresql://" in await refusal(db.move(settings, "mysql://127.0.0.1/bot"))
    told = await refusal(db.move(settings, postgres.url("missing")))
    assert "does not exist" in told
    assert "tester-password" not in told

    await db.move(settings, url)

    assert "copied elsewhere" in await refusal(world.start())
    assert "copied elsewhere" in await refusal(db.move(settings, url))
    world.postgres, world.database = postgres, name
    await world.start()
    await world.admin.clicks(card, "Approve")
    await until(lambda: world.answers(world.root_of(card)))
    assert len(world.smtp.mails) == 1
    assert buttons(card) == []
    await world.rita.proposes(mail("next@example.com"))
    assert world.states == ["done", "done", "pending"]

    await db.back_up(settings, backup)
    await world.stop()
    assert "in use already" in await refusal(db.restore_backup(settings, backup))
    world.configure(top=f'database = "{postgres.url(fresh := postgres.new_database())}"')
    await db.restore_backup(settings, backup)
    with postgres.connect(fresh) as connection:
        states = connection.execute("SELECT state FROM calls ORDER BY id").fetchall()
    assert states == [("done",), ("done",), ("unknown",)]


async def test_a_copy_whose_commit_fails_can_be_made_again(world, settings, postgres, monkeypatch):
    commit = PostgresWriter.commit

    async def fail_once_marked(connection, wakes):
        if world.rows("SELECT 1 FROM marks WHERE name = 'standing'"):
            raise Unavailable("the connection is lost")
        await commit(connection, wakes)

    url = postgres.url(name := postgres.new_database())
    await world.start()
    await world.rita.proposes(mail())
    await world.stop()
    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(PostgresWriter, "commit", fail_once_marked)
        await db.move(settings, url)
    assert "cut short" in await refusal(world.start())
    assert "cut short" in await refusal(db.move(settings, postgres.url("elsewhere")))

    await db.move(settings, url)
    world.postgres, world.database = postgres, name
    await world.start()
    assert world.states == ["pending"]


async def test_a_copy_to_postgres_keeps_schedules_and_later_writes(world, settings, postgres):
    daily = '[schedules.daily]\ncron = "0 9 * * *"\nuser = "URITA"\ntool = "search_products"\n'
    arguments = mail()["functionCall"]["args"]
    later = call(
        "askfirst_run_later", at="2027-02-02T09:00Z", tool="email_send", arguments=arguments
    )
    world.set_clock("2027-02-01T08:00")
    await world.start(daily)
    await world.admin.clicks(await world.rita.proposes(later), "Approve")
    await world.reaches("2027-02-01T09:00")
    await world.stop()
    await db.move(settings, postgres.url(name := postgres.new_database()))

    world.postgres, world.database = postgres, name
    await world.start(daily)
    await world.later()
    assert world.states == ["approved", "done"]
    await world.reaches("2027-02-02T09:00")
    assert world.states == ["done"] * 3
