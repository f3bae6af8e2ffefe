"""Evaluates the built-in models and rewrites the tables of docs/models.md."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from attention_mnist.analysis import paper
from attention_mnist.analysis.models.evaluation import evaluate, predictor_figures
from attention_mnist.analysis.models.presentation import PAPERS_RAM, PREDICTOR_TITLES
from attention_mnist.cli.options import data_option
from attention_mnist.cli.output import progress_bar

PAGE = Path(__file__).parents[1] / "docs" / "models.md"
HELD_OUT_PER_CLASS = {"mnist": 30, "emnist-upper": 12, "emnist-lower": 12}
LETTER_STEPS = 3000  # half of RAM's default training
TRYING_OUT_FOLD = 0  # the only fold whose scores shaped the built-in predictors
OBSERVERS = ("ideal", "ram", "baseline")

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
        steps = None if set_name == "mnist" else LETTER_STEPS
        result = evaluate(
            model, source, held_out=per_class, steps=steps, data=self.data, progress=progress_bar
        )
        if (episodes := result.predictions) is None:
            return result.summary()
        untouched = predictor_figures(episodes[episodes["fold"] != TRYING_OUT_FOLD])
        return {**result.summary(), "untouched": replace(result, figures=untouched).summary()}


def cell(summary: Summary, measure: str, spec: str = ".2f") -> str:
    low, high = summary["intervals"][measure]
    return f"{summary[measure]:{spec}} [{low:{spec}}, {high:{spec}}]"


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def observers(results: Results) -> str:
    rows = [
        ["People, in the paper", *(f"{each.samples_to_recognise}" for each in paper.SETS.values())],
        ["RAM, in the paper", *(f"{samples}" for samples, _ in PAPERS_RAM.values())],
    ]
    for held_out, images in ((False, "the stimuli"), (True, "a random held-out sample")):
        for model in OBSERVERS:
            found = [results.of(model, name, held_out=held_out) for name in paper.SETS]
            rows.append([f"`{model}` on {images}", *(cell(each, "samples_to_recognise") for each in found)])
    return markdown(["Samples to recognise", "Digits", "Upper case", "Lower case"], rows)


def maps(results: Results) -> str:
    specs = {"area_seen": ".1%", "map_correlation": ".2f", "map_kl_bits": ".2f", "map_nss": ".2f"}
    rows = [
        [f"`{model}`", *(cell(results.of(model), *each) for each in specs.items())] for model in OBSERVERS
    ]
    return markdown(["On the paper's digits", "Area seen", "Map correlation", "KL (bits)", "NSS"], rows)


def predictors(results: Results) -> str:
    columns = [results.of("baseline"), results.of("learned"), results.of("learned")["untouched"]]
    rows = [
        [title, *(cell(each, name, ".3f" if "jaccard" in name else ".2f") for each in columns)]
        for name, title in PREDICTOR_TITLES.items()
    ]
    return markdown(
        ["Predicting people", "`baseline`", "`learned`", "`learned`, without the first fold"], rows
    )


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
    tables = {table.__name__: table(found) for table in (predictors, observers, maps)}
    place = re.compile(r"(<!-- table: (\w+) -->\n)(?:\|.*\n)*")
    page = place.sub(lambda match: f"{match[1]}{tables[match[2]]}\n", PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(page, encoding="utf-8")
    click.echo("\n\n".join(tables.values()))


if __name__ == "__main__":
    main()
