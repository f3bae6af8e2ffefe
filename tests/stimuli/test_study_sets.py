import sys
from collections import Counter
from dataclasses import replace

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from attention_mnist.cli.main import main
from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.exclusions import with_exclusions
from attention_mnist.core.stimuli.stimulus_set import StimulusSet
from attention_mnist.core.stimuli.study_sets import StudySets
from support.pictures import drawing


def names(stimulus_set, role, label=None):
    return [item.name for item in stimulus_set.with_role(role) if label in (None, item.label)]


def test_a_study_gains_and_loses_sets(stimuli, shapes):
    built = stimuli("build", shapes, "--name", "фигуры 1.0")

    assert (built["classes"], built["stimuli"], built["sets"]) == (2, 10, ["mnist", "фигуры 1.0"])
    assert [each["stimuli"] for each in stimuli("list")["sets"]] == [150, 10]
    assert "Did you mean 'mnist'" in stimuli("remove", "mnst", fails=True)
    assert stimuli("remove", "mnist")["sets"] == ["фигуры 1.0"]
    assert "only set" in stimuli("remove", "фигуры 1.0", fails=True)


def test_commands_speak_plainly_without_json(study_folder, shapes, digits):
    def said(*arguments):
        return CliRunner().invoke(main, ["stimuli", *arguments, "--study", str(study_folder)]).stdout

    assert "The study now holds: mnist, shapes." in said("build", str(shapes))
    assert said("build", str(shapes)).startswith("Replaced shapes: 10 stimuli in 2 classes")
    assert digits.content_hash in said("list")
    assert f"Now shown: {names(digits, 'reserve')[0]}" in said("exclude", digits.stimuli[0].name)


def test_the_next_best_of_the_class_takes_an_excluded_images_place(stimuli, digits):
    unwanted, reserves = names(digits, "stimulus", "7")[3], names(digits, "reserve", "7")

    assert stimuli("exclude", unwanted)["sets"][0]["now_shown"] == [reserves[0]]
    (again,) = stimuli("exclude", reserves[0], reserves[1])["sets"]
    assert (again["now_shown"], again["stimuli"], again["excluded"]) == ([reserves[2]], 150, 3)
    assert stimuli("restore", unwanted, *reserves[:2])["sets"][0]["content_hash"] == digits.content_hash


@settings(max_examples=30)
@given(st.data())
def test_exclusions_keep_classes_full_in_whatever_order_they_come(digits, data):
    some = st.sets(st.sampled_from(list(digits.by_name)[:64]), max_size=15)
    earlier, unwanted = data.draw(some), data.draw(some)

    changed = with_exclusions(with_exclusions(digits, earlier), unwanted)

    assert changed.content_hash == with_exclusions(digits, unwanted).content_hash
    assert set(Counter(item.label for item in changed.stimuli).values()) == {15}
    assert set(names(digits, "stimulus")) - set(names(changed, "stimulus")) <= unwanted
    assert set(names(changed, "excluded")) == unwanted


def test_a_refused_exclusion_changes_no_set(stimuli, study_folder, shapes, digits):
    stimuli("build", shapes)
    before, (own,) = stimuli("list"), StudySets(study_folder).load("shapes")
    digit, squares = digits.stimuli[0].name, [item.name for item in own.items if item.label == "square"]

    assert "No image has the id 'mnist-0'" in stimuli("exclude", digit, "mnist-0", fails=True)
    assert "'square' of shapes with no stimulus" in stimuli("exclude", digit, *squares, fails=True)
    assert "no practice image" in stimuli("exclude", digit, *names(own, "practice"), fails=True)
    assert stimuli("list") == before


def test_an_id_in_two_sets_needs_the_set(stimuli, study_folder, shapes):
    stimuli("build", shapes)
    stimuli("build", shapes, "--name", "fine", "--cells", "54")
    image = StudySets(study_folder).load("fine")[0].stimuli[0].name

    assert "is in fine and shapes" in stimuli("exclude", image, fails=True)
    stimuli("exclude", image, "--set", "fine")
    assert [each["excluded"] for each in stimuli("list")["sets"]] == [1, 0, 0]


def test_exclusions_outlast_a_rebuild_until_the_image_is_replaced(stimuli, study_folder, shapes):
    stimuli("build", shapes)
    image = StudySets(study_folder).load("shapes")[0].stimuli[0].name
    (excluded,) = stimuli("exclude", image)["sets"]

    assert stimuli("build", shapes)["content_hash"] == excluded["content_hash"]
    drawing(4, 0).save(shapes / image)
    assert stimuli("build", shapes)["excluded"] == 0


@pytest.mark.parametrize("keep", [0, 3, 500, -1])
def test_a_damaged_set_is_named_and_can_be_built_again(stimuli, study_folder, shapes, keep):
    whole = stimuli("build", shapes)
    file = study_folder / "stimuli" / "shapes.npz"
    file.write_bytes(file.read_bytes()[:keep])

    assert "shapes.npz is not a readable stimulus set" in stimuli("list", fails=True)
    assert stimuli("build", shapes) == whole


def test_a_set_that_differs_from_its_hash_is_refused(digits, tmp_path):
    altered = replace(digits, items=digits.items[1:])
    vars(altered)["content_hash"] = digits.content_hash
    altered.save(tmp_path / "mnist.npz")

    with pytest.raises(UserError, match="does not match its hash"):
        StimulusSet.load(tmp_path / "mnist.npz")


def test_a_set_made_in_python_is_checked_too(study_folder, digits):
    with pytest.raises(UserError, match="one practice image"):
        StudySets(study_folder).add(replace(digits, items=tuple(digits.stimuli)))
    with pytest.raises(UserError, match="already has a set called 'mnist'"):
        StudySets(study_folder).add(replace(digits, board=replace(digits.board, name="Mnist")))


def test_mistakes_on_the_command_line(stimuli, study_folder, shapes):
    assert "Did you mean 'emnist-upper'" in stimuli("build", "emnist_upper", fails=True)
    assert "--cells does not go with mnist" in stimuli("build", "mnist", "--cells", 40, fails=True)
    assert "1 to 100" in stimuli("build", "mnist", "--per-class", 0, fails=True)
    (study_folder / "study.toml").unlink()
    assert "is not a study" in stimuli("build", shapes, fails=True)


def test_only_the_standard_sets_need_torch(stimuli, shapes, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torchvision", None)

    assert "pip install" in stimuli("build", "emnist-upper", "--data", tmp_path, fails=True)
    assert stimuli("build", shapes)["stimuli"] == 10
