"""An exam and its answers, as version 0.1.0 stored them. Version 0.2.0 stored them in the same way."""

from attention_mnist.turing.taking.reading import exam_answers, has_been_taken
from support.exams import begun, rewrite
from support.stored import assert_keeps, command


def own_figures(scores):
    """The blind guesser beside them was then the better of two, and is now fixed beforehand."""
    return {
        key: own_figures(value) if isinstance(value, dict) else value
        for key, value in scores.items()
        if not key.startswith("blind_")
    }


def test_the_answers_score_the_same_in_any_order_of_scenes_and_reading_changes_nothing(old, recorded):
    file = rewrite(old / "turing/exam.json", lambda sequences: sequences[::-1])
    before = {path: path.read_bytes() for path in file.parent.glob("*.*")}
    scores = command("turing", "run", file, "--name", "simulated", "--no-browser", "--json")
    assert_keeps(scores, own_figures(recorded["turing"]["scores"]))
    assert has_been_taken(file)
    assert {path: path.read_bytes() for path in file.parent.glob("*.*")} == before


def test_someone_who_was_halfway_goes_on(old, recorded):
    file, view = old / "turing/exam.json", recorded["turing"]["halfway_view"]
    with begun(file, "simulated-halfway") as (_, person):
        question, history = person.state["trial"]["question"], person.state["trial"]["history"]
        assert (question["position"], question["text"], question["region"]) == (
            view["question"]["number"],
            view["question"]["text"],
            view["region"],
        )
        assert [{"text": each["text"], "answer": each["truth"]} for each in history] == view["history"]
        person.answer(True)
    positions = [row.position for row in exam_answers(file) if row.taker == "simulated-halfway"]
    assert positions == [1, 2, 3, 4, 5, 6]
