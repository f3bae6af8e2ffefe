import dataclasses
import subprocess

import pytest

from attention_mnist.core.backup import backup
from attention_mnist.core.doctor import examine
from attention_mnist.core.errors import UserError
from attention_mnist.core.sessions.coverage import stimulus_coverage
from attention_mnist.core.sessions.pilot_batch import pilot_batch
from attention_mnist.core.study import Study
from attention_mnist.core.task import Rules
from support.studies import Person, edit_settings


def test_creating_never_overwrites(tmp_path):
    Study.create(tmp_path / "study")
    (tmp_path / "study" / "consent.md").write_text("mine")
    with pytest.raises(UserError, match="nothing is overwritten"):
        Study.create(tmp_path / "study")
    assert (tmp_path / "study" / "consent.md").read_text() == "mine"


def test_data_and_secrets_are_private_and_stay_out_of_git(make_study):
    study, other = make_study(), make_study()
    link_code = study.open_batch("live", 1).link_code
    assert len(link_code) >= 24 and link_code != other.open_batch("live", 1).link_code
    for name in ("study.db", "study.db-wal"):
        assert (study.folder / name).stat().st_mode & 0o077 == 0
    subprocess.run(["git", "init", "-q"], cwd=study.folder, check=True)
    listed = subprocess.check_output(
        ["git", "ls-files", "-o", "--exclude-standard"], cwd=study.folder, text=True
    )
    assert set(listed.split()) == {
        ".gitignore",
        "consent.md",
        "debrief.md",
        "stimuli/mnist.npz",
        "study.toml",
    }


def test_edits_change_neither_a_running_trial_nor_a_batchs_terms(make_study, digits):
    study = make_study(task={"episodes": 2}, session={"trials": 2})
    person = Person(study, study.open_batch("live", 5)).go_to("trial")
    before, trial = person.click(), person.trial
    inverted = tuple(dataclasses.replace(item, image=255 - item.image) for item in digits.items)
    dataclasses.replace(digits, items=inverted).save(study.folder / "stimuli" / "mnist.npz")
    edit_settings(study, episodes=5, patch_cells=9)
    assert person.do("state") == before
    person.go_to("trial", trials_done=1)
    assert person.state["trial"]["episodes"] == 2
    assert person.trial["set_id"] != trial["set_id"]
    assert trial["software_version"]


def test_images_that_a_rebuild_keeps_also_keep_their_coverage(make_study, digits):
    study = make_study(task={"episodes": 1})
    person = Person(study, study.open_batch("live", 5)).go_to("rest", trials_done=1)
    dropped = next(item for item in digits.stimuli if item.name != person.trial["stimulus"])
    items = tuple(item for item in digits.items if item is not dropped)
    dataclasses.replace(digits, items=items).save(study.folder / "stimuli" / "mnist.npz")
    study.refresh()
    with study.database.read() as tx:
        usable = {row.name: row.usable for row in stimulus_coverage(study, tx, "live")}
    assert (len(usable), usable[person.trial["stimulus"]]) == (149, 1)


def test_a_fixed_glimpse_must_lie_on_the_images(make_study):
    with pytest.raises(UserError, match="first_row must be below 25"):
        make_study(task={"first_glimpse": "fixed", "first_row": 25})


def test_a_pilots_link_lasts_until_the_terms_change(make_study):
    study = make_study()
    first = pilot_batch(study)
    assert pilot_batch(study) == first != pilot_batch(study, whole_session=True)
    edit_settings(study, episodes=3)
    assert Rules.from_json(pilot_batch(study).terms.rules).episodes == 3


def test_a_backup_is_a_study_in_which_sessions_go_on(make_study):
    study = make_study()
    batch = study.open_batch("live", 5)
    person = Person(study, batch).go_to("trial")
    at_backup = person.click()
    copy = backup(study)
    person.choose("3")
    with Study.open(copy) as restored:
        again = Person(restored, batch)
        again.token = person.token
        assert again.do("state") == at_backup
    with pytest.raises(UserError, match="already exists"):
        backup(study, copy)


def verdicts(study):
    return {finding.subject: finding.verdict for finding in examine(study.folder)}


def test_doctor_notes_what_a_launch_still_needs(make_study, database_setting):
    found = verdicts(make_study(server={"database": database_setting}))
    assert found == {
        "settings": "note",
        "stimuli": "ok",
        "database": "ok",
        "disk": "ok",
        "public URL": "note",
    }


def test_doctor_tells_this_studys_server_from_another(make_study, serve):
    study, other = make_study(), make_study()
    server = serve(study)
    for each in (study, other):
        edit_settings(each, public_url=server.url)
    assert (verdicts(study)["public URL"], verdicts(other)["public URL"]) == ("note", "fault")
    server.stop()
    assert "Cannot reach" in examine(study.folder)[-1].message


@pytest.mark.parametrize("name", ["stimuli/mnist.npz", "study.db", "study.toml"])
def test_doctor_names_a_damaged_file(tmp_path, name):
    folder = Study.create(tmp_path / "study")
    (folder / name).write_text("this is not it " * 99)
    [finding] = examine(folder)
    assert finding.verdict == "fault" and name in finding.message
