"""Finds what participants must not be shown: gaps left in the study's texts."""

import re

from attention_mnist.core.study import Study


def text_faults(study: Study) -> list[str]:
    """One sentence for each fault, with its remedy. `doctor` notes them, and `launch` refuses."""
    texts = (study.settings.contact, study.settings.ethics_reference, *study.documents.values())
    gaps = list(dict.fromkeys(re.findall(r"\[\[[^\[\]]*\]\]", "\n".join(texts))))
    if not gaps:
        return []
    return [
        f"Participants would still read {', '.join(gaps[:3])}{' and more' if gaps[3:] else ''}. "
        "Fill in every [[gap]] in study.toml, consent.md and debrief.md."
    ]
