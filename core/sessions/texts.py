"""Picks the wording that is true of a batch: its pay, its rules and its images."""

from attention_mnist.core.payments.earnings import largest_bonus_cents
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.study import Study

VARIANT = "_if_"  # `key_if_case` stands in for `key` where the case applies


def offers_pay(batch: Batch) -> bool:
    """A pilot shows the amounts, since it is where researchers read what participants will."""
    costs_cents = batch.terms.base_pay_cents + largest_bonus_cents(batch.terms)
    return costs_cents > 0 and batch.kind in ("live", "pilot")


def texts_for(study: Study, batch: Batch) -> dict[str, str]:
    """A study's own wording of a text comes before our variants of it, so a translation stays whole."""
    texts, own = study.settings.texts, study.settings.text
    cases = [case for case, applies in _cases(study, batch).items() if applies]

    def wording(key: str) -> str:
        fitting = [name for name in (*(key + VARIANT + case for case in cases), key) if name in texts]
        return texts[next((name for name in fitting if name in own), fitting[0])]

    return {key: wording(key) for key in texts if VARIANT not in key}


def _cases(study: Study, batch: Batch) -> dict[str, bool]:
    """Where two apply to one text, the first counts."""
    rules = batch.terms.rules
    return {
        "unpaid": not offers_pay(batch),
        "earlier_terms": not batch.terms.pays_finished_trials,
        "no_background": rules.background_strength == 0,
        "one_glimpse": rules.episodes == 1,
        "named_classes": any(len(name) > 1 for each in study.sets for name in each.board.classes),
    }


def trial_run_notice(study: Study, batch: Batch) -> str | None:
    """What every page of this batch must say, unless it is live. A quick pilot never speaks of pay."""
    return None if batch.kind == "live" or batch.trials_only else study.settings.texts[f"notice_{batch.kind}"]
