"""From annotated photographs, or an operator's answers, to the comparison of takers."""

import json
import re
import shutil
import signal
import tarfile
from contextlib import closing

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from attention_mnist.cli.sitting import take_exam
from attention_mnist.core.study import Study
from attention_mnist.turing.engine import Settings
from attention_mnist.turing.exam import Exam
from attention_mnist.turing.taking import guide
from attention_mnist.turing.taking.reading import exam_answers
from attention_mnist.turing.web.operating import Operating
from attention_mnist.turing.web.site import site
from support.exams import answer_on_page, files_of, sitting
from support.researcher import sign_in_browser
from support.stored import command, csv_rows
from support.studies import edit_settings

QUESTIONS = 4


@pytest.fixture
def blood_cells(real_data, tmp_path, monkeypatch):
    """Two photographs to ask about, and the other 362 to learn from."""
    monkeypatch.chdir(tmp_path)
    with tarfile.open(real_data / "blood-cells-voc.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
        archive.extractall(tmp_path)
    (tmp_path / "test").mkdir()
    for path in sorted((tmp_path / "Annotations").glob("*.xml"))[-2:]:
        shutil.move(path, tmp_path / "test")
    return tmp_path


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def assert_accessible(page):
    assert [each["id"] for each in Axe().run(page).response["violations"]] == []


def test_blood_cells_from_annotations_to_people_beside_a_system(blood_cells, serve, page, monkeypatch):
    monkeypatch.setattr(guide, "PRACTICE_QUESTIONS", 2)
    folders = ("--train", "Annotations", "--test", "test")
    command("turing", "generate", *folders, "--out", "exam.json", "--max-questions", QUESTIONS)
    command("init", "crowd", "--exam", "exam.json")
    scenes = {each.scene: each.steps for each in Exam.load(blood_cells / "exam.json").sequences}

    paid = command("rehearse", "crowd", "--recruiter", "prolific", "--participants", 3, "--json")
    assert (paid["sessions"], paid["paid_twice"], paid["unconfirmed"]) == ({"finished": 3}, 0, 0)
    system = command("turing", "run", "exam.json", "--system", "blind", "--json")

    with Study.open("crowd") as study:
        edit_settings(study, budget_cents=10_000)
        server, base_cents = serve(study), study.settings.pay.base_pay_cents
        page.goto(server.url + study.open_batch("live", 1).path)
        page.get_by_role("checkbox").check()
        press(page, "I agree to take part")
        expect(page.locator(".terms .type p")).to_have_text(["platelets", "rbc", "wbc"])
        expect(page.locator(".terms .whole .grid").first).to_be_visible()
        assert page.evaluate(
            "Promise.all([...document.images].map((each) => each.decode())).then(() => true)"
        )
        assert_accessible(page)
        press(page, "Try a practice image")
        for position, _ in enumerate(study.sets[0].with_role("practice")[0].details["questions"], 1):
            answer_on_page(page, position, True, by_key=True)
        press(page, "Continue")
        for each in study.settings.check:
            page.get_by_label(each.answer).check()
        press(page, "Check my answers")
        press(page, "Start")
        grids = 0
        for onward in ("Next image", "Continue"):
            expect(page.locator(".exam[aria-busy=false]")).to_be_visible()
            with study.database.read() as tx:
                steps = scenes[tx.value("SELECT stimulus FROM trials ORDER BY id DESC")]
            for position, step in enumerate(steps, 1):
                expect(page.locator("#question")).to_have_text(step.question.text)
                has_grid = bool(re.search(r"\d%", step.question.text))
                expect(page.locator(".exam > .figure .grid")).to_have_count(int(has_grid))
                if has_grid and not grids:
                    assert_accessible(page)
                grids += has_grid
                answer_on_page(page, position, step.answer == (position > 1))
            expect(page.locator("#feedback")).to_contain_text(f"question {QUESTIONS}, which is right")
            expect(page.locator(".score")).to_have_text(f"{QUESTIONS - 1} of {QUESTIONS} right")
            press(page, onward)
        assert grids
        press(page, "Send my answers")
        press(page, "Continue to the last step")
        expect(page.locator(".facts")).to_contain_text("Bonus$0.06")

        sign_in_browser(page, study, server.url)
        page.goto(f"{server.url}/dashboard/sessions/4")
        press(page, "Forward")
        expect(page.locator(".frames figure:visible")).to_contain_text("Question 2: answered")
        assert page.locator(".frames img:visible").evaluate("(image) => image.decode().then(() => true)")
        page.close()  # the dashboard would go on asking, and open the database again
        server.stop()

    command("export", "crowd", "--kind", "rehearsal", "--format", "csv", "--out", "export")
    rows = csv_rows(blood_cells / "export" / "answers.csv")
    assert {"participant", "scene", "position", "kind", "question", "answer", "truth", "duration_s"} < {
        *rows[0]
    }
    assert len(rows) == 3 * 2 * QUESTIONS
    right = sum(row["answer"] == row["truth"] for row in rows)
    assert paid["owed_cents"] == paid["paid_cents"] == 3 * base_cents + right

    before = files_of(blood_cells)
    results = command("turing", "results", "exam.json", "--json")
    assert files_of(blood_cells) == before
    expected = {
        "crowd": 1 - 1 / QUESTIONS,
        "crowd (rehearsal)": right / len(rows),
        "system blind": system["accuracy"],
        "blind guesser": system["accuracy"],
    }
    assert accuracies(results) == pytest.approx(expected)
    of_study = command("analyze", "crowd", "--kind", "rehearsal", "--json")
    assert of_study["takers"] == command("analyze", "export", "--json")["takers"]
    assert sorted(accuracies(of_study).values()) == pytest.approx(sorted(list(expected.values())[1:]))


def accuracies(results):
    rows = (row for row in results["takers"] if (row["comparison"], row["kind"]) == (1, "all"))
    return {row["taker"]: row["accuracy"] for row in rows}


def test_an_operators_exam_is_taken_by_a_person_on_a_phone(made, new_page, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for path in sorted(made.with_name("test").glob("*.png"))[:2]:
        shutil.copy(path, photos)
    file, told, asked = tmp_path / "operated.json", [False, True, True, False], []
    page = new_page(viewport={"width": 360, "height": 560})
    operating = Operating(made.with_name("train"), photos, file, settings=Settings(max_questions=4))
    with closing(operating), site(operating) as url:
        page.goto(url)
        for truth in told:
            expect(page.locator("main")).to_have_attribute("aria-busy", "false")
            asked.append(page.locator("#question").inner_text())
            page.keyboard.press("y" if truth else "n")
        expect(page.locator("#place")).to_contain_text("Image 2 of 2")

    with sitting(file, "--name", "ann") as (process, url):
        page.goto(url)
        for position, right in enumerate((False, True, True), 1):
            answer = told[position - 1] == right
            assert answer_on_page(page, position, answer, by_key=right) == asked[position - 1]
            expect(page.locator("#feedback")).to_contain_text(
                f"question {position}, {'which is right' if right else 'but the truth is'}"
            )
            expect(page.get_by_role("button", name="No", exact=True)).to_be_in_viewport(ratio=1)
            if position == 1:
                page.reload()
        page.get_by_text("Examples of these words").click()
        expect(page.locator(".terms img").first).to_be_visible()
        page.get_by_role("button", name="Yes", exact=True).dblclick()
        assert json.loads(process.stdout.readline())["accuracy"] == 0.5
        page.reload()
        expect(page.locator("#feedback")).to_contain_text("question 4, but the truth is")
        expect(page.locator("#scores tr").last).to_contain_text("All450%")
        process.send_signal(signal.SIGTERM)  # which is handled as Ctrl+C is
        assert process.wait(60) == 0
    timed = [row.position for row in exam_answers(file) if row.seconds is not None]
    assert timed == [1, 3, 4]  # nobody knows when question 2 was first seen
    assert accuracies(command("turing", "results", file, "--json"))["people"] == 0.5
    warnings = []
    take_exam(file, name="ann", browser=False, warn=warnings.append)
    assert "is unfinished" in warnings[0]
