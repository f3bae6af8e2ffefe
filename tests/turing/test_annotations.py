import copy
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from attention_mnist.core.errors import UserError
from attention_mnist.turing.facts import AnnotationOperator
from attention_mnist.turing.folders import find_images, read_scenes
from attention_mnist.turing.questions import Question
from attention_mnist.turing.scenes import Box, Link, SceneObject
from attention_mnist.turing.suggest import suggest_vocabulary, vocabulary_for
from attention_mnist.turing.vocabulary import Vocabulary

VOC = """<?xml version="1.0"?>
<annotation><filename>street.jpg</filename><size><width>200</width><height>100</height></size>
<object><name>Car</name><pose>Unspecified</pose><truncated>1</truncated><difficult>1</difficult>
<bndbox><xmin>150</xmin><ymin>20</ymin><xmax>210</xmax><ymax>60.5</ymax></bndbox>
<attributes><attribute><name>colour</name><value>Red</value></attribute>
<attribute><name>parked</name><value>False</value></attribute></attributes>
<relations><relation><name>left of</name><target>2</target></relation></relations></object>
<object><name>person</name><actions><walking>1</walking><jumping>0</jumping></actions>
<part><name>head</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>2</xmax><ymax>2</ymax></bndbox></part>
<bndbox><xmin>10</xmin><ymin>10</ymin><xmax>30</xmax><ymax>90</ymax></bndbox></object>
</annotation>"""
COCO = {
    "images": [{"id": 7, "file_name": "street.jpg", "width": 200, "height": 100}],
    "categories": [{"id": 1, "name": "car"}, {"id": 2, "name": "Person"}],
    "annotations": [
        {
            "id": 1,
            "image_id": 7,
            "category_id": 1,
            "bbox": [150, 20, 60, 40.5],
            "attributes": {"colour": "red", "parked": False, "truncated": True, "track_id": 4},
        },
        {"id": 2, "image_id": 7, "category_id": 2, "bbox": [0, 0, 90, 90], "iscrowd": 1},
        {"id": 3, "image_id": "7", "category_id": 2, "bbox": [10, 10, 20, 80], "attributes": ["walking"]},
    ],
    "relations": [{"subject_id": 1, "predicate": "left_of", "object_id": 3}],
}
OBJECTS = (
    SceneObject("car", Box(150, 20, 200, 60.5), frozenset({"truncated", "colour=red"})),
    SceneObject("person", Box(10, 10, 30, 90), frozenset({"walking"})),
)


def read(folder, name, text, encoding="utf-8"):
    (folder / name).write_text(text, encoding=encoding)
    return read_scenes(folder)


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("street.xml", VOC, "utf-8"),
        ("street.XML", VOC.replace("\n", "\r\n"), "utf-8-sig"),
        ("street.xml", VOC, "utf-16"),
        ("street.xml", "\n" + VOC.replace("Car", "\n CAR ").replace("bndbox", "BndBox"), "utf-8"),
        ("street.xml", VOC.replace("<annotation>", '<annotation xmlns="urn:voc">'), "utf-8"),
        ("all.json", json.dumps(COCO), "utf-8"),
        ("all.json", json.dumps(COCO), "utf-8-sig"),
    ],
    ids=["voc", "windows", "utf-16", "untidy", "namespace", "coco", "coco-bom"],
)
def test_each_form_gives_the_same_scene(tmp_path, name, text, encoding):
    (tmp_path / "._street.xml").write_bytes(b"\0\5\26\7")
    (scene,) = read(tmp_path, name, text, encoding)
    assert (scene.name, scene.width_px, scene.height_px) == ("street", 200, 100)
    assert (scene.objects, scene.links) == (OBJECTS, {Link(0, "left_of", 1)})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<xmin>10<", "<xmin>ten<", "object[2]/bndbox/xmin is 'ten', not a number"),
        ("60.5", "nan", "object[1]/bndbox/ymax is 'nan'"),
        ("60.5", "60,5", "object[1]/bndbox/ymax is '60,5'"),
        ("<ymax>90</ymax>", "", "object[2]/bndbox/ymax is missing"),
        ("<xmax>30<", "<xmax>3<", "object[2]/bndbox has a negative width"),
        ("<width>200<", "<width>100<", "object[1]/bndbox lies outside the 100×100 image"),
        ("<width>200<", "<width>0<", "size/width is 0"),
        ("<name>Car</name>", "", "object[1]/name is missing"),
        ("<target>2<", "<target>3<", "object[1]/relations/relation/target is 3"),
        ("</annotation>", "", "the XML cannot be read"),
        ("annotation>", "annotations>", "the root element is <annotations>"),
    ],
)
def test_malformed_voc_names_its_file_and_field(tmp_path, old, new, message):
    with pytest.raises(UserError, match=re.escape(f"street.xml: {message}")):
        read(tmp_path, "street.xml", VOC.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[10, 10, 20, 80]", "[10, 10, 20]", "annotations[2].bbox must be"),
        ('"image_id": "7"', '"image_id": 8', "annotations[2].image_id is 8"),
        ('"height": 100', '"height": null', "the size of street is 0 or missing"),
        ('"id": 2, "name"', '"id": 1, "name"', "categories[1].id repeats"),
        ('"object_id": 3', '"object_id": 1', "relations[0].object_id must be another"),
        ('"categories"', '"classes"', "categories is missing"),
        ("}]}", "", "the JSON cannot be read"),
        ('"car"', r'"\ud800"', "the JSON cannot be read"),
    ],
)
def test_malformed_coco_names_its_file_and_field(tmp_path, old, new, message):
    with pytest.raises(UserError, match=re.escape(f"all.json: {message}")):
        read(tmp_path, "all.json", json.dumps(COCO).replace(old, new))


@given(st.data(), st.sampled_from([None, True, -1, 1e400, "", "x", [], [[]], {}, {"": {}}, [1, 2, 3, None]]))
def test_any_wrong_coco_value_is_read_or_explained(tmp_path, data, value):
    document = copy.deepcopy(COCO)
    entry = data.draw(st.sampled_from([document, *(each for part in document.values() for each in part)]))
    entry[data.draw(st.sampled_from(list(entry)))] = value
    try:
        outcome = read(tmp_path, "all.json", json.dumps(document))[0].source.name
    except UserError as error:
        outcome = str(error)
    assert "all.json" in outcome or "holds no scenes" in outcome


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(10**9 + 1)
    with pytest.raises(UserError, match="larger than 1 GB"):
        read_scenes(tmp_path)


def test_what_the_files_state_wins_over_geometry(tmp_path):
    (scene,) = read(tmp_path, "street.xml", VOC)
    operator = AnnotationOperator(scene, suggest_vocabulary([scene]))
    assert operator.holds(Question("relation", relation="left_of"), [0, 1])  # the boxes say otherwise
    assert operator.holds(Question("relation", relation="taller_than"), [1, 0])
    assert operator.holds(Question("attribute", attributes=("colour=red", "short")), [0])


def test_an_aspect_of_one_is_worded_plainly_and_wording_is_no_part_of_the_meaning(tmp_path):
    square = re.sub(r"<ymax>[\d.]+<", "<ymax>30<", VOC).replace("<xmax>210<", "<xmax>160<")
    vocabulary = suggest_vocabulary(read(tmp_path, "street.xml", square))
    assert vocabulary.attributes["broad"].says == "is wider than it is tall"
    assert vocabulary.attributes["slim"].says == "is taller than it is wide"
    text = vocabulary.model_dump_json()
    assert Vocabulary.model_validate_json(text.replace("wider than", "over")).meanings == vocabulary.meanings
    assert Vocabulary.model_validate_json(text.replace('"aspect"', '"width"')).meanings != vocabulary.meanings


def test_images_are_found_in_the_usual_voc_layout(tmp_path):
    for name in ("Annotations", "JPEGImages", "SegmentationClass"):
        (tmp_path / name).mkdir()
    scenes = read(tmp_path / "Annotations", "street.xml", VOC)
    assert find_images(scenes, tmp_path / "Annotations") == [None]
    for name in ("JPEGImages/street.jpg", "SegmentationClass/street.png"):
        Image.new("RGB", (2, 1)).save(tmp_path / name)
    for folder in (tmp_path, tmp_path / "Annotations"):
        assert find_images(scenes, folder) == [tmp_path / "JPEGImages/street.jpg"]


def test_a_vocabulary_survives_its_file(tmp_path):
    vocabulary = suggest_vocabulary(read(tmp_path, "street.xml", VOC.replace("Car", 'véhicule "léger" 🚗')))
    vocabulary.save(tmp_path / "vocabulary.toml")
    assert Vocabulary.load(tmp_path / "vocabulary.toml") == vocabulary


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('[attributes.walkng]\ngroup = "g"', "attributes.walkng occurs in no training scene. Did you mean"),
        ('[attributes.big]\ngroup = "g"\nmeasure = "hieght"\nabove = 1', "Did you mean 'height'"),
        ('[attributes.big]\ngroup = "g"\nmeasure = "height"', "attributes.big: `measure` goes together"),
        ('[relations.by]\ngroup = "g"\npairs = [["car", "bus"]]', "relations.by.pairs: no type 'bus'"),
        ("[relations.by]", "relations.by.group: Field required"),
        ("[groups.unused]", "groups.unused: no attribute or relation"),
        ("[types", "is not valid TOML"),
    ],
)
def test_a_faulty_vocabulary_names_its_key(tmp_path, entry, message):
    (tmp_path / "vocabulary.toml").write_text(f"[types.Car]\n{entry}")
    with pytest.raises(UserError, match=f"vocabulary.toml.*{re.escape(message)}"):
        vocabulary_for(read(tmp_path, "street.xml", VOC), tmp_path)
