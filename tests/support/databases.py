import os

import pytest

from benchmarks.scratch_database import empty_database
from support.needs import missing


@pytest.fixture
def postgresql_url():
    """An empty database on the throwaway cluster that ATTENTION_MNIST_TEST_POSTGRES names."""
    cluster = os.environ.get("ATTENTION_MNIST_TEST_POSTGRES")
    if not cluster:
        missing("needs PostgreSQL: set ATTENTION_MNIST_TEST_POSTGRES to a throwaway cluster's URL")
    with empty_database(cluster) as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def database_setting(request):
    """The value of `server.database`, once for each database."""
    return "sqlite" if request.param == "sqlite" else request.getfixturevalue("postgresql_url")
