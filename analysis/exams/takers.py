"""People, systems and the blind guesser on the same questions, in each form that `analyze` gives."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from attention_mnist.analysis.columns import conform
from attention_mnist.analysis.exams import measures
from attention_mnist.analysis.exams.columns import ANSWERS, SYSTEM_ANSWERS
from attention_mnist.analysis.findings import Findings, records
from attention_mnist.analysis.wording import table_lines, wrapped
from attention_mnist.core.errors import UserError
from attention_mnist.core.wording import counted

if TYPE_CHECKING:
    from attention_mnist.analysis.report.blocks import Section

Table = pd.DataFrame | Sequence[NamedTuple]

_MOST_IN_TERMINAL = 10
_MADE_UP = {"simulated", "rehearsal"}
_METHOD = (
    "Each question weighs the same, however many people had it. The 95% intervals allow for scenes and for "
    "people. The blind guesser never sees a scene, and says yes where most training scenes do."
)
_NO_SYSTEM = " No system's run on these questions was found. `turing run EXAM --system` stores one."
_SIMULATED = "Simulated takers are told the truths, so their figures say nothing about people."
_AGREEMENT = "Agreement is how often two people give the same answer. Alpha is 0 for chance and 1 at most."
_DOUBT = (
    f"Of {measures.LEAST_TO_DOUBT} or more people, most got these wrong. "
    "Look at each scene, since its annotation may be at fault."
)


class Takers(Findings):
    """`people` holds each group's `answers` table, by the group's name. Groups are never merged."""

    def __init__(self, people: Mapping[str, Table], systems: Table = (), names: Sequence[str] = ()) -> None:
        groups = {name: conform(pd.DataFrame(table), ANSWERS) for name, table in people.items()}
        takers = {name: table[table["usable"]] for name, table in groups.items() if table["usable"].any()}
        self.left_out = sum(int((~table["usable"]).sum()) for table in groups.values())
        runs = conform(pd.DataFrame(systems), SYSTEM_ANSWERS).drop_duplicates(
            ["system", "scene_version", "position"], keep="last"
        )
        takers |= {f"system {name}": run for name, run in runs.groupby("system", observed=True)}
        if not takers:
            raise UserError(
                "There is no answer that counts yet. People answer in a study or through `turing run`, "
                "and systems through `turing run --system`."
            )
        self.simulated = [
            name for name, table in takers.items() if _MADE_UP & {*table.get("session_kind", ())}
        ]
        self._has_systems = len(runs) > 0
        self.answers, self.names = measures.pooled(takers), names

    def tables(self) -> dict[str, pd.DataFrame]:
        return self._tables

    @cached_property
    def _tables(self) -> dict[str, pd.DataFrame]:
        return {
            "takers": measures.comparisons(self.answers),
            "people": measures.by_person(self.answers),
            "agreement": measures.agreement(self.answers),
            "doubtful_questions": measures.doubtful_questions(self.answers),
        }

    def summary(self) -> dict[str, Any]:
        tables = {name: records(table) for name, table in self._tables.items()}
        return {"answers_left_out": self.left_out, "simulated": self.simulated, **tables}

    def lines(self) -> Iterator[str]:
        for notice in self._notices():
            yield from (*wrapped(notice), "")
        for title, table in self._comparisons():
            yield from (title, *table_lines(table), "")
        yield from (*wrapped(self._method()), "")
        for title, about, table in self._details():
            yield from (title, *wrapped(about), *table_lines(table.head(_MOST_IN_TERMINAL)))
            if (more := len(table) - _MOST_IN_TERMINAL) > 0:
                yield f"  and {more:,} more, which --report and --tables list"
            yield ""

    def sections(self) -> Iterator["Section"]:
        from attention_mnist.analysis.exams.plots import accuracy_by_kind
        from attention_mnist.analysis.report.blocks import Block, Chart, Folded, Notice, Section

        blocks: list[Block] = [*map(Notice, self._notices()), self._method()]
        for (title, table), (_, rows) in zip(
            self._comparisons(), self._tables["takers"].groupby("comparison"), strict=True
        ):
            chart = Chart(
                "accuracy-by-kind", accuracy_by_kind(rows), "Bars are 95% intervals. Chance is 50%."
            )
            blocks.append(Section(title, [table, chart]))
        yield Section("Takers of the exam", blocks)
        for title, about, table in self._details():
            yield Section(title, [about, table if len(table) <= 25 else Folded(f"All {len(table):,}", table)])

    def _notices(self) -> Iterator[str]:
        if self.simulated:
            yield f"Not study data: {', '.join(self.simulated)}. {_SIMULATED}"

    def _method(self) -> str:
        left_out = f" Left out: {counted(self.left_out, 'answer')} of excluded or provisional sessions."
        return _METHOD + left_out * bool(self.left_out) + _NO_SYSTEM * (not self._has_systems)

    def _comparisons(self) -> Iterator[tuple[str, pd.DataFrame]]:
        for _, rows in self._tables["takers"].groupby("comparison"):
            lines: dict[str, dict[str, str]] = {"": {"Taker": "Questions"}}
            for row in rows.to_dict("records"):
                lines[""][row["kind"].title()] = f"{row['questions']:,}"
                line = lines.setdefault(row["taker"], {})
                line[row["kind"].title()] = "{accuracy:.3f} ({low:.2f}–{high:.2f})".format_map(row)
                line["Taker"] = row["taker"] + f", n = {row['people']:,}" * bool(row["people"])
            questions, scenes = rows[["questions", "scenes"]].max()
            title = f"On the same {counted(questions, 'question')} of {counted(scenes, 'scene')}"
            order = ["Taker", "All", *(kind.title() for kind in measures.KINDS[:-1])]
            yield title, pd.DataFrame(list(lines.values()))[[name for name in order if name in lines[""]]]

    def _details(self) -> Iterator[tuple[str, str, pd.DataFrame]]:
        for name, title, about in (
            ("agreement", "Agreement among people", _AGREEMENT),
            ("doubtful_questions", "Doubtful questions", _DOUBT),
            ("people", "Each person", "Each is beside the blind guesser on their own questions."),
        ):
            if len(table := self._tables[name]):
                yield title, about, _worded(table, self.simulated)


def _worded(table: pd.DataFrame, simulated: list[str]) -> pd.DataFrame:
    def word(value: object) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return f"{value:z.2f}".replace("nan", "–") if isinstance(value, float) else str(value)

    if "wrong" in table:  # or the report would part a question from its scene, to fit the paper
        wrong = table["wrong"].astype(str) + " of " + table["answers"].astype(str)
        table = table.drop(columns=["kind", "answers"]).assign(wrong=wrong)
    titles = {"median_s": "Median seconds", "taker": "Group"}
    if table["taker"].nunique() == 1 and not simulated:
        table = table.drop(columns="taker")
    table = table[sorted(table.columns, key=lambda name: name == "question")]  # the longest goes last
    return (
        table.astype(object)
        .map(word)
        .rename(columns=lambda name: titles.get(name, name.replace("_", " ").capitalize()))
    )
