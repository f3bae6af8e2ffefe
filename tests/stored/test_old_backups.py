"""The backup that is made when version 0.1.0's study is first opened."""

import gc
import os
import tempfile

import pytest

from attention_mnist.analysis.sources.any_source import load
from support.stored import command, connect, rows_of


@pytest.mark.parametrize("way", ["opened", "begun_on_postgresql"])
def test_it_has_the_old_data_and_forget_reaches_it(study, old):
    command("status", study)
    [copy] = study.glob("backups/*-upgrade")
    with connect(copy) as kept, connect(old / "study") as original:
        for table in ("alembic_version", "clicks", "ledger", "identities"):
            assert rows_of(kept, table) == rows_of(original, table)
        session, pseudonym = kept.execute(
            "SELECT session_id, pseudonym FROM trials JOIN sessions s ON s.id = session_id"
            " JOIN participants p ON p.id = participant_id WHERE s.kind = 'simulated'"
        ).fetchone()
    command("forget", study, pseudonym, "--yes")
    assert pseudonym.encode() not in (copy / "study.db").read_bytes()
    with connect(copy) as kept:
        assert not kept.execute("SELECT 1 FROM trials WHERE session_id = ?", [session]).fetchall()


@pytest.mark.parametrize("way", ["opened"])
@pytest.mark.parametrize("read_only", [False, True])
def test_reading_its_results_leaves_it_as_it_is(study, tmp_path_factory, monkeypatch, read_only):
    trials = len(load(study, kind="simulated").trials)
    [copy] = study.glob("backups/*-upgrade")
    if read_only:
        copy = copy.rename(copy.with_name("archive"))
        monkeypatch.setattr(os, "access", lambda _, mode: mode != os.W_OK)  # root may write anywhere
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path_factory.mktemp("scratch")))
    before = {path: path.stat().st_mtime_ns for path in copy.rglob("*")}
    assert len(load(copy, kind="simulated").trials) == trials > 0
    assert {path: path.stat().st_mtime_ns for path in copy.rglob("*")} == before
    gc.collect()
    assert not list(scratch.iterdir())
