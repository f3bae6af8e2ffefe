"""`simulate`, `status` and the dashboard follow conditions, and agree."""

import json

from click.testing import CliRunner

from attention_mnist.cli.main import main
from attention_mnist.simulation.crowd import Crowd, simulate
from support.designs import MASK, PATCH, rows
from support.researcher import Researcher


def test_a_simulated_experiment_is_shown_by_condition(make_study, serve):
    study = make_study(factor=[PATCH, MASK], task={"episodes": 2}, session={"trials": 2, "practice": False})
    result = simulate(study.folder, Crowd(4, at_once=2), url=serve(study).url)
    assert [(each.finished, each.complete_trials) for each in result.conditions] == [(2, 2)] * 4
    said = json.loads(CliRunner().invoke(main, ["status", str(study.folder), "--json"]).stdout)
    assert said["kinds"]["simulated"]["conditions"] == [vars(each) for each in result.conditions]
    assert "patch=huge|mask=plain" in CliRunner().invoke(main, ["status", str(study.folder)]).stdout

    researcher = Researcher(study)
    assert "huge plain 2 0 0 2" in researcher.read() and "8 trials; the targets" in researcher.read()
    assert "2 simulated sessions" in researcher.read("sessions", group="mask=blank")
    assert "mnist (patch: huge, mask: plain)" in researcher.read(
        "coverage", condition="patch=huge|mask=plain"
    )
    [(stimulus_id, condition)] = rows(study, "SELECT stimulus_id, condition FROM trials WHERE id = 1")
    in_words = condition.replace("=", ": ").replace("|", ", ")
    assert f"{in_words} 1 of 12" in researcher.read(f"stimuli/{stimulus_id}")
    [(group,)] = rows(study, "SELECT between_levels FROM sessions WHERE id = 1")
    assert f"Group {group.replace('=', ': ')}" in researcher.read("sessions/1")
    assert {
        researcher.get(page, condition="x", group="x").status_code for page in ("coverage", "sessions")
    } == {404}
