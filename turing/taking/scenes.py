"""A scene's questions as its item in a stimulus set holds them, ready to be shown."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import fields

from attention_mnist.core.store.exam_answers import Asked
from attention_mnist.turing.questions import History, Question
from attention_mnist.turing.vocabulary import Vocabulary
from attention_mnist.turing.wording import describe

LONGEST_SIDE_PX = 1600  # of a picture as people are sent it
_OF_THE_IMAGE = ("height", "width", "bottom")  # the measures that are shares of it
_FIELDS = [each.name for each in fields(Question)]


def keys_of(scene: str, steps: History) -> Iterator[str]:
    """A key for each question. It covers the scene's name, and the questions and truths so far.

    So answers stay with their questions when other scenes come or go, or when this one gets more questions.
    """
    digest = hashlib.sha256(scene.encode())
    for step in steps:
        values = ["" if name == "text" else getattr(step.question, name) for name in _FIELDS]
        digest.update(json.dumps([values, step.answer]).encode())
        yield digest.hexdigest()[:16]


def key_of(scene: str, steps: History) -> str:
    """Of a whole scene."""
    return list(keys_of(scene, steps))[-1]


def terms_of(question: Question) -> list[tuple[str, str]]:
    """Each term's table in the vocabulary, and its name."""
    terms = [("types", question.type), *(("attributes", name) for name in question.attributes)]
    return [(table, name) for table, name in (*terms, ("relations", question.relation)) if name]


def shares_of(question: Question, vocabulary: Vocabulary) -> list[tuple[str, float]]:
    attributes = (vocabulary.attributes[name] for name in question.attributes)
    return [
        (each.measure, limit)
        for each in attributes
        for limit in (each.above, each.below)
        if each.measure in _OF_THE_IMAGE and limit is not None
    ]


def as_asked(scene: str, steps: History, vocabulary: Vocabulary) -> list[Asked]:
    return [
        Asked(
            key=key,
            kind=step.question.kind,
            text=step.question.text,
            region=list(step.question.region) if step.question.region else None,
            objects=list(step.question.objects),
            terms=[".".join(term) for term in terms_of(step.question)],
            shares=shares_of(step.question, vocabulary),
            truth=step.answer,
            estimate=step.estimate,
            finds=describe(step.question, vocabulary) if step.instantiates else None,
        )
        for key, step in zip(keys_of(scene, steps), steps, strict=True)
    ]
