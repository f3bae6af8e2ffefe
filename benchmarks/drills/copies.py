"""A paid study whose folder is backed up, restored, copied and moved at random, against a stand-in.

A sequence passes if, at its end, our spending equals the stand-in's books and is within the budget, nothing
is on offer, nobody was overpaid, and nobody whose session the database still has was underpaid.
"""

import random
import shutil
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from werkzeug.serving import make_server

from attention_mnist.core import fieldwork
from attention_mnist.core.backup import backup
from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork.markets import chosen_batches
from attention_mnist.core.restore import restore
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.study import Study
from attention_mnist.server.app import create_app
from attention_mnist.simulation.marketplaces.clock import HOUR_S
from attention_mnist.simulation.marketplaces.marketplace import Marketplace
from attention_mnist.simulation.marketplaces.wire import QuietHandler
from attention_mnist.simulation.rehearsal import stand_ins
from attention_mnist.simulation.rehearsal.audit import earnings
from attention_mnist.simulation.rehearsal.study import let_leavers_vanish, recruiters
from attention_mnist.simulation.rehearsal.workers import Crowd, Worker
from benchmarks.drills.audit import wrong_totals
from benchmarks.drills.report import Report

BUDGET_CENTS = 10_000
_LAG_S = 1800


class Lab:
    """Each public method is one thing that can happen to the study."""

    def __init__(self, folder: Path, recruiter: str, market: Marketplace, seed: int) -> None:
        self._scratch, self._recruiter, self._market = folder, recruiter, market
        self._chance, self._recruiters, self._port = random.Random(seed), recruiters(), 0
        self._open = ExitStack()
        self._saved: list[Path] = []
        self.earned: Counter[str] = Counter()  # by each worker, in whichever database saw them
        settings = {
            "task": {"episodes": 2},
            "session": {"trials": 2, "practice": False},
            "pay": {"bonus_cents_per_point": 50, "rehearsal_budget_cents": BUDGET_CENTS},
            recruiter: {"endpoint": stand_ins.endpoint_of(market).api_url, "site": market.url},
        }
        self._serve(Study.create(self._new_name(), settings=Settings.model_validate(settings)))

    def launch(self) -> None:
        plan = fieldwork.plan_launch(
            self.study,
            self._recruiters,
            self._recruiter,
            places=self._chance.randint(2, 5),
            stand_in=stand_ins.endpoint_of(self._market),
            public_url=f"http://127.0.0.1:{self._port}",
        )
        fieldwork.launch(self.study, self._recruiters, plan)
        self._market.advance(10)

    def work(self) -> None:
        crowd = Crowd(self.study, self._market, self._market.url)
        if not self._market.offers():
            self.stop()
            self.launch()
        for _ in range(2):
            trouble = self._chance.choice([None, None, None, "stops_early", "vanishes"])
            crowd.send(Worker(self._chance.getrandbits(32), trouble))
        self._market.advance(self._chance.choice([0, _LAG_S + 1]))
        crowd.answer_requests(set(self.earned))
        for batch in chosen_batches(self.study):
            let_leavers_vanish(self.study, batch)
            self.earned |= earnings(self.study, batch, self._market)

    def pay(self, study: Study | None = None) -> None:
        fieldwork.pay(study or self.study, self._recruiters)

    def decide(self) -> None:
        """As the manual advises. Work that a restore has lost is approved."""
        for each in fieldwork.sync(self.study, self._recruiters).attention:
            with suppress(UserError):
                if each.problem == "no_data":
                    fieldwork.approve(self.study, self._recruiters, each.claim)
                elif each.problem == "unconfirmed":
                    fieldwork.settle(self.study, self._recruiters, each.claim, paid=False)
                elif each.problem in ("stopped_early", "timed_out"):
                    fieldwork.compensate(self.study, self._recruiters, each.claim)

    def stop(self) -> None:
        fieldwork.stop(self.study, self._recruiters)

    def wait(self) -> None:
        self._market.advance(self._chance.choice([60, _LAG_S + 1, 26 * HOUR_S]))

    def back_up(self) -> None:
        self._saved.append(backup(self.study, self._new_name()))

    def copy(self) -> None:
        with self._stopped() as folder:
            self._saved.append(shutil.copytree(folder, self._new_name()))

    def restore(self) -> None:
        with self._stopped() as folder:
            restore(folder, self._earlier())

    def copy_back(self) -> None:
        with self._stopped() as folder:
            shutil.rmtree(folder)
            shutil.copytree(self._earlier(), folder)

    def move(self) -> None:
        """As to another disk, where no file is the same one."""
        self.close()
        moved = shutil.copytree(self.study.folder, self._new_name())
        shutil.rmtree(self.study.folder)
        self._serve(moved)

    def pay_from_a_copy(self) -> None:
        second = shutil.copytree(self._earlier(), self._new_name())
        with Study.open(second, clock=self._market.clock) as study:
            self.pay(study)

    def wind_up(self) -> None:
        self.stop()
        for _ in range(5):
            self._market.advance(26 * HOUR_S)
            self.decide()
            Crowd(self.study, self._market, self._market.url).answer_requests(set(self.earned))
            self.pay()

    def close(self) -> None:
        self._open.close()

    def _serve(self, folder: Path) -> None:
        self.study = self._open.enter_context(Study.open(folder, clock=self._market.clock))
        app = create_app(self.study, self._recruiters)
        server = make_server("127.0.0.1", self._port, app, threaded=True, request_handler=QuietHandler)
        self._port = server.port
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self._open.callback(server.server_close)
        self._open.callback(server.shutdown)

    @contextmanager
    def _stopped(self) -> Iterator[Path]:
        self.close()
        try:
            yield self.study.folder
        finally:
            self._serve(self.study.folder)

    def _earlier(self) -> Path:
        """Mostly the newest, as a researcher would choose."""
        return self._saved[-1] if self._chance.random() < 0.7 else self._chance.choice(self._saved)

    def _new_name(self) -> Path:
        return self._scratch / f"study-{self._chance.getrandbits(64):x}"


_EVENTS: dict[Callable[[Lab], None], int] = {  # with their weights
    **{Lab.work: 6, Lab.pay: 6, Lab.launch: 2, Lab.wait: 2, Lab.decide: 2, Lab.stop: 1},
    **{Lab.back_up: 2, Lab.copy: 2, Lab.restore: 1, Lab.copy_back: 1, Lab.move: 1, Lab.pay_from_a_copy: 2},
}


def restores_copies_and_moves(folder: Path, recruiter: str, seeds: range, steps: int = 60) -> Report:
    report, figures = Report(), Counter[str]()
    for seed in seeds:
        with stand_ins.stand_in_for(recruiter, Settings(), seed) as market:
            assert market
            market.lag_s = _LAG_S
            lab = Lab(folder / str(seed), recruiter, market, seed)
            try:
                events = random.Random(seed).choices(list(_EVENTS), list(_EVENTS.values()), k=steps)
                for event in (Lab.back_up, Lab.launch, *events):
                    with suppress(UserError):  # refusing is always allowed
                        event(lab)
                lab.wind_up()
                report.faults += [f"seed {seed}: {fault}" for fault in _faults(lab, market)]
            finally:
                lab.close()
        done = Counter(events)
        figures.update(restores=done[Lab.restore] + done[Lab.copy_back], moves=done[Lab.move])
        figures.update(
            {"runs from a copy": done[Lab.pay_from_a_copy], "payments": len(market.books.payments)}
        )
    report.figures |= figures
    return report


def _faults(lab: Lab, market: Marketplace) -> Iterator[str]:
    books, ours = market.books, fieldwork.status(lab.study, kind="rehearsal")["rehearsal"].money
    assert ours
    received = books.cents_by_worker()
    if ours.spent_cents != books.spent_cents:
        yield f"status shows {ours.spent_cents} cents spent, and the stand-in's books {books.spent_cents}"
    if ours.committed_cents != ours.spent_cents:
        yield f"{ours.committed_cents - ours.spent_cents} cents are still owed, in doubt or held"
    if books.spent_cents > BUDGET_CENTS:
        yield f"{books.spent_cents} cents were spent"
    if books.paid_twice or received - lab.earned:
        yield f"paid twice: {books.paid_twice}; paid more than they earned: {len(received - lab.earned)}"
    if any(market.may_take(market.new_worker(), offer.id) for offer in market.offers()):
        yield "places are still on offer"
    with lab.study.database.read() as tx:
        if wrong := wrong_totals(tx):
            yield f"{wrong} running totals differ from the rows"
    # A restore can lose a session, and with it all that was owed but a submission's reward.
    due = Counter()
    for batch in chosen_batches(lab.study):
        due |= earnings(lab.study, batch, market)
    if unpaid := len(due - received):
        yield f"{unpaid} people whose sessions the database has were paid too little"
