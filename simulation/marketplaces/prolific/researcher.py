"""Prolific's API for researchers."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlencode

from attention_mnist.simulation.marketplaces.books import share
from attention_mnist.simulation.marketplaces.marketplace import Reply
from attention_mnist.simulation.marketplaces.prolific import bodies
from attention_mnist.simulation.marketplaces.prolific.market import ProlificMarket
from attention_mnist.simulation.marketplaces.prolific.records import ApiError, Json, Study, Submission

Record = TypeVar("Record")

_HOURLY_CENTS = {"GBP": (600, 900), "USD": (800, 1200)}  # the least, and the recommended
_TRANSITIONS = {
    "PUBLISH": ("UNPUBLISHED",),
    "PAUSE": ("ACTIVE",),
    "START": ("PAUSED",),
    "STOP": ("ACTIVE", "PAUSED"),
}
_CHANGEABLE_WHEN_PUBLISHED = {"internal_name", "submissions_config", "total_available_places"}
_BONUS_LINE = re.compile(r"([0-9a-f]{24}), ?(\d+(?:\.\d{1,2})?)")


@dataclass(frozen=True)
class Request:
    id: str  # from the path
    query: Mapping[str, str]
    body: Any
    url: str  # without the query


class Researcher:
    def __init__(self, market: ProlificMarket) -> None:
        self._market = market
        self._bonus_batches: dict[str, list[tuple[Submission, int]]] = {}
        self.operations: dict[str, Callable[[Request], Reply]] = {
            "GET users/me/": lambda _: Reply(
                200, {"id": market.workspace_id, "email": "rehearsal@example.org"}
            ),
            "GET workspaces/": lambda request: _page(
                [{"id": market.workspace_id, "title": "Rehearsal"}], request
            ),
            "GET workspaces/{id}/balance/": self._balance,
            "GET workspaces/{id}/projects/": self._projects,
            "POST workspaces/{id}/projects/": self._create_project,
            "GET projects/{id}/": lambda request: Reply(200, self._project(request.id)),
            "GET projects/{id}/studies/": self._studies,
            "GET reward-recommendations/": self._recommendations,
            "POST study-cost-calculator/": self._cost,
            "GET studies/": self._studies,
            "POST studies/": self._create,
            "GET studies/{id}/": lambda request: Reply(200, self._study(request.id).in_full()),
            "PATCH studies/{id}/": self._change,
            "DELETE studies/{id}/": self._delete,
            "POST studies/{id}/transition/": self._move_study,
            "GET studies/{id}/cost/": self._cost_so_far,
            "GET studies/{id}/submissions/": lambda request: self._submissions(request.id, request),
            "GET submissions/": lambda request: self._submissions(request.query.get("study", ""), request),
            "GET submissions/{id}/": lambda request: Reply(200, self._submission(request.id).in_full()),
            "POST submissions/{id}/transition/": self._review,
            "POST submissions/{id}/request-return/": self._request_return,
            "POST submissions/bulk-approve/": self._approve_many,
            "POST submissions/bonus-payments/": self._set_up_bonuses,
            "POST bulk-bonus-payments/{id}/pay/": self._pay_bonuses,
            "POST messages/": self._message,
        }

    def _balance(self, request: Request) -> Reply:
        market = self._workspace(request.id)
        amounts = {"total_balance": market.books.balance_cents, "available_balance": market.available_cents}
        return Reply(200, {"currency_code": market.currency, **amounts})

    def _projects(self, request: Request) -> Reply:
        return _page([self._project(each) for each in self._workspace(request.id).projects], request)

    def _create_project(self, request: Request) -> Reply:
        project_id = self._market.new_id()
        self._workspace(request.id).projects[project_id] = bodies.Project.model_validate(request.body).title
        return Reply(201, self._project(project_id))

    def _workspace(self, workspace_id: str) -> ProlificMarket:
        return _find({self._market.workspace_id: self._market}, workspace_id)

    def _project(self, project_id: str) -> Json:
        title = _find(self._market.projects, project_id)
        return {"id": project_id, "title": title, "type": "PRIVATE", "workspace": self._market.workspace_id}

    def _recommendations(self, request: Request) -> Reply:
        currency = request.query.get("currency", "")
        if request.query.get("workspace_id") != self._market.workspace_id or currency not in _HOURLY_CENTS:
            raise ApiError(400, "workspace_id and currency are required.")
        least, recommended = _HOURLY_CENTS[currency]
        rates = {"min_reward_per_hour": least, "recommended_reward_per_hour": recommended}
        return Reply(200, [{"currency": currency, **rates}])

    def _cost(self, request: Request) -> Reply:
        asked = bodies.Cost.model_validate(request.body)
        rate = (self._market.account_fee_rate or self._market.fee_rate) * (1 + self._market.vat_rate)
        return Reply(200, {"total_cost": asked.total_available_places * share(asked.reward, 1 + rate)})

    def _cost_so_far(self, request: Request) -> Reply:
        """Bonuses count once they are listed."""
        market, submissions = self._market, self._study(request.id).submissions
        ids = {each.place.id for each in submissions}

        def breakdown(amounts: list[int]) -> Json:
            parts = [(cents, *market.fee_and_vat(cents)) for cents in amounts]
            return {
                name: {"amount": sum(part[at] for part in parts), "currency": market.currency}
                for at, name in enumerate(("rewards", "fees", "tax"))
            }

        rewards = [p.cents for p in market.books.payments if p.purpose == "reward" and p.place_id in ids]
        bonuses = [cents for each in submissions for cents in each.listed_bonuses_cents]
        return Reply(200, {"rewards": breakdown(rewards), "bonuses": breakdown(bonuses)})

    def _studies(self, request: Request) -> Reply:
        projects = [self._project(request.id)["id"]] if request.id else self._market.projects
        rows = [
            study.as_row()
            | {
                "total_cost": study.fields.total_available_places
                * self._market.with_fees(study.fields.reward)
            }
            for study in self._market.studies.values()
            if study.fields.project in projects
        ]
        return _page([row for row in rows if request.query.get("state") in (None, row["status"])], request)

    def _create(self, request: Request) -> Reply:
        study = Study(self._market.new_id(), self._checked(request.body))
        self._market.studies[study.id] = study
        return Reply(201, study.in_full())

    def _checked(self, body: Any) -> bodies.StudyFields:
        fields = bodies.StudyFields.model_validate(body)
        fields.project = fields.project or next(iter(self._market.projects))
        if fields.project not in self._market.projects:
            raise ApiError(400, {"project": ["There is no such project."]})
        if fields.reward * 60 < _HOURLY_CENTS[self._market.currency][0] * fields.estimated_completion_time:
            raise ApiError(400, {"reward": ["The reward is below the minimum hourly rate."]})
        return fields

    def _change(self, request: Request) -> Reply:
        study, changes = self._study(request.id), request.body if isinstance(request.body, dict) else {}
        fields = self._checked(study.fields.model_dump(exclude_unset=True) | changes)
        if study.phase != "UNPUBLISHED":
            more = fields.total_available_places - study.fields.total_available_places
            if more < 0 or changes.keys() - _CHANGEABLE_WHEN_PUBLISHED:
                raise ApiError(400, "A published study keeps its terms, and its places can only rise.")
            restarts = more and study.phase in ("FILLED", "STOPPED")
            self._afford(
                (more + (study.places_free if restarts else 0)) * self._market.with_fees(fields.reward)
            )
            if restarts:
                study.phase = "ACTIVE"
        study.fields = fields
        return Reply(200, study.in_full())

    def _delete(self, request: Request) -> Reply:
        if self._study(request.id).phase != "UNPUBLISHED":
            raise ApiError(400, "Only a draft can be deleted.")
        del self._market.studies[request.id]
        return Reply(200, {})

    def _move_study(self, request: Request) -> Reply:
        study, action = self._study(request.id), bodies.StudyTransition.model_validate(request.body).action
        if study.status not in _TRANSITIONS[action]:
            raise ApiError(400, f"A study that is {study.status} cannot take the action {action}.")
        if study.phase == "UNPUBLISHED":
            self._afford(study.places_free * self._market.with_fees(study.fields.reward))
        study.phase = {"PUBLISH": "PUBLISHING", "PAUSE": "PAUSED", "START": "ACTIVE", "STOP": "STOPPED"}[
            action
        ]
        if action == "PUBLISH":
            self._market.later(min(self._market.lag_s, 1), lambda: setattr(study, "phase", "ACTIVE"))
        return Reply(200, study.in_full())

    def _submissions(self, study_id: str, request: Request) -> Reply:
        wanted = request.query.get("status")
        if wanted and " " in wanted:
            raise ApiError(400, {"status": ["Not a valid choice."]})
        rows = [submission.as_row() for submission in self._study(study_id).submissions]
        if request.query.get("ordering") != "started_at":
            rows.reverse()  # so that arrivals shift the pages of whoever does not ask for an order
        return _page([row for row in rows if wanted in (None, row["status"].replace(" ", "_"))], request)

    def _review(self, request: Request) -> Reply:
        submission, asked = (
            self._submission(request.id),
            bodies.SubmissionTransition.model_validate(request.body),
        )
        if submission.status not in (
            "AWAITING REVIEW",
            "APPROVED" if asked.action == "APPROVE" else "REJECTED",
        ):
            raise ApiError(
                400, f"A submission that is {submission.status} cannot take the action {asked.action}."
            )
        if asked.action == "APPROVE":
            self._market.approve(submission)
        elif submission.status != "REJECTED":
            self._market.lose(submission, "REJECTED")
            self._market.messages.append((submission.place.worker_id, asked.message))
        return Reply(200, submission.in_full())

    def _request_return(self, request: Request) -> Reply:
        submission, asked = self._submission(request.id), bodies.ReturnRequest.model_validate(request.body)
        if submission.status not in ("ACTIVE", "AWAITING REVIEW"):
            raise ApiError(400, f"A submission that is {submission.status} cannot be returned.")
        self._market.request_return(submission, " ".join(asked.request_return_reasons))
        return Reply(200, submission.in_full())

    def _approve_many(self, request: Request) -> Reply:
        ids = bodies.BulkApproval.model_validate(request.body).submission_ids
        for submission in [self._submission(submission_id) for submission_id in ids]:
            self._market.later(self._market.lag_s, partial(self._market.approve, submission))
        return Reply(200, "The request to bulk approve has been made successfully.")

    def _set_up_bonuses(self, request: Request) -> Reply:
        asked = bodies.Bonuses.model_validate(request.body)
        took_part = {
            either_id: submission
            for submission in self._study(asked.study_id).submissions
            for either_id in (submission.place.id, submission.place.worker_id)
        }
        lines = [_BONUS_LINE.fullmatch(line) for line in asked.csv_bonuses.strip().splitlines()]
        # The lines are in pounds or dollars, and the reply is in pence or cents.
        batch = [(took_part[m[1]], int(Decimal(m[2]) * 100)) for m in lines if m and m[1] in took_part]
        if not 0 < len(lines) <= 200 or len(batch) < len(lines) or not all(cents for _, cents in batch):
            raise ApiError(
                400, {"csv_bonuses": ["Give up to 200 lines, each a participant's id and an amount."]}
            )
        self._bonus_batches[batch_id := self._market.new_id()] = batch
        amount = sum(cents for _, cents in batch)
        fees, vat = map(sum, zip(*(self._market.fee_and_vat(cents) for _, cents in batch), strict=True))
        costs = {"amount": amount, "fees": fees, "vat": vat, "total_amount": amount + fees + vat}
        if not self._market.states_bonus_amount:
            costs = {"total_amount": costs["total_amount"]}
        return Reply(201, {"id": batch_id, "study": asked.study_id, **costs})

    def _pay_bonuses(self, request: Request) -> Reply:
        """Every call pays the whole batch again."""
        market, batch = self._market, _find(self._bonus_batches, request.id)
        cost_cents = sum(market.with_fees(cents) for _, cents in batch)
        if cost_cents <= market.available_cents or not market.short_funds_fail_silently:
            self._afford(cost_cents)
            for submission, cents in batch:
                market.grant_bonus(submission, cents)
        return Reply(202, "The bonus payments will be made in the next few minutes.")

    def _message(self, request: Request) -> Reply:
        message = bodies.Message.model_validate(request.body)
        _find(
            {each.place.worker_id: each for each in self._study(message.study_id).submissions},
            message.recipient_id,
        )
        self._market.messages.append((message.recipient_id, message.body))
        return Reply(204)

    def _study(self, study_id: str) -> Study:
        return _find(self._market.studies, study_id)

    def _submission(self, submission_id: str) -> Submission:
        return _find(self._market.submissions, submission_id)

    def _afford(self, cents: int) -> None:
        if cents > max(self._market.available_cents, 0):
            raise ApiError(400, "There are insufficient funds in this workspace.")


def _find(records: Mapping[str, Record], record_id: str) -> Record:
    if record_id not in records:
        raise ApiError(404, "Not found.")
    return records[record_id]


def _page(rows: list[Json], request: Request) -> Reply:
    """Twenty rows unless asked, a hundred at most, and a page past the end is not found."""
    query = request.query
    numbers = (
        query.get("page", "1"),
        query.get("page_size") or query.get("limit", "20"),
        query.get("offset", "0"),
    )
    if not all(number.isdecimal() for number in numbers):
        raise ApiError(400, "Paging takes whole numbers.")
    page, size, offset = int(numbers[0]), min(int(numbers[1]), 100), int(numbers[2])
    start = (page - 1) * size + offset
    if page < 1 or (page > 1 and start >= len(rows)):
        raise ApiError(404, "Invalid page.")
    following = (
        f"{request.url}?{urlencode({**query, 'page': page + 1})}" if start + size < len(rows) else None
    )
    links = {"next": {"href": following}}
    return Reply(200, {"results": rows[start : start + size], "_links": links, "meta": {"count": len(rows)}})
