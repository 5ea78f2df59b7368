"""`make accuracy` holds the README's accuracy figures to floors, on real data and over all folds.

ASC_TEST_DATA holds esc10/, esc50/ and speech_music_background/. ASC_TUT2016 is TUT 2016 as 60-band mel spectrograms.
Words on the command line choose the checks whose names hold them all: `make accuracy ARGS="best esc10"`.
"""

import os
import sys
import tempfile
from pathlib import Path

from asc.evaluation.runs.run_folder import read_json
from benchmarks.processes import CHECKOUT, python

DATA = {  # the variable that names it, its folder there, and its settings
    "esc10": ("ASC_TEST_DATA", "esc10", "data.fold=1,2,3,4,5"),
    "esc50": ("ASC_TEST_DATA", "esc50", "data.fold=1,2,3,4,5"),
    "tut2016": ("ASC_TUT2016", "", "data.fold=1,2,3,4 data.frame_seconds=0.02"),
    "mixtures": ("ASC_TEST_DATA", "speech_music_background", "data=mixtures data.fold=1,2,3"),
}
MODELS = {"tnmf_as": "model=tnmf_as features=modulation"}  # the others go by their names
# In %. Each lies below the README's figure by about what another seed or another processor's rounding can cost.
FLOORS = {
    ("tnmf_as", "esc10"): 83.0,
    ("tnmf_as", "esc50"): 63.5,
    ("tnmf_as", "tut2016"): 82.0,
    ("scratch", "esc10"): 91.5,
    ("scratch", "esc50"): 83.5,
    ("pretrained", "esc10"): 94.5,
    ("pretrained", "esc50"): 89.0,
    ("best", "esc10"): 95.0,
    ("best", "esc50"): 89.0,
    ("best", "tut2016"): 83.5,
    ("cl_bn", "mixtures"): 88.5,
}


def accuracy(model: str, dataset: str) -> float:
    variable, folder, settings = DATA[dataset]
    root = Path(os.environ[variable], folder)
    with tempfile.TemporaryDirectory() as runs:
        overrides = [
            *MODELS.get(model, f"model={model}").split(),
            *settings.split(),
            f"data.root={root}",
            f"output_dir={runs}",
        ]
        python(CHECKOUT / "train.py", "-m", "hydra/launcher=joblib", *overrides, "force=true")
        python(CHECKOUT / "evaluate.py", f"runs={runs}", "fuse=[]")
        (system,) = read_json(Path(runs, "report/report.json"))["systems"]
    return 100 * system["accuracy"]


def main(words: list[str]) -> int:
    """A check that cannot be made fails."""
    results = []
    for (model, dataset), floor in FLOORS.items():
        if set(words) <= {model, dataset}:
            if (variable := DATA[dataset][0]) in os.environ:
                results.append((found := accuracy(model, dataset)) >= floor)
                verdict = f"{found:.1f} %, floor {floor}: {'ok' if results[-1] else 'TOO LOW'}"
            else:
                results.append(False)
                verdict = f"NOT CHECKED: {variable} is not set"
            print(f"{model} on {dataset}: {verdict}", flush=True)
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
