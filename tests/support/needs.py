import os

import pytest


def missing(reason):
    """Skips a test whose tools or data are absent, except in `.ci/run`, which provides them all."""
    if os.environ.get("ATTENTION_MNIST_TEST_ALL"):
        pytest.fail(reason)
    pytest.skip(reason)
