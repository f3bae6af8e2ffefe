"""The terms, the consent text and the debrief, as a participant reads them."""

import hashlib
import math
import re
from functools import lru_cache
from typing import Any

from attention_mnist.core.payments.earnings import bonus_cents, bonus_on_offer
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.sessions.task import task_named
from attention_mnist.core.sessions.texts import offers_pay, texts_for
from attention_mnist.core.settings.model import default_texts
from attention_mnist.core.study import Study
from attention_mnist.core.wording import format_money

# What each placeholder of a document is filled with, where that is one of the study's texts.
_PASSAGES = {
    "task": "consent_task",
    "leaving": "consent_leaving",
    "bonus_so_far": "consent_bonus_so_far",
    "background": "debrief_background",
}
PLACEHOLDERS = (
    "title",
    "contact",
    "ethics_reference",
    "minutes",
    "idle_minutes",
    "trials",
    "pay",
    *_PASSAGES,
)
# Studies made before these placeholders hold our own sentences in their place.
_WRITTEN_OUT = {
    "bonus_so_far": "consent_bonus_so_far",
    "task": "consent_task",
    "leaving": "consent_leaving_if_earlier_terms",
    "background": "debrief_background",
}
_MARKERS = re.compile(r"(?m)^([^\S\n]*(#{1,6}|[-*+>]|\d+[.)])[^\S\n]+)+")


def shown_terms(study: Study, batch: Batch) -> dict[str, Any]:
    settings, terms = study.settings, batch.terms
    cents = {
        "base_pay": terms.base_pay_cents,
        "largest_bonus": bonus_on_offer(batch),
        "bonus_per_100_points": bonus_cents(terms, 100),
    }
    return {
        "title": settings.title,
        "contact": settings.contact,
        "kind": batch.kind,
        "trials": terms.trials_per_session,
        "minutes": settings.session.estimated_minutes,
        "idle_limit_s": settings.session.idle_limit_s,
        "least_window_width_px": settings.session.least_window_width_px,
        "least_window_height_px": settings.session.least_window_height_px,
        **task_named(terms.task).terms(batch),
        "practice": settings.session.practice
        and any(item.role == "practice" for each in study.sets_of(batch) for item in each.items),
        "rules_vary": any(len({each.rules for each in group}) > 1 for group in batch.possible_groups),
        "trials_only": batch.trials_only,
        "paid": offers_pay(batch),
        "pays_finished_trials": terms.pays_finished_trials,
        "currency": terms.currency,
        "cents": cents,
        **{name: format_money(amount, terms.currency) for name, amount in cents.items()},
    }


def filled_document(study: Study, batch: Batch, name: str) -> str:
    """The researcher's Markdown with each known {placeholder} filled in, true of every condition."""
    terms = shown_terms(study, batch)
    wordings = [texts_for(study, batch.under(each.name)) for group in batch.possible_groups for each in group]
    values = {
        "title": terms["title"],
        "contact": terms["contact"],
        "ethics_reference": study.settings.ethics_reference,
        "minutes": str(math.ceil(terms["minutes"])),
        "idle_minutes": f"{terms['idle_limit_s'] / 60:.4g}",
        "trials": str(terms["trials"]),
    }
    pay = "pay_none" if not terms["paid"] else "pay_with_bonus" if terms["cents"]["largest_bonus"] else "pay"
    for placeholder, key in (_PASSAGES | {"pay": pay}).items():
        said = list(dict.fromkeys(texts[key] for texts in wordings if texts[key]))
        if said[1:] and key.startswith("consent_"):  # these are alternatives, and cannot be strung together
            said = [wordings[0][f"{key}_varies"]]
        values[placeholder] = filled(" ".join(said), terms | values)
    return filled(as_meant(study.documents[name]), {key: _as_text(value) for key, value in values.items()})


def as_meant(markdown: str) -> str:
    """Any space counts after `##` or a bullet, and a sentence of ours stands for its placeholder."""
    markdown = _MARKERS.sub(lambda found: re.sub(r"[^\S\t]", " ", found[0]), markdown)
    for placeholder, key in _WRITTEN_OUT.items():
        sentence = r"\s+".join(map(re.escape, default_texts()[key].split()))
        markdown = re.sub(sentence, f"{{{placeholder}}}", markdown)
    return markdown


def filled(text: str, values: dict[str, Any]) -> str:
    return re.sub(r"\{(\w+)\}", lambda found: str(values.get(found[1], found[0])), text)


def _as_text(value: str) -> str:
    """Escaped, so that an underscore in an e-mail address is not read as emphasis."""
    return re.sub(r"([\\`*_\[\]<>&#!])", r"\\\1", value)


def version_of(markdown: str) -> str:
    return hashlib.sha256(markdown.encode()).hexdigest()[:12]


@lru_cache(maxsize=32)
def to_html(markdown: str) -> str:
    from markdown_it import MarkdownIt  # not needed before a quick pilot's first image

    html: str = MarkdownIt("js-default").render(markdown)  # this preset shows raw HTML as text
    return html
