import json
import re
import shutil
import subprocess

import pandas as pd

from attention_mnist.analysis import analyze, export
from benchmarks.made_experiment import GROUP, PATCH, as_dataset, laid_out
from support.data import CHECKOUT
from support.needs import missing

PAGE = (CHECKOUT / "docs" / "design-an-experiment.md").read_text()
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


def test_the_manuals_r_code_gives_the_same_intervals(tmp_path):
    if not shutil.which("Rscript"):
        missing("needs R and lmerTest, from Debian's r-cran-lmertest")
    for name, factors in (("tables", [PATCH]), ("mixed", [PATCH, GROUP])):
        trials = laid_out(factors, participants=40)
        trials.loc[trials.sample(frac=0.1, random_state=0).index, "status"] = "timed_out"
        export(as_dataset(trials, factors), tmp_path / name)
    snippet, formulas = re.search(r"```r\n(.*?)```", PAGE, re.DOTALL)[1], re.findall(r"`(~ .*?)`", PAGE)
    more = MORE_R.format(formulas=json.dumps(formulas)[1:-1], measures=json.dumps([*COLUMNS.values()])[1:-1])
    subprocess.run(["Rscript", "-"], input=snippet + more, text=True, cwd=tmp_path, check=True)
    theirs = pd.read_csv(tmp_path / "lmer.csv")

    example, mixed = (analyze(tmp_path / name).experiments.all[0] for name in ("tables", "mixed"))
    compared = (
        table[table["measure"].isin(list(COLUMNS))] for table in (mixed.contrasts, mixed.interactions)
    )
    ours = pd.concat([example.contrasts.iloc[[1]], *compared], ignore_index=True)
    for our_name, their_name in (("difference", "Estimate"), ("low", "lower"), ("high", "upper")):
        gap = (ours[our_name] - theirs[their_name]).abs() / (theirs["upper"] - theirs["lower"])
        assert (gap < 0.02).all(), gap
