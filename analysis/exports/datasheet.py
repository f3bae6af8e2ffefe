"""The page that travels with an export: what it is, how it was collected and whom to credit."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields

from attention_mnist.analysis import paper
from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.exports.manifest import CHECKSUMS, MANIFEST, Format
from attention_mnist.core.task import Rules

DATASHEET = "DATASHEET.md"
NOT_STATED = "Not stated"

_TABLES = """\
`data_dictionary.csv` explains every column, and `sets/` holds the stimulus sets. In CSV files, an apostrophe
precedes any text that a spreadsheet would run as a formula, and the text NA. `parquet/` has a copy of each
CSV table with its types and without those apostrophes. `croissant.json` and the header of `README.md` lead
other programs to the Parquet files."""
_TRIALS = """\
`trials` holds every trial with its status and the reason for any exclusion. Join on `trial` to keep those
with `usable` = 1. `scanpaths.csv` has the place and time of every glimpse, in the image's own pixels."""
_EXAM = """\
`answers` holds people's answers: keep those with `usable` = 1. `system_answers` holds those of systems, and
joins to it on `scene_version` and `position`. `trials`, `episodes` and `scanpaths.csv` are for clicks, so
here they have no rows. A table `questions` describes the questionnaire, not the exam."""
_STIMULI = "`stimuli/` holds the images as they were shown."
_PICTURES = """\
`pictures/` holds the full-size pictures as they were shown, under the names that the tables give them.
Check that you may pass them on before you share this export."""
_MAPS = "`maps/` holds a map of the usable trials' clicks for each image and condition, listed in `maps.csv`."
_AUTHORS_FORMAT = """\
`Data/` and `Stimuli/` follow the published AttentionMNIST files: usable trials only, with no participants.
`x-coordinate` is the row and `y-coordinate` is the column, in cells from 0. `stimulus_names.csv` maps each
`Stimuli` name to its source. The JSON files cannot say what kind of data they hold, so keep this page
with them. `scanpaths.csv` has the same trials' glimpses in pixels, with the participants' pseudonyms."""


def datasheet(data: Dataset, format: Format, rows: Mapping[str, int], made: str) -> str:
    trials, (total, usable) = data.trials, data.trial_counts()
    has_words = "feedback" in data.sessions or "description" in trials
    sessions = [("Participants", _participants(data)), ("Sessions", len(data.sessions))]
    counts = [
        *(pair for pair in sessions if pair[1]),
        *((f"Sessions: {outcome}", count) for outcome, count in data.session_outcomes().items()),
        ("Trials", total),
        ("Usable trials", usable),
        *((f"Not usable: {why}", count) for why, count in data.not_usable().items()),
    ]
    sets = [
        (
            info.name,
            " ".join(info.classes) or "None",
            "Full size" if info.is_picture else f"{info.rows} × {info.cols}",
            _selection(data, info.name),
        )
        for info in data.sets.values()
    ]
    blocks = [
        *opening_of(data),
        made,
        *terms_of(data),
        "## Counts",
        _table(["", "Number"], counts),
        "## Files",
        *([_AUTHORS_FORMAT] if format == "attentionmnist" else _about_tables(data)),
        _table(["File", "Records"], rows.items()),
        f"`{MANIFEST}` is what `attention-mnist analyze` reads first. Check the files with "
        f"`sha256sum --check {CHECKSUMS}`.",
        "## Stimuli",
        _table(["Set", "Classes", "Rows × columns", "Selection"], sets),
        *_design(data),
        *_protocols(data),
        "## Privacy",
        "The export holds no recruiter's ids, completion codes or network addresses. "
        + (
            "It holds participants' own words, which may identify them: read them before you share it."
            if has_words and format != "attentionmnist"
            else "It holds no free text from participants."
        ),
        *_privacy_of_tables(data) * (format != "attentionmnist"),
        "## Credits",
        "\n".join(f"- {_as_text(credit)}" for credit in (*_task_credits(data), *data.credits) if credit),
    ]
    return "\n\n".join(blocks) + "\n"


def opening_of(data: Dataset) -> list[str]:
    return [f"# {data.name}: {data.kind} data", summary_of(data), *(f"**{note}**" for note in data.notes)]


def terms_of(data: Dataset) -> list[str]:
    stated = data.publication
    facts = {
        "Authors": "; ".join(stated.authors) or NOT_STATED,
        "Licence of the responses": stated.licence or NOT_STATED,
        "Ethics reference": stated.ethics_reference or NOT_STATED,
        "Published at": stated.url,
        "Version": stated.version,
        "Citation": "" if stated.citation else NOT_STATED,
    }
    sets = [
        (name, *(_as_text(text or NOT_STATED) for text in (terms.licence, terms.credit)))
        for name, terms in stated.sets.items()
    ]
    return [
        "## Authors and licences",
        "\n".join(f"- {name}: {_as_text(text)}" for name, text in facts.items() if text),
        *(["Cite as:", textwrap.indent(stated.citation, "    ")] if stated.citation else []),
        "The images keep their own licence, whatever that of the responses.",
        _table(["Stimulus set", "Licence", "Credit"], sets),
    ]


def _as_text(words: str) -> str:
    """On one line, and with nothing that Markdown would turn into HTML or fetch as an image."""
    return re.sub(r"[\\<]|!(?=\[)", r"\\\g<0>", " ".join(words.split()))


def _privacy_of_tables(data: Dataset) -> list[str]:
    from_links = f"`sessions` holds these values from participants' links: {', '.join(data.parameters)}."
    copies = "Whatever you remove from a CSV table by hand is still in its copy in `parquet/`."
    return [from_links, copies] if data.parameters else [copies]


def _about_tables(data: Dataset) -> list[str]:
    with_images = [info for info in data.sets.values() if info.versions]
    paragraphs = {
        _TABLES: True,
        _TRIALS: len(data.trials) > 0,
        _EXAM: bool(data.task_tables),
        _STIMULI: any(not info.is_picture for info in with_images),
        _PICTURES: any(info.is_picture for info in with_images),
        _MAPS: data.has_picture_maps,
    }
    return [text for text, applies in paragraphs.items() if applies]


def _protocols(data: Dataset) -> list[str]:
    all_rules = data.numbered_rules.values()
    settings = [
        (each.name, *(getattr(rules, each.name) for rules in all_rules), each.metadata["description"])
        for each in fields(Rules)
    ]
    header = ["Setting", *(f"Protocol {number}" for number in data.numbered_rules), "Meaning"]
    return ["## Protocol", _table(header, settings)] if all_rules else []


def summary_of(data: Dataset) -> str:
    if data.task_tables:
        return "People answer yes-or-no questions about scenes. The table `answers` holds each answer."
    responses = {
        "classes": "classes are chosen after each click",
        "description": "a description is typed",
        "none": "no answer is given",
    }
    used = dict.fromkeys(responses[rules.response] for rules in data.numbered_rules.values())
    return f"A hidden image is revealed by clicks, one patch at a time, and {' or '.join(used)}."


def _task_credits(data: Dataset) -> list[str]:
    if data.task_tables:
        return ["The task: the visual Turing test, Geman, Geman, Hallonquist and Younes, PNAS, 2015."]
    all_rules = data.numbered_rules.values()
    return [f"The task: {paper.CITATION}."] * any(rules.has_right_answer for rules in all_rules) + [
        "Apertures on a blurred picture: BubbleView, Kim et al., ACM TOCHI 24(5), 2017."
    ] * any(rules.background == "blur" for rules in all_rules)


def _participants(data: Dataset) -> int:
    tables = (data.trials, *data.task_tables.values())
    return len(
        {name for each in tables if "participant" in each for name in each["participant"].dropna().unique()}
    )


def _design(data: Dataset) -> list[str]:
    if not data.factors:
        return []
    factors = [(each.name, f"{each.vary} participants", ", ".join(each.levels)) for each in data.factors]
    parts = [
        (
            part.condition or "No factors",
            part.set.name,
            *part.numbered_rules,
            _participants(part),
            *part.trial_counts(),
        )
        for part in data.parts()
    ]
    return [
        "## Design",
        _table(["Factor", "Varies", "Levels"], factors),
        _table(["Condition", "Set", "Protocol", "Participants", "Trials", "Usable trials"], parts),
    ]


def _selection(data: Dataset, set_name: str) -> str:
    info = data.sets[set_name]
    return info.stimulus_set.provenance.rule if info.stimulus_set else f"No images: {info.missing_images}"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Iterable[object]) -> str:
        return "| " + " | ".join(" ".join(str(cell).split()).replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(header), line(["---"] * len(header)), *map(line, rows)])
