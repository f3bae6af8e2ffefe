"""Servers and PostgreSQL die, or freeze, under load."""

import os
import random
import signal
from pathlib import Path
from statistics import median

import psycopg

from benchmarks.drills.processes import Cluster, Server
from benchmarks.drills.report import Report
from benchmarks.drills.rig import serving
from benchmarks.drills.witness import Crowd

_MOST_FREEZES = 2000


def kills(folder: Path, database: str, times: int, kind: str = "digits") -> Report:
    """SIGKILL, in turn to the whole server, to one worker alone, and to the command alone."""
    rng = random.Random(0)
    with serving(folder, database, kind) as rig, rig.crowd() as crowd:
        [server] = rig.servers
        for kill in range(times):
            victim = (-server.pid, server.worker, server.pid)[kill % 3]
            crowd.wait_for(rng.randint(20, 200))
            os.kill(victim, signal.SIGKILL)
            rig.report.require(server.wait(), "A killed server exited with 0, so nothing would restart it.")
            server.start()
        rig.report.figures["kills"] = times
    return rig.report


def two_servers(folder: Path, cluster: Cluster, rounds: int, kind: str = "digits") -> Report:
    """Each round kills one server, then stops PostgreSQL, in turn abruptly and cleanly."""
    recoveries_s = []
    with serving(folder, cluster.new_database(), kind, servers=2) as rig, rig.crowd() as crowd:
        for turn in range(rounds):
            server = rig.servers[turn % 2]
            crowd.wait_for(100)
            server.kill()
            crowd.wait_for(100)  # by the other server alone
            server.start()
            crowd.wait_for(100)
            (cluster.kill, cluster.stop)[turn % 2]()
            crowd.wait_for(50, "asked to retry")
            cluster.start()
            recoveries_s.append(crowd.wait_for(20))
        rig.report.figures |= {"rounds": rounds, "median recovery, s": median(recoveries_s)}
    return rig.report


def frozen_server(folder: Path, database: str, limit_s: float = 60) -> Report:
    """One of two servers stops dead with the lock that assigning needs, as if its cable were cut."""
    with (
        serving(folder, database, servers=2) as rig,
        rig.crowd(timeout_s=2) as crowd,
        psycopg.connect(database, autocommit=True) as watcher,
    ):
        frozen = rig.servers[0]
        holder = _freeze_holding_a_lock(frozen, crowd, watcher)
        try:
            held_s = _seconds_held(watcher, holder, limit_s)
            rig.report.require(held_s < limit_s, f"A frozen server held up the other for over {limit_s:g} s.")
            crowd.wait_for(20 * (held_s < limit_s))
        finally:
            frozen.send(signal.SIGCONT)  # its stale requests now run, long after their retries
        crowd.wait_for(200)
        rig.report.figures["lock freed after, s"] = held_s
    return rig.report


def _freeze_holding_a_lock(server: Server, crowd: Crowd, watcher: psycopg.Connection) -> int:
    """Returns the PostgreSQL process that holds it."""
    holders = (
        "SELECT pid FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory' AND granted"
        " AND datname = current_database() AND state = 'idle in transaction' AND client_port = ANY(%s)"
    )
    for _ in range(_MOST_FREEZES):
        crowd.wait_for(1)
        server.send(signal.SIGSTOP)
        ports = [port for pid in server.children() for port in _local_ports(pid)]
        if watcher.execute(holders, [ports]).fetchone():
            watcher.execute("SELECT pg_sleep(0.2)")  # its commit may have been on the way
            if found := watcher.execute(holders, [ports]).fetchone():
                return int(found[0])
        server.send(signal.SIGCONT)
    raise TimeoutError(f"The server held no lock at any of {_MOST_FREEZES} tries.")


def _local_ports(pid: int) -> list[int]:
    """Of the process's own sockets."""
    own = {os.path.realpath(link).rpartition("/")[2] for link in Path(f"/proc/{pid}/fd").iterdir()}
    rows = [line.split() for line in Path(f"/proc/{pid}/net/tcp").read_text().splitlines()[1:]]
    return [int(row[1].partition(":")[2], 16) for row in rows if f"socket:[{row[9]}]" in own]


def _seconds_held(watcher: psycopg.Connection, holder: int, limit_s: float) -> float:
    idle = "SELECT extract(epoch FROM clock_timestamp() - state_change) FROM pg_stat_activity WHERE pid = %s"
    held_s = 0.0
    while held_s < limit_s and (found := watcher.execute(idle, [holder]).fetchone()):
        held_s = float(found[0])
        watcher.execute("SELECT pg_sleep(0.1)")
    return held_s
