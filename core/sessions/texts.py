"""Picks the wording that is true of a batch: its pay, its rules and its images."""

from attention_mnist.core.payments.earnings import bonus_on_offer, largest_bonus_cents
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.sessions.task import task_named
from attention_mnist.core.settings.texts import worded
from attention_mnist.core.study import Study


def offers_pay(batch: Batch) -> bool:
    """A pilot shows the amounts, since it is where researchers read what participants will."""
    costs_cents = batch.terms.base_pay_cents + largest_bonus_cents(batch.terms)
    return costs_cents > 0 and batch.kind in ("live", "pilot")


def texts_for(study: Study, batch: Batch) -> dict[str, str]:
    own = {**study.settings.text, **(batch.condition.text if batch.condition else {})}
    return worded(own, _cases(study, batch))


def _cases(study: Study, batch: Batch) -> list[str]:
    """Where two apply to one text, the first counts."""
    of_pay = {
        "unpaid": not offers_pay(batch),
        "earlier_terms": not batch.terms.pays_finished_trials,
        "no_bonus": not bonus_on_offer(batch),
    }
    of_task = task_named(batch.terms.task).text_cases(study, batch)
    return [case for case, applies in of_pay.items() if applies] + of_task


def trial_run_notice(study: Study, batch: Batch) -> str | None:
    """What every page of this batch must say, unless it is live. A quick pilot never speaks of pay."""
    return None if batch.kind == "live" or batch.trials_only else study.settings.texts[f"notice_{batch.kind}"]
