"""The study as a rehearsal sees it. Its files are never changed."""

import json
import math

from attention_mnist.core.payments.budget import money
from attention_mnist.core.recruiting.batches import Batch, list_batches
from attention_mnist.core.recruiting.links import link_recruiters
from attention_mnist.core.recruiting.recruiter import Recruiter
from attention_mnist.core.sessions.flow import end_early
from attention_mnist.core.sessions.session import open_session
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.store.batches import update_batch, update_details
from attention_mnist.core.store.facts import get_fact, set_fact
from attention_mnist.core.store.people import find_people
from attention_mnist.core.study import Study
from attention_mnist.mturk import MturkRecruiter
from attention_mnist.prolific import ProlificRecruiter

_BUDGET_FACT = "rehearsal_budget"  # in the database, so that the server and `pay` keep to it as well


class RehearsalStudy(Study):
    """Has room for any number of participants, and a budget that earlier rehearsals have not used up."""

    as_written: Settings
    _adjusted: Settings | None = None

    def refresh(self) -> None:
        super().refresh()
        if self.settings is not self._adjusted:
            self.as_written = self.settings
        with self.database.read() as tx:
            budget = json.loads(get_fact(tx, _BUDGET_FACT) or "{}")
        changes = {"coverage": {"target": 1_000_000}, "pay": budget, "prolific": {"workspace": ""}}
        tables = {
            name: getattr(self.as_written, name).model_copy(update=new) for name, new in changes.items()
        }
        self.settings = self._adjusted = self.as_written.model_copy(update=tables)

    def allot(self, budget_cents: int) -> None:
        """Gives the rehearsal that is about to launch this budget, with the study's reserve."""
        pay = self.as_written.pay
        with self.database.write() as tx:
            total_cents = money(tx, pay, "rehearsal").committed_cents + budget_cents
            reserve_percent = pay.reserve_percent * budget_cents / max(total_cents, 1)
            budget = {"rehearsal_budget_cents": total_cents, "reserve_percent": reserve_percent}
            set_fact(tx, _BUDGET_FACT, json.dumps(budget))
        self.refresh()

    def budget_for(self, worst_case_cents: int) -> int:
        return math.ceil(worst_case_cents / (1 - self.as_written.pay.reserve_percent / 100))


def recruiters() -> dict[str, Recruiter]:
    return {**link_recruiters(), "mturk": MturkRecruiter(), "prolific": ProlificRecruiter()}


def let_leavers_vanish(study: Study, batch: Batch) -> None:
    """What the idle limit would do. No background job is run, since those act on live sessions too."""
    with study.database.read() as tx:
        leavers = find_people(tx, batch_id=batch.id, outcome=None)
    for leaver in leavers:
        with open_session(study, session_id=leaver.session_id) as session:
            end_early(session, "vanished")


def close_rehearsals(study: Study) -> None:
    """Ends this rehearsal's batch, and any whose command was killed."""
    with study.database.read() as tx:
        batches = list_batches(tx, "rehearsal")
    for batch in batches:
        if batch.details.get("rehearse") and not batch.details.get("stand_in_gone"):
            let_leavers_vanish(study, batch)
            with study.database.write() as tx:
                update_batch(tx, batch.id, status="closed")
                update_details(tx, batch.id, stand_in_gone=True, unseen=0)
