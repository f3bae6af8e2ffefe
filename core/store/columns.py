"""Column shorthands, which released migrations use too: change none.

Booleans are the integers 0 and 1 on both databases.
"""

from typing import Any

import sqlalchemy as sa


def key() -> sa.Column[Any]:
    return sa.Column("id", sa.Integer, primary_key=True)


def reference(name: str, table: str, *, optional: bool = False) -> sa.Column[Any]:
    return sa.Column(name, sa.Integer, sa.ForeignKey(f"{table}.id"), nullable=optional)


def text(name: str, *, optional: bool = False, unique: bool = False) -> sa.Column[Any]:
    return sa.Column(name, sa.Text, nullable=optional, unique=unique)


def integer(name: str, *, optional: bool = False) -> sa.Column[Any]:
    return sa.Column(name, sa.Integer, nullable=optional)


def counter(name: str) -> sa.Column[Any]:
    return sa.Column(name, sa.Integer, nullable=False, server_default="0")


def real(name: str, *, optional: bool = False) -> sa.Column[Any]:
    return sa.Column(name, sa.Double, nullable=optional)
