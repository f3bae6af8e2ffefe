"""Coverage that was stored without regard to rules is shared out among them."""

import json
import shutil
from contextlib import closing

from attention_mnist.core.recruiting.design import rules_key
from attention_mnist.core.store.database import Database
from attention_mnist.core.store.migrate import STUDY_VERSIONS, migrate
from attention_mnist.core.store.tables import SCHEMA
from attention_mnist.core.task import Rules


def add(tx, table, **values):
    """Whatever else a row must have is filled with its id."""
    needed = (each.name for each in SCHEMA.tables[table].c if not (each.nullable or each.server_default))
    tx.insert(table, **dict.fromkeys(needed, str(values["id"])) | values)


def test_each_set_of_rules_keeps_its_own_trials(tmp_path, database_setting):
    earlier = shutil.copytree(STUDY_VERSIONS, tmp_path / "v", ignore=shutil.ignore_patterns("00[1-9]*"))
    location = tmp_path / "study.db" if database_setting == "sqlite" else database_setting
    as_first_released = dict(list(vars(Rules()).items())[:10])
    with closing(Database(location)) as database:
        migrate(database, earlier)
        with database.write() as tx:
            add(tx, "stimulus_sets", id=1, content=b"")
            add(tx, "stimuli", id=1)
            add(tx, "participants", id=1)
            for n, (patch, standing) in enumerate(
                [(5, "usable"), (7, "usable"), (5, "failed"), (7, "void")], 1
            ):
                add(tx, "batches", id=n, rules=json.dumps(as_first_released | {"patch_cells": patch}))
                add(tx, "sessions", id=n, participant_id=1, kind="live")
                add(tx, "trials", id=n, set_id=1, stimulus_id=1, standing=standing)
        migrate(database)
        with database.read() as tx:
            found = tx.tuples("SELECT rules_key, usable, failed FROM coverage")
    five, seven = (rules_key("clicks", Rules(patch_cells=patch).to_json()) for patch in (5, 7))
    assert sorted(found) == sorted([(five, 1, 1), (seven, 1, 0)])
