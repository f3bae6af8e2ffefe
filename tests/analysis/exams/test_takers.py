import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from attention_mnist.analysis.exams.takers import Takers
from attention_mnist.core.accuracy import accuracy_interval
from attention_mnist.core.errors import UserError

TRUTHS = {"street": "yyn", "lane": "ny"}


def answers(who, usable=True, **given):
    return [
        {
            "participant": who,
            "system": who,
            "scene": scene,
            "scene_version": scene,
            "position": position,
            "kind": "existence" if position == 1 else "attribute",
            "question": f"<{scene}> {position}?",
            "answer": said == "y",
            "truth": TRUTHS[scene][position - 1] == "y",
            "blind_answer": True,
            "usable": usable,
        }
        for scene, letters in given.items()
        for position, said in enumerate(letters, 1)
    ]


def takers(people, systems=()):
    return Takers({"people": pd.DataFrame(people)}, pd.DataFrame(systems))


CROWD = answers("a", street="yyy", lane="nn") + answers("b", street="yny") + answers("c", street="yyy")


def overall(found):
    rows = found.tables()["takers"].query("kind == 'all'")
    return [(row.comparison, row.taker, row.questions, row.accuracy) for row in rows.itertuples()]


def test_each_question_weighs_the_same_and_a_short_run_shrinks_only_its_own_comparison():
    found = takers(CROWD, answers("whole", street="yyn", lane="nn") + answers("short", lane="ny"))
    assert overall(found) == [
        (1, "people", 2, 0.5),
        (1, "system short", 2, 1),
        (1, "system whole", 2, 0.5),
        (1, "blind guesser", 2, 0.5),
        (2, "people", 5, pytest.approx((1 + 2 / 3 + 0 + 1 + 0) / 5)),
        (2, "system whole", 5, pytest.approx(0.8)),
        (2, "blind guesser", 5, pytest.approx(0.6)),
    ]


def test_agreement_and_doubtful_questions_worked_by_hand():
    found = takers(CROWD).summary()
    # Of the 9 pairs of answers to one question, 2 differ. 8 of the 9 answers are yes.
    assert found["agreement"][-1] == {
        "taker": "people",
        "kind": "all",
        "questions": 3,
        "agreement": pytest.approx(7 / 9),
        "alpha": pytest.approx(1 - (2 / 9) / (2 * 8 / 72)),
    }
    assert [(row["scene"], row["position"], row["wrong"]) for row in found["doubtful_questions"]] == [
        ("street", 3, 3)
    ]


def test_simulated_takers_are_named_in_every_form_and_table():
    assert takers(CROWD).summary()["simulated"] == []
    found = Takers({"trial run": pd.DataFrame(CROWD).assign(session_kind="rehearsal")})
    assert found.summary()["simulated"] == ["trial run"]
    lines = list(found.lines())
    assert lines[0].startswith("Not study data: trial run.")
    assert ["trial", "run", "street", "3", "no", "3", "of", "3", "<street>", "3?"] in map(str.split, lines)
    assert "No system's run" in " ".join(" ".join(lines).split())


def test_sessions_that_do_not_count_are_left_out_and_said_to_be():
    found = takers(answers("a", lane="ny") + answers("cheat", usable=False, lane="yn"))
    assert overall(found)[0] == (1, "people", 2, 1)
    assert "Left out: 2 answers" in " ".join("\n".join(found.lines()).split())
    with pytest.raises(UserError, match="no answer that counts"):
        takers(answers("cheat", usable=False, lane="yn"))


@pytest.mark.parametrize(("people", "each"), [(4, 20), (30, 8)])
def test_the_interval_covers_a_crowds_true_accuracy(people, each):
    rng, covered = np.random.default_rng(1), []
    truth = expit(1 + rng.normal(0, 0.6 * 2**0.5, 10**6)).mean()
    person = np.arange(people).repeat(each * 10)
    for _ in range(400):
        scene = np.concatenate([rng.permutation(40)[:each] for _ in range(people)]).repeat(10)
        chance = expit(1 + rng.normal(0, 0.6, people)[person] + rng.normal(0, 0.6, 40)[scene])
        weights = 1 / np.bincount(scene)[scene]
        low, high = accuracy_interval(rng.random(len(chance)) < chance, scene, person, weights)
        covered.append(low <= truth <= high)
    assert 0.92 <= np.mean(covered) <= 0.99
