"""Accuracy, agreement and doubtful questions, from tables of answers."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from attention_mnist.core.accuracy import accuracy_interval

BLIND = "blind guesser"
KINDS = ("existence", "uniqueness", "attribute", "relation", "all")
LEAST_TO_DOUBT = 3  # answers, before a wrong majority says anything about a question

_QUESTION = ["scene_version", "position"]


def pooled(takers: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Every answer in one table, with its `taker`, whether it is `right`, and its question's `number`."""
    table = pd.concat(takers, names=["taker"]).reset_index("taker").reset_index(drop=True)
    if "participant" not in table:
        table["participant"] = None
    return table.assign(
        right=table["answer"] == table["truth"],
        number=table.groupby(_QUESTION, observed=True).ngroup(),
        scene_number=pd.factorize(table["scene_version"])[0],
        person=pd.factorize(table["participant"])[0],  # -1 for a system
    )


def comparisons(answers: pd.DataFrame) -> pd.DataFrame:
    """Accuracy by taker and kind. The rows of one `comparison` rest on the very same questions."""
    rows = []
    for number, (takers, questions) in enumerate(_shared_questions(answers), start=1):
        shared = answers[answers["number"].isin(questions) & answers["taker"].isin(takers)]
        once = shared.drop_duplicates("number")
        blind = once.assign(right=once["blind_answer"] == once["truth"], person=-1)
        for taker, own in [*shared.groupby("taker", sort=False), (BLIND, blind)]:
            rows += [
                {"comparison": number, "taker": taker, "kind": kind, **_accuracy(part)}
                for kind, part in _by_kind(own)
            ]
    return pd.DataFrame(rows)


def by_person(answers: pd.DataFrame) -> pd.DataFrame:
    """Each person's accuracy, beside the blind guesser's on the questions that they had."""
    people = answers.assign(blind=answers["blind_answer"] == answers["truth"])[answers["person"] >= 0]
    return people.groupby(["taker", "participant"], observed=True, as_index=False).agg(
        scenes=("scene_number", "nunique"),
        questions=("right", "size"),
        accuracy=("right", "mean"),
        blind_accuracy=("blind", "mean"),
        median_s=("duration_s", "median"),
    )


def agreement(answers: pd.DataFrame) -> pd.DataFrame:
    """How often two people give the same answer, and Krippendorff's alpha, which is 0 for chance."""
    rows = []
    for taker, own in answers[answers["person"] >= 0].groupby("taker", sort=False):
        for kind, part in _by_kind(own):
            counts = part.groupby("number")["answer"].agg(["size", "sum"]).query("size > 1")
            given, yes = counts["size"].to_numpy(float), counts["sum"].to_numpy(float)
            if total := given.sum():
                differ = (2 * yes * (given - yes) / (given - 1)).sum() / total
                by_chance = 2 * yes.sum() * (total - yes.sum()) / (total * (total - 1))
                alpha = 1 - differ / by_chance if by_chance else np.nan
                rows.append((taker, kind, len(counts), 1 - differ, alpha))
    return pd.DataFrame(rows, columns=["taker", "kind", "questions", "agreement", "alpha"])


def doubtful_questions(answers: pd.DataFrame) -> pd.DataFrame:
    """Those that most people get wrong, with the least likely to be chance first."""
    from scipy.special import bdtrc

    people = answers.assign(wrong=~answers["right"])[answers["person"] >= 0]
    about: dict[str, Any] = {
        name: (name, "first") for name in ("scene", "position", "kind", "question", "truth")
    }
    table = people.groupby(["taker", "number"], as_index=False).agg(
        **about, answers=("wrong", "size"), wrong=("wrong", "sum")
    )
    table = table[(table["answers"] >= LEAST_TO_DOUBT) & (2 * table["wrong"] > table["answers"])]
    by_chance = bdtrc(table["wrong"].to_numpy(int) - 1, table["answers"].to_numpy(int), 0.5)
    ordered: pd.DataFrame = table.take(np.argsort(by_chance, kind="stable"))
    return ordered.drop(columns="number").reset_index(drop=True)


def _shared_questions(answers: pd.DataFrame) -> list[tuple[list[str], list[int]]]:
    """The questions that all takers share, those that each shares with the first, and each one's own.

    So a short run of one system does not shrink every other figure. Each comes with all who answered them.
    """
    had = {str(taker): frozenset(own["number"]) for taker, own in answers.groupby("taker", sort=False)}
    first, *others = had.values()
    candidates = [first.intersection(*others), *(first & own for own in others), first, *others]
    return [
        ([taker for taker, own in had.items() if questions <= own], list(questions))
        for questions in dict.fromkeys(filter(None, candidates))
    ]


def _by_kind(answers: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    for kind in KINDS:
        if len(part := answers if kind == "all" else answers[answers["kind"] == kind]):
            yield kind, part


def _accuracy(answers: pd.DataFrame) -> dict[str, Any]:
    """Each question weighs the same however many people had it, as it does for a system."""
    number, right, person = (answers[name].to_numpy() for name in ("number", "right", "person"))
    weights = 1 / np.bincount(number)[number]
    people = person if person[0] >= 0 else None
    low, high = accuracy_interval(right, answers["scene_number"].to_numpy(), people, weights)
    return {
        "people": 0 if people is None else len(np.unique(people)),
        "scenes": answers["scene_number"].nunique(),
        "questions": len(np.unique(number)),
        "answers": len(right),
        "accuracy": float(np.average(right, weights=weights)),
        "low": low,
        "high": high,
    }
