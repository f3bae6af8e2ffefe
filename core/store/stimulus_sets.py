"""Keeps the database's copy of the stimulus sets in step with the study's files."""

from collections.abc import Sequence

import sqlalchemy as sa

from attention_mnist.core.stimuli.stimulus_set import StimulusSet
from attention_mnist.core.store.database import Database
from attention_mnist.core.store.facts import get_fact, set_fact
from attention_mnist.core.store.pictures import store_pictures
from attention_mnist.core.store.tables import stimuli, stimulus_sets
from attention_mnist.core.store.transaction import Transaction


def publish_sets(database: Database, sets: Sequence[StimulusSet]) -> None:
    """Makes these the sets in use. Earlier versions stay, and an image in both keeps its coverage."""
    fingerprint = " ".join(sorted(each.content_hash for each in sets))
    with database.read() as tx:
        if get_fact(tx, "sets") == fingerprint:
            return
    store_pictures(database, (picture for each in sets for picture in each.pictures))
    with database.write() as tx:
        tx.lock("coverage")
        tx.run(stimuli.update().values(set_id=None))
        for each in sets:
            _publish(tx, each)
        set_fact(tx, "sets", fingerprint)


def _publish(tx: Transaction, stimulus_set: StimulusSet) -> None:
    name, content_hash = stimulus_set.name, stimulus_set.content_hash
    set_id = tx.value(sa.select(stimulus_sets.c.id).where(stimulus_sets.c.content_hash == content_hash))
    if set_id is None:
        set_id = tx.insert_for_id(
            stimulus_sets, content_hash=content_hash, name=name, content=stimulus_set.to_bytes()
        )
    rows = [
        {"set_name": name, "name": item.name, "digest": item.digest, "label": item.label, "set_id": set_id}
        for item in stimulus_set.stimuli
    ]
    tx.upsert(stimuli, rows, key="set_name, name, digest", update=["set_id"])
