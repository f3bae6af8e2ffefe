import random
from collections import Counter
from contextlib import closing
from typing import get_args

import sqlalchemy as sa

from attention_mnist.core.move import move_database
from attention_mnist.core.payments import budget
from attention_mnist.core.store.assignments import group_sizes
from attention_mnist.core.store.batches import places_taken, under_way
from attention_mnist.core.store.claims import most_unbooked, places_held
from attention_mnist.core.store.database import Database
from attention_mnist.core.store.ledger import costs
from attention_mnist.core.store.migrate import migrate
from attention_mnist.core.store.sessions import Outcome
from attention_mnist.core.store.tables import SCHEMA
from attention_mnist.core.store.tallies import sum_up_tallies, tallies_agree
from support.storage import run
from support.studies import Person

VALUES = {
    "sessions": {
        "outcome": [None, "finished", "finished", "vanished", "stopped_early"],
        "excluded_reason": [None, None, "careless"],
        "withdrawn_at_s": [None, None, 1.0],
        "forgotten_at_s": [None, None, 1.0],
        "between_levels": ["", "mask=a b"],
        "block_order": [0, 1],
    },
    "claims": {"booked": [0, 1], "holds_place": [0, 1]},
    "ledger": {
        "state": ["owed", "paid"],
        "purpose": ["base", "bonus"],
        "amount_cents": [0, 300, 10**9],
        "fee_cents": [0, 99],
    },
}


def insert(tx, table, number, **given):
    """Any other column that needs a value gets the row's number."""
    needed = (each for each in SCHEMA.tables[table].c if not (each.nullable or each.server_default))
    filled = {each.name: str(number) if isinstance(each.type, sa.Text) else number for each in needed}
    tx.insert(table, **filled | given)


def churn(tx, rng, numbers):
    for number in numbers:
        batch, values = (
            rng.choice([1, 2]),
            {
                table: {name: rng.choice(each) for name, each in columns.items()}
                for table, columns in VALUES.items()
            },
        )
        insert(tx, "sessions", number, batch_id=batch, participant_id=1, kind="live", **values["sessions"])
        insert(
            tx, "claims", number, batch_id=batch, session_id=rng.choice([number, None]), **values["claims"]
        )
        insert(tx, "ledger", number, batch_id=batch, **values["ledger"])
        for table, columns in VALUES.items():
            name = rng.choice(list(columns))
            tx.update(table, rng.randint(1, number), **{name: rng.choice(columns[name])})
        if rng.random() < 0.2:
            gone = rng.randint(1, number)
            for table in reversed(VALUES):
                tx.run(f"DELETE FROM {table} WHERE id = :id", id=gone)


def assert_totals_are_those_of_the_rows(tx):
    assert tallies_agree(tx)
    rows = {table: tx.all(f"SELECT * FROM {table}") for table in VALUES}
    for batch in (1, 2):
        sessions, claims, ledger = (
            [row for row in rows[table] if row["batch_id"] == batch] for table in VALUES
        )
        assert places_taken(tx, batch) == sum(row["outcome"] != "vanished" for row in sessions)
        assert under_way(tx, batch) == sum(row["outcome"] is None for row in sessions)
        assert places_held(tx, batch) == sum(row["holds_place"] for row in claims)
        assert most_unbooked(tx, batch) == len(sessions) - sum(
            row["booked"] for row in claims if row["session_id"]
        )
        cents = Counter()
        for row in ledger:
            cents[row["state"], row["purpose"]] += row["amount_cents"] + row["fee_cents"]
        assert costs(tx, batch) == +cents
    assert {size[:2]: size.sessions for size in group_sizes(tx, "live", "")} == Counter(
        (row["between_levels"], row["block_order"])
        for row in rows["sessions"]
        if row["outcome"] in (None, "finished")
        and not (row["excluded_reason"] or row["withdrawn_at_s"] or row["forgotten_at_s"])
    )


def test_the_totals_follow_every_change_from_before_the_upgrade_on(tmp_path, database_setting):
    rng = random.Random(0)
    with closing(Database(tmp_path / "db" if database_setting == "sqlite" else database_setting)) as database:
        migrate(database, up_to="0011")
        with database.write() as tx:
            insert(tx, "participants", 1)
            for batch in (1, 2):
                insert(tx, "batches", batch, kind="live")
            churn(tx, rng, range(1, 40))
        migrate(database)
        for first in range(40, 160, 20):
            with database.write() as tx:
                assert_totals_are_those_of_the_rows(tx)
                churn(tx, rng, range(first, first + 20))
                assert_totals_are_those_of_the_rows(tx)
                sum_up_tallies(tx)
                keys = tx.tuples("SELECT batch_id, subject, detail FROM tallies")
                assert len(keys) == len(set(keys))


def test_they_can_be_summed_up_in_a_database_that_is_replicated(make_study, postgresql_url):
    study = make_study(server={"database": postgresql_url})
    Person(study, batch := study.open_batch("live", 2)).join()
    Person(study, batch).join()
    with study.database.write() as tx:
        tx.run("CREATE PUBLICATION everything FOR ALL TABLES")
    with study.database.write() as tx:
        sum_up_tallies(tx)
        assert under_way(tx, batch.id) == 2


def test_doctor_finds_totals_that_have_gone_wrong_and_a_move_mends_them(make_study, postgresql_url):
    study = make_study()
    with study.database.write() as tx:
        tx.run("DROP TRIGGER tally_sessions_insert")
    Person(study, study.open_batch("live", 1)).join()
    assert "without its triggers" in run("doctor", study.folder).output
    move_database(study.folder, postgresql_url)
    assert "PostgreSQL, writable, with 1 session" in run("doctor", study.folder).output


def crowded_batch(study, rng):
    """A paid batch, of a link or a marketplace, whose sessions have earned the least or the most."""
    details = {
        "fees": {"percent": rng.choice([0, 40]), "least_cents": rng.choice([0, 30])},
        "partial_cents": rng.choice([0, 900]),
    } | rng.choice([{}, {"api_url": "http://127.0.0.1"}])
    batch = study.open_batch("live", rng.randint(1, 4), details=details)
    with study.database.write() as tx:
        tx.run("UPDATE batches SET kind = 'pilot' WHERE id < :id - 1", id=batch.id)  # two count at a time
        for number in range(10 * batch.id, 10 * batch.id + rng.randint(1, 5)):
            done = rng.choice([0, batch.terms.trials_per_session])
            work = {"trials_done": done, "trials_finished": done, "score": done * batch.terms.largest_score}
            work |= {"outcome": rng.choice([None, *get_args(Outcome)]), "provisional": rng.choice([0, 0, 1])}
            insert(tx, "sessions", number, batch_id=batch.id, participant_id=1, kind="live", **work)
            claim = {"booked": rng.choice([0, 0, 1]), "holds_place": rng.choice([0, 1])}
            insert(tx, "claims", number, batch_id=batch.id, session_id=number, **claim)
    return batch


def test_the_budgets_shortcut_changes_no_decision(make_study, monkeypatch):
    study, rng, decisions = make_study(), random.Random(0), set()

    def decide(tx, batch, cents):
        pay = study.settings.pay.model_copy(update={"budget_cents": cents})
        admitted = [budget.admits(tx, pay, batch, verified=verified) for verified in (True, False)]
        return *admitted, budget.wanted_limit(tx, pay, batch)

    with study.database.write() as tx:
        insert(tx, "participants", 1)
    for _ in range(12):
        batch = crowded_batch(study, rng)
        with study.database.write() as tx:
            committed = budget.money(tx, study.settings.pay, "live").committed_cents
            for cents in (committed + more for more in (-1000, -300, -1, 0, 200, 10**6)):
                decisions.add(found := decide(tx, batch, cents))
                with monkeypatch.context() as without:
                    without.setattr(budget, "most_unbooked", lambda *_: 10**9)
                    assert found == decide(tx, batch, cents)
    assert {(True, True, None), (False, False, 0)} <= decisions
