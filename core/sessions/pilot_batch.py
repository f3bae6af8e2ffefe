"""The batch that researchers themselves take part in."""

import re
from collections.abc import Mapping
from dataclasses import replace

from attention_mnist.core.errors import UserError, suggestion
from attention_mnist.core.recruiting.batches import Batch, Terms, create_batch, list_batches
from attention_mnist.core.recruiting.feasibility import most_trials
from attention_mnist.core.store.batches import update_batch
from attention_mnist.core.study import Study

_PLACES = 1_000_000


def pilot_batch(study: Study, *, whole_session: bool = False, condition: str = "") -> Batch:
    """The last one if the terms are the same, so that its link still works after a restart.

    `condition` fixes the level of some or all factors, as in "patch=small,mask=none".
    """
    levels = _levels_in(study, condition)
    terms = _terms_with(study, levels)
    with study.database.write() as tx:
        current = []
        for batch in (each for each in list_batches(tx, "pilot") if each.status == "open"):
            if batch.terms == _terms_with(study, batch.details.get("levels", {})):
                current.append(batch)
            else:
                update_batch(tx, batch.id, status="closed")
        for batch in current:
            if batch.terms == terms and batch.trials_only != whole_session:
                return batch
        details = {"levels": levels} if levels else None
        return create_batch(
            tx, "pilot", "link", _PLACES, terms, trials_only=not whole_session, details=details
        )


def _terms_with(study: Study, levels: Mapping[str, str]) -> Terms:
    terms = study.terms
    if not terms.design or not (design := terms.design.only(levels)).conditions:
        return terms
    most = most_trials(design, {each.name: len(each.stimuli) for each in study.sets})
    return replace(terms, design=design, trials_per_session=min(terms.trials_per_session, most))


def _levels_in(study: Study, condition: str) -> dict[str, str]:
    """A level's bare name will do, unless two factors have it."""
    known = {
        f"{each.name}={level}": (each.name, level) for each in study.settings.factor for level in each.levels
    }
    levels: dict[str, str] = {}
    for typed in filter(None, re.split("[|,]", "".join(condition.split()))):
        if not known:
            raise UserError(
                "This study has no conditions. Add a [[factor]] to study.toml, or drop --condition."
            )
        found = [pair for name, pair in known.items() if typed in (name, pair[1])]
        if len(found) != 1:
            raise UserError(f"{typed!r} does not name one level of this study. {suggestion(typed, known)}")
        [(factor, level)] = found
        if levels.setdefault(factor, level) != level:
            raise UserError(f"A condition has one level of {factor!r}. Leave it out to get them all.")
    return levels
