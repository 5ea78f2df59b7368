"""The GPU path, on a simulated device and, where there is one, on a real GPU."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import asc
from asc.cli.main import main
from asc.evaluation.predictions import Predictions
from asc.training.job import Job
from asc.training.trainer.devices import gpu_works
from asc.training.trainer.settings import TrainerSettings

SIMULATOR = Path(__file__).with_name("simulated_gpu.py")
WITHOUT_CHANCE = {  # these draw no random numbers on the device
    "tnmf_as": "model=tnmf_as",
    "exact": "model=tnmf model.solver=exact features=mel",
    "nmf": "model=nmf model.l1=0 features=modulation",
    "svm": "model=svm model.landmarks=16",
    "ridge": "model=pretrained features=mel model.steadiness=0",
    "libsvm": "model=svm model.svm=exact",
}
RECIPES = WITHOUT_CHANCE | {
    "dnn_m": "model=dnn_m optimiser.mixup=0.4",
    "joint": "model=dnn_nmf model.joint=true",
    "baseline": "model=baseline",
    "longer": "model=baseline trainer.max_epochs=12",
    "cnn": "model=cnn model.width=4",
    "encoder": "model=pretrained features.encoder=ENCODER calibrate=true",
    "cl_bn": "model=cl_bn features=fbank_conventional",
    "ae_bn": "model=ae_bn model.paper=true",
    "mlp": "model=mlp calibrate=true",
}
DETECTORS = {
    "crnn": "model=cnn model.width=4 model.networks=1 calibrate=false trainer.max_steps=2",
    "nmf_detector": "model=tnmf_as model.nmf_rounds=1 trainer.max_steps=2",
    "svm_detector": "model=svm features=fbank model.landmarks=16 model.frames=500 calibrate=false",
}
ALL = RECIPES | {name: f"task=detect {keys}" for name, keys in DETECTORS.items()} | {"tagger": "task=tag model=nmf"}


@pytest.fixture(scope="module")
def tones(tmp_path_factory, write_tones, tiny_encoder):
    folder = tmp_path_factory.mktemp("data")
    shutil.copytree(tiny_encoder(), folder / "encoder")
    return write_tones(folder / "tones", {"a": 4, "b": 4}, seconds=1.3)


def arguments(tones, folder, name):
    paths = [f"data.root={tones}", f"cache_dir={folder / 'cache'}", f"output_dir={folder / name}"]
    own = [each.replace("ENCODER", str(tones.with_name("encoder"))) for each in ALL[name].split()]
    return [*paths, "model.n_components=8", "trainer.max_epochs=2", *own]


@pytest.fixture(scope="module")
def simulated(tones, tmp_path_factory):
    """The runs' folder, and each recipe's counts of operations and of values moved."""
    folder = tmp_path_factory.mktemp("simulated")
    lines = "\n".join(shlex.join(arguments(tones, folder, name)) for name in ALL)
    done = subprocess.run([sys.executable, SIMULATOR], input=lines, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder, dict(zip(ALL, map(json.loads, done.stdout.splitlines()), strict=True))


@pytest.fixture(scope="module", params=["simulated", "cuda"])
def runs(request, tones, tmp_path_factory):
    if request.param == "simulated":
        return request.getfixturevalue("simulated")[0]
    if not torch.cuda.is_available():
        pytest.skip("torch finds no CUDA GPU")
    folder = tmp_path_factory.mktemp("cuda")
    for name in ALL:
        assert main(["train", *arguments(tones, folder, name), "trainer.accelerator=auto"]) == 0
    return folder


def predictions(folder):
    (path,) = folder.glob("*/predictions.csv")
    return Predictions.load(path)


@pytest.mark.parametrize("name", RECIPES)
def test_a_model_from_the_device_predicts_the_same_without_it(runs, tones, name):
    scored = predictions(runs / name)
    found = asc.load(runs / name).predict([tones / each for each in scored.ids])
    for prediction, expected in zip(found, scored.log_probabilities, strict=True):
        assert prediction.log_probabilities == pytest.approx(expected, abs=0.01, rel=0.01)


@pytest.mark.parametrize("name", DETECTORS)
def test_a_detector_from_the_device_finds_the_same_without_it(runs, tones, name):
    (path,) = (runs / name).glob("*/events.csv")
    model, rows = asc.load(runs / name), [row.split(",") for row in path.read_text().splitlines()[1:]]
    assert model.module(torch.randn(1, 16000)).isfinite().all()
    for file, onset, _, label, probability in rows:
        (event,) = (each for each in model.detect(file) if (each.label, each.onset) == (label, float(onset)))
        assert event.probability == pytest.approx(float(probability), abs=0.01)


@pytest.mark.parametrize("name", WITHOUT_CHANCE)
def test_the_device_learns_what_the_cpu_does(runs, tones, tmp_path, name):
    assert main(["train", *arguments(tones, tmp_path, name)]) == 0
    # Rounding moves the logarithm of a tiny probability far.
    found, expected = (np.maximum(predictions(each / name).log_probabilities, -8) for each in (runs, tmp_path))
    assert found == pytest.approx(expected, abs=0.05, rel=0.05)


@pytest.mark.parametrize(
    ("name", "stage"),
    [("tnmf_as", "features"), ("tnmf_as", "nmf"), ("tnmf_as", "tnmf"), ("cnn", "network"), ("svm", "svm")],
)
def test_a_stage_computes_on_the_device(simulated, name, stage):
    assert simulated[1][name][f"{stage} operations"] > 100


def test_the_slices_stay_on_the_device(simulated):
    """An epoch moves little more than the order of its rows, which is a 40th of their values."""
    counts, n_rows = simulated[1], 6 * 65
    an_epoch = (counts["longer"]["network moved"] - counts["baseline"]["network moved"]) / 10
    assert n_rows <= an_epoch < 5 * n_rows  # the weights of the narrowband copies move too


@pytest.fixture
def gpus(monkeypatch):
    """Simulates a machine with these GPUs: for each, whether torch has kernels for it."""
    usual = torch.ones

    def install(has_kernels):
        def ones(*size, device=None, **rest):
            if getattr(device, "type", "") == "cuda" and not has_kernels[device.index]:
                raise torch.AcceleratorError("CUDA error: no kernel image is available for execution\nOn debugging...")
            return usual(*size, **rest)

        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(has_kernels))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(has_kernels))
        monkeypatch.setattr(torch, "ones", ones)
        gpu_works.cache_clear()

    yield install
    gpu_works.cache_clear()


@pytest.mark.parametrize(("accelerator", "status"), [("auto", 0), ("gpu", 1)])
def test_a_gpu_without_kernels_is_named_and_not_used(gpus, train, tones, accelerator, status):
    gpus([False])
    result = train(f"data.root={tones}", "model=svm", f"trainer.accelerator={accelerator}")
    why, *error = result.err.splitlines()
    assert (result.status, len(result.runs)) == (status, 1 - status)
    assert why.startswith("GPU 0 is not used")
    assert "no kernel image" in why
    assert ["trainer.accelerator=cpu" in line for line in error] == [True] * status


@pytest.mark.parametrize(
    ("accelerator", "has_kernels", "expected"),
    [
        ("auto", [True, True], ["cuda:0", "cuda:1", "cuda:0"]),
        ("gpu", [False, True], ["cuda:1"] * 3),
        ("auto", [], ["cpu"] * 3),
        ("cpu", [True, True], ["cpu"] * 3),
    ],
)
def test_a_sweeps_jobs_take_the_gpus_in_turn(gpus, tmp_path, accelerator, has_kernels, expected):
    gpus(has_kernels)
    jobs = [Job(0, TrainerSettings(accelerator), tmp_path, number=number) for number in range(3)]
    assert [str(job.device) for job in jobs] == expected


def test_a_full_gpu_gets_one_message(train, tones, monkeypatch):
    def fail(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr("asc.training.datamodule.FeatureStore.load", fail)
    result = train(f"data.root={tones}")
    assert (result.status, "trainer.accelerator=cpu" in result.err) == (1, True)
