"""Prolific's state, and what participants and the passing of time do to it."""

from fractions import Fraction
from typing import Any

from attention_mnist.simulation.marketplaces.books import Payment, share
from attention_mnist.simulation.marketplaces.clock import DAY_S, MINUTE_S
from attention_mnist.simulation.marketplaces.marketplace import Declined, Marketplace, Offer, Place
from attention_mnist.simulation.marketplaces.prolific.records import AT_WORK, Study, Submission, timestamp


class ProlificMarket(Marketplace):
    name = "Prolific"

    def __init__(self, *, token: str = "stand-in", **options: Any) -> None:
        super().__init__(**options)
        self.token = token
        self.workspace_id = self.new_id()
        self.projects = {self.new_id(): "My first project"}  # titles by id
        self.fee_rate = Fraction(1, 3)
        self.account_fee_rate: Fraction | None = None  # the calculator's, where the workspace has its own
        self.vat_rate = Fraction(1, 5)  # on the fee
        self.short_funds_fail_silently = False  # after a bonus's 202
        self.after_a_loss = "PAUSED"  # what a full study becomes; an older report says ACTIVE
        self.states_bonus_amount = True
        self.studies: dict[str, Study] = {}
        self.submissions: dict[str, Submission] = {}

    @property
    def api_url(self) -> str:
        return f"{self.url}/api/v1/"

    @property
    def available_cents(self) -> int:
        held = (study.places_held * self.with_fees(study.fields.reward) for study in self.studies.values())
        return self.books.balance_cents - sum(held)

    def fee_and_vat(self, cents: int) -> tuple[int, int]:
        return share(cents, self.fee_rate), share(cents, self.fee_rate * self.vat_rate)

    def with_fees(self, cents: int) -> int:
        return cents + sum(self.fee_and_vat(cents))

    def new_id(self) -> str:
        return self._random.randbytes(12).hex()

    def new_worker(self) -> str:
        return self.new_id()

    def offers(self) -> list[Offer]:
        with self.turn():
            return [
                Offer(study.id, study.fields.name, study.fields.reward, study.places_on_offer)
                for study in self.studies.values()
                if study.places_on_offer
            ]

    def may_take(self, worker_id: str, offer_id: str) -> bool:
        chosen = {
            each.filter_id: each.selected_values for each in self.studies[offer_id].fields.filters or []
        }
        barred_studies = {offer_id, *chosen.get("previous_studies_blocklist", [])}
        return worker_id not in chosen.get("custom_blocklist", []) and not any(
            place.offer_id in barred_studies for place, _ in self.history(worker_id)
        )

    def forged_url(self, place: Place) -> str:
        return place.url.replace(place.worker_id, self.new_worker())

    def history(self, worker_id: str) -> list[tuple[Place, str]]:
        with self.turn():
            everyone = self.submissions.values()
            return [(each.place, each.status) for each in everyone if each.place.worker_id == worker_id]

    def give_back(self, place: Place) -> None:
        with self.turn():
            submission = self.submissions[place.id]
            if submission.status not in (*AT_WORK, "AWAITING REVIEW"):
                raise Declined("This submission can no longer be returned.")
            self.lose(submission, "RETURNED")

    def lose(self, submission: Submission, status: str) -> None:
        submission.status = status
        if (study := self.studies[submission.place.offer_id]).phase == "FILLED":
            study.phase = self.after_a_loss

    def reserve(self, worker_id: str | None = None) -> Place:
        """A place that is held for ten minutes, even through a pause, until `start`."""
        with self.turn():
            submission = self.submissions[self.accept(worker_id).id]
            submission.status = "RESERVED"
            self.later(10 * MINUTE_S, lambda: _time_out(submission, "RESERVED"))
            return submission.place

    def start(self, place: Place) -> None:
        with self.turn():
            if self.submissions[place.id].status != "RESERVED":
                raise Declined("Your reservation has run out.")
            self.submissions[place.id].status = "ACTIVE"

    def screen_out(self, place: Place, cents: int) -> None:
        """What a researcher can do on the site. Prolific pays at once."""
        with self.turn():
            self.lose(self.submissions[place.id], "SCREENED OUT")
            fees_cents = sum(self.fee_and_vat(cents))
            self.books.payments.append(Payment(place.worker_id, place.id, "reward", cents, fees_cents))

    def submit(self, code: str, worker_id: str) -> None:
        """The participant comes back to /submissions/complete, with any code or none."""
        with self.turn():
            active = [place for place, status in self.history(worker_id) if status == "ACTIVE"]
            if not active or self.submissions[active[-1].id].handed_in:
                raise Declined("You have no study under way: it was submitted, returned or timed out.")
            submission = self.submissions[active[-1].id]
            submission.handed_in = True
            self.late_submissions += self.lag_s > 0
            self.later(self.lag_s, lambda: self._register(submission, code))

    def approve(self, submission: Submission) -> None:
        if submission.status == "AWAITING REVIEW":
            submission.status = "APPROVED"
            place, cents = submission.place, self.studies[submission.place.offer_id].fields.reward
            fees_cents = sum(self.fee_and_vat(cents))
            self.books.payments.append(Payment(place.worker_id, place.id, "reward", cents, fees_cents))

    def grant_bonus(self, submission: Submission, cents: int) -> None:
        place, fees_cents = submission.place, sum(self.fee_and_vat(cents))
        self.books.payments.append(Payment(place.worker_id, place.id, "bonus", cents, fees_cents))
        self.later(self.lag_s, lambda: submission.listed_bonuses_cents.append(cents))

    def request_return(self, submission: Submission, reason: str) -> None:
        submission.return_requested = timestamp(self.clock())
        self.messages.append((submission.place.worker_id, f"Please return your submission: {reason}"))

    def _take(self, worker_id: str, offer_id: str) -> Place:
        study, submission_id = self.studies[offer_id], self.new_id()
        url = study.fields.external_study_url
        for name, value in {
            "PROLIFIC_PID": worker_id,
            "STUDY_ID": study.id,
            "SESSION_ID": submission_id,
        }.items():
            url = url.replace("{{%" + name + "%}}", value)
        submission = Submission(Place(worker_id, study.id, submission_id, url), timestamp(self.clock()))
        study.submissions.append(submission)
        self.submissions[submission_id] = submission
        self.later(study.fields.maximum_allowed_time * MINUTE_S, lambda: _time_out(submission))
        return submission.place

    def _register(self, submission: Submission, code: str) -> None:
        if submission.status != "ACTIVE":
            return
        study = self.studies[submission.place.offer_id]
        submission.status, submission.code = "AWAITING REVIEW", code or "NOCODE"
        submission.completed_at = timestamp(self.clock())
        self.later(21 * DAY_S, lambda: self.approve(submission))  # a request to return does not stop this
        entries = [each for each in study.fields.completion_codes if each.actor == "participant"]
        for action in (action for entry in entries if entry.code == code for action in entry.actions):
            if action.action == "AUTOMATICALLY_APPROVE":
                self.approve(submission)
            elif action.action == "REQUEST_RETURN":
                self.request_return(submission, action.return_reason)
        if study.phase == "ACTIVE" and not study.places_free and not study.count(*AT_WORK):
            study.phase = "FILLED"


def _time_out(submission: Submission, status: str = "ACTIVE") -> None:
    if submission.status == status and not submission.handed_in:
        submission.status = "TIMED-OUT"
