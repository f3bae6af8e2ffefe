"""Participants arriving from Prolific and going back to it. httpx is not imported until the API is needed."""

import logging
import os
from collections.abc import Mapping
from contextlib import closing

from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.recruiting.links import required_parameter
from attention_mnist.core.recruiting.marketplace import (
    Account,
    Blocked,
    Declined,
    Endpoint,
    InDoubt,
    Marketplace,
    Published,
    Quote,
    endpoint_from,
)
from attention_mnist.core.recruiting.outcomes import PAID_IN_FULL
from attention_mnist.core.recruiting.recruiter import (
    Arrival,
    Completion,
    PageOrigins,
    RecruiterUnavailable,
    Refusal,
)
from attention_mnist.core.store.sessions import Outcome
from attention_mnist.core.study import Study

PRODUCTION = Endpoint("https://api.prolific.com/api/v1/", "https://app.prolific.com")
ARRIVAL_TIMEOUT_S = 8
_ID = "[A-Za-z0-9]{1,64}"

log = logging.getLogger(__name__)


class ProlificRecruiter:
    title = "Prolific"
    limits_places = True
    sandbox: Endpoint | None = None

    def __init__(self, production: Endpoint = PRODUCTION) -> None:
        self.production = production
        self.probe: Mapping[str, str] | None = {"PROLIFIC_PID": "0" * 24, "SESSION_ID": "0" * 24}

    def arrive(self, batch: Batch, query: Mapping[str, str]) -> Arrival:
        """The link's ids are unsigned, so they are checked against the submission itself."""
        if query.get("SESSION_ID", "").startswith("{{"):  # the address as written, opened by the researcher
            return Arrival(preview=True)
        worker_id = required_parameter(query, "PROLIFIC_PID", _ID)
        return self.recheck(batch, Arrival(worker_id, required_parameter(query, "SESSION_ID", _ID)))

    def recheck(self, batch: Batch, arrival: Arrival) -> Arrival:
        from attention_mnist.prolific.client import Client

        worker_id, submission_id = arrival.worker_id, arrival.assignment_id
        try:
            with closing(Client(Account.of(batch), timeout_s=ARRIVAL_TIMEOUT_S)) as client:
                found = client.send("GET", f"submissions/{submission_id}/")
        except (Blocked, InDoubt) as error:
            log.warning("An arrival could not be checked: %s", error)
            raise RecruiterUnavailable from None
        except Declined:
            raise Refusal("unverified") from None
        studies = {found.get("study_id"), found.get("parent_study_id")} - {None}
        if found.get("participant") != worker_id or batch.details.get("study_id") not in studies:
            raise Refusal("unverified")
        holds_place = found["status"] in ("RESERVED", "ACTIVE")
        return Arrival(worker_id, submission_id, resume_only=not holds_place, holds_place=holds_place)

    def completion(self, batch: Batch, arrival: Arrival, outcome: Outcome, session_code: str) -> Completion:
        code = batch.details["finished_code" if outcome in PAID_IN_FULL else "stopped_code"]
        return Completion(code, f"{batch.details['site_url']}/submissions/complete?cc={code}")

    def page_origins(self, batch: Batch) -> PageOrigins:
        return PageOrigins()

    def configured(self, study: Study) -> Endpoint | None:
        return endpoint_from(study.settings.prolific)

    def quote(self, study: Study, account: Account) -> Quote:
        from attention_mnist.prolific.client import Client
        from attention_mnist.prolific.workspace import quote

        with closing(Client(account)) as client:
            return quote(client, study)

    def likely_in_use(self) -> bool:
        from attention_mnist.prolific.client import TOKEN_VARIABLE

        return bool(os.environ.get(TOKEN_VARIABLE))

    def published(self, study: Study, account: Account) -> list[Published]:
        from attention_mnist.prolific.client import Client
        from attention_mnist.prolific.published import published

        with closing(Client(account)) as client:
            return published(client, study)

    def market(self, study: Study, batch: Batch) -> Marketplace:
        from attention_mnist.prolific.market import ProlificMarket

        return ProlificMarket(study, batch)
