import pytest

from attention_mnist.analysis import load
from support.analysis import make_large_study


@pytest.fixture(scope="session")
def published_digits(published_file):
    return load(published_file)


@pytest.fixture(scope="session")
def filled_study(tmp_path_factory):
    """The folder of a study with 200 simulated trials, some wrong and some timed out. Read it only."""
    return make_large_study(tmp_path_factory.mktemp("studies") / "filled", 200)


@pytest.fixture(scope="session")
def filled_data(filled_study):
    return load(filled_study)
