"""Workers arriving from a HIT and going back to it. boto3 is not imported until the API is needed."""

import os
from collections.abc import Mapping
from contextlib import closing
from decimal import Decimal

from attention_mnist.core.errors import UserError
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.recruiting.fees import Fees
from attention_mnist.core.recruiting.links import required_parameter
from attention_mnist.core.recruiting.marketplace import (
    Account,
    Endpoint,
    Marketplace,
    Published,
    Quote,
    endpoint_from,
)
from attention_mnist.core.recruiting.outcomes import PAID_IN_FULL
from attention_mnist.core.recruiting.recruiter import Arrival, Completion, PageOrigins, Refusal
from attention_mnist.core.settings.addresses import is_secure, origin
from attention_mnist.core.store.sessions import Outcome
from attention_mnist.core.study import Study

PRODUCTION = Endpoint("https://mturk-requester.us-east-1.amazonaws.com", "https://www.mturk.com")
SANDBOX = Endpoint(
    "https://mturk-requester-sandbox.us-east-1.amazonaws.com", "https://workersandbox.mturk.com"
)
FEES = Fees(percent=20, least_cents=1)
PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"


class MturkRecruiter:
    title = "MTurk"
    limits_places = True
    probe: Mapping[str, str] | None = None

    def __init__(self, production: Endpoint = PRODUCTION, sandbox: Endpoint = SANDBOX) -> None:
        self.production = production
        self.sandbox: Endpoint | None = sandbox

    def arrive(self, batch: Batch, query: Mapping[str, str]) -> Arrival:
        """MTurk signs nothing and hides unsubmitted work, so every arrival is provisional."""
        if query.get("assignmentId") == PREVIEW:
            return Arrival(preview=True)
        site = query.get("turkSubmitTo", "").rstrip("/")
        if site not in _sites(batch):
            raise Refusal("invalid_link")
        return Arrival(
            required_parameter(query, "workerId", "A[A-Z0-9]{1,63}"),
            required_parameter(query, "assignmentId", "[A-Z0-9]{1,64}"),
            provisional=True,
            details={"site": site},
        )

    def recheck(self, batch: Batch, arrival: Arrival) -> Arrival:
        return arrival

    def completion(self, batch: Batch, arrival: Arrival, outcome: Outcome, session_code: str) -> Completion:
        if outcome not in PAID_IN_FULL:  # a submission can only be paid whole, so there is none
            return Completion(session_code, code_is_asked_for=False)
        site = arrival.details.get("site") or batch.details["site_url"]
        fields = {"assignmentId": arrival.assignment_id, "completion_code": session_code}
        return Completion(session_code, f"{site}/mturk/externalSubmit", fields)

    def page_origins(self, batch: Batch) -> PageOrigins:
        return PageOrigins(_sites(batch), _sites(batch))

    def configured(self, study: Study) -> Endpoint | None:
        if endpoint := endpoint_from(study.settings.mturk):
            return endpoint
        for name in ("AWS_ENDPOINT_URL_MTURK", "AWS_ENDPOINT_URL"):  # as every AWS tool does
            if url := os.environ.get(name):
                if not is_secure(url):
                    raise UserError(f"{name} must start with https://, unless it is on this computer.")
                return Endpoint(url, study.settings.mturk.site or origin(url))
        return None

    def quote(self, study: Study, account: Account) -> Quote:
        from attention_mnist.mturk.client import Client

        with closing(Client(account)) as client:
            balance = Decimal(client.balance())
        allowed_s = study.settings.mturk.seconds_allowed(study.settings.session.estimated_minutes)
        return Quote("USD", int(balance * 100), FEES, details={"allowed_s": allowed_s})

    def likely_in_use(self) -> bool:
        return False  # AWS credentials are there for a hundred other reasons

    def published(self, study: Study, account: Account) -> list[Published]:
        from attention_mnist.mturk.client import Client
        from attention_mnist.mturk.published import published

        with closing(Client(account)) as client:
            return published(client, study, FEES)

    def market(self, study: Study, batch: Batch) -> Marketplace:
        from attention_mnist.mturk.market import MturkMarket

        return MturkMarket(study, batch)


def _sites(batch: Batch) -> tuple[str, ...]:
    site = batch.details["site_url"]
    return (site, "https://worker.mturk.com") if site == PRODUCTION.site_url else (site,)
