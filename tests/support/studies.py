"""Studies, live servers and a client that acts as a participant."""

import dataclasses
import json
import re
import secrets
import threading

import httpx
import pytest
import sqlalchemy as sa
from werkzeug.serving import WSGIRequestHandler, make_server

from attention_mnist.cli.recruiters import recruiters_for
from attention_mnist.core.recruiting.recruiter import Arrival, OpenLink
from attention_mnist.core.sessions.peek import check_answers
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.store.facts import set_fact
from attention_mnist.core.study import Study
from attention_mnist.server.app import create_app

# Werkzeug compiles its routes with `ast`, which fails now and then on Python 3.11 if two threads use it.
_ONE_APP_AT_A_TIME = threading.Lock()


class Clock:
    """Stands still until told to move. Pass it as `make_study(clock=...)`."""

    def __init__(self):
        self.now_s = 1_800_000_000.0

    def __call__(self):
        return self.now_s


@pytest.fixture
def make_study(tmp_path):
    """`make_study(session={"trials": 2}, task={"episodes": 3})` gives an open Study on the shipped digits."""
    studies = []

    def make(*, stimulus_set=None, clock=None, **settings):
        folder = tmp_path / f"study-{len(studies)}"
        Study.create(folder, stimulus_set=stimulus_set, settings=Settings.model_validate(settings))
        studies.append(Study.open(folder, **({"clock": clock} if clock else {})))
        return studies[-1]

    yield make
    for study in studies:
        study.close()


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


class LiveServer:
    """The real app on a loopback port, in a thread of the test's process. It runs no upkeep."""

    def __init__(self, study, recruiters=None):
        self.study, self.recruiters, self.port, self._server = study, recruiters, 0, None
        self.start()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self):
        app = create_app(self.study, self.recruiters or recruiters_for(self.study))
        self._server = make_server("127.0.0.1", self.port, app, threaded=True, request_handler=_Quiet)
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None


@pytest.fixture
def serve(make_study):
    """`serve(study).url + batch.path` is a participant's link."""
    servers = []

    def start(study, recruiters=None):
        servers.append(LiveServer(study, recruiters))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


def api_client(study, recruiters=None):
    """An HTTP client wired straight to the app, with no socket."""
    with _ONE_APP_AT_A_TIME:
        app = create_app(study, recruiters or recruiters_for(study))
    return httpx.Client(transport=httpx.WSGITransport(app=app), base_url="http://127.0.0.1")


class Person:
    """Takes part through the API. Only `label` peeks at the database, so that tests can be right or wrong."""

    def __init__(self, study, batch, query=None, *, client=None):
        self.study, self.client = study, client or api_client(study)
        self.arrival = {"link": batch.link_code, "query": query or {}}
        self.visit, self.token, self.state = secrets.token_urlsafe(18), None, None

    def send(self, name, body=None, **options):
        """The raw response. A 200 updates `state`."""
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        method = "GET" if name in ("state", "canvas.png") else "POST"
        response = self.client.request(method, f"/api/{name}", json=body, headers=headers, **options)
        if response.status_code == 200 and name not in ("events", "canvas.png"):
            self.state = response.json()
            self.token = self.state.pop("token", self.token)
        return response

    def do(self, name, body=None):
        response = self.send(name, body)
        assert response.status_code == 200, response.text
        return self.state

    def arrive(self):
        return self.send("arrive", self.arrival)

    def consent(self, **extra):
        version = ((self.state or {}).get("consent") or {}).get("version")
        return self.send(
            "consent", {**self.arrival, "visit": self.visit, "version": version, "adult": True, **extra}
        )

    def join(self):
        assert (response := self.arrive()).status_code == 200, response.text
        if self.state["stage"] == "consent":
            assert (response := self.consent()).status_code == 200, response.text
        return self

    def advance(self):
        return self.do(
            "advance", {key: self.state[key] for key in ("stage", "trials_done", "check_attempts")}
        )

    def at(self, **fields):
        return {"trial": self.state["trial"]["number"], "episode": self.state["trial"]["episode"], **fields}

    def click(self, row=12, col=14, **extra):
        size = self.state["trial"]["cell_px"]
        return self.do("click", self.at(x_px=(col + 0.5) * size, y_px=(row + 0.5) * size, **extra))

    def choose(self, *classes, **extra):
        return self.do("choose", self.at(classes=classes, **extra))

    def row(self, sql="SELECT * FROM sessions WHERE token = :token"):
        with self.study.database.read() as tx:
            return next(iter(tx.all(sql, token=self.token)), None)

    @property
    def trial(self):
        return self.row(
            "SELECT t.* FROM trials t JOIN sessions s ON s.id = t.session_id WHERE s.token = :token"
            " ORDER BY t.number DESC"
        )

    @property
    def label(self):
        return self.trial["label"]

    def play_trial(self, *, right=True):
        label = self.label
        choice = label if right else next(name for name in self.state["trial"]["classes"] if name != label)
        while trial := self.state.get("trial"):
            if trial["step"] == "click":
                self.click(row=2 * trial["episode"] % trial["rows"], col=7 * trial["episode"] % trial["cols"])
            self.choose(choice)
        return self.state

    def answer_check(self, *, right=True):
        answers = [answer + (not right) for answer in check_answers(self.study, self.token)]
        return self.do("check", {"attempt": self.state["check"]["attempt"], "answers": answers})

    def go_to(self, stage, *, trials_done=0, right=True):
        """Takes ordinary steps until this stage is reached with at least so many trials done."""
        if self.token is None:
            self.join()
        while self.state["stage"] != stage or self.state["trials_done"] < trials_done:
            match self.state["stage"]:
                case "practice" | "trial":
                    self.play_trial(right=right)
                case "check":
                    self.answer_check()
                case "questionnaire":
                    self.do("questionnaire", {"answers": {}})
                case _:
                    self.advance()
        return self

    def finish(self, *, right=True):
        return self.go_to("done", right=right).state


def edit_settings(study, **values):
    """Changes or adds lines of study.toml as a researcher would, and has the study take them up."""
    path = study.folder / "study.toml"
    text = path.read_text()
    for key, value in values.items():
        line = f"{key} = {json.dumps(value)}"
        text, found = re.subn(rf"(?m)^{key} = .*$", line, text, count=1)
        if not found:
            table = next(name for name, keys in Settings().model_dump().items() if key in (keys or ()))
            before, _, after = text.partition(f"\n[{table}]\n")
            text = f"{before}\n[{table}]\n{line}\n{after}"
    path.write_text(text)
    study.refresh()


def dump(study):
    """Every row of the database, to show that a request changed nothing."""
    tables = set(sa.inspect(study.database.engine).get_table_names()) - {"stimulus_sets"}
    selects = {table: f"SELECT * FROM {table}" for table in tables}
    if "tallies" in tables:  # only their sums mean anything
        selects["tallies"] = (
            "SELECT batch_id, subject, detail, CAST(sum(amount) AS BIGINT) FROM tallies"
            " GROUP BY 1, 2, 3 HAVING sum(amount) <> 0"
        )
    with study.database.read() as tx:
        return {table: sorted(tx.tuples(select), key=repr) for table, select in selects.items()}


def pass_time(study, seconds):
    """Moves the study's Clock while a server is alive, so that the gap is no outage."""
    study.clock.now_s += seconds
    with study.database.write() as tx:
        set_fact(tx, "heartbeat_at_s", repr(study.clock()))


def few_stimuli(stimulus_set, count):
    """The set with only so many stimuli, of different classes where it can."""
    spread = sorted(enumerate(stimulus_set.stimuli), key=lambda pair: pair[0] % 15)
    kept = [item for _, item in spread[:count]]
    return dataclasses.replace(stimulus_set, items=(*kept, *stimulus_set.with_role("practice")))


class Roster(OpenLink):
    """A recruiter that names its people in the link, as a marketplace does."""

    def arrive(self, batch, query):
        return Arrival(query["worker"], query.get("assignment", ""), preview="preview" in query)
