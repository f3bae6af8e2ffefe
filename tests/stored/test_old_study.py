"""A study that version 0.1.0 wrote opens whole."""

import re
from collections import Counter
from statistics import fmean

import httpx
import pytest

from support.commands import running
from support.stored import assert_keeps, command, connect, csv_rows, rows_of

WAYS = ["opened", "restored", "restored_after_loss", "moved_to_postgresql", "begun_on_postgresql"]
every_way = pytest.mark.parametrize("way", WAYS)
on_both_databases = pytest.mark.parametrize("way", ["opened", "begun_on_postgresql"])

NOT_DATA = {"alembic_version", "tallies"}  # the tallies are a cache, which the dashboard's test covers


def as_migrated(tables):
    """Makes the changes that the migrations intend."""
    for trial in tables["trials"]:
        trial["right_at_end"] = trial.pop("recognised")
    # The trials of a person whom MTurk has not confirmed now count apart.
    (session,) = [row for row in tables["sessions"] if row["provisional"]]
    coverage = {(row["kind"], row["stimulus_id"]): row for row in tables["coverage"]}
    for trial in tables["trials"]:
        if trial["session_id"] == session["id"] and trial["standing"] == "usable":
            trial["standing"] = "unverified"
            coverage[session["kind"], trial["stimulus_id"]]["usable"] -= 1
    # A stimulus that was never given out no longer has a row of zeros.
    counted = {
        (row["session_id"], row["stimulus_id"]) for row in tables["trials"] if row["standing"] != "void"
    }
    kinds = {row["id"]: row["kind"] for row in tables["sessions"]}
    tables["coverage"] = [coverage[key] for key in {(kinds[id], image) for id, image in counted}]
    return tables


@every_way
def test_every_row_and_value_survives(study, way, old):
    with connect(old / "study") as before:
        assert rows_of(before, "alembic_version") == [{"version_num": "0003"}]
        names = {name for (name,) in before.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        tables = as_migrated({name: rows_of(before, name) for name in names - NOT_DATA})
    assert [name for name, rows in tables.items() if not rows] == ["outages"]
    may_grow = {"facts", "actions"}
    if way.startswith("restored"):
        tables["logins"] = []  # a restore signs everyone out
    if way == "restored":
        may_grow.add("claims")  # it also syncs the link batch
        for row in tables["ledger"]:
            del row["id"]  # see the next test
    command("doctor", study)
    with connect(study) as after:
        assert rows_of(after, "alembic_version") != [{"version_num": "0003"}]
        for name, rows in tables.items():
            columns = list(rows[0]) if rows else []
            was, now = (
                Counter(tuple(row[column] for column in columns) for row in each)
                for each in (rows, rows_of(after, name))
            )
            assert not was - now, name
            assert name in may_grow or not now - was, name


@every_way
def test_the_debts_are_the_same(study, way, recorded):
    status = command("status", study, "--json")
    for kind, ledger in recorded["ledger"].items():
        for payment in ledger["payments"]:
            if payment["outcome"] == "vanished":
                del payment["note"]  # it was empty, and now says why nothing is owed
        assert_keeps(command("ledger", study, "--kind", kind, "--with-ids", "--json"), ledger)
        assert_keeps(status["kinds"][kind]["money"], recorded["status"]["kinds"][kind]["money"])


@on_both_databases
def test_the_waiting_list_is_paid_once_and_then_comes_the_next(study, old, tmp_path):
    for name in ("waiting.csv", "next.csv"):
        command("pay", study, "--csv", tmp_path / name)
        *listed, vanished = csv_rows(tmp_path / name)
        assert (vanished["outcome"], vanished["total"]) == ("vanished", "0.00")  # now shown, for a decision
        people = csv_rows(old / name)
        for person in people:
            if person["outcome"] == "stopped_early":  # the same total, which is now itemised
                person.update(base="1.50", bonus="0.20", other="0.00")
        assert_keeps(listed, people)
        command("pay", study, "--record-paid")
    money = command("status", study, "--json")["kinds"]["live"]["money"]
    assert (money["spent_cents"], money["owed_cents"], money["in_doubt_cents"]) == (704 + 841 + 354, 0, 0)


@pytest.mark.parametrize("kind", ["pilot", "simulated", "live"])
def test_analyze_gives_the_same_figures(study, recorded, kind):
    assert_keeps(command("analyze", study, "--kind", kind, "--json"), recorded["analyze"][kind])


def test_analyze_now_leaves_out_the_person_whom_mturk_has_not_confirmed(study, old, recorded):
    export = old / "exports" / "rehearsal-csv"
    confirmed = [row for row in csv_rows(export / "trials.csv") if row["provisional"] == "0"]
    measures = ("samples_to_recognise", "seconds_to_recognise", "area_seen")
    figures = {name: fmean(float(row[name]) for row in confirmed) for name in measures}
    assert recorded["analyze"]["rehearsal"]["trials"] == 4
    for source in (study, export):
        assert_keeps(command("analyze", source, "--kind", "rehearsal", "--json"), figures | {"trials": 2})


@pytest.fixture
def client(study):
    with running("serve", study, "--port", "0") as server:
        address = next(found[0] for line in server.stdout if (found := re.search(r"http://[\d.:]+", line)))
        with httpx.Client(base_url=address, timeout=60) as client:
            yield client


@on_both_databases
def test_the_session_under_way_goes_on_from_the_same_step(study, client, recorded):
    def send(name, **body):
        return client.post(f"/api/{name}", json=body).raise_for_status().json()

    client.headers["Authorization"] = f"Bearer {recorded['under_way']['token']}"
    state, left = client.get("/api/state").json(), recorded["under_way"]["state"]
    assert state["trial"]["deadline_at_s"] > left["trial"].pop("deadline_at_s")  # the outage is given back
    assert_keeps(state, left)
    while trial := state.get("trial"):
        step = {"trial": trial["number"], "episode": trial["episode"]}
        if trial["step"] == "click":
            state = send("click", **step, x_px=135, y_px=125)
        else:
            state = send("choose", **step, classes=trial["selected"])
    assert state["result"]["status"] == "complete"
    while state["stage"] != "done":
        place = {key: state[key] for key in ("stage", "trials_done", "check_attempts")}
        state = send("questionnaire", answers={}) if "questions" in state else send("advance", **place)
    assert (state["outcome"], state["owed_cents"]["base"]) == ("finished", 300)
    assert command("analyze", study, "--json")["trials"] == recorded["analyze"]["live"]["trials"] + 1


@on_both_databases
def test_the_dashboard_shows_it(study, client, old, recorded):
    def read(path, **query):
        page = client.get(f"/dashboard/{path}", params=query).raise_for_status()
        return " ".join(re.sub(r"<[^>]*>", " ", page.text).split())

    assert client.post(command("dashboard", study, "--url", client.base_url, "--json")["url"]).is_redirect
    for kind, usable in {"pilot": 2, "simulated": 5, "rehearsal": 2, "live": 8}.items():
        for path in ("", "coverage", "stimuli/1", "sessions", "export", "log"):
            assert recorded["status"]["title"] in read(path, kind=kind)
        assert f" {usable} usable" in read("results", kind=kind)
    with connect(old / "study") as before:
        people = {row["id"]: row["pseudonym"] for row in rows_of(before, "participants")}
        sessions, trials = rows_of(before, "sessions"), rows_of(before, "trials")
    gone = {row["id"] for row in sessions if row["withdrawn_at_s"]}
    for row in sessions:
        page = read(f"sessions/{row['id']}")
        assert ("Simulated: ½ é" in page) == (bool(row["feedback"]) and row["id"] not in gone)
        assert row["id"] in gone or people[row["participant_id"]] in page
    for row in trials:
        if row["number"]:
            page = client.get(f"/dashboard/trials/{row['id']}", follow_redirects=True)
            assert (row["stimulus"] in page.text) == (row["session_id"] not in gone)
