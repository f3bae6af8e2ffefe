"""An empty PostgreSQL database that lasts for one run or one test."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
import sqlalchemy as sa


@contextmanager
def empty_database(cluster: str) -> Iterator[str]:
    name = f"scratch_{secrets.token_hex(6)}"
    with psycopg.connect(cluster, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield sa.make_url(cluster).set(database=name).render_as_string()
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
