"""Files in the shapes that labelling tools give them. Each is read rightly, or refused with a remedy."""

import json
import math
import re
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from attention_mnist.core.errors import UserError
from attention_mnist.turing.doubts import doubts_about
from attention_mnist.turing.facts import AnnotationOperator
from attention_mnist.turing.fields import box_in
from attention_mnist.turing.folders import read_image, read_scenes, read_truths
from attention_mnist.turing.questions import Question
from attention_mnist.turing.regions import Region
from attention_mnist.turing.scenes import Box, SceneObject
from attention_mnist.turing.suggest import suggest_vocabulary

BOX = Box(8, 8, 24, 16)
CAR = SceneObject("car", BOX)


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = json.dumps(content, ensure_ascii=False)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def photo(path, size=(64, 48), orientation=1):
    """Black, with BOX in white as the file stores it."""
    picture, exif = Image.new("L", size), Image.Exif()
    picture.paste(255, tuple(BOX))
    exif[ExifTags.Base.Orientation] = orientation
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, exif=exif)
    return path


def voc(*boxes, size=(64, 48), name="car", image="a.jpg", more="", head=""):
    edges = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"
    objects = "".join(f"<object><name>{name}</name>{edges.format(*box)}{more}</object>" for box in boxes)
    stated = "<size><width>{}</width><height>{}</height><depth/></size>".format(*size) if size else ""
    return f"<annotation><filename>{image}</filename>{head}{stated}{objects}</annotation>"


def shape(**more):
    return {"image_id": 0, "category_id": 1, "bbox": [8, 8, 16, 8]} | more


def coco(*annotations, names=("a.jpg",), size=(64, 48)):
    return {
        "images": [
            {"id": number, "file_name": name, "width": size[0], "height": size[1]}
            for number, name in enumerate(names)
        ],
        "categories": [
            {"id": 1, "name": "car", "isthing": 1},
            {"id": 2, "name": "person", "isthing": 1},
            {"id": 3, "name": "sky", "isthing": 0},
        ],
        "annotations": list(annotations),
    }


def only(folder, **options):
    (scene,), _ = read_truths(folder, **options)
    return scene


def white_in(path):
    rows, cols = np.nonzero(read_image(path)[..., 0] > 128)
    return Box(cols.min(), rows.min(), cols.max() + 1, rows.max() + 1)


def test_of_cocos_files_for_one_image_only_the_fullest_is_read(tmp_path):
    person = shape(category_id=2, bbox=[30, 8, 4, 9])
    segments = [shape(), person, shape(category_id=3)]
    files = {
        "instances_val2017": coco(shape(), person),
        "panoptic_val2017": coco({"image_id": 0, "file_name": "a.png", "segments_info": segments}),
        "person_keypoints_val2017": coco(person | {"keypoints": [31, 9, 2]}),
        "captions_val2017": {
            "images": coco()["images"],
            "annotations": [{"image_id": 0, "caption": "A car."}],
        },
        "stuff_val2017": coco(shape(category_id=3)),
        "image_info_test2017": {"images": coco(names=["b.jpg"])["images"]},
    }
    paths = [put(tmp_path / "annotations" / f"{name}.json", content) for name, content in files.items()]
    image = photo(tmp_path / "val2017/a.jpg")
    photo(tmp_path / "annotations/panoptic_val2017/a.png")
    for path, types in zip(paths, (["car", "person"], ["car", "person"], ["person"]), strict=False):
        (scene,), (note,) = read_truths(path.parent)
        assert (scene.source, scene.image, [item.type for item in scene.objects]) == (path, image, types)
        assert "Passed over captions_val2017.json" in note
        assert len(read_scenes(path.parent)) == 1
        path.unlink()


def test_two_annotations_of_one_image_must_agree(tmp_path):
    photo(tmp_path / "a.jpg")
    put(tmp_path / "a.xml", voc(BOX))
    put(tmp_path / "a - Copy.xml", voc(BOX))
    put(tmp_path / "export/all.json", coco(shape()))
    assert only(tmp_path).objects == (CAR,)
    put(tmp_path / "export/all.json", coco(shape(category_id=2)))
    with pytest.raises(UserError, match=r"\.xml and .*all\.json have two different annotations .* Keep one"):
        read_truths(tmp_path)
    # Label Studio lists an image once for each person who labelled it.
    twice = put(
        tmp_path / "result.json", coco(shape(), shape(image_id=1, category_id=2), names=["b.jpg"] * 2)
    )
    with pytest.raises(UserError, match=r"result\.json has two different annotations of b\.jpg"):
        read_truths(twice)


@pytest.mark.parametrize("degrees", [90.0, "270", -90])
def test_a_box_is_turned_by_cvats_rotation(tmp_path, degrees):
    stated = f"<attributes><attribute><name>rotation</name><value>{degrees}</value></attribute></attributes>"
    for path in (
        put(tmp_path / "a.xml", voc(BOX, more=stated)),
        put(tmp_path / "all.json", coco(shape(segmentation=[], attributes={"rotation": degrees}))),
    ):
        assert only(path).objects == (SceneObject("car", Box(12, 4, 20, 20)),)


@given(st.integers(-360, 360), st.integers(0, 50), st.integers(0, 50))
def test_a_turned_box_just_holds_its_corners(degrees, width, height):
    turn = complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees)))
    corners = [complex(x, y) * turn for x in (-width, width) for y in (-height, height)]
    right, bottom = max(each.real for each in corners), max(each.imag for each in corners)
    box = box_in("", Box(-width, -height, width, height), [("rotation", degrees)])
    assert box == pytest.approx((-right, -bottom, right, bottom), abs=1e-5)


@pytest.mark.parametrize(
    ("more", "attributes"),
    [
        ({"iscrowd": 1, "segmentation": {"counts": [9]}, "attributes": {"rotation": 40}}, set()),
        ({"bbox": [], "segmentation": [[8, 8, 20, 9, 9, 12], [24, 16, 22, 15, 23, 14]]}, set()),
        ({"bbox": ["8", "8.0", "16", "8"], "attributes": {"colour": "__undefined__"}}, set()),
        ({"attributes": {"rotation": "left", "doors": 4.0}}, {"rotation=left", "doors=4"}),
        ({"attributes": {"colour": ["red", "blue"]}}, {"colour=red", "colour=blue"}),
    ],
    ids=["cvat-mask", "polygons-only", "untidy", "own-attributes", "several-values"],
)
def test_other_coco_objects(tmp_path, more, attributes):
    assert only(put(tmp_path / "all.json", coco(shape(**more)))).objects == (("car", BOX, attributes),)


def test_nothing_is_asked_where_a_crowd_leaves_the_answer_open(tmp_path):
    crowd = shape(category_id=2, bbox=[40, 0, 20, 20], iscrowd=1, segmentation={"counts": [9]})
    scene = only(put(tmp_path / "all.json", coco(shape(), crowd)))
    operator = AnnotationOperator(scene, suggest_vocabulary([scene]))
    left, right = Region(0, 0, 0.5, 1), Region(0.5, 0, 1, 1)
    asked = [("person", right), ("person", left), ("car", right)]
    assert [operator.is_ambiguous(Question("existence", *each)) for each in asked] == [True, False, False]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_that_were_drawn_on_the_stored_picture_turn_with_it(tmp_path, orientation):
    image = photo(tmp_path / "a.jpg", orientation=orientation)
    put(tmp_path / "a.xml", voc(BOX))
    told = None
    if orientation in (2, 3, 4):
        with pytest.raises(UserError, match=r"a\.xml: .*a\.jpg has EXIF orientation .* --drawn-on"):
            read_truths(tmp_path)
        assert only(tmp_path, drawn_on="upright").objects == (CAR,)
        told = "stored"
    (scene,), notes = read_truths(tmp_path, drawn_on=told)
    assert scene.objects[0].box == white_in(image)
    assert (scene.height_px, scene.width_px) == read_image(image).shape[:2]
    assert len(notes) == (orientation != 1)
    assert read_scenes(tmp_path, drawn_on=told) == [scene]


def test_the_size_and_the_other_files_show_how_boxes_were_drawn(tmp_path):
    sideways, upside_down = photo(tmp_path / "a.jpg", orientation=8), photo(tmp_path / "b.jpg", orientation=3)
    wanted = [white_in(sideways), white_in(upside_down)]
    for a, b in [
        (voc(BOX), voc(BOX)),
        (voc(wanted[0], size=(48, 64)), voc(wanted[1])),
        (voc(wanted[0], size=(64, 48)), voc(wanted[1])),  # the box shows that the size is the wrong way round
        (voc(wanted[0], size=(0, 0)), voc(wanted[1], size=(0, 0))),
    ]:
        put(tmp_path / "a.xml", a), put(tmp_path / "b.xml", b)
        assert [scene.objects[0].box for scene in read_truths(tmp_path)[0]] == wanted

    put(tmp_path / "a.xml", voc(wanted[0], size=(64, 48)))
    photo(upside_down, orientation=8), put(tmp_path / "b.xml", voc(BOX))
    with pytest.raises(UserError, match=r"b\.xml: .* --drawn-on"):
        read_truths(tmp_path)


def test_label_studio_draws_upright_and_states_the_size_as_stored(tmp_path):
    photo(tmp_path / "a.jpg", orientation=6)
    quarter = shape(bbox=[0, 0, 32, 24], segmentation=[[0, 0, 32, 0, 32, 24]])
    put(
        tmp_path / "result.json",
        coco(shape(segmentation=[]), quarter) | {"info": {"contributor": "Label Studio"}},
    )
    (scene,), notes = read_truths(tmp_path)
    assert (scene.width_px, scene.height_px, notes) == (48, 64, [])
    assert [item.box for item in scene.objects] == [BOX, (0, 0, 24, 32)]


@pytest.mark.parametrize("size", [(0, 0), ("", ""), None])
def test_a_missing_size_is_the_pictures(tmp_path, size):
    photo(tmp_path / "JPEGImages/a.png")
    put(tmp_path / "Annotations/a.xml", voc(BOX, size=size))
    for scene in (only(tmp_path / "Annotations"), *read_scenes(tmp_path / "Annotations")):
        assert (scene.width_px, scene.height_px, scene.objects) == (64, 48, (CAR,))


def test_a_scaled_picture_will_do_but_not_one_of_another_shape(tmp_path):
    put(tmp_path / "a.xml", voc(BOX))
    photo(tmp_path / "a.jpg", (128, 97))
    assert (only(tmp_path).width_px, only(tmp_path).objects) == (64, (CAR,))
    put(tmp_path / "a.xml", voc((8, 8, 100, 90)))
    for size in [(128, 96), (48, 64), (64, 64)]:
        photo(tmp_path / "a.jpg", size)
        with pytest.raises(
            UserError, match=r"a\.xml: the size is given as 64×48, but .*a\.jpg is .* correct"
        ):
            read_truths(tmp_path)


def test_deep_greys_and_dark_shapes_on_transparency_can_be_seen(tmp_path):
    Image.fromarray(np.array([[0, 2**15, 2**16 - 1]], np.uint16)).save(tmp_path / "deep.png")
    assert read_image(tmp_path / "deep.png")[0, :, 0].tolist() == [0, 128, 255]
    Image.fromarray(np.array([[(0, 0, 0, 0), (0, 0, 0, 255)]], np.uint8)).save(tmp_path / "clear.png")
    assert read_image(tmp_path / "clear.png")[0, :, 0].tolist() == [255, 0]


@pytest.mark.parametrize(
    ("declared", "encoding", "name"),
    [
        ("GB2312", "gb2312", "猫"),  # whose two bytes are also a letter in UTF-8
        ("gb2312", "gbk", "貓"),
        ("GB2312", "utf-8-sig", "猫"),
        ("Shift_JIS", "cp932", "ねこ"),
        ("windows-1252", "cp1252", "vélo"),
        ("utf8", "utf-8", unicodedata.normalize("NFD", "vélo")),
        ("UTF-16", "utf-8", "vélo"),
        ("UTF-16", "utf-16", "vélo"),
    ],
)
def test_voc_in_any_declared_encoding(tmp_path, declared, encoding, name):
    put(
        tmp_path / "a.xml",
        f'<?xml version="1.0" encoding="{declared}"?>{voc(BOX, name=name)}'.encode(encoding),
    )
    assert only(tmp_path).objects[0].type == unicodedata.normalize("NFC", name)


@pytest.mark.parametrize(
    ("stated", "file"),
    [
        (r"images\0a1b2c3d-a.jpg", "images/0a1b2c3d-a.jpg"),
        (r"..\..\media\upload\4\0a1b2c3d-a.jpg", "a.jpg"),
        ("/data/local-files/?d=photos%5Cmy%20street.jpg", "my street.jpg"),
        ("https://example.org/photos/my%20street.jpg?expires=1.5", "my street.jpg"),
        (r"C:\Users\me\IMG_1.JPG", "img_1.jpeg"),
        ("café.jpg", unicodedata.normalize("NFD", "café.jpg")),
        ("a_jpg.rf.0123abcd.jpg", "a_jpg.rf.0123abcd.jpg"),
    ],
)
def test_images_are_found_under_names_from_other_machines(tmp_path, stated, file):
    put(tmp_path / "result.json", coco(shape(), names=[stated]))
    put(tmp_path / "__MACOSX/result.json", b"\0\5")
    image = photo(tmp_path / file)
    scene = only(tmp_path)
    assert scene.image == image
    assert not re.search(r"[\\/%?]", scene.name)


@pytest.mark.parametrize(
    "files",
    [
        {f"Annotations/{day}/1.xml": voc(BOX, image="1.jpg") for day in "ab"},
        {"annotations/all.json": coco(shape(), shape(image_id=1), names=["a/1.jpg", r"b\1.jpg"])},
        {f"annotations/instances_{day}.json": coco(shape(), names=["1.jpg"]) for day in "ab"},
    ],
    ids=["voc", "coco", "subsets"],
)
def test_images_of_one_name_in_two_folders_stay_apart(tmp_path, files):
    paths = [put(tmp_path / name, content) for name, content in files.items()]
    images = [photo(tmp_path / "images" / day / "1.jpg") for day in "ab"]
    scenes, _ = read_truths(tmp_path / paths[0].relative_to(tmp_path).parts[0])
    assert [scene.image for scene in scenes] == images
    assert len({scene.name for scene in scenes}) == 2


def test_a_mask_is_never_taken_for_the_image(tmp_path):
    put(tmp_path / "Annotations/a.xml", voc(BOX))
    photo(tmp_path / "SegmentationClass/a.png")
    assert only(tmp_path).image is None


def test_labelme_shapes_become_boxes(tmp_path):
    shapes = [
        {"label": "car", "shape_type": "rectangle", "points": [[24, 16], [8, 8]], "flags": {"parked": True}},
        {"label": "ball", "shape_type": "circle", "points": [[40, 20], [43, 24]], "group_id": None},
        {"label": "cat", "shape_type": "polygon", "points": [[1, 30], [5, 31], [2, 36]], "group_id": 0},
        {"label": "cat", "shape_type": "polygon", "points": [[9, 30], [12, 31], [9, 40]], "group_id": 0},
    ]
    put(tmp_path / "labels/a.json", {"shapes": shapes, "imagePath": r"..\photos\a.jpg", "imageData": None})
    image = photo(tmp_path / "photos/a.jpg")
    scene = only(tmp_path / "labels")
    assert (scene.image, scene.width_px) == (image, 64)
    assert scene.objects == (
        ("car", BOX, {"parked"}),
        ("ball", (35, 15, 45, 25), set()),
        ("cat", (1, 30, 12, 40), set()),
    )


@pytest.mark.parametrize(
    ("name", "content", "remedy"),
    [
        ("annotations.xml", "<annotations><version>1.1</version></annotations>", "CVAT's own .* as COCO"),
        ("a.xml", voc(head="<segmented>1</segmented>"), "polygons and masks .* as COCO"),
        ("a.xml", voc(BOX).replace("bndbox", "robndbox"), "bndbox is missing. .* as COCO"),
        ("a.xml", voc((0.1, 0.2, 0.5, 1)), "shares of the image.* in pixels"),
        ("a.xml", voc(BOX, name="汽车").encode("gbk"), "Save it as UTF-8"),
        ("a.xml", voc(BOX, name="v\ufffdlo"), "garbled letter. Correct"),
        ("a.xml", voc(BOX, image="R&D.jpg"), "line 1, column .* Correct that place"),
        ("a.xml", "", "save the file again"),
        ("a.json", json.dumps({"imagePath": "汽车"}, ensure_ascii=False).encode("gbk"), "encoding UTF-8"),
        ("project-1.json", [{"id": 1, "data": {}, "annotations": []}], "Label Studio's own .* as COCO"),
        ("project-1.json", [{"id": 1, "image": "a.jpg", "annotator": 1}], "Label Studio's own .* as COCO"),
        ("a.json", [{"image": "a.jpg", "annotations": []}], "CreateML .* Pascal VOC or COCO"),
        ("found.json", [shape(score=0.9)], "detector's results.* Move it out"),
        ("notes.json", {"categories": [], "info": {}}, "YOLO.* Pascal VOC or COCO"),
        ("default.json", {"categories": {}, "items": []}, "Datumaro .* as COCO"),
        ("settings.json", {"theme": "dark"}, "Move it out"),
    ],
)
def test_what_cannot_be_read_names_the_file_and_the_remedy(tmp_path, name, content, remedy):
    put(tmp_path / name, content)
    with pytest.raises(UserError, match=f"{re.escape(name)}: .*{remedy}"):
        read_truths(tmp_path)


@pytest.mark.parametrize(("name", "remedy"), [("export.zip", "Unpack"), ("labels/a.txt", "YOLO")])
def test_a_folder_without_scenes_says_what_to_do_with_what_it_has(tmp_path, name, remedy):
    put(tmp_path / name, "0 0.5 0.5 0.1 0.1")
    with pytest.raises(UserError, match=f"holds no scenes. {remedy}"):
        read_scenes(tmp_path)


@given(
    st.data(), st.sampled_from([None, True, -1, "", "x", [], [[]], [[1, "x"]], {}, {"": {}}, [{}], [1, 2]])
)
def test_any_wrong_value_of_a_shape_or_segment_is_read_or_explained(tmp_path, data, value):
    circle = {
        "label": "ball",
        "shape_type": "circle",
        "points": [[9, 9], [9, 12]],
        "flags": {},
        "group_id": 1,
    }
    labelme = {"shapes": [circle], "imagePath": "a.jpg", "imageWidth": 64, "imageHeight": 48}
    segment = shape(segmentation=[[8, 8, 9, 9]], iscrowd=0, attributes={"rotation": 9})
    panoptic = coco(whole := {"image_id": 0, "segments_info": [segment]}) | {"info": {}}
    parts = [
        (labelme, labelme),
        (labelme, circle),
        (panoptic, panoptic),
        (panoptic, whole),
        (panoptic, segment),
    ]
    document, entry = data.draw(st.sampled_from(parts))
    entry[data.draw(st.sampled_from(list(entry)))] = value
    try:
        outcome = str(only(put(tmp_path / "a.json", document)).source)
    except UserError as error:
        outcome = str(error)
    assert "a.json" in outcome


def test_likely_slips_are_told_and_left_as_they_are(tmp_path):
    files = {"bare": voc(), "copied": voc(BOX, BOX), "dot": voc((9, 9, 9, 9)), "typo": voc(BOX, name="cra")}
    files["twofold"] = voc(BOX, image="dot.jpg")
    for name, content in files.items():
        put(tmp_path / f"{name}.xml", content), photo(tmp_path / f"{name}.jpg")
    put(tmp_path / "unseen.xml", voc(BOX))
    scenes, _ = read_truths(tmp_path)
    doubts = list(doubts_about(scenes, scenes[-1:]))
    assert [re.search(r"(\w+)\.xml", doubt)[1] for doubt in doubts] == [*files, "unseen"]
    assert [len(scene.objects) for scene in scenes] == [0, 2, 1, 1, 1, 1]
    assert not list(doubts_about(scenes[-1:], scenes))
