from dataclasses import replace

import pytest

from attention_mnist.analysis import load
from attention_mnist.analysis.models.training import Training
from attention_mnist.core.task import Rules


@pytest.fixture(scope="session")
def people(published_file, real_data):
    return load(published_file, data=real_data)


@pytest.fixture(scope="session")
def few_people(people):
    return people.select(people.trials["trial"] % 15 == 0)


@pytest.fixture(scope="session")
def own_set(digits):
    """Three of the shipped digits, as if they came from a researcher's folder."""
    board = digits.board
    board = replace(
        board,
        name="own",
        classes=board.classes[:3],
        class_means=board.class_means[:3],
        class_counts=board.class_counts[:3],
    )
    return replace(
        digits, board=board, items=tuple(each for each in digits.items if each.label in board.classes)
    )


@pytest.fixture
def own_training(own_set):
    return Training(own_set, Rules(episodes=4, first_glimpse="fixed"))
