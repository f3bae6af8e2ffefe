import zipfile
from dataclasses import replace

import numpy as np
import pytest

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli import picture
from attention_mnist.core.stimuli.exclusions import with_exclusions
from attention_mnist.core.stimuli.stimulus_set import StimulusSet
from attention_mnist.core.store.stimuli import sets_in_use
from support.pictures import no_picture_cache, photo_set, photograph, picture_study  # noqa: F401

pytestmark = pytest.mark.usefixtures("no_picture_cache")


def stored(study):
    with study.database.read() as tx:
        return study.stored_set(tx, sets_in_use(tx)[0])


def test_a_file_keeps_pixels_sizes_and_details(tmp_path):
    made = photo_set(classes=("cat", "dog"))
    made = replace(made, items=(replace(made.items[0], details={"asked": [1, "é"]}), *made.items[1:]))
    made.save(tmp_path / "set.npz")

    loaded = StimulusSet.load(tmp_path / "set.npz")

    assert loaded.content_hash == made.content_hash
    assert loaded.items[0].details == {"asked": [1, "é"]}
    assert loaded.items[0].digest != replace(loaded.items[0], details=None).digest
    np.testing.assert_array_equal(loaded.by_name["cat/1.png"].image, photograph([0, 1], (100, 140)))
    board = loaded.board_of("cat/1.png")
    assert (board.width_px, board.height_px, board.cell_px, board.classes) == (100, 140, 1, ("cat", "dog"))
    assert board is loaded.board_of("dog/5.png") and len(loaded.boards) == 2
    assert board.class_means.shape == (2, 16, 16, 3)


def test_a_loaded_set_outlives_a_rewrite_of_its_file(tmp_path):
    photo_set().save(path := tmp_path / "set.npz")
    loaded = StimulusSet.load(path)
    before = loaded.items[2].image

    with_exclusions(loaded, {"0.png"}).save(path)

    np.testing.assert_array_equal(loaded.items[2].image, before)


def test_a_damaged_picture_is_never_shown(tmp_path):
    photo_set().save(path := tmp_path / "set.npz")
    with zipfile.ZipFile(path) as archive:
        at = archive.infolist()[3].header_offset + 500
    content = bytearray(path.read_bytes())
    content[at] ^= 1
    path.write_bytes(content)

    with pytest.raises(UserError, match=r"set\.npz has lost a picture"):
        _ = StimulusSet.load(path).items[0].image


@pytest.mark.parametrize(("room", "least", "most_room"), [(2, 1, 9), (0, 2, 9), (0, 9, 2)])
def test_the_cache_keeps_the_last_two_pictures_where_two_fit(monkeypatch, room, least, most_room):
    monkeypatch.setattr(picture, "CACHE_BYTES", room * 160 * 120 * 3)
    monkeypatch.setattr(picture, "LEAST_CACHED", least)
    monkeypatch.setattr(picture, "MOST_CACHE_BYTES", most_room * 160 * 120 * 3)
    one, two, three, *_ = photo_set(sizes=[(160, 120)]).items
    first, second = one.image, two.image

    assert one.image is first and three.image is three.image
    assert one.image is first and two.image is not second
    assert not first.flags.writeable


def test_the_database_serves_pictures_without_the_file_and_after_closing(make_study):
    study = picture_study(make_study)
    served = stored(study)
    (study.folder / "stimuli" / "photos.npz").unlink()

    with study.database.write():
        np.testing.assert_array_equal(served.items[0].image, photograph([0, 0]))
        assert study.database.engine.pool.checkedout() == 1
    study.close()
    np.testing.assert_array_equal(served.items[2].image, photograph([0, 2]))
    assert study.database.engine.pool.checkedin() == 0
