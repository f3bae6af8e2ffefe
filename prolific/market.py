"""One batch on Prolific, where it is a study."""

import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from attention_mnist.core.recruiting.batches import Batch, get_batch
from attention_mnist.core.recruiting.fees import fees_of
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
    Submission,
    Throttled,
    Totals,
)
from attention_mnist.core.store.batches import update_details
from attention_mnist.core.store.claims import Status
from attention_mnist.core.study import Study
from attention_mnist.core.wording import decimal_amount, format_money
from attention_mnist.prolific import workspace
from attention_mnist.prolific.client import Client, NotFound
from attention_mnist.prolific.listing import internal_name, listing
from attention_mnist.prolific.marks import is_stopped, mark_in, new_mark, time_of, with_mark

LEAST_REJECTION_CHARS = 100
_MARKS_KEPT = 8  # a write that failed leaves an earlier one standing
_STATUSES: dict[str, Status] = {  # any other counts as still working, which pays nothing and frees nothing
    "AWAITING REVIEW": "submitted",
    "APPROVED": "approved",
    "PARTIALLY APPROVED": "approved",
    "REJECTED": "rejected",
    "RETURNED": "returned",
    "SCREENED OUT": "screened_out",
    "TIMED-OUT": "timed_out",
}
_ABSENT = "not drafted, or deleted"
_ENDED = ("AWAITING REVIEW", "COMPLETED")  # by filling up, or by being stopped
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
        if (listed := self._listed_draft()) is None:
            made = self._client.change(
                "POST", "studies/", listing(self._study, self._batch), repeatable=False
            )
            listed = self._listed_draft() or made
        quoted = fees_of(self._batch)
        if (fees := workspace.charged_fees(listed, quoted)) != quoted:
            self._remember(fees=asdict(fees), own_fees_in=self._batch.details["workspace_id"])
        self._remember(study_id=listed["id"])

    def _listed_draft(self) -> dict[str, Any] | None:
        name = internal_name(self._study, self._batch)
        known = self._client.pages(f"projects/{self._batch.details['project_id']}/studies/")
        return next((each for each in known if (each.get("internal_name") or "").startswith(name)), None)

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
        self._transition({"UNPUBLISHED": "PUBLISH"})

    def offer(self) -> Offer:
        if (found := self._read())["status"] in (_ABSENT, "UNPUBLISHED"):
            return Offer(0, 0, 0, 0, False, [])
        rows = list(self._client.pages("submissions/", study=self._study_id(), ordering="started_at"))
        submissions = [_submission(row) for row in rows if row.get("participant_id")]
        working = sum(each.status == "working" for each in submissions)
        taken = working + sum(each.status in ("submitted", "approved") for each in submissions)
        places, status = int(found["total_available_places"]), found["status"]
        free, on_offer = max(places - taken, 0), status in _ON_OFFER
        # A full study that loses a submission is paused, so one that has ended with room was stopped.
        # The status is read again, in case it was that loss which came between the two requests.
        ended = status in _ENDED and bool(free or working) and self._read()["status"] == status
        ended |= is_stopped(found.get("internal_name"))
        stalled = self._is_stalled(status, rows, free, working)
        return Offer(
            places,
            taken,
            working,
            0 if on_offer else free,
            on_offer,
            submissions,
            status == "PAUSED" and not stalled,
            stalled,
            ended,
        )

    def _is_stalled(self, status: str, rows: list[dict[str, Any]], free: int, working: int) -> bool:
        """Prolific does not say who paused a study. It did itself if new losses explain all free places."""
        lost = sum(
            row["status"] in ("RETURNED", "REJECTED") and bool(row.get("completed_at")) for row in rows
        )
        new = lost - self._batch.details.get("lost_while_active", 0)
        if status == "ACTIVE" and new:
            self._remember(lost_while_active=lost)
        return status == "PAUSED" and not working and 0 < free <= new

    def withdraw(self) -> int:
        """Pauses, since only pausing is documented to let people finish."""
        self._transition({"ACTIVE": "PAUSE", "SCHEDULED": "CANCEL_PUBLISH", "PUBLISHING": None})
        self._remember()
        found = self._read()
        if (
            self._batch.status == "closed"
            and found["status"] != _ABSENT
            and not is_stopped(found.get("internal_name"))
        ):
            self._rename(mark_in(found.get("internal_name")))
        return 0

    def finish(self) -> None:
        status = self._transition({"ACTIVE": "STOP", "PAUSED": "STOP"})
        if status == "AWAITING REVIEW" and not self._batch.details.get("told_to_stop"):
            # A study that is merely full could start again after a return. Prolific may refuse this.
            try:
                self._client.change("POST", f"{self._path()}transition/", {"action": "STOP"}, repeatable=True)
            except Blocked:
                raise
            except Declined:
                pass
            self._remember(told_to_stop=True)

    def resume(self) -> None:
        self._transition({"PAUSED": "START"})
        self.offer()  # notes the returns so far, so that a later pause is not put down to them

    def limit(self, at_once: int | None) -> None:
        self._remember()
        details, found = self._batch.details, self._read()
        if at_once == 0:
            if found["status"] in _ON_OFFER:  # a pause that is not ours is never undone
                self._remember(paused_for_budget=True)
                self.withdraw()
            return
        config = (found.get("submissions_config") or {}) | {"max_concurrent_submissions": at_once or -1}
        self._client.change("PATCH", self._path(), {"submissions_config": config}, repeatable=True)
        if details.get("paused_for_budget"):
            if not details.get("paused"):
                self._transition({"PAUSED": "START"})
            self._remember(paused_for_budget=False)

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

    def amounts_paid(self, key: str, submission: Submission) -> list[int]:
        found = self._client.get(f"submissions/{submission.assignment_id}/")
        return [round(cents) for cents in found.get("bonus_payments") or []]

    def all_amounts_paid(self, submissions: Mapping[str, Submission]) -> dict[str, list[int]]:
        return {key: self.amounts_paid(key, each) for key, each in submissions.items()}

    def totals(self) -> Totals | None:
        try:
            cost = self._client.get(f"{self._path()}cost/") if self._study_id() else {}
            return Totals(*_amount_and_fee(cost["rewards"]), *_amount_and_fee(cost["bonuses"]))
        except (NotFound, KeyError):  # every part of it is optional
            return None

    def paid_elsewhere_at_s(self) -> float | None:
        if (mark := mark_in(self._read().get("internal_name"))) is None:
            return None
        self._remember()
        if mark in self._batch.details.get("marks", ()):
            return 0
        # The first mark says that nothing was sent, which is proof only if a mark can be changed.
        return time_of(mark) or (0 if self._mark(0) else None)

    def _mark(self, time_s: float) -> bool:
        """Says whether Prolific kept the mark."""
        self._remember()
        mark = new_mark(time_s)
        self._remember(marks=[*self._batch.details.get("marks", ())[-_MARKS_KEPT:], mark])
        return self._rename(mark)

    def _rename(self, mark: str | None) -> bool:
        name = with_mark(
            internal_name(self._study, self._batch), mark, stopped=self._batch.status == "closed"
        )
        try:
            body = {"internal_name": name}
            found = self._client.change("PATCH", self._path(), body, repeatable=True)
        except (Blocked, InDoubt) as error:  # no money has moved
            raise Blocked(str(error)) from None
        except Declined:
            return False
        return mark_in(found.get("internal_name")) == mark

    def prepare(self, bonuses: Sequence[Bonus]) -> Callable[[], float]:
        # The lines are in whole currency units, and the reply is in cents.
        lines = [f"{each.submission.assignment_id},{decimal_amount(each.amount_cents)}" for each in bonuses]
        body = {"study_id": self._study_id(), "csv_bonuses": "\n".join(lines)}
        bulk = self._client.change("POST", "submissions/bonus-payments/", body, repeatable=True)
        cents = sum(each.amount_cents for each in bonuses)
        amount = bulk.get("amount")  # optional, unlike the total with fees
        if not (
            cents <= bulk["total_amount"] <= 2 * cents + 2 * len(lines)
            if amount is None
            else abs(amount - cents) < 0.5
        ):
            read = bulk["total_amount"] if amount is None else amount
            raise Blocked(f"Prolific reads bonuses of {cents} cents as {read}, so they were not paid.")
        currency, balance_cents = workspace.balance(self._client, self._batch.details["workspace_id"])
        if balance_cents < bulk["total_amount"]:  # the pay call may accept them and then fail in silence
            raise Blocked(
                f"These bonuses cost {format_money(bulk['total_amount'], currency)}, but the workspace has "
                f"{format_money(balance_cents, currency)} free. Add funds, and run this again."
            )
        return lambda: self._pay(bulk["id"])

    def _pay(self, bulk_id: str) -> float:
        """Sent once and never again: each request pays everyone in it."""
        self._mark(self._study.clock())  # only now, so that a backup that knows the mark knows the intent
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
            if details:
                update_details(tx, self._batch.id, **details)
            self._batch = get_batch(tx, self._batch.id)


def _amount_and_fee(cost: dict[str, Any]) -> tuple[int, int]:
    return round(cost["rewards"]["amount"]), round(cost["fees"]["amount"] + cost["tax"]["amount"])


def _submission(row: dict[str, Any]) -> Submission:
    status = _STATUSES.get(row["status"], "working")
    return Submission(row["participant_id"], row["id"], status, bool(row.get("return_requested")))
