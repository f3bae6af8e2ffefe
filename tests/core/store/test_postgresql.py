import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from attention_mnist.core.move import move_database
from attention_mnist.core.store.database import Database
from attention_mnist.core.study import Study
from attention_mnist.server.run import claim_port
from support.needs import missing
from support.studies import Person


@pytest.fixture
def pooled_url(postgresql_url, tmp_path):
    """The database behind PgBouncer, which lends each transaction one of two connections in turn."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin") or missing("needs PgBouncer")
    direct, port = sa.make_url(postgresql_url), claim_port("127.0.0.1", 0)
    (tmp_path / "pgbouncer.ini").write_text(
        f"[databases]\n* = host={direct.host} port={direct.port} user={direct.username}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
        "log_connections = 0\nlog_disconnections = 0\n"
    )
    user = ["-u", "nobody"] if os.getuid() == 0 else []  # it refuses to run as root
    command = [program, *user, tmp_path / "pgbouncer.ini"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as pooler:
        try:
            assert any("process up" in line for line in pooler.stderr)
            yield direct.set(port=port).render_as_string()
        finally:
            pooler.kill()


def test_a_study_moves_behind_a_pooler_and_is_served_through_it(make_study, pooled_url):
    first = make_study(task={"episodes": 3}, session={"trials": 2})
    batch = first.open_batch("live", 4)
    move_database(first.folder, pooled_url)
    with Study.open(first.folder) as study, ThreadPoolExecutor(4) as pool:
        codes = set(pool.map(lambda _: Person(study, batch).finish()["code"], range(4)))
        with study.database.write() as tx:
            assert (tx.value("SHOW lock_timeout"), tx.value("SHOW synchronous_commit")) == ("5s", "on")
            assert tx.value("SELECT count(*) FROM pg_prepared_statements") == 0
    assert len(codes) == 4


def test_a_direct_connection_prepares_its_statements(postgresql_url):
    with closing(Database(postgresql_url)) as database, database.read() as tx:
        counts = [tx.value("SELECT count(*) FROM pg_prepared_statements") for _ in range(9)]
    assert counts[-1] == 1


def test_a_urls_own_options_hold_but_cannot_weaken_a_commit(make_study, postgresql_url):
    with closing(Database(postgresql_url)) as plain:
        with plain.write() as tx:
            tx.run("CREATE SCHEMA lab")
        options = "?options=-csearch_path%3Dlab%20-csynchronous_commit%3Doff&connect_timeout=9"
        study = make_study(server={"database": postgresql_url + options})
        with study.database.write() as tx:
            assert tx.value("SHOW synchronous_commit") == "on"
        with plain.read() as tx:
            assert tx.tables() == set()
            assert tx.value("SELECT value FROM lab.facts WHERE name = 'study_id'") == study.id
