"""A user's own callbacks, optimisers, schedulers, loggers and sweepers."""

import json

import pytest
import torch
import yaml

from asc.models.saved import load_model

SMALL = {
    "model": ["model=tnmf_as", "model.n_components=6", "model.epochs=4"],
    "optimiser": ["model=dnn_cqt", "model.hidden=[8]", "optimiser.epochs=4"],
}


@pytest.fixture
def rates(monkeypatch):
    """The rate of each step of RMSprop."""
    seen, usual = [], torch.optim.RMSprop.step

    def step(self, closure=None):
        seen.append(self.param_groups[0]["lr"])
        return usual(self, closure)

    monkeypatch.setattr(torch.optim.RMSprop, "step", step)
    return seen


@pytest.mark.parametrize("group", SMALL)
def test_an_own_optimiser_and_scheduler_take_the_steps(train, noisy, rates, group):
    own = "algorithm._target_=torch.optim.RMSprop rate=0.008 scheduler._target_=torch.optim.lr_scheduler.StepLR"
    own += " scheduler.step_size=1 scheduler.gamma=0.5"
    result = train(*noisy, *SMALL[group], *(f"{group}.{each}" for each in own.split()))
    assert (rates, result.err) == ([0.008, 0.004, 0.002, 0.001], "")
    if group == "model":
        atoms = load_model(result.runs[0]).members[0].classifier.dictionary_atoms()
        assert (atoms.min() >= 0, atoms.norm(dim=1).tolist()) == (True, pytest.approx([1] * 6))


def test_a_one_cycle_schedule_is_given_the_number_of_steps(train, noisy, rates):
    cycle = "optimiser.scheduler={_target_:torch.optim.lr_scheduler.OneCycleLR,max_lr:0.1,pct_start:0.5}"
    train(*noisy, *SMALL["optimiser"], "optimiser.algorithm._target_=torch.optim.RMSprop", cycle)
    assert (rates.index(max(rates)), max(rates), len(rates)) == (1, 0.1, 4)


def test_a_plateau_schedule_is_given_validation(train, noisy, rates):
    plateau = "optimiser.scheduler={_target_:torch.optim.lr_scheduler.ReduceLROnPlateau,patience:0,threshold:0.9}"
    (run,) = train(*noisy, *SMALL["optimiser"], "optimiser.algorithm._target_=torch.optim.RMSprop", plateau).runs
    assert json.loads((run / "run.json").read_text())["n_held_out"] == 6
    assert rates == pytest.approx([6e-4, 6e-4, 6e-5, 6e-6])


def test_lightnings_own_callbacks_work_and_hold_nothing_out(train, noisy, curves):
    own = {"a": "ModelCheckpoint", "b": "LearningRateMonitor", "c": "TQDMProgressBar"}
    result = train(
        *noisy, *SMALL["model"], *(f"callbacks.{k}._target_=lightning.pytorch.callbacks.{v}" for k, v in own.items())
    )
    (run,) = result.runs
    assert json.loads((run / "run.json").read_text())["n_held_out"] == 0
    assert [path.parent for path in run.rglob("*.ckpt")] == [run / "checkpoints/tnmf"]
    assert sum("lr-SGD" in row for row in curves(run)) == 4


def test_editing_an_own_optimiser_makes_a_new_run(train, noisy, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for count in (1, 2):
        (tmp_path / "own_sgd.py").write_text(f"import torch\nclass Own(torch.optim.SGD):\n    factor = {count}\n")
        assert len(train(*noisy, *SMALL["model"], "model.algorithm._target_=own_sgd.Own").runs) == count


def test_tensorboard_gets_the_curves(train, noisy, curves):
    reader = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    (run,) = train(*noisy, *SMALL["model"], "logger=tensorboard", "data.validation=true").runs
    events = reader.EventAccumulator(str(run / "curves/tensorboard/version_0")).Reload()
    expected = [row["tnmf/val_loss"] for row in curves(run)]
    assert [each.value for each in events.Scalars("tnmf/val_loss")] == pytest.approx(expected)


def test_an_optuna_search_finds_the_best_validation_score(train, noisy, tmp_path):
    pytest.importorskip("optuna")
    search = ["-m", "hydra/sweeper=optuna", *noisy, *SMALL["model"], "model.nu=tag(log,interval(0.0001,10))"]
    search += ["hydra.sweeper.n_trials=4"]
    refused = train(*search)
    assert (refused.status, refused.runs, "data.validation=true" in refused.err) == (1, [], True)
    result = train(*search, "data.validation=true")
    scores = [json.loads((run / "metrics.json").read_text())["accuracy"] for run in result.runs]
    (found,) = tmp_path.glob("runs/.sweeps/*/optimization_results.yaml")
    assert (len(scores), yaml.safe_load(found.read_text())["best_value"]) == (4, max(scores))
    assert "Best value" in result.out + result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("callbacks.a=1", "callbacks.a._target_="),
        ("callbacks.a._target_=no.Such", "no.Such"),
        ("callbacks.a._target_=torch.nn.ReLU", "must be a Callback"),
        ("callbacks=early_stopping callbacks.early_stopping.patients=1", "patients"),
        ("callbacks=early_stopping callbacks.early_stopping.monitor=val_f1", "val_f1"),
        ("callbacks.a._target_=lightning.pytorch.callbacks.EarlyStopping callbacks.a.monitor=f1", "f1"),
        ("model.algorithm._target_=torch.optim.Adam model.algorithm.beta=1", "Did you mean model.algorithm.betas?"),
        ("model.algorithm._target_=torch.optim.Adam model.algorithm.eps=-1", "epsilon"),
        ("model.scheduler._target_=torch.optim.lr_scheduler.StepLR", "step_size"),
        ("model=dnn_cqt optimiser._target_=torch.optim.Adam", "optimiser.algorithm"),
        ("checkpoint_seconds=-1", "checkpoint_seconds"),
        ("data.validation=true trainer.val_check_interval=100", "val_check_interval"),
        ("task=sing", "classify"),
    ],
)
def test_a_mistake_gets_one_message(train, noisy, arguments, message):
    result = train(*noisy, "model.n_components=2", *arguments.split())
    assert (result.status, result.runs) == (1, [])
    assert message in result.err.splitlines()[-1]
