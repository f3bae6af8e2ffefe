"""Finds what participants must not be shown: gaps, empty pages and placeholders that nothing fills."""

import re
from collections.abc import Collection, Iterator

from attention_mnist.core.errors import suggestion
from attention_mnist.core.sessions.documents import PLACEHOLDERS, as_meant
from attention_mnist.core.settings.model import default_texts
from attention_mnist.core.settings.texts import VARIANT
from attention_mnist.core.study import Study

_PLACEHOLDER = re.compile(r"(?<!\\)\{+\s*[^\W\d][\w\s.-]{0,40}\}+")
_LANGUAGE_TAG = re.compile(r"[a-z]{2,3}([-_][a-z0-9]{1,8})*", re.IGNORECASE)
_NO_PAY_FOR_LEAVERS = re.compile(r"without\s+pressing\s+Stop[^.]*no\s+payment\s+is\s+due")


def text_faults(study: Study) -> list[str]:
    """One sentence for each fault, with its remedy. `doctor` notes them, and `launch` refuses."""
    return list(dict.fromkeys([*_gaps(study), *_blanks(study), *_unfilled(study), *_untruths(study)]))


def _passages(study: Study) -> Iterator[tuple[str, str, Collection[str]]]:
    """Whatever the researcher wrote for participants: where it is, its words, and the names filled in."""
    settings = study.settings
    for name, markdown in study.documents.items():
        yield name, markdown, PLACEHOLDERS
    for name in ("title", "contact", "ethics_reference"):
        yield f"{name} in study.toml", getattr(settings, name), ()
    levels = {
        f"{each.name}={name}: ": level for each in settings.factor for name, level in each.levels.items()
    }
    for where, text in {"": settings.text, **{where: level.text for where, level in levels.items()}}.items():
        for key, words in text.items():
            yield f"{where}text.{key} in study.toml", words, _names_in(key)
    tables = {name: getattr(settings, name) for name in ("check", "questionnaire")}
    for table, questions in (
        tables | {f"{where}check": each.check for where, each in levels.items()}
    ).items():
        for number, each in enumerate(questions or (), 1):
            yield f"{table}[{number}] in study.toml", "\n".join([each.question, *each.options]), ()


def _names_in(key: str) -> list[str]:
    """Those of our own text and its variants. The instructions all share theirs."""
    stem = key.partition(VARIANT)[0]
    shared = stem.startswith("instructions_") and stem not in (
        "instructions_title",
        "instructions_score_title",
    )
    alike = (
        words
        for name, words in default_texts().items()
        if name.partition(VARIANT)[0] == stem or (shared and name.startswith("instructions_"))
    )
    names = re.findall(r"\{(\w+)\}", " ".join(alike))
    return sorted({*names, *(("title", "contact", "trials", "minutes") if shared else ())})


def _gaps(study: Study) -> Iterator[str]:
    everything = "\n".join(words for _, words, _ in _passages(study))
    if gaps := list(dict.fromkeys(re.findall(r"\[\[[^\[\]]*\]\]", everything))):
        yield (
            f"Participants would still read {', '.join(gaps[:3])}{' and more' if gaps[3:] else ''}. "
            "Fill in every [[gap]] in study.toml, consent.md and debrief.md."
        )


def _blanks(study: Study) -> Iterator[str]:
    for name, markdown in study.documents.items():
        body = re.sub(r"(?m)^\s*#.*$", "", markdown) if name == "consent.md" else markdown
        if not re.search(r"\w", body):
            yield f"{name} is empty, or has only headings. Write what participants should read there."
    quoted = "{title} {contact}" + "".join(study.documents.values())  # the pages themselves show these two
    for name in ("title", "contact", "ethics_reference"):
        if f"{{{name}}}" in quoted and not getattr(study.settings, name).strip():
            yield f"{name} in study.toml is empty, and participants would read a blank. Fill it in."


def _unfilled(study: Study) -> Iterator[str]:
    for where, words, names in _passages(study):
        half_open = (rf"(?<![\\{{])\{{{name}\b(?!\}})|(?<![\w{{]){name}\}}" for name in names)
        for found in re.finditer("|".join([_PLACEHOLDER.pattern, *half_open]), words):
            if found[0] not in (f"{{{name}}}" for name in names):
                remedy = suggestion(found[0], (f"{{{name}}}" for name in names)) if names else "Write it out."
                yield f"{where} has {' '.join(found[0].split())}, which nothing fills in. {remedy}"


def _untruths(study: Study) -> Iterator[str]:
    if not _LANGUAGE_TAG.fullmatch(language := study.settings.texts["language"]):
        yield f'text.language in study.toml is {language!r}. Give a language tag, such as "de" or "pt-BR".'
    if _NO_PAY_FOR_LEAVERS.search(as_meant(study.documents["consent.md"])):
        yield (
            "consent.md says that no payment is due to whoever leaves without pressing Stop, "
            "but finished images are paid for. Put {leaving} in place of that sentence."
        )
