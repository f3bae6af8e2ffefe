"""What the page is sent. A question's truth leaves only in what follows its answer."""

import base64
from collections.abc import Sequence

from attention_mnist.core.sessions.task import State
from attention_mnist.core.stimuli.picture import Picture
from attention_mnist.core.store.exam_answers import Asked, GivenAnswer


def view_at(questions: Sequence[Asked], position: int, given: Sequence[GivenAnswer]) -> State:
    """It never says how many questions are left: whether one more follows can give an answer away."""
    return {
        "question": shown(questions, position),
        "history": history(questions[: position - 1], given),
    }


def shown(questions: Sequence[Asked], position: int) -> State:
    """A question, with the objects found before it. Each is known only by the region where it was found."""
    question = questions[position - 1]
    found = (each for each in questions[: position - 1] if each["finds"])
    return {
        "position": position,
        "kind": question["kind"],
        "text": question["text"],
        "region": question["region"],
        "terms": question["terms"],
        "shares": question["shares"],
        "objects": [
            {
                "number": number,
                "description": each["finds"],
                "box": each["region"],
                "asked": number in question["objects"],
            }
            for number, each in enumerate(found, 1)
        ],
    }


def history(answered: Sequence[Asked], given: Sequence[GivenAnswer]) -> list[State]:
    """`answer` is None where it was given in an earlier sitting."""
    answers = {each.position: each.answer for each in given}
    return [
        {"text": each["text"], "truth": each["truth"], "answer": answers.get(position)}
        for position, each in enumerate(answered, 1)
    ]


def data_url(picture: Picture) -> str:
    return f"data:{picture.media_type};base64,{base64.b64encode(picture.content()).decode()}"
