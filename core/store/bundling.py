"""Sends what many steps ask of PostgreSQL as one statement, since a round trip costs more than a step."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import orjson
import sqlalchemy as sa

from attention_mnist.core.store.transaction import Statement, Transaction, Tuples, compiled


class BundlingTransaction(Transaction):
    """Its callers cannot tell it from a plain one, if they keep to the terms of `read_ahead`."""

    def __init__(self, cursor: Any, dialect: sa.Dialect) -> None:
        super().__init__(cursor, dialect)
        self._answers: dict[tuple[Any, ...], Tuples] = {}
        self._lasting: set[Statement] = set()
        self._read_ahead: set[Statement] = set()
        self._unsent: defaultdict[tuple[str, tuple[str, ...]], list[dict[str, Any]]] = defaultdict(list)

    def read_ahead(self, select: sa.Select[Any], wanted: Sequence[Mapping[str, Any]]) -> Tuples:
        if not wanted:
            return []
        sql = _for_each(compiled(select, self._dialect).sql, tuple(wanted[0]))
        answers: list[Tuples] = [[] for _ in wanted]
        for row in self._send(sql, [_json(wanted)]).fetchall():
            answers[row[0] - 1].append(row[1:])
        self._read_ahead.add(select)
        for values, rows in zip(wanted, answers, strict=True):
            self._answers[select, *values.items()] = rows
        return [row for rows in answers for row in rows]

    def read_once(self, select: sa.Select[Any]) -> None:
        self._lasting.add(select)

    def tuples(self, statement: Statement, /, **values: Any) -> Tuples:
        if statement in self._lasting:
            if (key := (statement, *values.items())) not in self._answers:
                self._answers[key] = super().tuples(statement, **values)
            return self._answers[key]
        if statement in self._read_ahead and (key := (statement, *values.items())) in self._answers:
            return self._answers.pop(key)
        return super().tuples(statement, **values)

    def append(self, table: sa.Table, /, **values: Any) -> None:
        self.changes += 1
        self._unsent[table.name, tuple(values)].append(values)

    def flush(self) -> None:
        for (table, columns), rows in self._unsent.items():
            self._cursor.execute(_insert_all(table, columns), [_json(rows)])
        self._unsent.clear()

    def _send(self, sql: str, parameters: Any) -> Any:
        if any(table in sql for table, _ in self._unsent):
            self.flush()
        return super()._send(sql, parameters)


def _json(rows: Sequence[Mapping[str, Any]]) -> str:
    return orjson.dumps(rows).decode()


@lru_cache(maxsize=64)
def _for_each(select: str, names: Sequence[str]) -> str:
    """A lateral join runs the select once for each element, so each answer keeps its own order."""
    for name in names:  # SQLAlchemy has put a cast after each
        select = select.replace(f"%({name})s", f"(wanted.value ->> '{name}')")
    elements = "jsonb_array_elements(%s::jsonb) WITH ORDINALITY AS wanted(value, place)"
    return f"SELECT wanted.place, found.* FROM {elements}, LATERAL ({select}) AS found"


@lru_cache(maxsize=64)
def _insert_all(table: str, columns: Sequence[str]) -> str:
    names = ", ".join(f'"{name}"' for name in columns)
    rows = f"json_populate_recordset(NULL::{table}, %s::json)"
    return f"INSERT INTO {table} ({names}) SELECT {names} FROM {rows}"
