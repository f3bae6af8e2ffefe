"""Keeps the database's copy of the stimulus sets in step with the study's files."""

from collections.abc import Sequence

from attention_mnist.core.stimuli.stimulus_set import StimulusSet
from attention_mnist.core.store.batches import KINDS
from attention_mnist.core.store.database import Database
from attention_mnist.core.store.facts import get_fact, set_fact
from attention_mnist.core.store.transaction import Transaction


def publish_sets(database: Database, sets: Sequence[StimulusSet]) -> None:
    """Makes these the sets in use. Earlier versions stay, and an image in both keeps its coverage."""
    fingerprint = " ".join(sorted(each.content_hash for each in sets))
    with database.read() as tx:
        if get_fact(tx, "sets") == fingerprint:
            return
    with database.write() as tx:
        tx.lock("coverage")
        tx.run("UPDATE stimuli SET set_id = NULL")
        for each in sets:
            _publish(tx, each)
        tx.run_many(
            "INSERT INTO coverage (kind, stimulus_id) SELECT CAST(:kind AS TEXT), id FROM stimuli WHERE true"
            " ON CONFLICT DO NOTHING",
            [{"kind": kind} for kind in KINDS],
        )
        set_fact(tx, "sets", fingerprint)


def _publish(tx: Transaction, stimulus_set: StimulusSet) -> None:
    name, content_hash = stimulus_set.name, stimulus_set.content_hash
    set_id = tx.value("SELECT id FROM stimulus_sets WHERE content_hash = :hash", hash=content_hash)
    if set_id is None:
        set_id = tx.insert_for_id(
            "stimulus_sets", content_hash=content_hash, name=name, content=stimulus_set.to_bytes()
        )
    tx.run_many(
        "INSERT INTO stimuli (set_name, name, digest, label, set_id)"
        " VALUES (:set_name, :name, :digest, :label, :set_id)"
        " ON CONFLICT (set_name, name, digest) DO UPDATE SET set_id = :set_id",
        [
            {
                "set_name": name,
                "name": item.name,
                "digest": item.digest,
                "label": item.label,
                "set_id": set_id,
            }
            for item in stimulus_set.stimuli
        ],
    )
