import json
import re
import shutil
import subprocess
import sys
from contextlib import closing

import httpx
import pytest
from playwright.sync_api import expect

from attention_mnist.core.errors import UserError
from attention_mnist.turing.engine import Settings
from attention_mnist.turing.exam import Exam
from attention_mnist.turing.run import run_system
from attention_mnist.turing.web.operating import Operating
from attention_mnist.turing.web.site import Site
from attention_mnist.turing.web.taking import Taking
from attention_mnist.turing.web.view import Action

expect.set_options(timeout=20_000)


@pytest.fixture
def images(characters, tmp_path):
    (folder := tmp_path / "images").mkdir()
    for name in ("test-000001.png", "test-000002.png"):
        shutil.copy(characters.test / name, folder)
    return folder


@pytest.fixture
def exam_file(generated, tmp_path):
    """Two scenes of six questions."""
    exam = Exam.load(generated[0])
    exam.sequences = [each.model_copy(update={"steps": each.steps[:6]}) for each in exam.sequences[:2]]
    exam.save(tmp_path / "exam.json")
    return tmp_path / "exam.json"


def settled(page):
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")
    return page.locator("#question").inner_text()


def press(page, key):
    page.keyboard.press(key)
    return settled(page)


def test_operating_by_button_and_key_with_undo_marking_and_reload(page, characters, images, tmp_path):
    out = tmp_path / "operated.json"
    with closing(Operating(characters.train, images, out)) as operating, Site(operating) as site:
        page.goto(site.url)
        first = settled(page)
        region = page.locator(".box.region").get_attribute("style")
        replacement = press(page, "a")
        assert (replacement, page.locator(".box.region").get_attribute("style")) != (first, region)
        expect(page.locator("#place")).to_have_text("Image 1 of 2 · question 1")
        assert press(page, "u") == first

        page.get_by_role("button", name="Yes").dblclick(delay=60)
        assert "exactly one" in settled(page)
        about_the_object = press(page, "y")
        assert "digit #1" in about_the_object
        scene = page.locator("#scene").bounding_box()
        page.mouse.move(scene["x"] + 0.1 * scene["width"], scene["y"] + 20)
        page.mouse.down()
        page.mouse.move(scene["x"] + 0.3 * scene["width"], scene["y"] + 90)
        page.mouse.up()
        expect(page.locator(".box.object.marked")).to_have_text("#1")

        page.reload()
        assert settled(page) == about_the_object
        assert page.locator(".box.object.marked").bounding_box()["width"] == pytest.approx(
            0.2 * scene["width"], abs=2
        )
        page.get_by_role("button", name="Go to the next image").click()
        expect(page.locator("#place")).to_have_text("Image 2 of 2 · question 1")
        press(page, "n")
        page.get_by_role("button", name="Go to the next image").click()
        expect(page.get_by_role("heading", name="Every image is done")).to_be_visible()
    sequences = Exam.load(out).sequences
    assert [[step.answer for step in each.steps] for each in sequences] == [[True, True], [False]]
    assert run_system(out, "blind").questions == 3


def test_operating_resumes_after_a_restart(characters, images, tmp_path, database_setting):
    def start(**settings):
        database = None if database_setting == "sqlite" else database_setting
        chosen = Settings(max_questions=6, **settings)
        return closing(
            Operating(characters.train, images, tmp_path / "o.json", settings=chosen, database=database)
        )

    with start() as operating:
        action = Action(turn=operating.view()["turn"], do="yes")
        view = operating.act(action)
        assert operating.act(action) == view  # a repeated request changes nothing
    with pytest.raises(UserError, match="other settings"):
        start(seed=1)
    with start() as operating:
        assert operating.view() == view
        while not view.get("finished"):
            view = operating.act(Action(turn=view["turn"], do="no"))
        assert [len(each.steps) for each in Exam.load(tmp_path / "o.json").sequences] == [6, 6]
        assert operating.act(Action(turn=view["turn"], do="undo"))["question"]["number"] == 6


def test_operating_overwrites_no_other_exam(characters, images, exam_file):
    before = exam_file.read_bytes()
    with pytest.raises(UserError, match="holds other work"):
        Operating(characters.train, images, exam_file)
    assert exam_file.read_bytes() == before


def test_a_person_takes_the_test_from_the_command_line(new_page, exam_file):
    steps = [step for each in Exam.load(exam_file).sequences for step in each.steps]
    arguments = ["-m", "attention_mnist.cli", "turing", "run", exam_file, "--no-browser", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *arguments], **pipes) as process:
        try:
            page = new_page(viewport={"width": 360, "height": 640})
            page.goto(re.search(r"http://127\.0\.0\.1:\S+", process.stderr.readline())[0])
            for number, step in enumerate(steps):
                assert settled(page) == step.question.text
                expect(page.get_by_role("button", name="No")).to_be_in_viewport(ratio=1)
                right = number >= 3
                press(page, "y" if step.answer == right else "n")
                if number == 4:
                    page.reload()
                if number < len(steps) - 1:
                    expect(page.locator("#feedback")).to_contain_text("right" if right else "wrong")
            expect(page.locator("#scores tr").last).to_contain_text("All1275%")
            assert json.loads(process.communicate(timeout=30)[0])["accuracy"] == 0.75
        finally:
            process.kill()


def test_nothing_sent_to_a_taker_depends_on_an_answer_to_come(exam_file, tmp_path):
    """An exam with the opposite truth for question 4, and nothing after it, looks the same until then."""
    other = Exam.load(exam_file)
    *earlier, fourth = other.sequences[0].steps[:4]
    other.sequences[0].steps = [*earlier, type(fourth)(fourth.question, not fourth.answer)]
    other.save(tmp_path / "other.json")
    seen = []
    for file in (exam_file, tmp_path / "other.json"):
        with closing(Taking(file)) as taking, Site(taking) as site, httpx.Client(base_url=site.url) as client:
            replies = [client.get(path) for path in ("", "view", "image/0")]
            replies.append(client.post("action", json={"turn": "3", "do": "yes"}))  # out of turn
            replies += [client.post("action", json={"turn": str(turn), "do": "yes"}) for turn in range(3)]
            seen.append([reply.raise_for_status().content for reply in replies])
    assert seen[0] == seen[1]


def test_a_taker_cannot_change_an_answer_and_needs_the_address(exam_file):
    with (
        closing(Taking(exam_file)) as taking,
        Site(taking) as site,
        httpx.Client(base_url=site.url) as client,
    ):
        first = client.post("action", json={"turn": "0", "do": "yes"}).json()
        assert client.post("action", json={"turn": "0", "do": "no"}).json() == first
        assert client.post("action", json={"turn": "1", "do": "undo"}).status_code == 409
        assert client.post("action", content="{").status_code == 400
        assert taking.scores().questions == 1
        root = httpx.URL(site.url).copy_with(path="/")
        assert root.host == "127.0.0.1"
        assert {client.get(root.join(path)).status_code for path in ("", "view", "guess/view")} == {404}
        with pytest.raises(UserError, match="is taken"):
            Site(taking, port=root.port)
    with closing(Taking(exam_file, name="another")) as taking:
        assert taking.scores() is None
