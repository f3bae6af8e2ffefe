"""A crowd of simulated participants, in a simulated batch of its own."""

import random
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork.server_check import require_served_at
from attention_mnist.core.recruiting.batches import Batch, Terms
from attention_mnist.core.sessions.condition_counts import ConditionCounts, count_conditions
from attention_mnist.core.sessions.expiry import end_expired
from attention_mnist.core.sessions.flow import end_early
from attention_mnist.core.sessions.session import open_session
from attention_mnist.core.store.batches import update_batch
from attention_mnist.core.store.sessions import sessions_under_way, update_session
from attention_mnist.core.study import Study
from attention_mnist.core.task import Rules
from attention_mnist.simulation.client import Rejected
from attention_mnist.simulation.local_server import local_server
from attention_mnist.simulation.participant import Manner, ObserverMaker, SimulatedParticipant

_NOT_ADMITTED = ("busy", "full", "paused", "closed")


@dataclass(frozen=True)
class Crowd:
    participants: int
    at_once: int = 32
    careless: float = 0  # shares of the crowd, from 0 to 1
    dropout: float = 0
    think_s: float = 0
    seed: int = 0


@dataclass
class CrowdResult:
    finished: int = 0
    dropped_out: int = 0
    turned_away: dict[str, int] = field(default_factory=dict)  # by reason
    errors: int = 0  # participants who could not go on
    first_error: str | None = None
    retries: int = 0
    trials: int = 0
    episodes: int = 0
    seconds: float = 0
    episodes_per_s: float = 0
    conditions: list[ConditionCounts] = field(default_factory=list)  # of all simulated sessions so far


def simulate(
    folder: str | Path,
    crowd: Crowd,
    *,
    url: str | None = None,
    make_observer: ObserverMaker | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> CrowdResult:
    """Sends the crowd through the server at `url`, or through one that it starts."""
    with Study.open(folder) as study, nullcontext(url) if url else local_server(study.folder) as server:
        require_served_at(study, server)
        batch = study.open_batch("simulated", crowd.participants)
        people = _recruit(study, batch, crowd, make_observer)
        started_s = time.perf_counter()
        try:
            endings = _run_waves(
                study, batch, server.rstrip("/") + batch.path, people, crowd.at_once, progress
            )
        finally:
            _let_leavers_vanish(study, batch)
            with study.database.write() as tx:
                update_batch(tx, batch.id, status="closed")
        result = _summary(people, endings, time.perf_counter() - started_s)
        with study.database.read() as tx:
            result.conditions = count_conditions(study, tx, batch.kind, batch.terms)
        return result


def episodes_in_session(terms: Terms) -> int:
    """At least this many, so that whoever is to leave after fewer does leave."""
    if terms.task != "clicks":  # an episode is then one answer
        return terms.trials_per_session * max(int(terms.largest_score / 2), 1)
    return terms.trials_per_session * min(Rules.from_json(each.rules).episodes for each in terms.conditions)


def _recruit(
    study: Study, batch: Batch, crowd: Crowd, make_observer: ObserverMaker | None
) -> list[SimulatedParticipant]:
    rng, everyone = random.Random(crowd.seed), range(crowd.participants)
    careless, leavers = (
        set(rng.sample(everyone, round(share * crowd.participants)))
        for share in (crowd.careless, crowd.dropout)
    )
    episodes = episodes_in_session(batch.terms)
    return [
        SimulatedParticipant(
            study,
            Manner(index in careless, crowd.think_s, rng.randrange(episodes) if index in leavers else None),
            seed=rng.getrandbits(64) + batch.id,  # or a second crowd would repeat the first one's clicks
            make_observer=make_observer,
        )
        for index in everyone
    ]


def _run_waves(
    study: Study,
    batch: Batch,
    join_url: str,
    people: list[SimulatedParticipant],
    at_once: int,
    progress: Callable[[int, int], None],
) -> list[str | UserError]:
    """Those told that the study is busy come back, as people would, once the others are through."""
    endings: list[str | UserError] = []
    waiting, pool = people, ThreadPoolExecutor(at_once)
    try:
        while waiting:
            visits = {pool.submit(_visit, study, person, join_url): person for person in waiting}
            waiting = []
            for visit in as_completed(visits):
                if visit.result() == "busy":
                    waiting.append(visits[visit])
                else:
                    endings.append(visit.result())
                progress(len(endings), len(people))
            if len(waiting) == len(visits):  # the sessions in the way are not ours
                return endings + ["busy"] * len(waiting)
            _let_leavers_vanish(study, batch)
    finally:
        for person in people:
            person.leave()
        pool.shutdown(cancel_futures=True)
    return endings


def _visit(study: Study, person: SimulatedParticipant, join_url: str) -> str | UserError:
    try:
        if person.take_part(join_url):
            return "finished"
    except UserError as error:
        return error.code if isinstance(error, Rejected) and error.code in _NOT_ADMITTED else error
    # Without the wait for the idle limit, so that the next to come takes their place in their group.
    with open_session(study, token=person.token) as session:
        end_early(session, "vanished")
    return "dropped_out"


def _let_leavers_vanish(study: Study, batch: Batch) -> None:
    """Ends the sessions of those who could not go on, through the usual expiry."""
    with study.database.write() as tx:
        for session_id in sessions_under_way(tx, batch.id):
            update_session(tx, session_id, expires_at_s=0)
    end_expired(study)


def _summary(
    people: list[SimulatedParticipant], endings: list[str | UserError], seconds: float
) -> CrowdResult:
    counts = Counter(ending for ending in endings if isinstance(ending, str))
    errors = [str(ending) for ending in endings if isinstance(ending, UserError)]
    episodes = sum(person.episodes for person in people)
    return CrowdResult(
        finished=counts.pop("finished", 0),
        dropped_out=counts.pop("dropped_out", 0),
        turned_away=dict(counts),
        errors=len(errors),
        first_error=errors[0] if errors else None,
        retries=sum(person.retries for person in people),
        trials=sum(person.trials for person in people),
        episodes=episodes,
        seconds=round(seconds, 3),
        episodes_per_s=round(episodes / seconds, 1),
    )
