"""Brings a database to the newest schema with Alembic."""

from pathlib import Path

import sqlalchemy as sa

from attention_mnist.core.errors import UserError
from attention_mnist.core.store.database import LOCK_WAIT_S, Database, StoreUnavailable
from attention_mnist.core.store.postgresql import begin

_ENVIRONMENT = Path(__file__).parent / "migrations"
STUDY_VERSIONS = _ENVIRONMENT / "versions"


def migrate(database: Database, versions: Path = STUDY_VERSIONS, *, up_to: str | None = None) -> None:
    """Applies the revisions in `versions`, each a file named `NNNN_what.py` after its revision id."""
    known, current = _revisions(versions), current_revision(database)
    if current == known[-1]:
        return  # the usual case, which spares every command Alembic's import
    if current is not None and current not in known:
        raise UserError("This database was written by a newer attention-mnist. Upgrade to open it.")

    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(_ENVIRONMENT).replace("%", "%%"))
    config.set_main_option("path_separator", "newline")
    config.set_main_option("version_locations", str(versions).replace("%", "%%"))
    # One transaction under a lock: processes that start together migrate once, and wholly or not at all.
    on_postgresql = begin(synchronous_commit="on", lock_timeout=f"{LOCK_WAIT_S}s")
    try:
        with database.engine.connect() as connection:
            connection.exec_driver_sql(
                "BEGIN IMMEDIATE" if database.path else f"{on_postgresql}; SELECT pg_advisory_xact_lock(1)"
            )
            config.attributes.update(connection=connection)
            command.upgrade(config, up_to or "head")
            connection.commit()
    except sa.exc.DBAPIError as error:
        cause = error.orig or error
        raise database.explained(cause) or StoreUnavailable(
            f"Cannot set up the database {database.name}: {str(cause).splitlines()[0]}"
        ) from error


def is_outdated(database: Database) -> bool:
    """Whether an older version wrote it."""
    return current_revision(database) in _revisions(STUDY_VERSIONS)[:-1]


def _revisions(versions: Path) -> list[str]:
    return sorted(path.name.partition("_")[0] for path in versions.glob("[0-9]*.py"))


def current_revision(database: Database) -> str | None:
    with database.read() as tx:
        if "alembic_version" not in tx.tables():
            return None
        revision: str | None = tx.value("SELECT version_num FROM alembic_version")
        return revision
