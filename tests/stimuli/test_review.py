import shlex
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from PIL import Image

from attention_mnist.cli.main import main
from attention_mnist.core.stimuli.review import GAP_PX, TILE_PX, TITLE_PX
from attention_mnist.core.stimuli.study_sets import StudySets
from support.pictures import write_class_folders


def run_shown_command(page):
    words = shlex.split(page.locator("#commands").inner_text())
    assert CliRunner().invoke(main, words[words.index("stimuli") :]).exit_code == 0


def test_clicking_an_image_spells_the_command_that_excludes_or_restores_it(
    stimuli, study_folder, tmp_path, page
):
    awkward = '-it\'s <b>$猫 "x"'
    stimuli("build", write_class_folders(tmp_path / "own", [awkward, "plain"], count=10))
    (before,) = StudySets(study_folder).load("own")
    image = before.stimuli[0].name

    page.goto(Path(stimuli("review")["file"]).as_uri())
    assert page.locator("label.stimulus:visible").count() == 160
    assert page.get_by_alt_text("Mean of").count() == 12
    assert page.get_by_role("heading", name=awkward).is_visible()
    assert page.locator("label.reserve:visible").count() == 0
    page.get_by_label("Also show").check()
    assert page.locator("label.reserve:visible").count() == 154
    page.get_by_text(image, exact=True).click()
    run_shown_command(page)
    assert StudySets(study_folder).load("own")[0].by_name[image].role == "excluded"

    page.goto(Path(stimuli("review", "own")["file"]).as_uri())
    page.locator("label.excluded").click()
    run_shown_command(page)
    assert StudySets(study_folder).load("own")[0].content_hash == before.content_hash


def test_the_picture_has_each_mean_followed_by_the_stimuli(stimuli, tmp_path, digits):
    stimuli("review", "--out", tmp_path / "sheet.png")

    first_line = np.asarray(Image.open(tmp_path / "sheet.png"))[TITLE_PX : TITLE_PX + 100 : 4]
    expected = [np.rint(digits.board.class_means[0]), *(item.image for item in digits.stimuli[:15])]
    for position, image in enumerate(expected):
        left = GAP_PX + position * (TILE_PX + GAP_PX)
        assert np.array_equal(first_line[:, left : left + 108 : 4], image)
    assert "must end in .html or .png" in stimuli("review", "--out", tmp_path / "sheet.pdf", fails=True)
