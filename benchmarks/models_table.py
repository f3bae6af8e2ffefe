"""Evaluates the built-in models and rewrites the tables of docs/models.md."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from attention_mnist.analysis import paper
from attention_mnist.analysis.models.evaluation import evaluate, predictor_figures
from attention_mnist.analysis.wording import UNKNOWN
from attention_mnist.cli.options import data_option
from attention_mnist.cli.output import progress_bar
from attention_mnist.core.runs import Run

PAGE = Path(__file__).parents[1] / "docs" / "models.md"
HELD_OUT_PER_CLASS = {"mnist": 30, "emnist-upper": 12, "emnist-lower": 12}
TRYING_OUT_FOLD = 0  # the only fold whose scores shaped the built-in predictors
OBSERVERS = ("ideal", "ram", "baseline")
IMITATOR = "humanlike"  # it needs people's trials of the images, which only the paper's digits have
SET_TITLES = {"mnist": "Digits", "emnist-upper": "Upper", "emnist-lower": "Lower"}
PREDICTOR_MEASURES = (
    "choice_jaccard",
    "later_jaccard_gain",
    "choice_gain_bits",
    "choice_gain_over_sizes_bits",
    "click_gain_bits",
)

Summary = dict[str, Any]


class Results:
    def __init__(self, published: Path, data: Path | None, folder: Path | None) -> None:
        self.published, self.data, self.folder = published, data, folder
        self._known: dict[str, Summary] = {}

    def of(self, model: str, set_name: str = "mnist", *, held_out: bool = False) -> Summary:
        name = f"{model}-{set_name}{'-held-out' * held_out}.json"
        if name not in self._known:
            file = self.folder / name if self.folder else None
            kept = json.loads(file.read_bytes()) if file and file.exists() else None
            self._known[name] = kept or self._evaluate(model, set_name, held_out)
            if file and not kept:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(json.dumps(self._known[name]))
        return self._known[name]

    def _evaluate(self, model: str, set_name: str, held_out: bool) -> Summary:
        source = self.published if set_name == "mnist" else set_name
        per_class = HELD_OUT_PER_CLASS[set_name] if held_out else None
        run = Run(controls=not held_out)
        result = evaluate(model, source, held_out=per_class, run=run, data=self.data, progress=progress_bar)
        if (episodes := result.predictions) is None:
            return result.summary()
        untouched = predictor_figures(episodes[episodes["fold"] != TRYING_OUT_FOLD])
        return {**result.summary(), "untouched": replace(result, figures=untouched).summary()}


def cell(summary: Summary, measure: str, spec: str = ".2f") -> str:
    if summary.get(measure) is None:
        return UNKNOWN
    low, high = summary["intervals"][measure]
    return f"{summary[measure]:z{spec}} [{low:z{spec}}, {high:z{spec}}]"


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def observers(results: Results) -> str:
    samples, digits = "samples_to_recognise", results.of("ideal")
    people = [f"{digits['source_first_glimpse_accuracy']:.0%}", cell(digits, f"source_{samples}")]
    rows = [["Digits", "people", *people, *[UNKNOWN] * 3]]
    for name in paper.SETS:
        for model in (IMITATOR, *OBSERVERS) if name == "mnist" else OBSERVERS:
            found = results.of(model, name)
            held_out = {} if model == IMITATOR else results.of(model, name, held_out=True)
            rows.append(
                [
                    SET_TITLES[name],
                    f"`{model}`",
                    f"{found['first_glimpse_accuracy']:.0%}",
                    *(cell(found, whose + samples) for whose in ("", "people_glimpses_", "random_glimpses_")),
                    cell(held_out, samples),
                ]
            )
    return markdown(
        [
            "Set",
            "Observer",
            "First glimpse right",
            "Own glimpses",
            "People's glimpses",
            "Random glimpses",
            "Held-out images",
        ],
        rows,
    )


def maps(results: Results) -> str:
    phases = ("", "before_")
    names = [f"{when}{whose}map_correlation" for when in phases for whose in ("", "equal_class_blind_")]
    rows = [
        [f"`{model}`", *(cell(results.of(model), name) for name in names)] for model in (IMITATOR, *OBSERVERS)
    ]
    blind = [cell(results.of(IMITATOR), f"{when}class_blind_map_correlation") for when in phases]
    rows.append(["Class-blind", blind[0], UNKNOWN, blind[1], UNKNOWN])
    return markdown(
        ["Correlation", "All clicks", "Blind, equal counts", "Before recognition", "Blind, equal counts"],
        rows,
    )


def predictors(results: Results) -> str:
    columns = [results.of("baseline"), results.of("learned"), results.of("learned")["untouched"]]
    rows = [
        [f"`{name}`", *(cell(each, name, ".3f" if "jaccard" in name else ".2f") for each in columns)]
        for name in PREDICTOR_MEASURES
    ]
    return markdown(["Measure", "`baseline`", "`learned`", "`learned`, four folds"], rows)


@click.command()
@click.argument("published", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--results",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep each evaluation in this folder, and reuse those that are there.",
)
@data_option
def main(published: Path, results: Path | None, data: Path | None) -> None:
    """PUBLISHED is the authors' mnist.json."""
    found = Results(published, data, results)
    tables = {table.__name__: table(found) for table in (observers, maps, predictors)}
    place = re.compile(r"(<!-- table: (\w+) -->\n)(?:\|.*\n)*")
    page = place.sub(lambda match: f"{match[1]}{tables[match[2]]}\n", PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(page, encoding="utf-8")
    click.echo("\n\n".join(tables.values()))


if __name__ == "__main__":
    main()
