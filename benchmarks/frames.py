"""The five-class corpus and the default `cl_bn` recipe, for the SVM's and the network's benchmarks."""

import os
from functools import cache
from pathlib import Path

from hydra import compose, initialize_config_dir

from asc.cli.config.build import as_path, build, open_dataset, primitives, settled_features
from asc.cli.config.hydra_app import CONF
from asc.features.extractor import Extractor
from asc.training.bottleneck import BottleneckRecipe
from asc.training.datamodule import SliceDataModule
from asc.training.job import Job
from asc.training.trainer.settings import TrainerSettings


@cache
def corpus() -> tuple[SliceDataModule, BottleneckRecipe, Job, str]:
    """Fold 1, from the sources beneath ASC_TEST_DATA or else synthetic ones, and a note that says which."""
    with initialize_config_dir(str(CONF), version_base="1.3"):
        config = primitives(compose("train", ["model=cl_bn", "data=mixtures"]))
    if real := os.environ.get("ASC_TEST_DATA"):
        config["data"]["root"] = Path(real, "speech_music_background")
    cache_dir = as_path(config["cache_dir"])
    dataset = open_dataset(config["data"], cache_dir)
    data = SliceDataModule(
        dataset.split(1),
        dataset.classes,
        Extractor(build("features", settled_features(config["features"], paper=True))),
        cache_dir,
    )
    data.setup()
    recipe = build("model", config["model"], ["name"], optimiser=build("optimiser", config["optimiser"]))
    job = Job(0, TrainerSettings(), cache_dir, fingerprint="benchmark", not_before=float("inf"))
    return data, recipe, job, f"{len(data.train):,} frames of {'real' if real else 'synthetic'} sources"
