"""Runs statements inside one transaction.

Statements are SQLAlchemy Core's, compiled once and run on the driver's own cursor: SQLAlchemy's own execution
would cost a click more than its commit. So one that runs per request or in a loop is a module constant, with
`sa.bindparam` for its values. Plain SQL, with `:name` parameters, is for what Core cannot say.
"""

import dataclasses
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa
from sqlalchemy.sql.compiler import SQLCompiler

Row = dict[str, Any]
Tuples = list[tuple[Any, ...]]
Statement = sa.ClauseElement | str
Record = TypeVar("Record")


def columns_for(
    record: Any, *sources: sa.FromClause, **others: sa.ColumnElement[Any]
) -> list[sa.ColumnElement[Any]]:
    """For each field of a row's class: the column given, or its namesake in the first source with one."""
    names = (
        [each.name for each in dataclasses.fields(record)]
        if dataclasses.is_dataclass(record)
        else record._fields
    )
    return [
        others[name].label(name)
        if name in others
        else next(each.c[name] for each in sources if name in each.c)
        for name in names
    ]


def locking(rows: sa.Select[Any]) -> sa.Select[Any]:
    """The rows stay as they are until commit. SQLite's one writer needs nothing."""
    return rows.with_for_update(key_share=True)  # a plain lock would hold up inserts that refer to the row


class Transaction:
    def __init__(self, cursor: Any, dialect: sa.Dialect) -> None:
        self._cursor = cursor
        self._dialect = dialect
        self.is_postgresql = dialect.name == "postgresql"
        self.changes = 0  # statements other than SELECT
        self._locks: set[str] = set()

    def rows(self, record: Callable[..., Record], statement: Statement, /, **values: Any) -> list[Record]:
        return [record(*row) for row in self.tuples(statement, **values)]

    def find(self, record: Callable[..., Record], select: sa.Select[Any], /, **equal: Any) -> list[Record]:
        """The rows whose columns of these names have these values, of which None finds empty ones."""
        return self.rows(record, _narrowed(select, _shape(equal)), **_bound(equal))

    def first(self, record: Callable[..., Record], statement: Statement, /, **values: Any) -> Record | None:
        rows = self.tuples(statement, **values)
        return record(*rows[0]) if rows else None

    def value(self, statement: Statement, /, **values: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self.tuples(statement, **values)
        return rows[0][0] if rows else None

    def column(self, statement: Statement, /, **values: Any) -> list[Any]:
        return [row[0] for row in self.tuples(statement, **values)]

    def tuples(self, statement: Statement, /, **values: Any) -> Tuples:
        rows: Tuples = self._execute(statement, values).fetchall()
        return rows

    def chunks(self, statement: Statement, size: int, /, **values: Any) -> Iterator[Tuples]:
        """A large result in pieces. Finish with it before running another statement."""
        cursor = self._execute(statement, values)
        while rows := cursor.fetchmany(size):
            yield rows

    def all(self, sql: str, /, **parameters: Any) -> list[Row]:
        rows = self.tuples(sql, **parameters)
        names = [column[0] for column in self._cursor.description]
        return [dict(zip(names, row, strict=True)) for row in rows]

    def run(self, statement: Statement, /, **values: Any) -> int:
        """Returns the number of rows changed."""
        return int(self._execute(statement, values).rowcount)

    def run_many(self, statement: Statement, rows: Iterable[Mapping[str, Any]]) -> None:
        """One at a time. psycopg would use a pipeline, in which a frozen server keeps its locks for good."""
        for row in rows:
            self._execute(statement, row)

    def read_ahead(self, select: sa.Select[Any], wanted: Sequence[Mapping[str, Any]]) -> Tuples:
        """Says that the select is about to be run with each of these values, and that until then nothing
        changes its rows. Returns those that were read now, if that saves time.
        """
        return []

    def read_once(self, select: sa.Select[Any]) -> None:
        """Says that the select's first answer, for any values, will do until commit."""

    def append(self, table: sa.Table, /, **values: Any) -> None:
        """Inserts a row of numbers and texts. It may be sent later, before its table is next used."""
        self.insert(table, **values)

    def flush(self) -> None:
        """Sends the rows that were appended."""

    def insert(self, table: sa.Table | str, /, **values: Any) -> None:
        self._execute(_insert_sql(table, tuple(values)), values)

    def insert_for_id(self, table: sa.Table | str, /, **values: Any) -> int:
        return int(self.value(_insert_sql(table, tuple(values)) + " RETURNING id", **values))

    def insert_many(
        self, table: sa.Table | str, columns: Sequence[str], rows: Iterable[Sequence[Any]]
    ) -> None:
        self.changes += 1
        into = f"{table} ({', '.join(columns)})"
        if self.is_postgresql:
            with self._cursor.copy(f"COPY {into} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            self._cursor.executemany(f"INSERT INTO {into} VALUES ({', '.join('?' * len(columns))})", rows)

    def upsert(
        self, table: sa.Table, rows: Sequence[Mapping[str, Any]], *, key: str = "", update: Sequence[str] = ()
    ) -> None:
        """Inserts rows. One that is there already, by `key` or the primary key, takes only `update`."""
        if rows:
            key = key or ", ".join(column.name for column in table.primary_key)
            changes = ", ".join(f"{name} = excluded.{name}" for name in update)
            action = f"UPDATE SET {changes}" if update else "NOTHING"
            sql = f"{_insert_sql(table, tuple(rows[0]))} ON CONFLICT ({key}) DO {action}"
            self.run_many(sql, rows)

    def update(self, table: sa.Table | str, row_id: int, /, **values: Any) -> None:
        assignments = ", ".join(f"{name} = :{name}" for name in values)
        self.run(f"UPDATE {table} SET {assignments} WHERE id = :id", id=row_id, **values)

    def update_where(self, table: sa.Table, equal: Mapping[str, Any], /, **values: Any) -> int:
        return self.run(_update(table, _shape(equal), tuple(values)), **_bound(equal), **values)

    def delete(self, table: sa.Table, /, **equal: Any) -> int:
        return self.run(_delete(table, _shape(equal)), **_bound(equal))

    def tables(self) -> set[str]:
        return set(
            self.column(
                "SELECT tablename FROM pg_tables WHERE schemaname = ANY (current_schemas(false))"
                if self.is_postgresql
                else "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
            )
        )

    def lock(self, name: str) -> None:
        """Until commit, keeps out every other writer that asks for this name, on any server."""
        if self.is_postgresql and name not in self._locks:
            self.run("SELECT pg_advisory_xact_lock(:key)", key=zlib.crc32(name.encode()))
            self._locks.add(name)

    def _execute(self, statement: Statement, values: Mapping[str, Any]) -> Any:
        sql, constants, expanding = compiled(statement, self._dialect)
        self.changes += not sql.startswith("SELECT")
        if expanding:
            expanded = expanding.construct_expanded_state(dict(values))
            return self._send(expanded.statement, expanded.parameters)
        return self._send(sql, {**constants, **values} if constants else values)

    def _send(self, sql: str, parameters: Any) -> Any:
        return self._cursor.execute(sql, parameters)


_Shape = tuple[tuple[str, bool], ...]  # names of columns, and whether each must be empty


def _shape(equal: Mapping[str, Any]) -> _Shape:
    return tuple((name, value is None) for name, value in equal.items())


def _bound(equal: Mapping[str, Any]) -> dict[str, Any]:
    return {f"is_{name}": value for name, value in equal.items() if value is not None}


def _conditions(columns: Any, shape: _Shape) -> list[sa.ColumnElement[bool]]:
    return [columns[name] == (None if empty else sa.bindparam(f"is_{name}")) for name, empty in shape]


@lru_cache(maxsize=256)
def _narrowed(select: sa.Select[Any], shape: _Shape) -> sa.Select[Any]:
    return select.where(*_conditions(select.selected_columns, shape))


@lru_cache(maxsize=256)
def _update(table: sa.Table, shape: _Shape, names: Sequence[str]) -> sa.Update:
    return (
        table.update()
        .where(*_conditions(table.c, shape))
        .values({name: sa.bindparam(name) for name in names})
    )


@lru_cache(maxsize=256)
def _delete(table: sa.Table, shape: _Shape) -> sa.Delete:
    return table.delete().where(*_conditions(table.c, shape))


class Compiled(NamedTuple):
    sql: str
    constants: dict[str, Any]
    expanding: SQLCompiler | None  # if its SQL depends on its values, as with IN


@lru_cache(maxsize=1024)
def compiled(statement: Statement, dialect: sa.Dialect) -> Compiled:
    result = (sa.text(statement) if isinstance(statement, str) else statement).compile(dialect=dialect)
    assert isinstance(result, SQLCompiler)
    constants = {name: each.value for each, name in result.bind_names.items() if not each.required}
    expands = result.post_compile_params or result.literal_execute_params
    return Compiled(str(result), constants, result if expands else None)


@lru_cache(maxsize=256)
def _insert_sql(table: sa.Table | str, columns: Sequence[str]) -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join(f':{name}' for name in columns)})"
