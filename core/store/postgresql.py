"""Connections to PostgreSQL, direct or through a pooler.

A pooler refuses startup options and lends each transaction another connection. So every setting is made for
one transaction, in the same message as its BEGIN.
"""

from typing import Any

import sqlalchemy as sa


def begin(how: str = "", /, **settings: str) -> str:
    return "; ".join([f"BEGIN {how}", *(f"SET LOCAL {name} = '{value}'" for name, value in settings.items())])


def postgresql_engine(url: str, wait_s: int) -> sa.Engine:
    address = sa.make_url(url).set(drivername="postgresql+psycopg")
    defaults = {
        "connect_timeout": wait_s,
        "keepalives_idle": 2 * wait_s,  # so that no thread waits on a database that has vanished
        "keepalives_interval": wait_s,
        "tcp_user_timeout": 30_000,
    }
    engine = sa.create_engine(
        address,
        connect_args={name: value for name, value in defaults.items() if name not in address.query}
        | {"autocommit": True},
        pool_size=8,
        max_overflow=5,  # so that three servers, of two processes each, stay within PostgreSQL's usual 100
        pool_timeout=wait_s,
        pool_use_lifo=True,
    )
    sa.event.listen(engine, "connect", _prepare_only_if_direct, insert=True)
    return engine


def _prepare_only_if_direct(connection: Any, _: object) -> None:
    """A prepared statement stays on one connection. A pooler is known by the process id that it makes up."""
    if connection.execute("SELECT pg_backend_pid()").fetchone() != (connection.info.backend_pid,):
        connection.prepare_threshold = None
