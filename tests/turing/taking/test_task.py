"""An exam as the task of a study, through the participant API."""

import base64
import io
import json
import random
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from attention_mnist.analysis.quality.exam_flags import Reply, flags_of_replies
from attention_mnist.core.errors import UserError
from attention_mnist.core.sessions.coverage import stimulus_coverage
from attention_mnist.core.sessions.proofreading import text_faults
from attention_mnist.core.sessions.texts import texts_for
from attention_mnist.core.study import Study
from attention_mnist.turing.exam import Exam
from attention_mnist.turing.facts import AnnotationOperator
from attention_mnist.turing.folders import read_image, read_scenes
from attention_mnist.turing.questions import Question
from attention_mnist.turing.taking.examples import Examples
from attention_mnist.turing.taking.reading import exam_of, study_answers
from attention_mnist.turing.taking.starter import create_exam_study
from support.exams import Taker, rewrite, truths
from support.researcher import Researcher
from support.stored import command
from support.studies import Clock, edit_settings


def at_a_scene(study, kind="live", batch=None):
    return Taker(study, batch or study.open_batch(kind, 50)).go_to("trial")


def test_a_paid_session_earns_a_cent_for_each_right_answer(study, made):
    edit_settings(study, trials=2, budget_cents=100_000, contact="lab@example.org", ethics_reference="B 17")
    assert text_faults(study) == []
    taker = at_a_scene(study)
    scene = next(each for each in Exam.load(made).sequences if each.scene == taker.trial["stimulus"])
    sent = base64.b64decode(taker.state["trial"]["picture"].partition(",")[2])
    assert np.array_equal(Image.open(io.BytesIO(sent)), read_image(scene.image))
    for number, step in enumerate(scene.steps):
        assert taker.state["trial"]["question"]["text"] == step.question.text
        taker.do("answer", taker.body(step.answer == (number < 4), duration_s=2.5))
    result = taker.state["result"]
    assert (result["score"], result["max_score"]) == (4, 6)
    assert [each["truth"] for each in result["history"]] == [step.answer for step in scene.steps]
    assert taker.finish()["owed_cents"] == {"base": study.settings.pay.base_pay_cents, "bonus": 10}

    rows = study_answers(study.folder, "live")
    assert len(rows) == 12  # without the practice
    assert [(row.scene, row.position, row.question, row.truth, row.seconds) for row in rows[:6]] == [
        (scene.scene, at, step.question.text, step.answer, 2.5) for at, step in enumerate(scene.steps, 1)
    ]
    assert study_answers(study, "pilot") == []


def test_nothing_sent_depends_on_a_truth_to_come(made, short_training, tmp_path):
    """An exam with the opposite truth for question 4, and nothing after it, looks the same until then."""
    first, second = Exam.load(made).sequences[:2]
    *earlier, fourth = first.steps[:4]
    other = first.model_copy(update={"steps": [*earlier, replace(fourth, answer=not fourth.answer)]})
    seen = []
    for name, sequence in (("a", first), ("b", other)):
        file = rewrite(made, lambda _, each=sequence: [each, second], tmp_path / f"{name}.json")
        folder = create_exam_study(tmp_path / name, file, train=short_training)
        with Study.open(folder, clock=Clock()) as study:
            with study.database.read() as tx:
                order = {"stimuli": [each.id for each in stimulus_coverage(study, tx, "pilot")]}
            taker = Taker(study, study.open_batch("pilot", 1, trials_only=True, details=order)).join()
            replies = [taker.state, taker.send("answer", taker.body(True) | {"position": 4}).json()]
            replies += [taker.do("answer", taker.body(True)) for _ in range(3)]
            replies.append(taker.do("state"))
            assert [each["truth"] for each in taker.state["trial"]["history"]] == truths(file)[first.scene][
                :3
            ]
            seen.append(json.dumps(replies))
    assert seen[0] == seen[1]


def test_an_answer_is_stored_once_and_cannot_be_changed(study):
    taker = at_a_scene(study, "pilot")
    body = taker.body(True)
    first = taker.do("answer", body)
    assert taker.do("answer", body) == first
    assert taker.send("answer", body | {"answer": False}).status_code == 409
    assert taker.send("answer", body | {"position": 0}).status_code == 409
    assert taker.send("answer", body | {"answer": "yes"}).status_code == 400
    assert [(row.position, row.answer) for row in study_answers(study)] == [(1, True)]


def test_a_scene_that_runs_out_of_time_keeps_its_points_and_its_other_truths(study):
    study.clock = clock = Clock()
    taker = at_a_scene(study, "pilot")
    taker.answer()
    clock.now_s += study.settings.exam.time_limit_s + 60
    assert taker.send("answer", taker.body(True)).status_code == 409
    result = taker.do("state")["result"]
    assert (result["status"], result["score"], len(result["history"])) == ("timed_out", 1, 1)


def test_a_lowered_limit_on_points_is_told_and_does_not_change_the_count_of_right_answers(study):
    assert "up to" not in texts_for(study, study.open_batch("pilot", 1))["exam_score"]
    edit_settings(study, trials=1, most_points=4)
    taker = at_a_scene(study, batch=(batch := study.open_batch("pilot", 1)))
    assert "up to {most_points}" in texts_for(study, batch)["exam_score"]
    taker.answer(right=False)
    result = taker.play_trial()["result"]
    assert (result["score"], result["max_score"], taker.state["terms"]["most_points"]) == (5, 6, 4)
    assert taker.finish()["score"] == 4


def test_the_dashboard_calls_scenes_that_ran_out_of_time_unfinished_and_not_wrong(study):
    edit_settings(study, practice=False, trials=1)
    study.clock = clock = Clock()
    batch = study.open_batch("simulated", 3, details={"stimuli": [1]})
    for _ in range(3):
        taker = at_a_scene(study, batch=batch)
        taker.answer()
        clock.now_s += study.settings.exam.time_limit_s + 60
        taker.do("state")
    researcher = Researcher(study)
    assert "People keep leaving 1 stimulus unfinished" in researcher.read("")
    for page in (researcher.read("coverage"), researcher.read("stimuli/1")):
        assert "often unfinished" in page
        assert "missed" not in page.lower()


def test_scenes_are_balanced_and_count_when_all_is_wrong(study):
    edit_settings(study, trials=2, practice=False)
    batch = study.open_batch("simulated", 7)
    for _ in range(7):
        Taker(study, batch).finish(right=False)
    with study.database.read() as tx:
        assert [each.usable for each in stimulus_coverage(study, tx, "simulated")] == [2] * 7
    assert set(Counter((row.taker, row.scene) for row in study_answers(study)).values()) == {6}


def test_the_dashboard_shows_results_replays_and_flags(study):
    edit_settings(study, practice=False)
    batch = study.open_batch("simulated", 3)
    Taker(study, batch).finish()
    for _ in range(2):
        hasty = Taker(study, batch).go_to("trial")
        while hasty.state["trials_done"] < 7:
            hasty.answer(right=False, duration_s=0.3) if "trial" in hasty.state else hasty.advance()
    researcher = Researcher(study)
    results = researcher.read("results")
    assert "All 126 33%" in results
    assert "the worst 30 of 42" in results
    assert researcher.read("stimuli/1").count(" 1 of 3") == 6
    assert "Quality flags None" in researcher.read("sessions/1")
    replay = researcher.read("sessions/2")
    assert "Took about 0.30 s for an answer" in replay
    assert "Was right on 0 of 42 questions" in replay
    assert (replay.count("; the truth is"), replay.count("0.3 s")) == (6, 6)


def test_flags_spare_the_attentive_and_catch_one_answer_to_everything():
    rng = random.Random(0)

    def session(answer):
        return [Reply(answer(truth), truth, 4.0) for truth in rng.choices([True, False], k=100)]

    def flagged(answer):
        return sum(bool(flags_of_replies(session(answer))) for _ in range(300)) / 300

    assert flagged(lambda truth: truth == (rng.random() < 0.7)) < 0.01
    assert flagged(lambda _: rng.random() < 0.5) > 0.75
    assert "Answered yes to 100 of 100" in flags_of_replies(session(lambda _: True))["ignores_evidence"]


@given(st.lists(st.tuples(st.booleans(), st.floats(1, 600)), max_size=60))
def test_right_answers_at_a_human_pace_are_never_flagged(replies):
    assert flags_of_replies([Reply(truth, truth, seconds) for truth, seconds in replies]) == {}


def test_a_backup_holds_the_exam_and_forgetting_takes_the_answers(study, made, tmp_path):
    edit_settings(study, trials=1, budget_cents=100_000)
    batch = study.open_batch("pilot", 2)
    for _ in range(2):
        Taker(study, batch).finish()
    command("backup", study.folder, "--out", tmp_path / "copy")
    before = study_answers(study)
    command("forget", study.folder, before[0].taker, "--yes")
    assert study_answers(study) == before[6:]
    with study.database.read() as tx:
        assert tx.value("SELECT count(DISTINCT trial_id) FROM exam_answers") == 2  # with the practice
    with Study.open(tmp_path / "copy") as copy:
        assert study_answers(copy) == before
        assert [each.steps for each in exam_of(copy)[0].sequences] == [
            each.steps for each in Exam.load(made).sequences
        ]


def test_an_exam_is_taken_on_postgresql(study, postgresql_url):
    edit_settings(study, trials=1)
    study.close()
    command("move-database", study.folder, postgresql_url)
    with Study.open(study.folder) as moved:
        Taker(moved, moved.open_batch("pilot", 1)).finish()
        assert "All 6 100%" in Researcher(moved).read("results")
    assert [row.answer == row.truth for row in study_answers(study.folder)] == [True] * 6


def test_every_term_that_is_asked_has_examples_of_which_it_is_true_and_false(study, made):
    exam, guide = Exam.load(made), study.sets[0].with_role("practice")[0].details["guide"]
    asked = {
        term for item in study.sets[0].stimuli for each in item.details["questions"] for term in each["terms"]
    }
    assert {each["name"] for each in guide["terms"]} >= asked
    training = read_scenes(exam.training)
    examples = Examples(training, exam.vocabulary)
    questions = [Question("attribute", attributes=(name,)) for name in exam.vocabulary.attributes]
    questions += [Question("relation", relation=name) for name in exam.vocabulary.relations]
    for question in questions:
        found = examples.of(f"{question.kind}s", question.relation or question.attributes[0])
        assert [each.truth for each in found] == [True, False]
        for each in found:
            operator = AnnotationOperator(training[each.scene], exam.vocabulary)
            assert operator.holds(question, each.objects) == each.truth


def test_a_study_needs_the_images_and_the_training_scenes_but_not_theirs(made, short_training, tmp_path):
    def unseen(sequences):
        return [each.model_copy(update={"image": None}) for each in sequences[:2]]

    file, folder = rewrite(made, unseen, tmp_path / "exam.json"), tmp_path / "study"
    with pytest.raises(UserError, match=r"has no images\. Name their folder with --images"):
        create_exam_study(folder, file)
    images = made.with_name("test")
    with pytest.raises(UserError, match="Name their folder with --train"):
        create_exam_study(folder, file, images=images, train=tmp_path / "gone")
    assert not folder.exists()
    boxes = shutil.copytree(short_training, tmp_path / "boxes", ignore=shutil.ignore_patterns("*.png"))
    with Study.open(create_exam_study(folder, file, images=images, train=boxes)) as study:
        assert Taker(study, study.open_batch("pilot", 1)).finish()["score"] == 12
        assert exam_of(study)[1] == file
