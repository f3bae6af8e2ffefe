import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress

import pytest

from attention_mnist.core.errors import UserError
from attention_mnist.core.sessions.session import open_session
from attention_mnist.core.store.database import Database
from attention_mnist.core.store.facts import get_fact, set_fact
from attention_mnist.core.store.migrate import migrate
from attention_mnist.core.study import Study
from support.studies import Person


@pytest.fixture
def location(database_setting, tmp_path):
    return tmp_path / "study.db" if database_setting == "sqlite" else database_setting


@pytest.fixture
def database(location):
    migrate(database := Database(location))
    yield database
    database.close()


def test_commits_are_durable(database):
    with database.read() as tx:
        if tx.is_postgresql:
            assert tx.value("SHOW synchronous_commit") == "on"
        else:
            assert (tx.value("PRAGMA journal_mode"), tx.value("PRAGMA synchronous")) == ("wal", 2)


def test_a_failed_block_leaves_nothing(database):
    with pytest.raises(ZeroDivisionError), database.write() as tx:
        set_fact(tx, "half", "done")
        set_fact(tx, "other half", str(1 / 0))
    with database.write() as tx:
        assert get_fact(tx, "half") is None


def test_a_reader_keeps_its_snapshot_and_holds_up_no_writer(database):
    with database.read() as reader:
        assert get_fact(reader, "new") is None
        with database.write() as writer:
            set_fact(writer, "new", "'; DROP TABLE facts; -- 100% :name")
        assert get_fact(reader, "new") is None
    with database.read() as reader:
        assert get_fact(reader, "new") == "'; DROP TABLE facts; -- 100% :name"


def test_a_named_lock_loses_no_update(database):
    def add_one(_):
        with database.write() as tx:
            tx.lock("count")
            set_fact(tx, "count", str(int(get_fact(tx, "count") or 0) + 1))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add_one, range(40)))
    with database.read() as tx:
        assert get_fact(tx, "count") == "40"


def test_processes_that_start_together_migrate_once(make_study, database_setting, tmp_path):
    folder = Study.create(tmp_path / "shared")
    (folder / "study.toml").write_text(f"[server]\ndatabase = '{database_setting}'")
    script = "import sys; from attention_mnist.core.study import Study; print(Study.open(sys.argv[1]).id)"
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(subprocess.check_output, [[sys.executable, "-c", script, folder]] * 3))) == 1


def test_a_database_from_a_later_version_is_left_alone(database):
    with database.write() as tx:
        tx.run("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(UserError, match="newer attention-mnist"):
        migrate(database)


def test_an_episode_is_unique_by_constraint(make_study, database_setting):
    study = make_study(server={"database": database_setting})
    person = Person(study, study.open_batch("pilot", 1, trials_only=True)).join()
    person.click()
    person.choose("1")
    for table in ("clicks", "choices"):
        with (
            pytest.raises(study.database.engine.dialect.loaded_dbapi.IntegrityError),
            study.database.write() as tx,
        ):
            tx.run(f"INSERT INTO {table} SELECT * FROM {table}")


def test_an_unreachable_postgresql_gives_one_clear_line():
    with pytest.raises(UserError, match=r"Cannot open the database postgresql.*refused"):
        migrate(Database("postgresql://lab@127.0.0.1:9/none"))


def stored(database, *names):
    with database.read() as tx:
        return [get_fact(tx, name) for name in names]


def test_writes_together_land_at_the_end_and_a_refusal_spoils_nothing(database):
    with database.together():
        with database.write() as tx:
            set_fact(tx, "first", "1")
        with pytest.raises(LookupError), database.write() as tx:
            raise LookupError(get_fact(tx, "first"))
        with database.write() as tx:
            set_fact(tx, "second", "2")
        assert stored(database, "first", "second") == [None, None]
    assert stored(database, "first", "second") == ["1", "2"]


@pytest.mark.parametrize("statement", ["INSERT INTO facts VALUES ('half', 'done')", "SELECT * FROM nothing"])
def test_a_write_that_fails_half_way_fails_all_that_share_its_commit(database, statement):
    with pytest.raises(Exception, match=r"half way|nothing"), database.together():
        with database.write() as tx:
            set_fact(tx, "first", "1")
        with suppress(Exception), database.write() as tx:  # as the API does, which turns faults into replies
            tx.run(statement)
            raise RuntimeError("half way")
    assert stored(database, "first", "half") == [None, None]


def test_a_command_never_loses_a_deadlock_to_shared_steps(postgresql_url):
    migrate(database := Database(postgresql_url))
    both_hold_one = threading.Barrier(2, timeout=60)

    def lock_in_turn(first, second, context):
        with context(), database.write() as tx:
            tx.lock(first)
            both_hold_one.wait()
            tx.lock(second)
            set_fact(tx, first, "stored")

    with ThreadPoolExecutor(2) as pool:
        command = pool.submit(lock_in_turn, "a", "b", nullcontext)
        steps = pool.submit(lock_in_turn, "b", "a", database.together)
    assert command.exception() is None and "lock timeout" in str(steps.exception())
    assert stored(database, "a", "b") == ["stored", None]
    database.close()


def test_a_locked_session_can_still_be_flagged(make_study, postgresql_url):
    study = make_study(server={"database": postgresql_url})
    person = Person(study, study.open_batch("pilot", 1)).join()
    with open_session(study, token=person.token) as session, study.database.write() as other:
        assert other.run("INSERT INTO flags VALUES (:id, 'speed', 'too fast')", id=session.id) == 1
