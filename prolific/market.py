"""One batch on Prolific, where it is a study."""

import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from attention_mnist.core.recruiting.batches import Batch, get_batch, update_details
from attention_mnist.core.recruiting.marketplace import (
    ATTEMPTS,
    RECORDS_LAG_S,
    Account,
    Blocked,
    Bonus,
    Declined,
    InDoubt,
    MarketplaceError,
    Offer,
    Status,
    Submission,
    Throttled,
)
from attention_mnist.core.recruiting.owed import decimal_amount, format_money
from attention_mnist.core.study import Study
from attention_mnist.prolific import workspace
from attention_mnist.prolific.client import Client, NotFound
from attention_mnist.prolific.listing import internal_name, listing

LEAST_REJECTION_CHARS = 100
_STATUSES: dict[str, Status] = {  # any other counts as still working, which pays nothing and frees nothing
    "AWAITING REVIEW": "submitted",
    "APPROVED": "approved",
    "PARTIALLY APPROVED": "approved",
    "REJECTED": "rejected",
    "RETURNED": "returned",
    "SCREENED OUT": "returned",
    "TIMED-OUT": "timed_out",
}
_ABSENT = "not drafted, or deleted"
_ON_OFFER = ("ACTIVE", "PUBLISHING", "SCHEDULED")


class ProlificMarket:
    bonuses_per_request = 25  # a doubtful answer leaves all of them unconfirmed
    takes_returns = True

    def __init__(self, study: Study, batch: Batch) -> None:
        self._study, self._batch = study, batch
        self._client = Client(Account.of(batch))

    def close(self) -> None:
        self._client.close()

    def draft(self) -> None:
        if self._read()["status"] != _ABSENT:
            return
        if "project_id" not in self._batch.details:
            workspace_id, name = self._batch.details["workspace_id"], self._study.settings.prolific.project
            self._remember(
                project_id=workspace.project(self._client, workspace_id, name),
                finished_code=secrets.token_hex(4).upper(),
                stopped_code=secrets.token_hex(4).upper(),
            )
        name = internal_name(self._study, self._batch)
        known = self._client.pages(f"projects/{self._batch.details['project_id']}/studies/")
        found = next((each for each in known if each.get("internal_name") == name), None)
        found = found or self._client.change(
            "POST", "studies/", listing(self._study, self._batch), repeatable=False
        )
        self._remember(study_id=found["id"])

    def publish(self, places: int) -> None:
        found = self._read()
        if found["status"] == _ABSENT:
            raise Declined(
                "The draft has been deleted on Prolific's site. Stop this batch, and launch again."
            )
        if found["reward"] != self._batch.terms.base_pay_cents:
            raise Declined(
                "The reward has been changed on Prolific's site. Change it back, or stop this batch."
            )
        if found["total_available_places"] < places:
            self._client.change("PATCH", self._path(), {"total_available_places": places}, repeatable=True)
        actions = {"UNPUBLISHED": "PUBLISH"}
        if found["status"] == "AWAITING REVIEW" and self.offer().taken < places:
            actions["AWAITING REVIEW"] = "START"
        self._transition(actions)

    def offer(self) -> Offer:
        if (found := self._read())["status"] in (_ABSENT, "UNPUBLISHED"):
            return Offer(0, 0, 0, 0, False, [])
        rows = list(self._client.pages("submissions/", study=self._study_id(), ordering="started_at"))
        submissions = [_submission(row) for row in rows if row.get("participant_id")]
        working = sum(each.status == "working" for each in submissions)
        taken = working + sum(each.status in ("submitted", "approved") for each in submissions)
        places, on_offer = int(found["total_available_places"]), found["status"] in _ON_OFFER
        # A study that completed by filling up was stopped by nobody, whatever has been returned since.
        filled = (
            found["status"] == "COMPLETED" and sum(bool(row.get("completed_at")) for row in rows) >= places
        )
        withheld = 0 if on_offer or filled else max(places - taken, 0)
        return Offer(places, taken, working, withheld, on_offer, submissions)

    def withdraw(self) -> int:
        """Pauses, since only pausing is documented to let people finish."""
        self._transition({"ACTIVE": "PAUSE", "SCHEDULED": "CANCEL_PUBLISH", "PUBLISHING": None})
        return 0

    def finish(self) -> None:
        self._transition({"ACTIVE": "STOP", "PAUSED": "STOP"})

    def resume(self) -> None:
        offer = self.offer()
        has_room = offer.taken < offer.places
        status = self._transition({"PAUSED": "START", **({"AWAITING REVIEW": "START"} if has_room else {})})
        if status == "COMPLETED" and has_room:
            raise Declined(
                "Prolific restarts a completed study only for more places. Give a higher --places."
            )

    def keep_out(self, submission: Submission) -> None:
        """Prolific lets each person into a study once, and later batches block the earlier ones."""

    def approve(self, submission: Submission) -> None:
        self._review(submission, "APPROVED", action="APPROVE")

    def reject(self, submission: Submission, reason: str) -> None:
        if len(reason) < LEAST_REJECTION_CHARS:
            raise Declined(f"Prolific needs a reason of at least {LEAST_REJECTION_CHARS} characters.")
        self._review(submission, "REJECTED", action="REJECT", message=reason, rejection_category="OTHER")

    def request_return(self, submission: Submission, reason: str) -> None:
        path = f"submissions/{submission.assignment_id}/request-return/"
        self._client.change("POST", path, {"request_return_reasons": [reason]}, repeatable=False)

    def notify(self, submission: Submission, message: str) -> None:
        body = {"recipient_id": submission.worker_id, "study_id": self._study_id(), "body": message}
        self._client.change("POST", "messages/", body, repeatable=False)

    def amounts_paid(self, bonus: Bonus) -> list[int]:
        found = self._client.get(f"submissions/{bonus.submission.assignment_id}/")
        return [round(cents) for cents in found.get("bonus_payments") or []]

    def prepare(self, bonuses: Sequence[Bonus]) -> Callable[[], float]:
        # The lines are in whole currency units, and the reply is in cents.
        lines = [f"{each.submission.assignment_id},{decimal_amount(each.amount_cents)}" for each in bonuses]
        body = {"study_id": self._study_id(), "csv_bonuses": "\n".join(lines)}
        bulk = self._client.change("POST", "submissions/bonus-payments/", body, repeatable=True)
        cents = sum(each.amount_cents for each in bonuses)
        if abs(bulk["amount"] - cents) >= 0.5:
            raise Blocked(
                f"Prolific reads bonuses of {cents} cents as {bulk['amount']}, so they were not paid."
            )
        currency, balance_cents = workspace.balance(self._client, self._batch.details["workspace_id"])
        if balance_cents < bulk["total_amount"]:  # the pay call may accept them and then fail in silence
            raise Blocked(
                f"These bonuses cost {format_money(bulk['total_amount'], currency)}, but the workspace has "
                f"{format_money(balance_cents, currency)} free. Add funds, and run this again."
            )
        return lambda: self._pay(bulk["id"])

    def _pay(self, bulk_id: str) -> float:
        """Sent once and never again: each request pays everyone in it."""
        try:
            self._client.send("POST", f"bulk-bonus-payments/{bulk_id}/pay/")
        except Throttled:
            raise InDoubt("Prolific answered 429, and does not promise that nothing is paid then.") from None
        return RECORDS_LAG_S

    def _review(self, submission: Submission, wanted: str, **body: str) -> None:
        path = f"submissions/{submission.assignment_id}/"
        try:
            found = self._client.change("POST", f"{path}transition/", body, repeatable=True)
        except Blocked:
            raise
        except Declined:
            if self._client.get(path)["status"] == wanted:
                return
            raise
        if found["status"] != wanted:
            raise InDoubt(f"Prolific took the request, but shows the submission as {found['status']}.")

    def _transition(self, actions: Mapping[str, str | None]) -> str:
        """Takes the action for the study's status, or waits if it is None, until none applies."""
        trouble: MarketplaceError = InDoubt("Prolific has not changed the study's status yet.")
        for attempt in range(ATTEMPTS):
            if (status := self._read()["status"]) not in actions:
                return str(status)
            if isinstance(trouble, Declined):  # and not because an earlier try had worked
                break
            time.sleep(self._client.account.first_wait_s * (2**attempt - 1))
            if action := actions[status]:
                try:
                    self._client.change(
                        "POST", f"{self._path()}transition/", {"action": action}, repeatable=False
                    )
                except MarketplaceError as error:
                    trouble = error
        raise trouble

    def _read(self) -> Any:
        try:
            return self._client.get(self._path()) if self._study_id() else {"status": _ABSENT}
        except NotFound:
            if self._batch.details.get(
                "published"
            ):  # only drafts can be deleted, so this is the wrong account
                raise
            return {"status": _ABSENT}

    def _path(self) -> str:
        return f"studies/{self._study_id()}/"

    def _study_id(self) -> str | None:
        if "study_id" not in self._batch.details:  # another process may have drafted it since
            self._remember()
        study_id: str | None = self._batch.details.get("study_id")
        return study_id

    def _remember(self, **details: Any) -> None:
        with self._study.database.write() as tx:
            update_details(tx, self._batch.id, **details)
            self._batch = get_batch(tx, self._batch.id)


def _submission(row: dict[str, Any]) -> Submission:
    status = _STATUSES.get(row["status"], "working")
    return Submission(row["participant_id"], row["id"], status, bool(row.get("return_requested")))
