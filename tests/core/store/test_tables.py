from contextlib import closing

import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from attention_mnist.core.store.database import Database
from attention_mnist.core.store.migrate import migrate
from attention_mnist.core.store.tables import SCHEMA


def test_the_migrations_make_exactly_the_declared_tables(tmp_path, database_setting):
    location = tmp_path / "study.db" if database_setting == "sqlite" else database_setting
    with closing(Database(location)) as database:
        migrate(database)
        with database.engine.connect() as connection:
            context = MigrationContext.configure(connection, opts={"compare_server_default": True})
            assert compare_metadata(context, SCHEMA) == []
            made = sa.inspect(connection)
            for name, table in SCHEMA.tables.items():  # which Alembic does not compare
                key = [column.name for column in table.primary_key]
                assert made.get_pk_constraint(name)["constrained_columns"] == key
