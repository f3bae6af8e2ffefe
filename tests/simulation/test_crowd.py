import json
import random

import pytest
from click.testing import CliRunner

from attention_mnist.analysis import load
from attention_mnist.cli.main import main
from attention_mnist.core.errors import UserError
from attention_mnist.core.sessions.coverage import stimulus_coverage
from attention_mnist.core.task import Rules, play
from attention_mnist.simulation.crowd import Crowd, simulate
from attention_mnist.simulation.observers import Attentive, Careless
from support.studies import few_stimuli


def test_382_participants_with_dropouts_bring_every_stimulus_to_its_target_or_cap(
    make_study, digits, database_setting
):
    study = make_study(
        stimulus_set=few_stimuli(digits, 60),
        task={"episodes": 1, "patch_cells": 15},
        session={"trials": 3, "practice": False},
        coverage={"target": 9},
        server={"database": database_setting},
    )
    result = simulate(study.folder, Crowd(382, at_once=64, dropout=0.2))
    assert (result.errors, set(result.turned_away)) == (0, {"full"})
    assert result.finished + result.dropped_out + result.turned_away["full"] == 382
    assert result.dropped_out > 0.1 * result.finished
    with study.database.read() as tx:
        coverage = stimulus_coverage(study, tx, "simulated")
        recount = tx.tuples(
            "SELECT stimulus_id, sum(right_at_end), count(*) - sum(right_at_end), 0 FROM trials"
            " WHERE status = 'complete' GROUP BY stimulus_id ORDER BY stimulus_id"
        )
        repeats = tx.value("SELECT count(*) FROM trials GROUP BY session_id, stimulus_id ORDER BY 1 DESC")
        last_admitted_s = tx.value("SELECT max(started_at_s) FROM sessions")
        ended_before = tx.tuples(
            "SELECT sum(right_at_end), count(*) FROM trials WHERE status = 'complete'"
            " AND ended_at_s < :then_s GROUP BY stimulus_id",
            then_s=last_admitted_s,
        )
    assert {row.state for row in coverage} == {"covered", "capped"}
    assert [(row.id, row.usable, row.failed, row.running) for row in coverage] == recount
    assert repeats == 1
    # Even the last person was let in while a stimulus still needed them: only sessions under way overshoot.
    assert any(usable < 9 and attempts < 18 for usable, attempts in ended_before)


def test_the_command_reports_what_it_stored(make_study, serve):
    study = make_study(session={"trials": 2})
    arguments = ["simulate", str(study.folder), "--participants", "3", "--url", serve(study).url, "--json"]
    report = json.loads(CliRunner().invoke(main, arguments, catch_exceptions=False).stdout)
    assert (report["trials"], report["episodes"], report["errors"]) == (6, 72, 0)
    assert report["episodes_per_s"] > 0
    with study.database.read() as tx:
        assert tx.tuples("SELECT DISTINCT kind, outcome FROM sessions") == [("simulated", "finished")]
        assert tx.value("SELECT count(*) FROM choices JOIN trials ON id = trial_id WHERE number > 0") == 72


def test_the_careless_are_flagged_and_the_attentive_are_not(make_study, digits, serve):
    study = make_study(stimulus_set=few_stimuli(digits, 4), session={"trials": 4, "practice": False})
    url = serve(study).url
    # The second and third crowds have one seed and the same few images, yet share no clicks.
    for careless in (1, 0, 0):
        simulate(study.folder, Crowd(3, careless=careless), url=url)
    data = load(study.folder)
    assert data.kind == "simulated"
    assert data.sessions["flags"].notna().tolist() == [True] * 3 + [False] * 6


def test_slow_participants_really_wait(make_study, serve):
    study = make_study(task={"episodes": 2}, session={"trials": 1, "practice": False})
    simulate(study.folder, Crowd(1, think_s=0.2), url=serve(study).url)
    with study.database.read() as tx:
        first, second = tx.all("SELECT * FROM clicks ORDER BY episode")
    assert second["clicked_at_s"] - first["clicked_at_s"] >= second["duration_s"] - 0.002 > 0


def test_another_studys_server_is_refused(make_study, serve):
    with pytest.raises(UserError, match="does not serve the study"):
        simulate(make_study().folder, Crowd(1), url=serve(make_study()).url)


@pytest.mark.parametrize(("observer", "least", "most"), [(Attentive, 0.7, 1), (Careless, 0, 0.2)])
def test_the_attentive_mostly_recognise_digits_and_the_careless_do_not(digits, observer, least, most):
    rng = random.Random(0)
    hits = [
        item.label in play(observer(rng), Rules(), digits.board, item.image).last_choice
        for item in digits.stimuli
    ]
    assert least <= sum(hits) / len(hits) <= most
