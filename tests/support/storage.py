"""Studies with data, and the harm that can come to their files."""

import sqlite3
from contextlib import closing

from click.testing import CliRunner

from attention_mnist.cli.main import main
from attention_mnist.core.settings.edit import with_server_setting
from attention_mnist.core.study import Study
from support.studies import Person, dump

SHORT = {"task": {"episodes": 2}, "session": {"trials": 1}}


def collected(make_study, database="sqlite"):
    """The folder of a closed study, in which one of five places is taken."""
    with make_study(**SHORT, server={"database": database}) as study:
        Person(study, study.open_batch("live", 5)).finish()
    return study.folder


def rows_of(folder):
    with Study.open(folder) as study:
        return dump(study)


def set_database(folder, database):
    path = folder / "study.toml"
    path.write_text(with_server_setting(path, "database", database))


def overwrite_page(path, name):
    """Destroys the first page of a table or an index."""
    with closing(sqlite3.connect(path)) as database:
        [(page,)] = database.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [name])
    with path.open("rb+") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xa5" * 4096)


def run(*words, **options):
    """A traceback fails the test."""
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False, **options)
