"""Run by test_durability.py: each function does its harm in a process of its own."""

import itertools
import os
import random
import resource
import signal
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

from fsl_desktop.errors import ProjectError
from fsl_desktop.project import edits
from fsl_desktop.project.project import Project
from fsl_desktop.project.storage import migrations

PICTURES = 5


def edit(project, number):
    pictures = [f"{number} {each}".encode().ljust(3000) for each in range(PICTURES)]
    project.apply(edits.add_examples(project, {str(number): pictures}))


def kills(path):
    """After each kill, prints the edits acknowledged, those on disk, and if one was cut short."""
    rng, acknowledged = random.Random(0), 0
    for _ in range(100):
        reading, writing = os.pipe()
        if not (child := os.fork()):
            project = Project.open(path)
            os.write(writing, b"s")
            while True:
                edit(project, len(project.classes))
                os.write(writing, b"+")
        os.close(writing)
        with os.fdopen(reading, "rb", 0) as replies:
            acknowledged += sum(replies.read(1) == b"+" for _ in range(rng.randint(1, 2)))
            time.sleep(rng.uniform(0, 0.01))
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            acknowledged += len(replies.read())
        midway = Path(f"{path}-journal").exists()
        with closing(Project.open(path)) as project:
            count = len(project.classes)
            assert [each.name for each in project.classes.values()] == list(map(str, range(count)))
            assert len(project.decisions) == len(project.store.keys("copies")) == PICTURES * count
        print(acknowledged, count, int(midway), flush=True)
        acknowledged = count


def killed_migrations(path):
    """Kills a migration after ever more steps of SQLite, and prints what each kill left."""
    original = path.read_bytes()
    with closing(Project.open_copy(path)) as whole:
        expected = whole.decisions, whole.classes, whole.settings, list(whole.store.rows("weights"))
    for steps in itertools.count(1, 60):
        path.write_bytes(original)
        if not (child := os.fork()):
            migrate_for(path, steps)
        was_killed = bool(os.waitpid(child, 0)[1])
        was_spilled = path.read_bytes() != original
        with closing(sqlite3.connect(path)) as database:
            [version] = database.execute("PRAGMA user_version").fetchone()
        with closing(Project.open(path)) as found:
            assert expected == (
                found.decisions,
                found.classes,
                found.settings,
                list(found.store.rows("weights")),
            )
        assert path.with_suffix(".v1-backup.fsl").read_bytes() == original
        print(version, int(was_spilled), flush=True)
        if not was_killed:
            return


def migrate_for(path, steps):
    migrate, taken = migrations.migrate, itertools.count()

    def doomed(database, version):
        if database.execute("PRAGMA database_list").fetchone()[2]:  # not the trial on a copy
            database.execute("PRAGMA cache_size = 1")  # so that half-done pages reach the file
            database.set_progress_handler(lambda: next(taken) == steps and os._exit(9), 5)
        migrate(database, version)

    migrations.migrate = doomed
    Project.open(path)
    os._exit(0)


def edit_until_refused(path):
    with closing(Project.open(path)) as project:
        try:
            while True:
                edit(project, len(project.classes))
        except ProjectError as error:
            print(len(project.classes), error)


def full_disk(path):
    """The system refuses to let any file grow."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 100_000,) * 2)
    edit_until_refused(path)


def read_only(path):
    Project.open_copy(path).close()  # imports all that it needs while it still may
    if os.getuid() == 0:  # whom permissions do not bind
        os.setuid(65534)
    edit_until_refused(path)


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]))
