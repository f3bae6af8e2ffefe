"""A drill that passes means something only if its audit would have noticed."""

import pytest

from benchmarks.drills.audit import audit
from benchmarks.drills.witness import Acknowledged
from support.studies import Person


@pytest.mark.parametrize(
    ("damage", "finding"),
    [
        ("DELETE FROM clicks", "1 acknowledged but not stored"),
        ("UPDATE clicks SET x_px = 1", "1 acknowledged but not stored"),
        (
            "INSERT INTO clicks (trial_id, episode, row, col, x_px, y_px, clicked_at_s)"
            " SELECT trial_id, 2, row, col, x_px, y_px, clicked_at_s FROM clicks",
            "1 stored twice",
        ),
        ("UPDATE coverage SET running = 2 WHERE running = 1", "1 coverage counts"),
        ("UPDATE sessions SET score = 1", "1 sessions whose score"),
        ("UPDATE sessions SET stage = 'rest'", "1 sessions whose stage"),
        ("DELETE FROM tallies WHERE subject = 'sessions'", "1 running totals"),
        ("INSERT INTO closings (trial_id, stopped) SELECT id, 1 FROM trials", "1 stored twice or never"),
        ("INSERT INTO participants (pseudonym) VALUES ('p-stray')", "1 participants without"),
    ],
)
def test_the_audit_notices(make_study, damage, finding):
    study = make_study()
    person = Person(study, study.open_batch("simulated", 1, trials_only=True)).join()
    person.click(row=2, col=3)
    told = {"session": (), "paint": (1,), "click": (1, 1, 35, 25)}
    record = [Acknowledged(person.token, what, value) for what, value in told.items()]
    assert audit(study, record) == []
    with study.database.write() as tx:
        tx.run(damage)
    assert audit(study, record)[0].startswith(finding)
