"""Small exams, and people who take them through the API and in the browser."""

import re
from contextlib import closing, contextmanager
from types import SimpleNamespace

from playwright.sync_api import expect

from attention_mnist.turing.exam import Exam
from attention_mnist.turing.taking.sitting import Sitting, open_sittings, people_of, scenes_left
from support.commands import running
from support.studies import Person, api_client


def rewrite(file, change, out=None):
    """Saves the exam with `change(sequences)` as its sequences."""
    exam = Exam.load(file)
    exam.sequences = change(exam.sequences)
    exam.save(out or file)
    return out or file


def truths(file):
    return {each.scene: [step.answer for step in each.steps] for each in Exam.load(file).sequences}


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Taker(Person):
    """Only `truth` peeks at the study, so that tests can be right or wrong."""

    @property
    def position(self):
        return self.state["trial"]["question"]["position"]

    @property
    def truth(self):
        item = self.study.sets[0].by_name[self.trial["stimulus"]]
        return item.details["questions"][self.position - 1]["truth"]

    def body(self, answer, **fields):
        return {"trial": self.state["trial"]["number"], "position": self.position, "answer": answer, **fields}

    def answer(self, *, right=True, **fields):
        return self.do("answer", self.body(self.truth == right, **fields))

    def play_trial(self, *, right=True):
        while "trial" in self.state:
            self.answer(right=right)
        return self.state


class Browser(Person):
    """Someone at the address of a sitting."""

    def __init__(self, client, url):
        super().__init__(None, SimpleNamespace(link_code=url.rpartition("/")[2]), client=client)
        self.join()

    def answer(self, *answers):
        """Goes on from one scene to the next."""
        for answer in answers:
            trial = self.state["trial"]
            position = trial["question"]["position"]
            self.do("answer", {"trial": trial["number"], "position": position, "answer": answer})
            if "trial" not in self.state and self.state["trials_done"] < self.state["trials_planned"]:
                self.advance()
        return self.state


@contextmanager
def begun(file, name, scenes=2):
    """Yields a sitting with no server, and someone who has opened its address."""
    exam = Exam.load(file)
    left = scenes_left(exam.sequences[:scenes], people_of(file, exam).get(name, []))
    with (
        open_sittings(file, exam, scenes, file.with_name("no-training")) as study,
        closing(Sitting.begin(file, exam, study, name, left)) as opened,
    ):
        yield opened, Browser(api_client(study), opened.batch.path)


@contextmanager
def sitting(file, *options):
    """Yields `turing run` for a person, and the address that it prints."""
    with running("turing", "run", file, "--no-browser", "--json", *options) as process:
        found = next(filter(None, (re.search(r"http://\S+", line) for line in process.stderr)))
        yield process, found[0]


def answer_on_page(page, position, answer, *, by_key=False):
    """Returns the words of the question."""
    expect(page.locator(".exam[aria-busy=false] h2")).to_contain_text(re.compile(rf"^Question {position}\D"))
    words = page.locator("#question").inner_text()
    if by_key:
        page.keyboard.press("y" if answer else "n")
    else:
        page.get_by_role("button", name="Yes" if answer else "No", exact=True).click()
    return words
