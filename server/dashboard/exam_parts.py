"""What the dashboard shows of an exam: accuracy by kind, how each question was answered, and replays."""

from collections import Counter
from typing import NamedTuple

from attention_mnist.core.stimuli.stimulus_set import Item
from attention_mnist.core.store.exam_answers import (
    Asked,
    GivenAnswer,
    questions_in,
    trial_answers,
    usable_votes,
)
from attention_mnist.core.store.listings import ListedTrial
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study

FEWEST_ANSWERS = 3  # before "most people" means anything
MOST_LISTED = 30


class QuestionTally(NamedTuple):
    stimulus_id: int
    scene: str
    position: int
    asked: Asked
    answers: int
    right: int
    latest_trial: int


class ExamResults(NamedTuple):
    answers: Counter[str]  # by kind of question, and for "all"
    right: Counter[str]
    missed: list[QuestionTally]  # by most people, the worst first
    missed_in_all: int


class ReplayedAnswer(NamedTuple):
    given: GivenAnswer
    asked: Asked
    boxes: list[list[float]]  # the region in which each object that it is about was found


class ExamReplay(NamedTuple):
    item: Item
    answers: list[ReplayedAnswer]


def exam_results(study: Study, tx: Transaction, kind: str, _page: int) -> ExamResults:
    answers, right, tallies = Counter[str](), Counter[str](), question_tallies(study, tx, kind)
    for each in tallies:
        for group in (each.asked["kind"], "all"):
            answers[group] += each.answers
            right[group] += each.right
    missed = [each for each in tallies if each.answers >= FEWEST_ANSWERS and 2 * each.right < each.answers]
    missed.sort(key=lambda each: 2 * each.right - each.answers)
    return ExamResults(answers, right, missed[:MOST_LISTED], len(missed))


def question_tallies(
    study: Study, tx: Transaction, kind: str, stimulus_id: int | None = None
) -> list[QuestionTally]:
    """Of the usable trials. Versions of a set that hold the same scene count as one."""
    tallies: dict[tuple[int, int], QuestionTally] = {}
    for each in usable_votes(tx, kind, stimulus_id):
        asked = questions_in(study.stored_set(tx, each.set_id), each.stimulus)[each.position - 1]
        none_yet = QuestionTally(each.stimulus_id, each.stimulus, each.position, asked, 0, 0, 0)
        so_far = tallies.get(key := (each.stimulus_id, each.position), none_yet)
        right = each.yeses if asked["truth"] else each.answers - each.yeses
        tallies[key] = so_far._replace(
            answers=so_far.answers + each.answers, right=so_far.right + right, latest_trial=each.latest_trial
        )
    return list(tallies.values())


def exam_replay(study: Study, tx: Transaction, trial: ListedTrial) -> ExamReplay:
    scenes = study.stored_set(tx, trial.set_id)
    questions = questions_in(scenes, trial.stimulus)
    found = [each["region"] or [] for each in questions if each["finds"]]
    answers = []
    for given in trial_answers(tx, trial.id):
        asked = questions[given.position - 1]
        answers.append(ReplayedAnswer(given, asked, [found[number - 1] for number in asked["objects"]]))
    return ExamReplay(scenes.by_name[trial.stimulus], answers)
