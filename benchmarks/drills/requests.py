"""Damaged and oversized requests to the real server."""

import http.client
import json
import resource
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from random import Random
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

from attention_mnist.core.recruiting.links import SingleUseLinks
from attention_mnist.core.sessions.task import all_tasks
from attention_mnist.core.study import Study
from attention_mnist.simulation.marketplaces.prolific import running_prolific
from benchmarks.drills.audit import contradictions
from benchmarks.drills.mutations import ODD_VALUES, mutate
from benchmarks.drills.processes import LOOPBACK, Server, status_number
from benchmarks.drills.report import PATIENCE_S, Report
from benchmarks.drills.rig import serving
from benchmarks.drills.studies import make_study, right_answers
from benchmarks.drills.witness import State, next_request

_ODD_TEXTS = [value for value in ODD_VALUES if isinstance(value, str)] + ["{{%SESSION_ID%}}", "%00", "?#/"]
_ODD_HEADERS = (
    "Authorization",
    "X-Forwarded-For",
    "Content-Type",
    "Cookie",
    "Host",
    "Range",
    "Accept-Encoding",
)
_PATHS = ("/join/", "/api/", "/static/", "/dashboard/", "/dashboard/login?token=", "/health?", "/")
_OPTIONAL: dict[str, State] = {
    "click": {
        **{"time_s": 1.5, "duration_s": 2.5, "time_to_click_s": 1, "wait_s": 0.1, "shown_width_px": 270},
        **{"pointer": "pen", "pointer_moves": 3, "trusted": True, "pixel_ratio": 2},
    },
    "choose": {"sure": False, "time_to_choose_s": 1, "wait_s": 0.1, "viewed_s": 2.5},
    "stop-viewing": {"viewed_s": 2.5},
    "describe": {"viewed_s": 2.5},
    "answer": {"duration_s": 2.5},
}
_ANY_STEP: State = {
    **{"trial": 1, "episode": 1, "x_px": 1, "y_px": 1, "classes": ["cat"], "description": "simulated " * 3},
    **{"confidence": 1, "position": 1, "answer": True},
}
_HEADROOM_BYTES = 256 * 2**20


class _Caller:
    """Counts statuses, and notes any that a bad request must not get."""

    def __init__(self, port: int, report: Report) -> None:
        self._port, self._report = port, report
        self.statuses: Counter[int] = Counter()
        self.token = ""

    def send(self, path: str, content: bytes | None, headers: dict[str, Any] | None = None) -> State | None:
        """The API's reply, if the request was accepted."""
        headers = {"Authorization": f"Bearer {self.token}"} | (headers or {})
        with closing(http.client.HTTPConnection(LOOPBACK, self._port, timeout=PATIENCE_S)) as connection:
            connection.request("GET" if content is None else "POST", path, content, headers)
            response = connection.getresponse()
            status, reply = response.status, response.read()
        self.statuses[status] += 1
        self._report.require(status < 500, f"{status} for {path:.80} {content!r:.300} {headers!r:.200}")
        return json.loads(reply) if status == 200 and path.startswith("/api/") and reply[:1] == b"{" else None

    def post(self, name: str, body: State) -> State:
        reply = self.send(f"/api/{name}", json.dumps(body).encode())
        assert reply is not None, f"A well-formed /api/{name} was refused: {body}"
        return reply


def fuzz_requests(folder: Path, database: str, cases: int, kind: str = "digits") -> Report:
    """Walks whole sessions with damaged forms of each due step, and knocks with damaged links and headers."""
    report, rng = Report(), Random(0)
    short = {"task": {"episodes": 2}} if kind == "digits" else {}
    with (
        Study.open(make_study(folder, database, kind, **short)) as study,
        running_prolific() as market,
    ):
        arrivals = list(_arrivals(study, market))
        with Server(study.folder) as server:
            caller = _Caller(server.port, report)
            while caller.statuses.total() < cases:
                _walk_a_session(study, caller, arrivals[0], rng)
                for arrival in arrivals:
                    _knock(caller, arrival, rng)
        with study.database.read() as tx:
            report.faults += server.faults() + contradictions(study, tx)
    report.figures = {"cases": caller.statuses.total(), "accepted": caller.statuses[200]}
    return report


def _arrivals(study: Study, prolific: Any) -> Iterator[State]:
    """A well-formed arrival from each recruiter. The stand-in knows no submission, and says so."""
    site = prolific.url
    details = {"api_url": prolific.api_url, "site_url": site, "stand_in": True, "ticket_key": "drill"}
    queries = {
        "link": {},
        "single-use": {},
        "sona": {"survey_code": "1234"},
        "connect": {"participantId": "P1", "assignmentId": "A1"},
        "mturk": {"workerId": "A1B2", "assignmentId": "3C4D", "hitId": "5E6F", "turkSubmitTo": site},
        "prolific": {"PROLIFIC_PID": "a" * 24, "SESSION_ID": "b" * 24, "STUDY_ID": "c" * 24},
    }
    for recruiter, query in queries.items():
        batch = study.open_batch("simulated", 10_000, recruiter=recruiter, details=details)
        if recruiter == "single-use":
            query = dict(parse_qsl(urlsplit(SingleUseLinks().links(batch, site)[0]).query))
        yield {"link": batch.link_code, "query": query}


def _consent(caller: _Caller, arrival: State, rng: Random) -> State:
    offer = caller.send("/api/arrive", json.dumps(arrival).encode()) or {}
    version = offer.get("consent", {}).get("version")
    return arrival | {"visit": rng.randbytes(12).hex(), "version": version, "adult": True}


def _walk_a_session(study: Study, caller: _Caller, arrival: State, rng: Random) -> None:
    state = caller.post("consent", _consent(caller, arrival, rng))
    caller.token = state["token"]
    answers = right_answers(study)
    event = {"nonce": "n", "name": "offline", "trial": 1, "duration_s": 2.5}
    while state["stage"] != "done":
        name, body = next_request(state, answers, rng)
        body = _OPTIONAL.get(name, {}) | body
        if name == "questionnaire":
            body["answers"] = {question["id"]: rng.choice(ODD_VALUES) for question in state["questions"]}
        for _ in range(4):
            caller.send(f"/api/{name}", mutate(json.dumps(body).encode(), rng)[:100_000])
        caller.send("/api/events", mutate(json.dumps({"events": [event]}).encode(), rng))
        _step_out_of_turn(caller, body, rng)
        if (state := caller.send("/api/state", None)) is None:
            return  # already noted as a fault
        if state["stage"] != "done":
            state = caller.post(*next_request(state, answers, rng))


def _step_out_of_turn(caller: _Caller, due: State, rng: Random) -> None:
    """Any step or picture of any task, well formed, whatever the rules and the stage."""
    task = rng.choice(all_tasks())
    if (path := rng.choice([*task.steps, *task.pictures])) in task.pictures:
        caller.send(path, None)
    else:
        fields = task.steps[path].request.model_fields
        body = {key: value for key, value in (_ANY_STEP | due).items() if key in fields}
        caller.send(path, json.dumps(body).encode())


def _knock(caller: _Caller, arrival: State, rng: Random) -> None:
    for _ in range(3):
        query, odd = dict(arrival["query"]), rng.choice(_ODD_TEXTS)
        key = rng.choice([*query, "other"])
        query[key] = rng.choice(
            (odd, query.get(key, "") + odd, odd + query.get(key, ""), query.get(key, "")[1:])
        )
        caller.send("/api/consent", json.dumps(_consent(caller, arrival | {"query": query}, rng)).encode())
        caller.send("/api/consent", mutate(json.dumps(_consent(caller, arrival, rng)).encode(), rng))
        raw = odd.encode(errors="surrogatepass")[:2000]
        header = {rng.choice(_ODD_HEADERS): raw.replace(b"\0", b"")}
        caller.send(rng.choice(_PATHS) + quote(raw), rng.choice((None, b"{}")))
        caller.send(rng.choice((f"/join/{arrival['link']}", "/dashboard/", "/api/state")), None, header)


def oversized_bodies(folder: Path, megabytes: int) -> Report:
    """The server, with little memory to spare, is sent bodies and headers far larger than that."""
    piece = b" " * 2**20
    with serving(folder) as rig, rig.crowd() as crowd:
        [server], slowest_s = rig.servers, 0.0
        crowd.finish()
        before_kb, cap = (status_number(server.worker, name) for name in ("VmHWM", "VmData"))
        resource.prlimit(server.worker, resource.RLIMIT_DATA, (cap * 1024 + _HEADROOM_BYTES,) * 2)
        for path in ("/api/arrive", "/api/click", "/dashboard/", f"/join/{rig.link}"):
            for headers in ({}, {"Content-Length": str(megabytes * 2**20)}, {"Cookie": "x" * 2**22}):
                start_s, pieces = time.monotonic(), iter([piece] * megabytes)
                status = _status_of(server.port, path, pieces, headers)
                slowest_s = max(slowest_s, time.monotonic() - start_s)
                rig.report.require(status is None or 400 <= status < 500, f"{path} answered {status}.")
                rig.report.require(next(pieces, None), f"{path} read all {megabytes} MB.")
        rig.report.require(_Caller(server.port, rig.report).post("arrive", {"link": rig.link}), "No service.")
        grown_mb = (status_number(server.worker, "VmHWM") - before_kb) / 1024
    rig.report.figures = {"body, MB": megabytes, "slowest refusal, s": slowest_s, "memory grew, MB": grown_mb}
    return rig.report


def _status_of(port: int, path: str, pieces: Iterable[bytes], headers: dict[str, str]) -> int | None:
    """None if the server hung up before its answer could be read."""
    with closing(http.client.HTTPConnection(LOOPBACK, port, timeout=PATIENCE_S)) as connection:
        with suppress(ConnectionError):
            connection.request("POST", path, pieces, headers | {"Authorization": "Bearer drill"})
        with suppress(ConnectionError):
            return connection.getresponse().status
    return None
