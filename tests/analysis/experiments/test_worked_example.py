import json
import re
import shlex
import shutil
import subprocess

import pandas as pd
import pytest

from attention_mnist.analysis import analyze, export
from benchmarks.made_experiment import GROUP, PATCH, as_dataset, laid_out
from support.analysis import run
from support.data import CHECKOUT
from support.needs import missing

PAGE = (CHECKOUT / "docs" / "design-an-experiment.md").read_text()
BLOCKS = re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL)
NEED_PEOPLE = ("pilot", "launch")
COLUMNS = {"accuracy": "correct", "seconds_to_recognise": "seconds_to_recognise"}  # binary, and skewed
# After the manual's own snippet, its formulas for a mixed design.
MORE_R = """
found <- contest1D(fit, c(0, 1), confint = TRUE)
d <- subset(read.csv("mixed/trials.csv", na.strings = ""), status == "complete")
d <- transform(d, image = stimulus, x = (patch == "large") - 0.5, z = (group != "none") - 0.5)
d$xz <- 2 * d$x * d$z
formulas <- c({formulas})
for (term in 1:3) for (measure in c({measures})) {{
  fit <- lmer(as.formula(paste(measure, formulas[term])), d)
  found <- rbind(found, contest1D(fit, diag(4)[term + 1, ], confint = TRUE))
}}
write.csv(found, "lmer.csv")
"""


@pytest.fixture(scope="module")
def followed(published_file, tmp_path_factory):
    """The folder in which the page was followed, and what each command printed."""
    folder, printed = tmp_path_factory.mktemp("example"), {}
    settings, declared = folder / "patches" / "study.toml", ""
    shutil.copy(published_file, folder / "mnist.json")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for language, code in BLOCKS:
            if language == "toml":
                declared = settings.read_text() + code
            for _, name, *arguments in map(shlex.split, code.splitlines() if language == "sh" else ()):
                if declared:  # the crowd plays short trials, which keeps this quick
                    settings.write_text(
                        declared.replace("episodes = 12", f"episodes = {3 if name == 'simulate' else 12}")
                    )
                if name not in NEED_PEOPLE:
                    printed[name] = run(name, *arguments)
                    assert printed[name].exit_code == 0, printed[name].output
    return folder, printed


def test_the_page_leads_from_init_to_a_report(followed):
    folder, printed = followed
    planned, analysed = (code for language, code in BLOCKS if language == "text")
    assert printed["plan"].stdout.startswith(planned)
    assert analysed.split("\n\n")[1] in printed["analyze"].stdout
    report = (folder / "patches.html").read_text()
    for words in (
        "Differences between levels",
        "4 comparisons were made",
        "We varied patch within participants in random order",
    ):
        assert words in report
    assert "The paper (people)" not in report


def test_lmertest_gives_the_same_intervals(followed):
    if not shutil.which("Rscript"):
        missing("needs R and lmerTest, from Debian's r-cran-lmertest")
    folder, _ = followed
    trials = laid_out([PATCH, GROUP], participants=40)
    trials.loc[trials.sample(frac=0.1, random_state=0).index, "status"] = "timed_out"
    export(as_dataset(trials, [PATCH, GROUP]), folder / "mixed")
    formulas = [each.replace("\\", "") for each in re.findall(r"`(~ x \* z.*?)`", PAGE)]
    more = MORE_R.format(formulas=json.dumps(formulas)[1:-1], measures=json.dumps([*COLUMNS.values()])[1:-1])
    subprocess.run(["Rscript", "-"], input=dict(BLOCKS)["r"] + more, text=True, cwd=folder, check=True)
    theirs = pd.read_csv(folder / "lmer.csv")

    example, mixed = (analyze(folder / name).experiments.all[0] for name in ("tables", "mixed"))
    compared = (
        table[table["measure"].isin(list(COLUMNS))] for table in (mixed.contrasts, mixed.interactions)
    )
    ours = pd.concat([example.contrasts.iloc[[1]], *compared], ignore_index=True)
    width = theirs["upper"] - theirs["lower"]
    assert ((ours["difference"] - theirs["Estimate"]).abs() < 0.02 * width).all()
    # The example's few participants, who differ in every run, leave its degrees of freedom less exact.
    for our_end, their_end in (("low", "lower"), ("high", "upper")):
        gap = (ours[our_end] - theirs[their_end]).abs() / width
        assert gap[1:].max() < 0.02, gap
