"""Simulated workers: what each does with the study, and with the marketplace around it."""

import random
from dataclasses import dataclass
from typing import Any, Literal, get_args
from urllib.parse import parse_qs, urlsplit

import httpx

from attention_mnist.core.study import Study
from attention_mnist.simulation.client import Rejected
from attention_mnist.simulation.crowd import episodes_in_session
from attention_mnist.simulation.marketplaces.marketplace import Declined, Marketplace, Place
from attention_mnist.simulation.marketplaces.mturk import MturkMarket
from attention_mnist.simulation.marketplaces.prolific import ProlificMarket
from attention_mnist.simulation.marketplaces.site import login_cookie
from attention_mnist.simulation.participant import Manner, SimulatedParticipant

Trouble = Literal["stops_early", "vanishes", "is_impersonated", "never_submits", "submits_nothing"]
TROUBLES: tuple[Trouble, ...] = get_args(Trouble)

_TROUBLED_SHARE = 0.2


@dataclass(frozen=True)
class Worker:
    seed: int
    trouble: Trouble | None = None


def cast(participants: int, *, faults: bool, seed: int) -> list[Worker]:
    """With faults, every trouble comes up if there are enough people. The last person has none."""
    rng = random.Random(seed)
    others = range(max(participants - 1, 0))
    count = min(max(round(_TROUBLED_SHARE * participants), len(TROUBLES)), len(others)) if faults else 0
    troubles = {index: TROUBLES[turn % len(TROUBLES)] for turn, index in enumerate(rng.sample(others, count))}
    return [Worker(rng.getrandbits(64), troubles.get(index)) for index in range(participants)]


class Crowd:
    """Sends workers through a marketplace or, without one, to a link."""

    def __init__(self, study: Study, market: Marketplace | None, link: str) -> None:
        self.turned_away: list[str] = []  # the reasons
        self.forged_arrivals: list[str] = []  # what became of each
        self._study, self._market, self._link = study, market, link
        self._present: set[SimulatedParticipant] = set()

    def send(self, worker: Worker) -> None:
        try:
            if self._market:
                self._work(worker, self._market, self._market.accept())
            else:
                self._take_part(worker, self._link)
        except Declined:
            self.turned_away.append("no place")
        except Rejected as rejection:
            self.turned_away.append(rejection.code)

    def disperse(self) -> None:
        for participant in list(self._present):
            participant.leave()

    def answer_requests(self, compensated: set[str]) -> None:
        """Workers return what they are asked to, and take up the HITs that were made to compensate them."""
        market = self._market
        if isinstance(market, ProlificMarket):
            with market.turn():
                for each in market.submissions.values():
                    if each.return_requested and each.status == "AWAITING REVIEW":
                        market.give_back(each.place)
        elif isinstance(market, MturkMarket):
            for offer in market.offers():
                for worker_id in compensated:
                    if market.hits[offer.id].question.html and market.may_take(worker_id, offer.id):
                        _hand_in_nothing(market, market.accept(worker_id, offer.id))

    def _work(self, worker: Worker, market: Marketplace, place: Place) -> None:
        if worker.trouble == "submits_nothing":
            _hand_in_nothing(market, place)
            return
        if worker.trouble == "is_impersonated":
            self._forge(worker, market, place)
        try:
            done = self._take_part(worker, place.url)
        except Rejected:
            market.give_back(place)
            raise
        if not done or not done["return_url"]:
            market.give_back(place)
        elif worker.trouble != "never_submits" and not _hand_in(market, place.worker_id, done):
            raise Declined

    def _forge(self, worker: Worker, market: Marketplace, place: Place) -> None:
        """Someone with no place does the study under this one's id, and tries to submit it first."""
        url = market.forged_url(place)
        try:
            done = self._take_part(Worker(worker.seed + 1), url)
        except Rejected:
            self.forged_arrivals.append("refused")
            return
        forger_id = parse_qs(urlsplit(url).query).get("workerId", ["unknown"])[0]
        if done:
            _hand_in(market, forger_id, done)
        self.forged_arrivals.append("admitted")

    def _take_part(self, worker: Worker, url: str) -> dict[str, Any] | None:
        manner, terms = Manner(), self._study.terms
        if worker.trouble in ("stops_early", "vanishes"):
            episodes = random.Random(worker.seed).randrange(episodes_in_session(terms))
            manner = Manner(leaves_after_episodes=episodes, says_goodbye=worker.trouble == "stops_early")
        participant = SimulatedParticipant(self._study, manner, seed=worker.seed)
        self._present.add(participant)
        try:
            return participant.take_part(url)
        finally:
            self._present.discard(participant)


def _hand_in(market: Marketplace, worker_id: str, done: dict[str, Any]) -> bool:
    """What the last page has the browser do."""
    form = done["form_fields"]
    # The transport alone: a client would load the system's certificates, and heed its proxy.
    with httpx.HTTPTransport(verify=False) as browser:
        request = httpx.Request(
            "POST" if form else "GET",
            done["return_url"],
            data=form,
            cookies={login_cookie(market): worker_id},
        )
        return browser.handle_request(request).is_success


def _hand_in_nothing(market: Marketplace, place: Place) -> None:
    if isinstance(market, MturkMarket):
        market.submit({"assignmentId": place.id, "answer": "none"}, place.worker_id)
    elif isinstance(market, ProlificMarket):
        market.submit("", place.worker_id)
