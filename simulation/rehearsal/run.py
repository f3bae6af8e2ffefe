"""A rehearsal, from launch to audit."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from attention_mnist.core.errors import UserError, suggestion
from attention_mnist.core.fieldwork.markets import reread
from attention_mnist.core.recruiting.marketplace import RECORDS_LAG_S, Endpoint
from attention_mnist.core.sessions.condition_counts import ConditionCounts, count_conditions
from attention_mnist.core.store.facts import is_entry_paused
from attention_mnist.core.store.people import find_people
from attention_mnist.core.study import Study
from attention_mnist.simulation.marketplaces.books import Books
from attention_mnist.simulation.marketplaces.clock import DAY_S, HOUR_S
from attention_mnist.simulation.marketplaces.marketplace import Marketplace
from attention_mnist.simulation.rehearsal import stand_ins
from attention_mnist.simulation.rehearsal.audit import Audit, audit, earnings
from attention_mnist.simulation.rehearsal.payer import Payer
from attention_mnist.simulation.rehearsal.processes import next_line, running
from attention_mnist.simulation.rehearsal.researcher import Researcher
from attention_mnist.simulation.rehearsal.study import RehearsalStudy, close_rehearsals, let_leavers_vanish
from attention_mnist.simulation.rehearsal.workers import TROUBLES, Crowd, Worker, cast

Progress = Callable[[int, int], None]

MAX_PARTICIPANTS = 5000
_WAVES = 20  # with faults, `pay` runs after each, so that there is work at every step where it is killed
_AT_ONCE = 8
_ROUNDS_OF_SETTLING = 60


@dataclass(frozen=True)
class Script:
    recruiter: str
    participants: int  # simulated ones
    faults: bool = False
    in_person: bool = False  # keeps one more place, for the researcher
    seed: int = 0

    def __post_init__(self) -> None:
        if self.recruiter not in stand_ins.RECRUITERS:
            hint = suggestion(self.recruiter, stand_ins.RECRUITERS)
            raise UserError(f"There is no stand-in for {self.recruiter!r}. {hint}")
        if not (0 <= self.participants <= MAX_PARTICIPANTS and self.places):
            raise UserError(f"A rehearsal has from 1 to {MAX_PARTICIPANTS:,} participants, or you in person.")

    @property
    def places(self) -> int:
        return self.participants + self.in_person


@dataclass(frozen=True)
class Result(Audit):
    recruiter: str
    batch_id: int
    currency: str
    budget_cents: int
    places: int
    places_published: int
    still_on_offer: int
    sessions: dict[str, int]  # by outcome
    turned_away: dict[str, int]  # by reason
    faults: dict[str, int]  # how often each came up
    killed_at: list[str]
    conditions: list[ConditionCounts]  # of all rehearsals so far

    @property
    def failures(self) -> list[str]:
        checks = {
            f"people paid twice: {self.paid_twice}": self.paid_twice,
            f"people overpaid: {self.overpaid}": self.overpaid,
            f"people neither paid nor listed as unconfirmed: {self.forgotten}": self.forgotten,
            "our spending differs from the books": self.spent_cents != self.paid_cents + self.fees_cents,
            "the budget was passed": self.paid_cents + self.fees_cents > self.budget_cents,
            f"places published: {self.places_published}, not {self.places}": self.places_published
            != self.places,
            f"places still on offer: {self.still_on_offer}": self.still_on_offer,
        }
        return [failure for failure, happened in checks.items() if happened]


def rehearse(folder: str | Path, script: Script, *, progress: Progress = lambda done, total: None) -> Result:
    with launched(folder, script) as rehearsal:
        return rehearsal.finish(progress)


@contextmanager
def launched(folder: str | Path, script: Script) -> Iterator["Rehearsal"]:
    """Starts the server and the stand-in, and opens the places. Leaving the block ends all three."""
    with ExitStack() as stack:
        study = stack.enter_context(RehearsalStudy.open(folder))
        try:
            stack.enter_context(FileLock(study.folder / ".rehearsal.lock", blocking=False))
        except Timeout:
            raise UserError(f"Another rehearsal of {folder} is running. Let it end first.") from None
        _require_entry(study)
        close_rehearsals(study)
        stack.callback(close_rehearsals, study)
        market = stack.enter_context(stand_ins.stand_in_for(script.recruiter, study.settings, script.seed))
        server = stack.enter_context(running(f"{__package__}.server", study.folder))
        payer = None
        if script.faults:
            payer = Payer(stack.enter_context(running(f"{__package__}.payer", study.folder)), market)
        rehearsal = Rehearsal(study, script, market, next_line(server), payer)
        rehearsal.launch()
        yield rehearsal


class Rehearsal:
    def __init__(
        self, study: RehearsalStudy, script: Script, market: Marketplace | None, url: str, payer: Payer | None
    ) -> None:
        self.market = market
        self._study, self._script, self._url, self._payer = study, script, url, payer
        self._books = market.books if market else Books(0)  # for a link, the lab's own account
        self._budget_cents = study.as_written.pay.rehearsal_budget_cents
        stand_in = stand_ins.endpoint_of(market) if market else Endpoint(url, url)
        self._researcher = Researcher(study, script.recruiter, stand_in, url)
        if market:
            study.clock = market.clock

    @property
    def worker_url(self) -> str:
        """Where a person takes part."""
        return self.market.url if self.market else self._url + self._researcher.batch.path

    def launch(self) -> None:
        study, researcher, places = self._study, self._researcher, self._script.places
        study.allot(self._budget_cents)
        place_cents = researcher.plan(places).place_cents
        if not self._script.faults:
            researcher.launch(places)
        else:
            # A budget that barely fits, so that keeping to it means something.
            self._budget_cents = min(
                self._budget_cents, study.budget_for((places + len(TROUBLES)) * place_cents)
            )
            study.allot(self._budget_cents)
            if self.market:
                stand_ins.make_unreliable(self.market)
            researcher.launch(math.ceil(places / 2))
            self._wait(stand_ins.LAG_S)
            researcher.extend(places)
            if place_cents:
                with suppress(UserError):  # if this gets through, the count of published places shows it
                    researcher.extend(self._budget_cents // place_cents + 1)
        self._wait(1)

    def finish(self, progress: Progress = lambda done, total: None) -> Result:
        """Sends the simulated workers, pays, stops, and deals with whoever is left."""
        script = self._script
        crowd = Crowd(self._study, self.market, self.worker_url)
        workers = cast(script.participants, faults=script.faults, seed=script.seed)
        done = 0
        for wave in _waves(workers, _WAVES if script.faults else 1):
            for _ in _at_work(crowd, wave):
                progress(done := done + 1, len(workers))
            self._pay(crowd, last=done == len(workers))
        self._researcher.stop()
        self._settle(crowd)
        return self._result(crowd)

    def _pay(self, crowd: Crowd, *, last: bool) -> None:
        researcher = self._researcher
        let_leavers_vanish(self._study, researcher.batch)
        if not self.market:
            researcher.pay_from_list(self._books, self._payer)
            return
        researcher.sync()  # with faults, the newest submissions do not show yet
        self._wait(self.market.lag_s)
        crowd.answer_requests(set())
        if not self._payer:
            researcher.pay()
        elif not last:
            self._payer.run("pay", researcher.batch.id)
        else:
            with stand_ins.losing_a_bonus_reply(self.market, hidden_for_s=2 * DAY_S):
                researcher.pay()
            for _ in range(
                2
            ):  # first with the tokens expired and that bonus still hidden, then with it shown
                self._wait(DAY_S + HOUR_S)
                researcher.pay()

    def _settle(self, crowd: Crowd) -> None:
        researcher = self._researcher
        if not self.market:
            researcher.sync()
            return
        workers = set(earnings(self._study, researcher.batch, self.market))
        for round_number in range(_ROUNDS_OF_SETTLING):
            if (attention := researcher.pay()) is None:
                return
            if round_number:
                researcher.decide(attention, workers)
            crowd.answer_requests(workers)
            self._wait(RECORDS_LAG_S + (0 if round_number else researcher.batch.details["allowed_s"]))

    def _wait(self, seconds: float) -> None:
        if self.market:
            self.market.advance(seconds)

    def _result(self, crowd: Crowd) -> Result:
        batch, market = self._researcher.batch, self.market
        # Opened afresh, since the rehearsal's own study has no target to speak of.
        with Study.open(self._study.folder) as study, study.database.read() as tx:
            sessions = Counter(str(each.outcome) for each in find_people(tx, batch_id=batch.id))
            conditions = count_conditions(study, tx, batch.kind, batch.terms)
        killed_at = self._payer.killed_at if self._payer else []
        faults = stand_ins.faults_met(market) if market and self._script.faults else Counter()
        faults.update(forged_arrivals=len(crowd.forged_arrivals), pay_killed=len(killed_at))
        return Result(
            **asdict(audit(self._study, batch, self._books, market)),
            recruiter=batch.recruiter,
            batch_id=batch.id,
            currency=batch.terms.currency,
            budget_cents=self._budget_cents,
            places=self._script.places,
            places_published=stand_ins.places_published(market)
            if market
            else reread(self._study, batch).places,
            still_on_offer=sum(offer.places_free for offer in market.offers()) if market else 0,
            sessions=dict(sessions),
            turned_away=dict(Counter(crowd.turned_away)),
            faults=dict(+faults),
            killed_at=killed_at,
            conditions=conditions,
        )


def _require_entry(study: RehearsalStudy) -> None:
    with study.database.read() as tx:
        if is_entry_paused(tx):
            raise UserError("Entry to this study is paused, for rehearsals too. Resume it on the dashboard.")


def _waves(workers: list[Worker], most: int) -> list[list[Worker]]:
    size = math.ceil(len(workers) / most) or 1
    return [workers[start : start + size] for start in range(0, len(workers) or 1, size)]


def _at_work(crowd: Crowd, wave: list[Worker]) -> Iterator[None]:
    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        yield from pool.map(crowd.send, wave)
    finally:
        crowd.disperse()
        pool.shutdown(cancel_futures=True)
