"""One batch on MTurk."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from attention_mnist.core.recruiting.batches import Batch, get_batch, list_batches
from attention_mnist.core.recruiting.marketplace import (
    Account,
    Bonus,
    Declined,
    InDoubt,
    Offer,
    Submission,
    Totals,
)
from attention_mnist.core.store.backup_facts import money_is_known
from attention_mnist.core.store.batches import Posting, update_details
from attention_mnist.core.study import Study
from attention_mnist.core.wording import decimal_amount
from attention_mnist.mturk.client import Client, Refused
from attention_mnist.mturk.hits import Hit, Hits, cents_of
from attention_mnist.mturk.questions import (
    compensation_question,
    external_question,
    requirement,
    requirements,
)

PLACES_PER_HIT = 9  # from ten on, the fee on rewards doubles
DAY_S = 86_400
COMPENSATION_DAYS = 14
# The code for a repeated bonus is not documented, so only these are taken to mean that nothing was paid.
_PLAIN_REFUSALS = (
    "assignmentdoesnotexist",
    "invalidassignmentstate",
    "invalidparametervalue",
    "hitdoesnotexist",
)


class MturkMarket:
    bonuses_per_request = 1
    takes_returns = False

    def __init__(self, study: Study, batch: Batch) -> None:
        self._study, self._batch, self._settings = study, batch, study.settings.mturk
        self._client = Client(Account.of(batch))
        self._hits = Hits(study, batch, self._client)
        self._with_assignments: list[str] = []  # HITs, as of the last offer

    def close(self) -> None:
        self._client.close()

    def draft(self) -> None:
        """Finds or makes the qualification that marks this study's earlier participants."""
        if self._study.settings.session.allow_repeats or self._took_part():
            return
        with self._study.database.read() as tx:
            earlier = [
                other.details["took_part"]
                for other in list_batches(tx, self._batch.kind)
                if "took_part" in other.details and Account.of(other) == Account.of(self._batch)
            ]
        type_id = earlier[0] if earlier else self._hits.new_qualification("Has taken part in this study.")
        with self._study.database.write() as tx:
            update_details(tx, self._batch.id, took_part=type_id)

    def publish(self, places: int) -> None:
        postings = self._hits.postings("hit-")
        made = sum(self._fill(each, postings, places) for each in postings if each.remote_id)
        unmade = [each for each in postings if not each.remote_id]
        fields, count = self._listing(), len(postings)
        while made < places:
            if unmade:
                posting = unmade.pop(0)
            else:
                posting = Posting(f"hit-{(count := count + 1):05d}", min(PLACES_PER_HIT, places - made), None)
            self._hits.create(posting, **fields)
            made += posting.places

    def offer(self) -> Offer:
        places = taken = working = withheld = 0
        on_offer, submissions, self._with_assignments = False, [], []
        expired, has_deleted = [], False
        for posting in self._hits.postings("hit-"):
            if (hit := self._hits.get(posting)) is None:
                places += posting.places if posting.remote_id else 0
                taken += posting.places if posting.remote_id else 0
                has_deleted |= posting.remote_id is not None
                continue
            places += hit["MaxAssignments"]
            taken += hit["MaxAssignments"] - hit["NumberOfAssignmentsAvailable"]
            working += hit["NumberOfAssignmentsPending"]
            on_offer |= self._hits.is_on_offer(hit)
            if assignments := self._hits.assignments(hit):
                self._with_assignments.append(hit["HITId"])
            expired.append(self._hits.has_expired(hit))
            if expired[-1]:
                withheld += hit["MaxAssignments"] - hit["NumberOfAssignmentsPending"] - len(assignments)
            submissions += [
                Submission(each["WorkerId"], each["AssignmentId"], each["AssignmentStatus"].lower())
                for each in assignments
            ]
        paused = not on_offer and (bool(withheld > 0) or (bool(places) and all(expired)))
        return Offer(
            places, taken, working, max(withheld, 0), on_offer, submissions, paused, has_deleted=has_deleted
        )

    def withdraw(self) -> int:
        free = 0  # once a HIT has expired, its free places may look like taken ones
        for hit in self._live_hits():
            if self._hits.is_on_offer(hit):
                self._hits.expire_in(hit, -365 * DAY_S)
                free += hit["NumberOfAssignmentsAvailable"]
            elif not self._hits.has_expired(hit):  # so that an older copy of the database adds no places
                with suppress(Refused):
                    self._hits.expire_in(hit, -365 * DAY_S)
        return free

    def finish(self) -> None:
        """Expired HITs are kept: deleting one would make its assignments unreadable."""

    def resume(self) -> None:
        lifetime_s = self._settings.lifetime_hours * 3600
        for hit in self._live_hits():
            # MTurk may refuse to touch a HIT in its first seconds, and one so new needs no more time.
            if self._hits.is_brand_new(hit) and not self._hits.has_expired(hit):
                continue
            if len(self._hits.assignments(hit)) < hit["MaxAssignments"]:
                self._hits.expire_in(hit, lifetime_s)

    def limit(self, at_once: int | None) -> None:
        raise Declined("MTurk cannot limit how many people work at once.")

    def keep_out(self, submission: Submission) -> None:
        if type_id := self._took_part():
            self._qualify(type_id, submission, tell=False)

    def approve(self, submission: Submission) -> None:
        self._review(
            "approve_assignment", submission, "Approved", OverrideRejection=submission.status == "rejected"
        )

    def reject(self, submission: Submission, reason: str) -> None:
        self._review("reject_assignment", submission, "Rejected", RequesterFeedback=reason)

    def request_return(self, submission: Submission, reason: str) -> None:
        raise Declined("MTurk has no way to return submitted work.")

    def notify(self, submission: Submission, message: str) -> None:
        reply = self._client.call(
            "notify_workers",
            repeatable=False,
            Subject=self._study.settings.title[:200],
            MessageText=message,
            WorkerIds=[submission.worker_id],
        )
        if reply.get("NotifyWorkersFailureStatuses"):
            raise Declined(
                "MTurk did not deliver it. It writes only to workers whose work you have reviewed."
            )

    def amounts_paid(self, key: str, submission: Submission) -> list[int]:
        amounts = self._compensation_paid(self._compensation_hit(key))
        if submission.status != "missing":
            rows = self._bonus_rows(AssignmentId=submission.assignment_id)
            amounts += [
                cents_of(row["BonusAmount"]) for row in rows if row["WorkerId"] == submission.worker_id
            ]
        return amounts

    def all_amounts_paid(self, submissions: Mapping[str, Submission]) -> dict[str, list[int]]:
        keys = {(each.worker_id, each.assignment_id): key for key, each in submissions.items()}
        amounts = defaultdict(list)
        for hit_id in self._with_assignments:
            for row in self._bonus_rows(HITId=hit_id):
                if key := keys.get((row["WorkerId"], row["AssignmentId"])):
                    amounts[key].append(cents_of(row["BonusAmount"]))
        for posting in self._hits.noted("pay-"):
            key = posting.name.removeprefix("pay-").removesuffix("-compensation")
            amounts[key] += self._compensation_paid(self._hits.get(posting))
        return amounts

    def totals(self) -> Totals | None:
        return None

    def paid_elsewhere_at_s(self) -> float | None:
        """Every copy gives a bonus the same token, which MTurk takes once. Only a refusal changes it."""
        with self._study.database.read() as tx:
            return 0 if money_is_known(tx) else None

    def _bonus_rows(self, **of: str) -> Iterator[dict[str, Any]]:
        return self._client.pages("list_bonus_payments", "BonusPayments", **of)

    def _compensation_paid(self, hit: Hit | None) -> list[int]:
        taken = self._hits.assignments(hit) if hit else []
        return [cents_of(hit["Reward"]) for each in taken if hit and each["AssignmentStatus"] == "Approved"]

    def prepare(self, bonuses: Sequence[Bonus]) -> Callable[[], float]:
        (bonus,) = bonuses
        hit = self._compensation_hit(bonus.key) if bonus.reference.endswith("compensation") else None
        if hit and cents_of(hit["Reward"]) != bonus.amount_cents:
            raise Declined(
                f"This worker has a compensation HIT already, for ${hit['Reward']}. Give that amount."
            )
        if hit or bonus.submission.status == "missing":
            type_id = self._invite(bonus)
            return lambda: self._offer_compensation(bonus, type_id, hit)
        return lambda: self._send_bonus(bonus)

    def _send_bonus(self, bonus: Bonus) -> float:
        try:
            self._client.call(
                "send_bonus",
                repeatable=False,
                WorkerId=bonus.submission.worker_id,
                AssignmentId=bonus.submission.assignment_id,
                BonusAmount=decimal_amount(bonus.amount_cents),
                Reason=bonus.reason,
                UniqueRequestToken=bonus.token,
            )
        except Refused as error:
            if error.is_repeat or error.code not in _PLAIN_REFUSALS:
                raise InDoubt(str(error)) from None
            raise
        return 0

    def _compensation_hit(self, key: str) -> Hit | None:
        postings = self._hits.postings(f"pay-{key}-")
        return self._hits.get(postings[0]) if postings else None

    def _invite(self, bonus: Bonus) -> str:
        """A qualification that only this worker holds. MTurk e-mails them its description."""
        name = f"invitation-{bonus.reference}"
        if not self._hits.noted(name):
            purpose = f'{bonus.reason}. To collect it, search for the HIT "{_compensation_title(bonus)}".'
            self._hits.save(Posting(name, 0, self._hits.new_qualification(purpose)))
        type_id = str(self._hits.noted(name)[0].remote_id)
        self._qualify(type_id, bonus.submission, tell=True)
        return type_id

    def _offer_compensation(self, bonus: Bonus, type_id: str, earlier: Hit | None) -> float:
        """Work that was never submitted can get no bonus, so it is paid by a HIT of its own."""
        lifetime_s = COMPENSATION_DAYS * DAY_S
        if earlier:
            self._hits.expire_in(earlier, lifetime_s)
        else:
            self._hits.create(
                Posting(f"pay-{bonus.reference}", 1, None),
                Title=_compensation_title(bonus),
                Description=bonus.reason[:2000],
                Reward=decimal_amount(bonus.amount_cents),
                LifetimeInSeconds=lifetime_s,
                AssignmentDurationInSeconds=3600,
                AutoApprovalDelayInSeconds=0,
                Question=compensation_question(self._batch.details["site_url"], bonus.reason),
                QualificationRequirements=[requirement(type_id, "Exists")],
            )
        return lifetime_s + DAY_S

    def _fill(self, posting: Posting, postings: list[Posting], places: int) -> int:
        """Uses the room in the last HIT before another is made. Returns the places that a HIT now has."""
        if (
            posting is not postings[-1]
            or posting.places >= PLACES_PER_HIT
            or not (hit := self._hits.get(posting))
        ):
            return posting.places
        wanted = min(PLACES_PER_HIT, places - sum(each.places for each in postings[:-1]))
        if hit["MaxAssignments"] < wanted and not self._hits.has_expired(hit):
            self._hits.enlarge(posting, hit, wanted)
        else:
            self._hits.save(replace(posting, places=hit["MaxAssignments"]))
        return self._hits.noted(posting.name)[0].places

    def _listing(self) -> dict[str, Any]:
        settings, details = self._settings, self._batch.details
        return {
            "Title": self._study.settings.title[:128],
            "Description": settings.description,
            "Keywords": settings.keywords,
            "Reward": decimal_amount(self._batch.terms.base_pay_cents),
            "LifetimeInSeconds": round(settings.lifetime_hours * 3600),
            "AssignmentDurationInSeconds": details["allowed_s"],
            "AutoApprovalDelayInSeconds": round(settings.auto_approve_days * DAY_S),
            "Question": external_question(details["public_url"] + self._batch.path),
            "QualificationRequirements": requirements(settings, self._took_part()),
        }

    def _live_hits(self) -> Iterator[Hit]:
        return filter(None, map(self._hits.get, self._hits.postings("hit-")))

    def _took_part(self) -> str | None:
        with self._study.database.read() as tx:
            type_id: str | None = get_batch(tx, self._batch.id).details.get("took_part")
        return type_id

    def _qualify(self, type_id: str, submission: Submission, *, tell: bool) -> None:
        self._client.call(
            "associate_qualification_with_worker",
            QualificationTypeId=type_id,
            WorkerId=submission.worker_id,
            IntegerValue=1,
            SendNotification=tell,
        )

    def _review(self, operation: str, submission: Submission, wanted: str, **parameters: Any) -> None:
        try:
            self._client.call(operation, AssignmentId=submission.assignment_id, **parameters)
        except Refused as error:
            if error.code != "invalidassignmentstate":
                raise
            found = self._client.call("get_assignment", AssignmentId=submission.assignment_id)["Assignment"]
            if found["AssignmentStatus"] != wanted:  # otherwise an earlier try of ours went through
                raise


def _compensation_title(bonus: Bonus) -> str:
    return f"Payment {bonus.reference}"
