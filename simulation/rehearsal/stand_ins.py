"""A stand-in set up for a study, and the faults that `--faults` gives it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from attention_mnist.core.recruiting.marketplace import Endpoint
from attention_mnist.core.settings.model import Settings
from attention_mnist.simulation.marketplaces.faults import AFTER_THE_EFFECT, Fault
from attention_mnist.simulation.marketplaces.marketplace import Marketplace
from attention_mnist.simulation.marketplaces.mturk import MturkMarket, running_mturk
from attention_mnist.simulation.marketplaces.prolific import ProlificMarket, running_prolific

RECRUITERS = ("mturk", "prolific", "link")
LAG_S = 60

_DEPOSIT_CENTS = 10**11  # above any budget, so that only the budget limits spending
_CHANCES: dict[Fault, float] = {
    "throttled": 0.04,
    "server_error": 0.02,
    "lost_request": 0.01,
    "server_error_after": 0.01,
    "lost_reply": 0.02,
}
_PUBLISH = {"MTurk": "CreateHIT", "Prolific": "POST studies/"}
_APPROVE = {"MTurk": "ApproveAssignment", "Prolific": "POST submissions/{id}/transition/"}
_BONUS = {"MTurk": "SendBonus", "Prolific": "POST bulk-bonus-payments/{id}/pay/"}


@contextmanager
def stand_in_for(recruiter: str, settings: Settings, seed: int) -> Iterator[Marketplace | None]:
    if recruiter == "mturk":
        with running_mturk(deposit_cents=_DEPOSIT_CENTS, seed=seed) as mturk:
            for type_id in settings.mturk.exclude_qualifications:
                mturk.qualifications.types[type_id] = {"QualificationTypeId": type_id, "Name": type_id}
            yield mturk
    elif recruiter == "prolific":
        currency = "GBP" if settings.pay.currency == "GBP" else "USD"
        with running_prolific(deposit_cents=_DEPOSIT_CENTS, currency=currency, seed=seed) as prolific:
            yield prolific
    else:
        yield None


def endpoint_of(market: Marketplace) -> Endpoint:
    return Endpoint(market.api_url if isinstance(market, ProlificMarket) else market.url, market.url)


def make_unreliable(market: Marketplace) -> None:
    """Faults by chance on every call, and on cue where a small rehearsal might otherwise meet none."""
    market.lag_s, market.faults.chances = LAG_S, dict(_CHANCES)
    market.faults.cue(_PUBLISH[market.name], "lost_reply")
    market.faults.cue(_APPROVE[market.name], "throttled", "server_error", "server_error_after")


@contextmanager
def losing_a_bonus_reply(market: Marketplace, hidden_for_s: float) -> Iterator[None]:
    """The next bonus is paid, but its reply is lost and the records are slow to show it."""
    market.faults.clear()
    market.faults.cue(_BONUS[market.name], "lost_reply")
    market.lag_s = hidden_for_s
    yield
    market.lag_s, market.faults.chances = LAG_S, dict(_CHANCES)


def places_published(market: Marketplace) -> int:
    if isinstance(market, MturkMarket):
        return sum(hit.places for hit in market.hits.values() if hit.question.url)
    assert isinstance(market, ProlificMarket)
    return sum(
        each.fields.total_available_places for each in market.studies.values() if each.phase != "UNPUBLISHED"
    )


def faults_met(market: Marketplace) -> Counter[str]:
    met = market.faults.injected.copy()
    moves_money = (_APPROVE[market.name], _BONUS[market.name])
    met["reply_lost_after_money_moved"] = sum(
        call.operation in moves_money and call.fault in AFTER_THE_EFFECT and call.reply.status < 300
        for call in market.calls
    )
    met["late_submissions"] = market.late_submissions
    if isinstance(market, MturkMarket):
        met["reused_assignment_ids"] = sum(len(hit.assignments) for hit in market.hits.values()) - len(
            market.assignments
        )
        met["expired_tokens"] = market.expired_tokens
    return met
