"""Simulated participants who keep their own record of everything that the server acknowledged."""

import http.client
import random
import threading
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import orjson

from benchmarks.drills.processes import LOOPBACK
from benchmarks.drills.report import PATIENCE_S, wait_until

State = dict[str, Any]


class Acknowledged(NamedTuple):
    """One thing that must be in the database."""

    token: str
    what: str  # session, click, choice and so on, as the audit lists them
    value: tuple[Any, ...] = ()


class BrokenPromise(Exception):
    pass


def next_request(state: State, check_answers: list[int], rng: random.Random) -> tuple[str, State]:
    """A step that is due."""
    if trial := state.get("trial"):
        name, body = _step_of(trial, rng)
        return name, {"trial": trial["number"], **body}
    if state["stage"] == "check":
        return "check", {"attempt": state["check"]["attempt"], "answers": check_answers}
    if state["stage"] == "questionnaire":
        return "questionnaire", {"answers": {}, "feedback": f"simulated {rng.randbytes(8).hex()}"}
    return "advance", {key: state[key] for key in ("stage", "trials_done", "check_attempts")}


def _step_of(trial: State, rng: random.Random) -> tuple[str, State]:
    if "question" in trial:
        return "answer", {"position": trial["question"]["position"], "answer": rng.random() < 0.5}
    rules, at = trial["rules"], {"episode": trial["episode"]}
    has_seen_enough = (rules["limit"] == "time" or rules["ending"] == "when_sure") and rng.random() < 0.15
    if rules["limit"] == "time" and trial["painted_at_s"] is None:
        return "begin", {}
    match trial["step"]:
        case "click" if rules["response"] == "classes" or not has_seen_enough:
            width_px, height_px = (trial[side] * trial["cell_px"] for side in ("cols", "rows"))
            return "click", at | {"x_px": width_px * rng.random(), "y_px": height_px * rng.random()}
        case "choose":
            classes = rng.sample(trial["classes"], rng.randint(1, min(4, len(trial["classes"]))))
            return "choose", at | {"classes": sorted(classes), **({"sure": True} if has_seen_enough else {})}
        case "describe":
            return "describe", {"description": f'simulated "é" 100% \\ {rng.randbytes(8).hex()}'}
        case "rate":
            return "rate", {"confidence": rng.randint(1, rules["confidence_levels"])}
    return "stop-viewing", {}


def _comparable(state: State) -> State:
    """Without the deadlines, which an outage puts off, and what is sent only once, or on a reload."""
    return {
        key: _comparable(value) if key == "trial" else value
        for key, value in state.items()
        if key not in ("deadline_at_s", "expires_at_s", "glimpses", "picture", "sitting", "terms", "texts")
    }


class Witness(threading.Thread):
    """Takes one whole session after another. Any refusal is a fault, since every step is in order."""

    def __init__(self, crowd: "Crowd", seed: int) -> None:
        super().__init__(daemon=True)
        self._crowd, self._rng = crowd, random.Random(seed)
        self._connections = [
            http.client.HTTPConnection(LOOPBACK, port, timeout=crowd.timeout_s) for port in crowd.ports
        ]
        self._turn, self._token = seed, ""
        self.counts: Counter[str] = Counter()

    def run(self) -> None:
        try:
            while not self._crowd.closing.is_set():
                self._take_part()
        except Exception as fault:  # noqa: BLE001 - whatever stops a participant is a finding
            self._crowd.faults.append(f"A participant was stopped: {fault!r:.600}")
        finally:
            for connection in self._connections:
                connection.close()

    def _take_part(self) -> None:
        self._token, link = "", {"link": self._crowd.link}
        version = self._ask("arrive", link)["consent"]["version"]
        state = self._ask("consent", link | {"visit": self._nonce(), "version": version, "adult": True})
        self._token = state.pop("token")
        self._note("session")
        steps_left = self._rng.randrange(60) if self._rng.random() < 0.2 else -1
        while state["stage"] != "done":
            if steps_left == 0 and "outcome" not in state:
                state = self._step(state, "stop", {})
            else:
                state = self._step(state, *next_request(state, self._crowd.check_answers, self._rng))
            steps_left -= 1
            if self._rng.random() < 0.02:
                self._ask("events", {"events": [{"nonce": (nonce := self._nonce()), "name": "hidden"}]})
                self._note("event", nonce)
            if state.get("trial", {}).get("is_picture") and self._rng.random() < 0.1:
                self._ask("background.png")
        self._note("code", state["code"])

    def _step(self, before: State, name: str, body: State) -> State:
        reloaded = None
        if (after := self._try(name, body)) is None:
            reloaded = self._ask("state") if self._rng.random() < 0.5 else None
            after = self._ask(name, body)
        match name:
            case "click":
                self._note("click", body["trial"], body["episode"], body["x_px"], body["y_px"])
            case "choose":
                self._note("choice", body["trial"], body["episode"], "|".join(body["classes"]))
            case "answer":
                self._note("answer", body["trial"], body["position"], int(body["answer"]))
            case "describe":
                self._note("description", body["trial"], body["description"])
            case "rate":
                self._note("rating", body["trial"], body["confidence"])
            case "questionnaire":
                self._note("feedback", body["feedback"])
        if name in ("begin", "click") and before["trial"]["painted_at_s"] is None:
            self._note("paint", body["trial"])
        if body.get("sure") or (name == "stop-viewing" and before["trial"]["step"] != "end"):
            self._note("stop", body["trial"])
        if "outcome" in after and "outcome" not in before:
            self._note("outcome", after["outcome"])
        if reloaded is not None:
            if _comparable(reloaded) not in map(_comparable, (before, after)):
                raise BrokenPromise(f"A reload around /api/{name} showed another step: {reloaded}")
            self.counts["reloads"] += 1
            self.counts["stored but unanswered"] += _comparable(reloaded) == _comparable(after)
        return after

    def _ask(self, name: str, body: State | None = None) -> State:
        give_up_at_s, pause_s = time.monotonic() + PATIENCE_S, 0.02
        while (reply := self._try(name, body)) is None:
            if time.monotonic() > give_up_at_s:
                raise BrokenPromise(f"No answer to /api/{name} in {PATIENCE_S} s.")
            time.sleep(pause_s * self._rng.random())
            pause_s = min(2 * pause_s, 0.4)
        return reply

    def _try(self, name: str, body: State | None) -> State | None:
        """The reply, or None if a page would try again."""
        if self._crowd.dismissed.is_set():
            raise BrokenPromise("The drill itself has failed.")
        self._turn += 1
        connection = self._connections[self._turn % len(self._connections)]
        method, content = ("GET", None) if body is None else ("POST", orjson.dumps(body))
        try:
            connection.request(method, f"/api/{name}", content, {"Authorization": f"Bearer {self._token}"})
            response = connection.getresponse()
            status, content = response.status, response.read()
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            self.counts["requests cut off"] += not isinstance(error, ConnectionRefusedError)
            return None
        is_json = status == 503 or (status == 200 and not name.endswith(".png"))
        reply: State = orjson.loads(content) if is_json else {}
        if reply.get("error") == "unavailable":
            self.counts["asked to retry"] += 1
            return None
        if status != 200:
            raise BrokenPromise(f"/api/{name} {body} was answered {status} {content!r}")
        return reply

    def _note(self, what: str, *value: Any) -> None:
        self._crowd.record.append(Acknowledged(self._token, what, value))
        self.counts["acknowledged"] += 1

    def _nonce(self) -> str:
        return self._rng.randbytes(12).hex()


class Crowd:
    """Witnesses who send each request to the next of the ports, without pause, for the length of a block."""

    def __init__(
        self, link: str, check_answers: list[int], ports: Sequence[int], size: int, timeout_s: float
    ) -> None:
        self.link, self.check_answers, self.ports, self.timeout_s = link, check_answers, ports, timeout_s
        self.record: list[Acknowledged] = []
        self.faults: list[str] = []
        self.closing, self.dismissed = threading.Event(), threading.Event()
        self._witnesses = [Witness(self, seed) for seed in range(size)]

    def __enter__(self) -> Self:
        for witness in self._witnesses:
            witness.start()
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if error_type:
            self.dismissed.set()
        self.finish()

    def finish(self) -> None:
        """Everyone completes the session that they are in."""
        self.closing.set()
        for witness in self._witnesses:
            witness.join()

    def count(self, name: str) -> int:
        return sum(witness.counts[name] for witness in self._witnesses)

    def wait_for(self, more: int, name: str = "acknowledged") -> float:
        """Returns the seconds that it took."""
        wanted = self.count(name) + more
        return wait_until(lambda: self.faults or self.count(name) >= wanted, f"{more} more {name}")
