import re
import shutil
import sqlite3
from contextlib import closing

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect
from pydantic import TypeAdapter

from attention_mnist.core.errors import UserError
from attention_mnist.turing.characters.compose import compose_scenes
from attention_mnist.turing.engine import Settings
from attention_mnist.turing.exam import Deed, Exam
from attention_mnist.turing.folders import read_scenes
from attention_mnist.turing.generate import generate
from attention_mnist.turing.questions import Question, Step
from attention_mnist.turing.web.journal import Journal
from attention_mnist.turing.web.operating import Action, Operating
from attention_mnist.turing.web.site import site
from support.commands import running

expect.set_options(timeout=20_000)


@pytest.fixture
def images(characters, tmp_path):
    """Two of one name."""
    for number, day in enumerate(("monday", "tuesday"), 1):
        (tmp_path / "images" / day).mkdir(parents=True)
        shutil.copy(characters.test / f"test-00000{number}.png", tmp_path / "images" / day / "1.png")
    return tmp_path / "images"


@pytest.fixture
def start(few_scenes, images, tmp_path):
    def start(name="exam.json", **settings):
        return closing(
            Operating(few_scenes, images, tmp_path / name, settings=Settings(max_questions=4, **settings))
        )

    return start


def do(operating, *actions, **details):
    for action in actions:
        view = operating.act(Action(turn=operating.view()["turn"], do=action, **details))
    return view


def answers_in(path):
    return [[step.answer for step in each.steps] for each in Exam.load(path).sequences]


def settled(page):
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")
    return page.locator("#question").inner_text()


def press(page, key):
    page.keyboard.press(key)
    return settled(page)


def drag(page, left, right):
    scene = page.locator(".scene").bounding_box()
    page.mouse.move(scene["x"] + left * scene["width"], scene["y"] + 20)
    page.mouse.down()
    page.mouse.move(scene["x"] + right * scene["width"], scene["y"] + 60)
    page.mouse.up()
    settled(page)


def test_operating_on_a_phone_with_undo_boxes_reload_and_skipping(new_page, start, tmp_path):
    page = new_page(viewport={"width": 360, "height": 640})
    with start() as operating, site(operating) as url:
        page.goto(url)
        skip = page.get_by_role("button", name="Go to the next image")
        first = settled(page), page.locator(".box.region").get_attribute("style")
        assert (press(page, "a"), page.locator(".box.region").get_attribute("style")) != first
        assert press(page, "u") == first[0]

        for _ in range(2):
            skip.click(), settled(page)
        expect(page.get_by_text("there is no exam yet")).to_be_visible()
        assert "exam.json" not in page.locator("main").inner_text()
        page.get_by_role("button", name="monday/1.png").click()
        expect(page.locator("#place")).to_have_text("Image 1 of 2 · question 1")

        page.get_by_role("button", name="Yes").dblclick(delay=60)
        assert "exactly one" in settled(page)
        about_the_object = press(page, "y")
        expect(page.get_by_role("button", name="No", exact=True)).to_be_in_viewport(ratio=1)
        label, picture = page.get_by_text("#1", exact=True).bounding_box(), page.locator("img").bounding_box()
        assert label["y"] + label["height"] <= picture["y"]

        drag(page, 0.1, 0.3)
        drag(page, 0.5, 0.9)  # astray
        page.get_by_role("button", name="Undo box").click()
        settled(page)
        page.reload()
        assert settled(page) == about_the_object
        width = page.locator(".box.marked").bounding_box()["width"]
        assert width == pytest.approx(0.2 * picture["width"], abs=2)

        skip.click()
        expect(page.locator("#file")).to_have_text(str(tmp_path / "exam.json"))
        assert answers_in(tmp_path / "exam.json") == [[True, True]]


def test_a_killed_operator_leaves_every_answer_in_an_exam_that_says_it_is_unfinished(
    few_scenes, images, tmp_path
):
    out = tmp_path / "exam.json"
    with running(
        "turing", "operate", "--train", few_scenes, "--images", images, "--out", out, "--no-browser"
    ) as run:
        url = re.search(r"http://\S+", run.stdout.readline())[0]
        with httpx.Client(base_url=url) as client:
            client.post("action", json={"turn": client.get("view").json()["turn"], "do": "no"})
            assert client.post("action", content="{").status_code == 400
            assert client.get(httpx.URL(url).copy_with(path="/view")).status_code == 404
        with pytest.raises(UserError, match="is open in another"):
            Operating(few_scenes, images, out)
        run.kill(), run.wait()
    assert answers_in(out) == [[False]]
    Exam.load(out).warn_if_unfinished(out, (said := []).append)
    assert "is unfinished: its operator has 2 images left" in said[0]
    with closing(Operating(few_scenes, images, out)) as operating:
        assert operating.view()["question"]["number"] == 2


def test_an_exam_resumes_under_another_name_and_with_more_images(start, images, tmp_path):
    with start() as operating:
        action = Action(
            turn=do(operating, "ambiguous", "yes", "yes")["turn"], do="mark", box=(0, 0, 0.5, 0.5)
        )
        view = operating.act(action)
        assert operating.act(action) == view  # a repeated request changes nothing
    renamed = (tmp_path / "exam.json").rename(tmp_path / "renamed.json")
    with pytest.raises(UserError, match=r"other settings \(--seed 0\)"):
        start(renamed.name, seed=1)
    with start(renamed.name) as operating:
        assert operating.view() == view
        assert do(operating, *["no"] * 6)["finished"]
        Exam.load(renamed).warn_if_unfinished(renamed, pytest.fail)
        assert do(operating, "undo")["question"]["number"] == 4
        assert Exam.load(renamed).images_left == 1
        do(operating, "yes")
    shutil.copy(images / "monday/1.png", images / "added.png")
    with start(renamed.name) as operating:
        assert (operating.view()["name"], Exam.load(renamed).images_left) == ("added.png", 1)
        do(operating, "skip")
    (images / "added.png").unlink()  # nothing was answered about it
    with start(renamed.name) as operating:
        assert operating.view()["finished"]
    assert answers_in(renamed) == [[True, True, False, False], [False, False, False, True]]

    moved = images.rename(tmp_path / "moved")
    found = [each.image for each in Exam.load(renamed, images=moved).sequences]
    assert found == [moved / "monday/1.png", moved / "tuesday/1.png"]
    with pytest.raises(UserError, match="have images of one name"):
        Exam.load(renamed, images=moved / "monday")


def test_an_answer_that_cannot_be_stored_is_not_taken(start, tmp_path):
    with start() as operating:
        before = operating.view()
        (tmp_path / "exam.json").mkdir()
        with pytest.raises(UserError, match="not stored"):
            do(operating, "yes")
        assert operating.view() == before


def test_work_from_an_earlier_version_goes_on(start, tmp_path):
    """Its exam has no journal, and lacks the answers about the last image."""
    out = tmp_path / "exam.json"
    with start() as operating:
        do(operating, "yes", "yes")
        view = do(operating, "mark", box=(0, 0, 0.5, 0.5))
    exam = Exam.load(out)
    with closing(sqlite3.connect(f"{out}.answers.sqlite")) as old, old:
        old.execute(
            "CREATE TABLE turing_sittings AS SELECT 1 AS id, 'operator' AS role, 'before.json' AS name"
        )
        old.execute(
            "CREATE TABLE turing_answers "
            "(sitting_id, position, scene, question, estimate, answer, mark, answered_at_s)"
        )
        for position, step in enumerate(exam.sequences[0].steps):
            question, mark = (
                TypeAdapter(Question).dump_json(step.question),
                [None, "[0, 0, 0.5, 0.5]"][position],
            )
            row = position, question.decode(), step.estimate, mark
            old.execute("INSERT INTO turing_answers VALUES (1, ?, 'monday/1.png', ?, ?, 'yes', ?, 0)", row)
    out.write_text(
        exam.model_copy(update={"sequences": []}).model_dump_json(exclude={"journal", "images_left"})
    )
    with start() as operating:
        assert operating.view() == view

    alone = tmp_path / "alone.json"  # without its database
    alone.write_text(exam.model_dump_json(exclude={"journal", "images_left"}))
    with start(alone.name) as operating:
        assert operating.view()["question"] == view["question"]


@settings(max_examples=50)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from(["answer", "mark", "skip", "revisit"]))))
def test_undo_takes_back_exactly_the_last_deed(deeds):
    def state():
        return [(journal.history(each), journal.marks(each), journal.is_skipped(each)) for each in "ab"]

    journal, states = Journal(), []
    for number, (scene, what) in enumerate(deeds):
        states.append(state())
        step = Step(Question("uniqueness"), number % 3 > 0) if what == "answer" else None
        journal.add(Deed(scene, what, box=(0, 0, 1, number) if what == "mark" else None), step)
    while states:
        journal.undo()
        assert state() == states.pop()


def test_operating_overwrites_no_other_exam(start, few_scenes, characters, tmp_path):
    generate(few_scenes, characters.test / "test-000001.xml", tmp_path / "exam.json")
    before = (tmp_path / "exam.json").read_bytes()
    with pytest.raises(UserError, match="holds other work"):
        start()
    assert (tmp_path / "exam.json").read_bytes() == before


def test_composing_that_was_cut_short_blocks_nothing(tmp_path):
    def interrupt(done, total):
        if done == 2:
            with pytest.raises(UserError, match="Another command is composing"):
                compose_scenes(tmp_path / "stopped")
            shutil.copytree(tmp_path / "stopped", tmp_path / "killed")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compose_scenes(tmp_path / "stopped", train_scenes=3, test_scenes=1, progress=interrupt)
    for out in (tmp_path / "stopped", tmp_path / "killed"):
        with pytest.raises(UserError, match="holds no scenes"):
            read_scenes(out)
        compose_scenes(out, train_scenes=1, test_scenes=1)
        assert sorted(path.name for path in out.iterdir()) == ["test", "train"]
        assert len(read_scenes(out)) == 2
