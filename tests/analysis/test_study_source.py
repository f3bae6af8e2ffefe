import io
import json
import zipfile
from dataclasses import replace

import pandas as pd
import pytest

from attention_mnist.analysis import analyze, export, load, slices
from attention_mnist.analysis.exports.manifest import FORMATS
from attention_mnist.core.errors import UserError
from attention_mnist.core.forget import forget_identities, forget_participant
from attention_mnist.core.oversight import exclude_session
from attention_mnist.core.sessions.flow import withdraw
from attention_mnist.core.sessions.session import open_session
from attention_mnist.core.study import Study
from support.analysis import random_set, run
from support.studies import Person

SHORT = {"task": {"episodes": 2}, "session": {"trials": 1}}
QUESTIONS = [
    {"id": "hand", "question": "Which hand?", "options": ["Left", "Right"]},
    {"id": "hours", "question": "Hours of sleep?", "type": "number"},
    {"id": "story", "question": "Anything else?", "type": "text"},
]


def quick(study, kind="pilot"):
    return Person(study, study.open_batch(kind, 5, trials_only=True)).join()


def everything_in(folder):
    """All the text of all files, with compressed ones unpacked."""
    parts = []
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        parts += [path.name, path.read_bytes().decode("latin-1")]
        if path.suffix == ".parquet":
            parts.append(pd.read_parquet(path).to_csv())
        if path.suffix == ".npz":
            parts.append(zipfile.ZipFile(io.BytesIO(path.read_bytes())).read("header.npy").decode("latin-1"))
    return "\n".join(parts).replace("\0", "").lower()


def test_the_export_holds_what_was_clicked_and_chosen(make_study, database_setting, tmp_path):
    study = make_study(task={"episodes": 3}, server={"database": database_setting})
    person = quick(study)
    person.click(row=3, col=20, wait_s=0.25)
    person.choose("7", "1", wait_s=0.5, time_to_choose_s=1.5)
    person.click(row=24, col=0, duration_s=2.125, pointer="touch")
    events = [
        {"nonce": "a", "name": "reload", "trial": 1},
        {"nonce": "b", "name": "hidden", "trial": 1, "duration_s": 4},
    ]
    person.do("events", {"events": events})

    result = run("export", study.folder, "--format", "csv", "--out", tmp_path / "out")
    assert "1 pilot trial (0 usable)" in result.stdout
    assert "Pilot data" in result.stdout
    episodes = pd.read_csv(tmp_path / "out" / "episodes.csv", dtype=str, keep_default_na=False)
    wanted = ["episode", "row", "col", "x_px", "y_px", "classes", "duration_s", "wait_s", "pointer"]
    assert episodes[wanted].to_numpy().tolist() == [
        ["1", "3", "20", "205", "35", "1|7", "", "0.75", ""],
        ["2", "24", "0", "5", "245", "", "2.125", "", "touch"],
    ]
    assert episodes[["stimulus", "label"]].iloc[1].tolist() == [person.trial["stimulus"], person.label]
    trial = load(tmp_path / "out").trials.iloc[0]
    assert trial[["exclusion", "episodes_done", "reloads", "hidden_s"]].tolist() == ["running", 1, 1, 4]


def test_a_trial_with_no_click_exports_and_analyses(make_study, tmp_path):
    study = make_study()
    quick(study)
    for format in ("csv", "parquet"):
        result = analyze(export(study.folder, tmp_path / format, format).folder).summary()
        assert (result["trials"], result["samples_to_recognise"]) == (0, None)
    assert "No trial is usable yet" in run("analyze", study.folder, "--report", tmp_path / "r.html").stdout
    with pytest.raises(UserError, match="no usable pilot trials"):
        export(study.folder, tmp_path / "json", "attentionmnist")


def test_a_pilot_with_one_wrong_trial_says_why_and_is_replayed(make_study, tmp_path):
    study = make_study(**SHORT)
    quick(study).play_trial(right=False)
    for source in (study.folder, export(study.folder, tmp_path / "out").folder):
        result = run("analyze", source, "--report", tmp_path / "r.html", "--tables", tmp_path / "tables")
        assert "No trial is usable yet (1 wrong last choice)" in result.stdout
    report = (tmp_path / "r.html").read_text()
    assert "never settled" in report.partition("Replays")[2].partition("Coverage and")[0]
    assert "and a wrong last choice" in report


def test_an_empty_study_says_so(make_study, tmp_path):
    folder = make_study().folder
    for result in (run("analyze", folder), run("export", folder, "--out", tmp_path / "out")):
        assert result.exit_code == 1
        assert "has no trials yet" in result.stderr
    assert not (tmp_path / "out").exists()


def test_kinds_are_never_mixed(make_study):
    study = make_study(**SHORT)
    quick(study, "pilot").play_trial()
    quick(study, "simulated").play_trial()
    with pytest.raises(UserError, match=r"1 pilot, 1 simulated trials.*--kind"):
        load(study.folder)
    with pytest.raises(UserError, match="no live trials"):
        load(study.folder, kind="live")
    assert json.loads(run("analyze", study.folder, "--kind", "Pilot", "--json").stdout)["kind"] == "pilot"
    quick(study, "live").play_trial()
    data = load(study.folder)
    assert data.trials["kind"].tolist() == data.sessions["kind"].tolist() == ["live"]
    assert "Trials of pilot sessions in the study, not included: 1." in data.notes


def test_who_counts(make_study):
    study = make_study(**SHORT)
    batch = study.open_batch("live", 9)
    people = [Person(study, batch) for _ in range(6)]
    for person in people:
        person.finish(right=person is not people[1])
    kept, wrong, excluded, provisional, withdrawn, forgotten = (person.row()["id"] for person in people)
    with study.database.write() as tx:
        exclude_session(tx, excluded, "Asleep")
        tx.update("sessions", provisional, provisional=1)
        pseudonym = tx.value("SELECT pseudonym FROM participants WHERE id = :id", id=forgotten)
    with open_session(study, session_id=withdrawn) as session:
        withdraw(session)
    forget_participant(study, pseudonym)

    data = load(study.folder)
    assert (
        data.trials["session"].tolist()
        == data.sessions["session"].tolist()
        == [kept, wrong, excluded, provisional]
    )
    assert data.trials["number"].tolist() == [1] * 4  # no practice
    assert len(data.episodes) == 8
    assert data.trials["exclusion"].astype(object).fillna("").tolist() == [
        "",
        "wrong_last_choice",
        "session_excluded",
        "session_provisional",
    ]
    assert data.trials["excluded_reason"][2] == "Asleep"
    assert data.trials["provisional"].tolist() == [False, False, False, True]
    assert any(note.endswith("forgotten: 2.") for note in data.notes)


@pytest.fixture
def recruited(make_study):
    """A study with one paid participant, and every value that could identify them."""
    study = make_study(**SHORT, questionnaire=QUESTIONS)
    batch = study.open_batch("live", 1, recruiter="connect")
    worker, assignment = "A1WORKER77XYZ", "3ASSIGN-MENT42"
    person = Person(study, batch, {"participantId": worker, "assignmentId": assignment})
    person.arrive()
    person.consent(webdriver=True)
    person.go_to("questionnaire")
    answers = {"hand": "Left", "hours": 7, "story": f"My ID is {worker.lower()}, from Elm Street"}
    person.do("questionnaire", {"answers": answers, "feedback": f"=1+1 about {assignment}."})
    session = person.row()
    with study.database.write() as tx:
        assert tx.value("SELECT worker_id FROM identities").lower() == worker.lower()
    return study, [
        worker,
        assignment,
        batch.link_code,
        *(session[key] for key in ("token", "visit", "completion_code")),
    ]


def test_no_file_holds_an_identity(recruited, tmp_path):
    study, secrets = recruited
    export(study.folder, tmp_path / "out" / "json", "attentionmnist", free_text=True)
    run(
        "analyze",
        study.folder,
        "--tables",
        tmp_path / "out" / "tables",
        "--report",
        tmp_path / "out" / "r.html",
    )
    with study.database.write() as tx:
        exclude_session(tx, 1, f"Worker {secrets[0]} (code {secrets[-1]}) was a bot")
    for format in ("csv", "parquet"):
        export(study.folder, tmp_path / "out" / format, format, free_text=True)
    text = everything_in(tmp_path / "out")
    assert text.count("my id is [id removed], from elm street") >= 2
    assert "worker [id removed] (code [id removed]) was a bot" in text
    assert [secret for secret in secrets if secret.lower() in text] == []


def test_ids_typed_into_free_text_go_with_the_identities(recruited, tmp_path, monkeypatch):
    study, secrets = recruited
    monkeypatch.setattr("attention_mnist.core.forget.still_owed", lambda *_: False)
    with study.database.write() as tx:
        tx.run("UPDATE batches SET status = 'closed'")
    forget_identities(study)
    text = everything_in(export(study.folder, tmp_path / "out", free_text=True).folder)
    assert [secret for secret in secrets if secret.lower() in text] == []
    assert "from elm street" in text


def test_free_text_leaves_only_on_request(recruited, tmp_path):
    study, _ = recruited
    export(study.folder, tmp_path / "closed")
    assert "elm street" not in everything_in(tmp_path / "closed")
    session = load(tmp_path / "closed").sessions.iloc[0]
    assert (session["answer_hand"], float(session["answer_hours"])) == ("Left", 7)
    assert "feedback" not in session
    assert "automation" in session["flags"]

    run("export", study.folder, "--out", tmp_path / "open", "--free-text")
    assert "'=1+1 about [id removed]." in (tmp_path / "open" / "sessions.csv").read_text()
    export(tmp_path / "open", tmp_path / "converted", "parquet")
    assert "elm street" not in everything_in(tmp_path / "converted")


def test_a_batch_that_kept_no_questions_lets_no_text_out_when_one_changes(recruited):
    study, _ = recruited
    with study.database.write() as tx:
        tx.run("UPDATE batches SET questions = NULL")
    settings = study.folder / "study.toml"
    settings.write_text(settings.read_text().replace('\ntype = "text"', '\ntype = "number"'))
    data = load(study.folder)
    assert data.sessions["answer_story"].isna().all()
    assert any("possible free text" in note for note in data.notes)
    assert [each.frozen for each in data.questions] == [False] * 3


def test_an_export_is_one_snapshot(make_study, database_setting, monkeypatch):
    study = make_study(**SHORT, server={"database": database_setting})
    person = quick(study)
    person.click()
    (later := quick(study)).click()
    playing = [later, person]

    def while_the_study_goes_on(words):
        if words.endswith("of 2 trials"):
            playing.pop(0).play_trial()
            quick(study).play_trial()

    monkeypatch.setattr(slices, "SLICE_EPISODES", 1)
    data = load(study.folder, say=while_the_study_goes_on)
    assert not playing
    assert data.trials["status"].tolist() == ["running"] * 2
    assert len(data.episodes) == len(data.sessions) == 2


@pytest.mark.parametrize("format", FORMATS)
def test_edits_to_a_study_keep_their_trials_apart(make_study, tmp_path, format):
    shapes = random_set("ab")
    study = make_study(**SHORT, stimulus_set=shapes)
    quick(study).play_trial()
    settings = study.folder / "study.toml"
    settings.write_text(settings.read_text().replace("episodes = 2", "episodes = 3"))
    for version in (replace(shapes, items=shapes.items[1:]), random_set("ab", seed=1)):
        version.save(study.folder / "stimuli" / "shapes.npz")
        with Study.open(study.folder) as edited:
            quick(edited).play_trial()

    data = load(export(study.folder, tmp_path / "out", format).folder)
    parts = data.parts()
    assert [(part.rules.episodes, len(part.set.versions)) for part in parts] == [(2, 2), (3, 2), (3, 1)]
    assert parts[0].name == "study-0, shapes, protocol 1"
    with pytest.raises(UserError, match="parts"):
        _ = data.rules
