import os
import secrets

import psycopg
import pytest
import sqlalchemy as sa

from support.needs import missing


@pytest.fixture
def postgresql_url():
    """An empty database on the throwaway cluster that ATTENTION_MNIST_TEST_POSTGRES names."""
    cluster = os.environ.get("ATTENTION_MNIST_TEST_POSTGRES")
    if not cluster:
        missing("needs PostgreSQL: set ATTENTION_MNIST_TEST_POSTGRES to a throwaway cluster's URL")
    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(cluster, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield sa.make_url(cluster).set(database=name).render_as_string()
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgresql"])
def database_setting(request):
    """The value of `server.database`, once for each database."""
    return "sqlite" if request.param == "sqlite" else request.getfixturevalue("postgresql_url")
