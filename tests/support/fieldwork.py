"""A served study with a stand-in marketplace, and workers who take its places."""

import shutil
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import pytest
from click.testing import CliRunner

from attention_mnist.cli.main import main
from attention_mnist.core import fieldwork
from attention_mnist.core.backup import backup
from attention_mnist.core.payments.budget import money
from attention_mnist.core.recruiting.links import link_recruiters
from attention_mnist.core.recruiting.marketplace import Endpoint
from attention_mnist.core.restore import restore
from attention_mnist.core.sessions.expiry import end_expired
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.settings.template import settings_file
from attention_mnist.core.study import Study
from attention_mnist.mturk import MturkRecruiter
from attention_mnist.prolific import ProlificRecruiter
from attention_mnist.simulation.marketplaces.clock import Clock
from attention_mnist.simulation.marketplaces.mturk import running_mturk
from attention_mnist.simulation.marketplaces.prolific import running_prolific
from support.studies import Person, api_client

BASE, BONUS = 300, 40  # cents for a session of two trials, each with two right answers
PARTIAL = 150 + 20  # after one of them
HOUR_S = 3600
BONUS_CALL = {"mturk": "SendBonus", "prolific": "POST bulk-bonus-payments/{id}/pay/"}
APPROVE_CALL = {"mturk": "ApproveAssignment", "prolific": "POST submissions/{id}/transition/"}
NOWHERE = Endpoint("http://127.0.0.1:9/", "http://127.0.0.1:9")

_SETTINGS = {
    "contact": "lab@example.org",
    "ethics_reference": "Board 1",
    "task": {"episodes": 2},
    "session": {"trials": 2, "practice": False},
    "pay": {"base_pay_cents": BASE, "bonus_cents_per_point": 10},
    "check": [],
    "questionnaire": [],
}

WAYS_BACK = ("restore", "backup copied by hand", "copy")
every_way_back = pytest.mark.parametrize("way", WAYS_BACK)
both_marketplaces = pytest.mark.parametrize("name", ["mturk", "prolific"])


@dataclass
class Worker:
    place: object
    person: Person

    @property
    def id(self):
        return self.place.worker_id


class Lab:
    """`lab.sync(...)`, `lab.pay(...)` and the like are the package's own calls, given the study."""

    def __init__(self, name, market, study, serve, exits):
        self.name, self.market, self.study, self.batch = name, market, study, None
        self.endpoint = Endpoint(getattr(market, "api_url", market.url), market.url) if market else NOWHERE
        # Even "production" is the stand-in, so that no test can address a real service.
        self.recruiters = link_recruiters() | {
            "mturk": MturkRecruiter(self.endpoint, self.endpoint),
            "prolific": ProlificRecruiter(self.endpoint),
        }
        self.server, self._exits = serve(study, self.recruiters), exits
        self.client = api_client(study, self.recruiters)
        for document, text in study.documents.items():
            (study.folder / document).write_text(text.replace("[[", "").replace("]]", ""))
        endpoint = {name: {"endpoint": self.endpoint.api_url}} if market else {}
        self.edit(server={"public_url": self.server.url}, **endpoint)

    def __getattr__(self, call):
        function = getattr(fieldwork, call)
        return lambda *args, **options: function(self.study, self.recruiters, *args, **options)

    def edit(self, **changes):
        settings = merged(self.study.settings.model_dump(), changes)
        (self.study.folder / "study.toml").write_text(settings_file(Settings.model_validate(settings)))
        self.study._stamps = []  # two edits can fall within one tick of the file system's clock
        self.study.refresh()

    def open(self, places, **options):
        self.batch = self.launch(self.plan_launch(self.name, places=places, **options))
        if self.name == "prolific":
            self.market.advance(60)
        return self.batch

    def visitor(self, query):
        return Person(self.study, self.batch, query, client=self.client)

    def accept(self, worker_id=None):
        place = self.market.accept(worker_id)
        return Worker(place, self.visitor(place.query))

    def submit(self, worker):
        state = worker.person.state or {}
        if self.name == "prolific":
            self.market.submit(state.get("code", ""), worker.id)
        else:
            self.market.submit(state.get("form_fields") or {"assignmentId": worker.place.id, "x": "y"})
        return worker

    def finisher(self, *, submit=True, right=True):
        worker = self.accept()
        worker.person.finish(right=right)
        return self.submit(worker) if submit else worker

    def leaver(self):
        """Stops after one trial, and has yet to submit or return."""
        worker = self.accept()
        stop_early(worker.person)
        return worker

    def wait(self, seconds):
        """Time passes with the server up."""
        self.study.clock.advance(seconds)
        if self.market:
            self.market.advance(0)
        with self.study.database.write() as tx:
            tx.run("DELETE FROM facts WHERE name LIKE :beat", beat="%beat%")
        end_expired(self.study)

    def copy(self, name):
        """The folder as `cp -R` copies it, with no sign that it is a copy."""
        with self._stopped() as folder:
            return shutil.copytree(folder, folder.with_name(f"{folder.name}-{name}"))

    def save(self, way):
        """A state to go back to. `way` is one of WAYS_BACK."""
        folder = self.study.folder
        return (
            self.copy("saved")
            if way == "copy"
            else backup(self.study, folder.with_name(f"{folder.name}-saved"))
        )

    def go_back(self, saved, way):
        with self._stopped() as folder:
            if way == "restore":
                restore(folder, saved)
            else:
                shutil.rmtree(folder)
                shutil.copytree(saved, folder)

    @contextmanager
    def _stopped(self):
        self.server.stop()
        self.study.close()
        yield self.study.folder
        self.study = self._exits.enter_context(Study.open(self.study.folder, clock=self.study.clock))
        self.server.study, self.client = self.study, api_client(self.study, self.recruiters)
        self.server.start()

    def received(self, worker):
        return self.market.books.cents_by_worker()[worker.id]

    def ledger(self):
        return [
            (row["purpose"], row["amount_cents"], row["state"]) for row in fieldwork.ledger_rows(self.study)
        ]

    def problems(self):
        report = self.sync()
        assert not report.errors
        return [each.problem for each in report.attention]

    def money(self, kind="rehearsal"):
        with self.study.database.read() as tx:
            return money(tx, self.study.settings.pay, kind)

    def run(self, *words, typed=None):
        """The command, with the study's folder after its name."""
        return CliRunner().invoke(
            main, [*words[0].split(), str(self.study.folder), *words[1:]], input=typed, catch_exceptions=False
        )


def on_earlier_terms(study):
    """As batches were launched before finished trials were always paid."""
    with study.database.write() as tx:
        tx.run("UPDATE batches SET pays_finished_trials = 0")


def stop_early(person):
    person.go_to("rest", trials_done=1).do("stop")
    return person.go_to("done")


def merged(settings, changes):
    return settings | {
        key: settings.get(key, {}) | value if isinstance(value, dict) else value
        for key, value in changes.items()
    }


@pytest.fixture
def make_lab(make_study, serve, monkeypatch):
    monkeypatch.delenv("AWS_ENDPOINT_URL")  # each lab names its own endpoint
    with ExitStack() as markets:

        def make(name, *, market=None, **settings):
            start = {"mturk": running_mturk, "prolific": running_prolific}.get(name)
            stand_in = markets.enter_context(start(**(market or {}))) if start else None
            study = make_study(clock=stand_in.clock if stand_in else Clock(), **merged(_SETTINGS, settings))
            return Lab(name, stand_in, study, serve, markets)

        yield make
