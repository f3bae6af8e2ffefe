from pathlib import Path

import pytest

from attention_mnist.core.stimuli.stimulus_set import SHIPPED_DIGITS, StimulusSet
from support.needs import NO_REAL_DATA, missing

CHECKOUT = Path(__file__).resolve().parents[2]
SHARED = CHECKOUT.parent / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout with real data and the services' specifications."""
    if not SHARED.exists():
        pytest.skip(NO_REAL_DATA)
    if not (SHARED / "data").is_dir():
        missing("needs the real data in ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def real_data(shared):
    """A torchvision root with MNIST and EMNIST's byclass test part."""
    return shared / "data"


@pytest.fixture(scope="session")
def published_file(real_data):
    return real_data / "AttentionMNIST" / "mnist.json"


@pytest.fixture(scope="session")
def digits():
    return StimulusSet.load(SHIPPED_DIGITS)
