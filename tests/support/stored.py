"""Compares the present version with an earlier one, through commands and plain SQL alone."""

import csv
import json
import sqlite3
from contextlib import closing

import psycopg
import pytest
from click.testing import CliRunner

from attention_mnist.cli.main import main
from attention_mnist.core.settings.read import read_settings


def command(*words):
    """Runs a command that must succeed, and gives what it printed."""
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in words else result.stdout


def connect(folder):
    """To a study's database, without migrating it."""
    database = read_settings(folder / "study.toml").server.database
    return closing(
        sqlite3.connect(folder / "study.db") if database == "sqlite" else psycopg.connect(database)
    )


def rows_of(connection, table):
    cursor = connection.execute(f"SELECT * FROM {table}")
    return [dict(zip([column[0] for column in cursor.description], row, strict=True)) for row in cursor]


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def assert_keeps(new, old, where=""):
    """Every old value is in its place. A later version may add keys, but no items to a list."""
    if isinstance(old, dict):
        assert old.keys() <= new.keys(), where
        for key, value in old.items():
            assert_keeps(new[key], value, f"{where}/{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for at, value in enumerate(old):
            assert_keeps(new[at], value, f"{where}/{at}")
    else:  # a figure's last digits depend on the processor
        assert new == (pytest.approx(old, rel=1e-12, abs=1e-9) if isinstance(old, float) else old), (
            where,
            new,
            old,
        )
