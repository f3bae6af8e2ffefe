"""The terms, the consent text and the debrief, as a participant reads them."""

import hashlib
import re
from functools import lru_cache
from typing import Any

from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.recruiting.owed import bonus_cents, format_money, largest_bonus_cents
from attention_mnist.core.study import Study


def shown_terms(study: Study, batch: Batch) -> dict[str, Any]:
    settings, terms, rules = study.settings, batch.terms, batch.terms.rules
    return {
        "title": settings.title,
        "contact": settings.contact,
        "kind": batch.kind,
        "trials": terms.trials_per_session,
        "minutes": settings.session.estimated_minutes,
        "idle_limit_s": settings.session.idle_limit_s,
        "episodes": rules.episodes,
        "patch_cells": rules.patch_cells,
        "time_limit_s": rules.time_limit_s,
        "scoring": rules.scoring,
        "extra_class_cost": rules.extra_class_cost,
        "feedback": "answer" if batch.kind == "pilot" else rules.feedback,
        "first_glimpse": rules.first_glimpse,
        "practice": settings.session.practice,
        "trials_only": batch.trials_only,
        "paid": terms.base_pay_cents + largest_bonus_cents(terms) > 0,
        "base_pay": format_money(terms.base_pay_cents, terms.currency),
        "largest_bonus": format_money(largest_bonus_cents(terms), terms.currency),
        "bonus_per_100_points": format_money(bonus_cents(terms, 100), terms.currency),
    }


def filled_document(study: Study, batch: Batch, name: str) -> str:
    """The researcher's Markdown with each known {placeholder} filled in."""
    terms = shown_terms(study, batch)
    pay = terms["base_pay"] if terms["paid"] else "no payment"
    if largest_bonus_cents(batch.terms):
        pay += f", plus a bonus of up to {terms['largest_bonus']}"
    values = {
        "title": terms["title"],
        "contact": terms["contact"],
        "ethics_reference": study.settings.ethics_reference,
        "minutes": f"{terms['minutes']:g}",
        "idle_minutes": f"{terms['idle_limit_s'] / 60:.4g}",
        "trials": str(terms["trials"]),
        "pay": pay,
    }
    return re.sub(
        r"\{(\w+)\}", lambda found: _as_text(values.get(found[1])) or found[0], study.documents[name]
    )


def _as_text(value: str | None) -> str | None:
    """Escaped, so that an underscore in an e-mail address is not read as emphasis."""
    return value if value is None else re.sub(r"([\\`*_\[\]<>&#!])", r"\\\1", value) or " "


def version_of(markdown: str) -> str:
    return hashlib.sha256(markdown.encode()).hexdigest()[:12]


@lru_cache(maxsize=32)
def to_html(markdown: str) -> str:
    from markdown_it import MarkdownIt  # not needed before a quick pilot's first image

    html: str = MarkdownIt("js-default").render(markdown)  # this preset shows raw HTML as text
    return html
