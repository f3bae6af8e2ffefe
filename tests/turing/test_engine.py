from itertools import pairwise

import numpy as np
import pytest

from attention_mnist.core.accuracy import accuracy_interval
from attention_mnist.core.errors import UserError
from attention_mnist.turing.blind import guess_blind
from attention_mnist.turing.engine import Engine, Settings
from attention_mnist.turing.folders import read_scenes
from attention_mnist.turing.generate import interrogate, summarise
from attention_mnist.turing.questions import KINDS, Question, Step
from attention_mnist.turing.regions import REGIONS, WHOLE_IMAGE
from attention_mnist.turing.suggest import suggest_vocabulary, vocabulary_for
from attention_mnist.turing.vocabulary import Vocabulary
from attention_mnist.turing.wording import in_english


@pytest.fixture(scope="module")
def training(characters):
    scenes = read_scenes(characters.train)
    return scenes, vocabulary_for(scenes, characters.train)


@pytest.fixture(scope="module")
def engine(training):
    return Engine(*training)


@pytest.fixture(scope="module")
def histories(engine, characters):
    return [interrogate(engine, scene) for scene in read_scenes(characters.test)[:25]]


def test_regions_come_at_the_stated_scales():
    assert {region.area for region in REGIONS} == {1 / 16, 1 / 4, 1 / 2, 3 / 4, 1}


def test_every_question_is_unpredictable_and_rests_on_80_examples(engine, histories):
    for history in histories:
        for number, step in enumerate(history):
            estimate = engine.estimators.estimate(history[:number], step.question)
            assert estimate.pool >= 80
            assert 0.4 <= estimate.share == step.estimate <= 0.6
        assert len({step.question for step in history}) == len(history)


def test_questions_follow_the_story_line(histories):
    for history in histories:
        assert history[0].question.kind == "existence"
        found = 0
        for before, step in pairwise(history):
            found += before.instantiates
            asked, last = step.question, before.question
            if asked.kind == "uniqueness":
                assert before.answer
                assert last == Question("existence", asked.type, asked.region, asked.attributes)
            elif asked.kind == "attribute":
                assert asked.objects == (found,)
                assert before.instantiates or last.kind == "attribute"
            elif asked.kind == "relation":
                assert min(asked.objects) < max(asked.objects) == found
                assert before.instantiates or last.objects


def test_attribute_questions_come_in_all_three_forms(histories):
    asked = [step.question for history in histories for step in history if step.question.kind == "attribute"]
    assert {(len(each.attributes), each.join) for each in asked} == {(1, "and"), (2, "and"), (2, "or")}


def test_the_seed_decides_the_questions(training, histories, characters):
    scene = read_scenes(characters.test)[3]
    assert interrogate(Engine(*training), scene) == histories[3]
    assert interrogate(Engine(*training, Settings(seed=1)), scene) != histories[3]


def test_a_rejected_question_is_replaced(engine):
    rejected = []
    for _ in range(20):
        rejected.append(engine.propose("scene", [], rejected).question)
    assert len(set(rejected)) == 20


def test_too_few_training_scenes_are_explained(training):
    scenes, vocabulary = training
    with pytest.raises(UserError, match=r"79 training scenes.*at least 80 agree"):
        Engine(scenes[:79], vocabulary)


@pytest.mark.parametrize("bad", [{"tolerance": 0}, {"tolerance": float("nan")}, {"max_questions": 201}])
def test_impossible_settings_are_refused(bad):
    with pytest.raises(UserError):
        Settings(**bad)


def test_street_scenes_cannot_be_answered_blind(kitti):
    assert len(kitti) == 6481
    training, unseen = kitti[:3240], kitti[3240:3640]
    vocabulary = suggest_vocabulary(training)
    engines = [Engine(training, vocabulary, Settings(tolerance=tolerance)) for tolerance in (0.1, 0.5)]
    filtered = summarise([interrogate(engines[0], scene) for scene in unseen])
    assert 0.45 <= filtered.yes_rate <= 0.55
    assert filtered.blind_accuracy <= 0.60
    assert filtered.questions_per_scene >= 12
    assert all(filtered.questions_by_kind[kind] for kind in KINDS)
    assert summarise([interrogate(engines[1], scene) for scene in unseen[:40]]).blind_accuracy > 0.8


def test_the_logistic_guesser_finds_a_pattern_but_cannot_memorise():
    questions = [Question("existence", "car", region) for region in REGIONS]
    by_region = [[Step(each, each.region.left == 0) for each in questions] for _ in range(20)]
    assert guess_blind(by_region).logistic.mean() > 0.95
    # Each question occurs in one scene only, so fitting on that scene would give its answer away.
    coins = np.random.default_rng(0).random(600) < 0.5
    once = [
        [Step(Question("existence", f"type {at}", WHOLE_IMAGE), bool(coin))] for at, coin in enumerate(coins)
    ]
    assert guess_blind(once).logistic.mean() < 0.6


def test_intervals_are_wilsons_and_widen_when_mistakes_cluster():
    right = np.arange(100) < 80
    assert accuracy_interval(right, np.arange(100)) == pytest.approx((0.7112, 0.8666), abs=1e-4)
    assert accuracy_interval(right, np.arange(100) // 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)


def test_questions_read_as_english():
    vocabulary = Vocabulary.model_validate(
        {
            "types": {"car": {}},
            "attributes": {"parked": {"group": "g"}, "colour=red": {"group": "g"}},
            "relations": {"left of": {"group": "g"}},
        }
    )
    found = [Step(Question("uniqueness", "car", WHOLE_IMAGE), True)] * 3
    questions = {
        Question("existence", "car", REGIONS[0], ("parked",)): "At least partly in the marked region, "
        "apart from #1, #2 and #3, is there any car that is parked?",
        Question(
            "attribute", attributes=("parked", "colour=red"), join="or", objects=(2,)
        ): "Is it true that car #2 is parked or has the colour red?",
        Question("relation", objects=(3, 1), relation="left_of"): "Is it true that car #3 is left of car #1?",
    }
    assert {question: in_english(question, found, vocabulary) for question in questions} == questions
