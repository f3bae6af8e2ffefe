"""The page that travels with an export: what it is, how it was collected and whom to credit."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields

from attention_mnist.analysis import paper
from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.exports.manifest import CHECKSUMS, MANIFEST, Format
from attention_mnist.core.task import Rules

_TABLES = """\
`data_dictionary.csv` explains every column. `trials` holds every trial with its status and the reason for
any exclusion; the paper's figures use those with `usable` = 1. `stimuli/` holds the images as they were
shown, and `sets/` the stimulus sets with their class means. In CSV files, an apostrophe precedes any text
that a spreadsheet would run as a formula, and the text NA."""
_AUTHORS_FORMAT = """\
`Data/` and `Stimuli/` follow the published AttentionMNIST files: usable trials only, with no participants.
`x-coordinate` is the row and `y-coordinate` is the column, in cells from 0. `stimulus_names.csv` maps each
`Stimuli` name to its source. The JSON files cannot say what kind of data they hold, so keep this page
with them."""


def datasheet(data: Dataset, format: Format, rows: Mapping[str, int], made: str) -> str:
    trials = data.trials
    sessions = [("Participants", trials["participant"].nunique()), ("Sessions", len(data.sessions))]
    counts = [
        *(pair for pair in sessions if pair[1]),
        *((f"Sessions: {outcome}", count) for outcome, count in data.session_outcomes().items()),
        ("Trials", len(trials)),
        ("Usable trials", trials["usable"].sum()),
        *((f"Not usable: {why}", count) for why, count in data.not_usable().items()),
    ]
    sets = [
        (info.name, " ".join(info.classes), f"{info.rows} × {info.cols}", _selection(data, info.name))
        for info in data.sets.values()
    ]
    settings = [
        (
            each.name,
            *(getattr(rules, each.name) for rules in data.numbered_rules.values()),
            each.metadata["description"],
        )
        for each in fields(Rules)
    ]
    blocks = [
        f"# {data.name}: {data.kind} data",
        "A hidden image is revealed by clicks, one patch at a time, and classes are chosen after each click.",
        made,
        *(f"**{note}**" for note in data.notes),
        "## Counts",
        _table(["", "Number"], counts),
        "## Files",
        _AUTHORS_FORMAT if format == "attentionmnist" else _TABLES,
        _table(["File", "Records"], rows.items()),
        f"`{MANIFEST}` is what `attention-mnist analyze` reads first. Check the files with "
        f"`sha256sum --check {CHECKSUMS}`.",
        "## Stimuli",
        _table(["Set", "Classes", "Rows × columns", "Selection"], sets),
        "## Protocol",
        _table(["Setting", *(f"Protocol {number}" for number in data.numbered_rules), "Meaning"], settings),
        "## Privacy",
        "The export holds no recruiter's ids, completion codes or network addresses. "
        + (
            "It holds participants' own words, which may identify them: read them before you share it."
            if "feedback" in data.sessions and format != "attentionmnist"
            else "It holds no free text from participants."
        ),
        "## Credits",
        "\n".join(f"- {credit}" for credit in (f"The task: {paper.CITATION}.", *data.credits) if credit),
    ]
    return "\n\n".join(blocks) + "\n"


def _selection(data: Dataset, set_name: str) -> str:
    info = data.sets[set_name]
    return info.stimulus_set.provenance.rule if info.stimulus_set else f"No images: {info.missing_images}"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Iterable[object]) -> str:
        return "| " + " | ".join(" ".join(str(cell).split()).replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(header), line(["---"] * len(header)), *map(line, rows)])
