"""The estimators against a count that follows the method word for word, one scene at a time."""

from itertools import permutations
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attention_mnist.turing.bitsets import Layout
from attention_mnist.turing.estimators import Estimators, searches_in
from attention_mnist.turing.facts import AnnotationOperator
from attention_mnist.turing.questions import Question, Step
from attention_mnist.turing.regions import REGIONS, WHOLE_IMAGE, Region
from attention_mnist.turing.scenes import Box, Link, Scene, SceneObject
from attention_mnist.turing.vocabulary import Vocabulary

GROUP = {"red": "paint", "shiny": "paint", "tall": "size", "matches": "paint"}
GROUP |= {"follows": "size", "taller_than": "size"}
VOCABULARY = Vocabulary.model_validate(
    {
        "types": {"car": {}, "person": {}},
        "groups": {"paint": {"uses_place": False}},
        "attributes": {
            "red": {"group": "paint"},
            "shiny": {"group": "paint"},
            "tall": {"group": "size", "measure": "height", "above": 0.25},
        },
        "relations": {
            "matches": {"group": "paint", "ordered": False},
            "follows": {"group": "size"},
            "taller_than": {"group": "size", "geometry": "taller_than"},
        },
    }
)
LEFT, RIGHT = Region(0, 0, 0.5, 1), Region(0.5, 0, 1, 1)


def random_scene(random):
    objects = []
    for _ in range(random.choice([0, 1, 2, 3, 4, 6, 9])):
        left, top = random.randrange(8), random.randrange(8)
        box = Box(left, top, min(left + random.randint(1, 4), 8), min(top + random.randint(1, 4), 8))
        attributes = frozenset(random.sample(["red", "shiny"], random.randint(0, 2)))
        objects.append(SceneObject(random.choice(["car", "car", "person"]), box, attributes))
    links = [
        Link(first, name, second)
        for first, second in permutations(range(len(objects)), 2)
        for name in ("matches", "follows")
        if random.random() < 0.4
    ]
    return Scene("", 8, 8, tuple(objects), frozenset(links))


def random_question(random, history):
    found = sum(step.instantiates for step in history)
    kind = random.choice(["existence", "uniqueness", "uniqueness", *["attribute", "relation"][:found] * 2])
    if kind == "relation":
        objects = tuple(random.sample([found, found - 1], 2))
        return Question(kind, objects=objects, relation=random.choice(list(VOCABULARY.relations)))
    if kind == "attribute":
        names = random.choice([("red",), ("shiny",), ("tall",), ("red", "shiny")])
        join = random.choice(["and", "or"])
        return Question(kind, attributes=names, join=join, objects=(random.randint(1, found),))
    attributes = tuple(random.sample(list(VOCABULARY.attributes), random.choice([0, 0, 1, 2])))
    return Question(kind, random.choice(["car", "car", "person"]), random.choice(REGIONS), attributes)


def overlap(one, other):
    return max(one[0], other[0]) < min(one[2], other[2]) and max(one[1], other[1]) < min(one[3], other[3])


def height(item):
    return item.box.bottom - item.box.top


def has(item, name):
    return height(item) > 2 if name == "tall" else name in item.attributes


def inside(item, region):
    return overlap(item.box, [edge * 8 for edge in region])


def search(scene, question, taken):
    """The answer, and the objects that fit."""
    fits = [
        index
        for index, item in enumerate(scene.objects)
        if index not in taken and item.type == question.type and inside(item, question.region)
        if all(has(item, name) for name in question.attributes)
    ]
    return (len(fits) > 0 if question.kind == "existence" else len(fits) == 1), fits


def attribute_answer(item, question):
    return (any if question.join == "or" else all)(has(item, name) for name in question.attributes)


def related(scene, name, first, second):
    if name == "taller_than":
        return height(scene.objects[first]) > height(scene.objects[second])
    return (first, name, second) in scene.links or (
        name == "matches" and (second, name, first) in scene.links
    )


def scene_answers(scenes, history, question, pruning):
    for scene in scenes:
        taken = []
        for step in history:
            asked = step.question
            if asked.kind in ("attribute", "relation"):
                continue
            disjoint = not overlap(asked.region, question.region)
            if disjoint and (asked.kind == "existence" or not step.answer):
                continue
            answer, fits = search(scene, asked, taken)
            if disjoint and not answer and pruning == "keep":
                continue
            if answer != step.answer:
                break
            if asked.kind == "uniqueness" and answer:
                taken += fits
        else:
            yield search(scene, question, taken)[0]


def agrees(item, history, number, group):
    found = [step.question for step in history if step.question.kind == "uniqueness" and step.answer][
        number - 1
    ]
    return (
        item.type == found.type
        and (group == "paint" or inside(item, found.region))
        and all(has(item, name) for name in found.attributes if GROUP[name] == group)
        and all(
            attribute_answer(item, step.question) == step.answer
            for step in history
            if step.question.objects == (number,) and GROUP[step.question.attributes[0]] == group
        )
    )


def object_answers(scenes, history, question):
    for item in (item for scene in scenes for item in scene.objects):
        if agrees(item, history, question.objects[0], GROUP[question.attributes[0]]):
            yield attribute_answer(item, question)


def pair_answers(scenes, history, question):
    group = GROUP[question.relation]
    earlier = [
        step
        for step in history
        if set(step.question.objects) == set(question.objects) and GROUP[step.question.relation] == group
    ]
    for scene in scenes:
        for pair in permutations(range(len(scene.objects)), 2):
            index = dict(zip(question.objects, pair, strict=True))
            if all(agrees(scene.objects[index[number]], history, number, group) for number in index) and all(
                related(scene, step.question.relation, *map(index.get, step.question.objects)) == step.answer
                for step in earlier
            ):
                yield related(scene, question.relation, *pair)


def brute_force(scenes, history, question, pruning):
    if question.kind == "attribute":
        answers = list(object_answers(scenes, history, question))
    elif question.kind == "relation":
        answers = list(pair_answers(scenes, history, question))
    else:
        answers = list(scene_answers(scenes, history, question, pruning))
    return sum(answers), len(answers)


@settings(max_examples=100)
@given(st.integers(0, 2**32), st.sampled_from(["keep", "exclude"]))
def test_estimates_equal_a_brute_force_count(seed, pruning):
    random = Random(seed)
    scenes = [random_scene(random) for _ in range(random.randint(1, 30))]
    estimators = Estimators(scenes, VOCABULARY, pruning)
    # The answers come from one of the training scenes, so that no pool runs empty.
    operator, history = AnnotationOperator(max(scenes, key=lambda each: len(each.objects)), VOCABULARY), []
    for _ in range(25):
        question = random_question(random, history)
        assert estimators.estimate(history, question) == brute_force(scenes, history, question, pruning)
        history.append(Step(question, operator.answer(question)))


@given(st.integers(0, 2**32))
def test_the_annotation_operator_agrees_with_a_plain_reading(seed):
    random = Random(seed)
    scene = random_scene(random)
    operator, history, taken = AnnotationOperator(scene, VOCABULARY), [], []
    for _ in range(25):
        question = random_question(random, history)
        objects = [taken[number - 1] for number in question.objects]
        if question.kind == "attribute":
            expected = attribute_answer(scene.objects[objects[0]], question)
        elif question.kind == "relation":
            expected = related(scene, question.relation, *objects)
        else:
            expected, fits = search(scene, question, taken)
            taken += fits if expected and question.kind == "uniqueness" else []
        assert operator.answer(question) == expected
        history.append(Step(question, expected))


def cars(*spans):
    return Scene("", 8, 8, tuple(SceneObject("car", Box(left, 0, right, 8)) for left, right in spans))


@pytest.mark.parametrize(("pruning", "expected"), [("keep", (2, 4)), ("exclude", (1, 2))])
def test_the_two_readings_of_the_second_pruning_stage(pruning, expected):
    scenes = [
        cars((3, 5)),  # its one car is instantiated on the left, so none is left on the right
        cars((0, 1), (6, 7)),
        cars((0, 1), (3, 5)),  # two on the left: nothing is instantiated
        cars(),
    ]
    history = [
        Step(Question("existence", "car", LEFT), True),
        Step(Question("uniqueness", "car", LEFT), True),
    ]
    estimators = Estimators(scenes, VOCABULARY, pruning)
    assert estimators.estimate(history, Question("existence", "car", RIGHT)) == expected


def test_the_likest_scenes_disagree_with_the_fewest_answers():
    estimators = Estimators(
        [cars(), cars(), cars((0, 1)), cars((6, 7)), cars((0, 1), (6, 7))], VOCABULARY, "exclude"
    )
    searches = searches_in([Step(Question("existence", "car", side), False) for side in (LEFT, RIGHT)])
    everything = estimators.scene_pool((), WHOLE_IMAGE)
    assert [estimators.likest(searches, everything, size).size for size in (1, 3, 5, 9)] == [2, 4, 5, 5]


@given(st.lists(st.lists(st.booleans(), max_size=70), min_size=1, max_size=6))
def test_bit_sets_count_within_each_scene(scenes):
    layout = Layout(np.array([len(scene) for scene in scenes]))
    chosen = layout.objects_where(np.array([flag for scene in scenes for flag in scene], dtype=bool))
    assert layout.with_any(chosen, layout.scenes).bit_count() == sum(any(scene) for scene in scenes)
    single = layout.with_one(chosen, layout.scenes)
    flags = [sum(scene) == 1 for scene in scenes for _ in scene]
    assert layout.objects_of(single) == layout.objects_where(np.array(flags, dtype=bool))
