"""Wrote first_release.tar.xz. Every participant in it is played by this script, and no money moved.

It runs on version 0.1.0 (commit 3b555ba) and that version's test helpers, not on this checkout:

    git worktree add OLD/attention_mnist 3b555ba
    PYTHONPATH=OLD:OLD/attention_mnist/tests .ci/with-postgres python tests/stored/write_first_release.py
"""

import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import chdir, closing
from pathlib import Path

import psycopg

from attention_mnist.analysis.quality.stored import refresh_flags
from attention_mnist.core import fieldwork
from attention_mnist.core.backup import backup
from attention_mnist.core.forget import forget_participant
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.stimuli.stimulus_set import SHIPPED_DIGITS, StimulusSet
from attention_mnist.core.store.database import Database
from attention_mnist.core.store.migrate import migrate
from attention_mnist.core.study import Study
from attention_mnist.core.upkeep import keep_up
from attention_mnist.server.dashboard.tallies import refresh_tallies
from attention_mnist.simulation.marketplaces.mturk import running_mturk
from attention_mnist.turing.web.taking import Taking
from attention_mnist.turing.web.view import Action
from support.fieldwork import Lab
from support.researcher import Researcher
from support.studies import LiveServer, Person, few_stimuli

ARCHIVE = Path(__file__).resolve().with_name("first_release.tar.xz")
COPY = "simulated-people"  # exports take their name from the folder
KINDS = ("pilot", "simulated", "rehearsal", "live")
NOWHERE = "http://127.0.0.1:9"
START_S = 1_750_000_000  # in the past on every machine that runs the tests
SETTINGS = {
    "title": "Simulated participants, for tests",
    "contact": "lab@example.org",
    "ethics_reference": "None, since nobody took part",
    "session": {"trials": 2, "estimated_minutes": 10},
    "pay": {"budget_cents": 20_000, "bonus_cents_per_point": 2.5},
}
rng = random.Random(0)


def command(*words):
    done = subprocess.run([sys.executable, "-m", "attention_mnist.cli", *words], stdout=subprocess.PIPE)
    done.check_returncode()
    return json.loads(done.stdout) if "--json" in words else None


def play(lab, person, *, episodes=12, pace_s=3.0, right=True):
    """Opens the next image, and narrows three classes down to one."""
    person.go_to("trial")
    label, sure_from = person.label, rng.randint(2, 7)
    others = rng.sample([name for name in person.state["trial"]["classes"] if name != label], 2)
    for episode in range(1, episodes + 1):
        lab.wait(taken_s := round(pace_s * rng.uniform(0.6, 1.6), 3))
        timing = {"duration_s": taken_s, "time_to_click_s": taken_s / 2, "wait_s": 0.02}
        device = {"pointer": "mouse", "trusted": True, "pixel_ratio": 2, "shown_width_px": 540}
        person.click(rng.randint(4, 22), rng.randint(4, 22), pointer_moves=episode + 9, **timing, **device)
        sure = [label if right else others[0]]
        person.choose(*(sure if episode >= sure_from else [label, *others]), time_to_choose_s=taken_s / 2)
    return person


def finish(lab, person, **manner):
    play(lab, person)
    play(lab, person, **manner)
    if not person.state["terms"]["trials_only"]:
        answers = {"age_group": "Prefer not to say", "vision": "Yes"}
        person.go_to("questionnaire").do("questionnaire", {"answers": answers, "feedback": "Simulated: ½ é"})
    return person.go_to("done")


def unpaid_sessions(lab):
    study = lab.study
    finish(lab, Person(study, study.open_batch("pilot", 1, trials_only=True)))
    batch = study.open_batch("simulated", 3)
    finish(lab, Person(study, batch))
    finish(lab, Person(study, batch), right=False)
    speeder = Person(study, batch)
    speeder.arrive()
    speeder.consent(webdriver=True)
    finish(lab, speeder, pace_s=0.1)


def mturk_sessions(lab):
    lab.open(2)
    confirmed = lab.accept()
    finish(lab, confirmed.person)
    lab.submit(confirmed)
    lab.pay()
    finish(lab, lab.accept().person)  # never submitted, so it stays unverified
    lab.sync()


def link_sessions(lab):
    """Returns the person who is left between a click and its choice."""
    study = lab.study
    batch = lab.launch(lab.plan_launch("link", places=10, live=True))
    finish(lab, Person(study, batch))
    forgotten = finish(lab, Person(study, batch))
    fieldwork.payment_list(study)
    fieldwork.record_list_paid(study)
    forget_participant(study, forgotten.state["code"])

    finish(lab, Person(study, batch)).do("withdraw")
    play(lab, Person(study, batch)).do("stop")
    play(lab, play(lab, Person(study, batch)), episodes=4)  # vanishes in the second trial
    lab.wait(400)
    lab.wait(2000)
    finish(lab, Person(study, batch), right=False)
    fieldwork.payment_list(study)  # this list waits

    late = finish(lab, Person(study, batch))  # owed, and on no list yet
    late.do("events", {"events": [{"nonce": "n" * 22, "name": "hidden", "trial": 1, "duration_s": 4.5}]})
    lab.sync()
    under_way = play(lab, play(lab, Person(study, batch)), episodes=3)
    under_way.click(10, 11)
    return under_way


def write_study():
    digits = few_stimuli(StimulusSet.load(SHIPPED_DIGITS), 4)
    Study.create("study", stimulus_set=digits, settings=Settings.model_validate(SETTINGS))
    with running_mturk() as market:
        market.clock.advance(START_S - time.time())
        with Study.open("study", clock=market.clock) as study:
            lab = Lab("mturk", market, study, LiveServer)
            unpaid_sessions(lab)
            mturk_sessions(lab)
            under_way = link_sessions(lab)
            Researcher(study)  # leaves a login
            refresh_flags(study)
            for kind in KINDS:
                refresh_tallies(study, kind)
            keep_up(study)
            lab.server.stop()
            lab.edit(server={"public_url": ""}, mturk={"endpoint": NOWHERE})
            with study.database.write() as tx:  # these ports may be another program's by the time of a test
                for url in (market.url, lab.server.url):
                    tx.run("UPDATE batches SET details = replace(details, :url, :new)", url=url, new=NOWHERE)
            backup(study, "backup")
    return {"token": under_way.token, "state": under_way.state}


def record_study():
    """What the commands say, of a copy, since some of them write."""
    shutil.copytree("study", COPY)
    for format in ("csv", "parquet", "attentionmnist"):
        command("export", COPY, "--kind", "live", "--format", format, "--out", f"exports/live-{format}")
    for kind in KINDS[:-1]:
        command("export", COPY, "--kind", kind, "--free-text", "--out", f"exports/{kind}-csv")
    recorded = {
        "analyze": {kind: command("analyze", COPY, "--kind", kind, "--json") for kind in KINDS},
        "analyze_export": {
            path.name: command("analyze", str(path), "--json") for path in sorted(Path("exports").iterdir())
        },
        "status": command("status", COPY, "--json"),
        "ledger": {
            kind: command("ledger", COPY, "--kind", kind, "--with-ids", "--json") for kind in KINDS[2:]
        },
    }
    command("pay", COPY, "--csv", "waiting.csv")
    command("pay", COPY, "--record-paid")
    command("pay", COPY, "--csv", "next.csv")
    shutil.rmtree(COPY)
    return recorded


def write_postgresql_dump():
    """The study's rows, in the tables that this version makes on PostgreSQL."""
    url = os.environ["ATTENTION_MNIST_TEST_POSTGRES"]
    with closing(Database(url)) as database:
        migrate(database)
    with closing(sqlite3.connect("study/study.db")) as source, psycopg.connect(url) as target:
        target.execute("SET session_replication_role = replica")  # any order of tables will do
        for (table,) in source.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            rows = source.execute(f"SELECT * FROM {table}")
            target.execute(f"DELETE FROM {table}")
            with target.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            if rows.description[0][0] == "id":
                target.execute(f"SELECT setval('{table}_id_seq', max(id)) FROM {table}")
    dump = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", url], text=True)
    lines = [line for line in dump.splitlines(True) if not line.startswith(("\\restrict", "\\unrestrict"))]
    Path("postgresql.sql").write_text("".join(lines))


def write_exam():
    command("turing", "scenes", "--out", "turing", "--train-scenes", "150", "--test-scenes", "2")
    command(
        "turing", "generate", "--train", "turing/train", "--test", "turing/test", "--out", "turing/exam.json"
    )
    shutil.rmtree("turing/train")  # taking an exam does not need it
    for name, most in (("simulated", 1000), ("simulated-halfway", 5)):
        with closing(Taking(Path("turing/exam.json"), name=name)) as taking:
            for turn in range(most):
                if not taking.finished:
                    taking.act(Action(turn=str(turn), do=rng.choice(["yes", "no"])))
            view = taking.view()
    return {
        "scores": command("turing", "run", "turing/exam.json", "--name", "simulated", "--json"),
        "halfway_view": view,
    }


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=START_S, deep=False)


if __name__ == "__main__":
    os.environ.update(AWS_ACCESS_KEY_ID="dummy", AWS_SECRET_ACCESS_KEY="dummy")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        recorded = {"under_way": write_study(), **record_study(), "turing": write_exam()}
        write_postgresql_dump()
        Path("README.txt").write_text("Simulated data for tests. A script played everyone, even as `live`.\n")
        Path("recorded.json").write_text(json.dumps(recorded, indent=1))
        with tarfile.open(ARCHIVE, "w:xz") as archive:
            for path in sorted(Path().iterdir()):
                archive.add(path, filter=without_owner)
