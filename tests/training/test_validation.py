import json
import shutil
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from lightning import Callback, LightningModule

from asc.cli.config.hydra_app import run_hydra
from asc.cli.main import main
from asc.cli.train import train as job
from asc.evaluation.predictions import Predictions
from asc.models.networks import Network
from asc.models.saved import load_model
from asc.training.supervised import Optimiser, Supervised

MODELS = {
    "tnmf_as": ("tnmf", "model.n_components=6"),
    "nmf": ("classifier", "model.n_components=6"),
    "dnn_m": ("network", "model.n_components=6 model.hidden=[8]"),
    "cnn": ("network", "model.width=2"),
    "mlp": ("network", "features=fbank model.context=2"),
}


def stored(run, name="metrics.json"):
    return json.loads((run / name).read_text())


def weights(run):
    return load_model(run).members[0].classifier.state_dict()


@pytest.mark.parametrize("blocks", ["null", "1.0"])
@pytest.mark.parametrize("model", MODELS)
def test_the_last_validation_is_the_runs_score(train, noisy, curves, model, blocks):
    stage, settings = MODELS[model]
    common = [*noisy, f"model={model}", *settings.split(), "trainer.max_epochs=2", f"data.decision_seconds={blocks}"]
    (run,) = train(*common, "data.validation=true").runs
    rows, metrics = curves(run), stored(run)
    assert [row["epoch"] for row in rows] == ([1] if model == "nmf" else [1, 2])
    assert rows[-1][f"{stage}/val_accuracy"] == pytest.approx(metrics["accuracy"])
    assert rows[-1][f"{stage}/val_loss"] == pytest.approx(metrics["log_loss"], abs=1e-4)


def test_validating_does_not_change_what_is_learned(train, noisy):
    common = [*noisy, "model=dnn_cqt", "model.hidden=[8]", "optimiser.epochs=3", "data.validation=true"]
    (validated,), (blind,) = train(*common).runs, train(*common, "trainer.limit_val_batches=0", output="blind").runs
    torch.testing.assert_close(weights(validated), weights(blind), atol=0, rtol=0)


@pytest.mark.parametrize("model", ["tnmf_as", "dnn_m"])
def test_early_stopping_holds_out_a_fifth_keeps_the_best_and_tests_as_usual(train, noisy, curves, model):
    stage, settings = MODELS[model]
    common = [*noisy, f"model={model}", *settings.split(), "trainer.max_epochs=60", "model.nu=1000"]
    stopping = [
        "callbacks=early_stopping",
        "callbacks.early_stopping.patience=2",
        "callbacks.early_stopping.min_delta=0.05",
    ]
    (plain,), (stopped,) = train(*common).runs, train(*common, *stopping, output="stopped").runs
    assert Predictions.load(plain / "predictions.csv").ids == Predictions.load(stopped / "predictions.csv").ids
    assert [stored(run, "run.json")["n_train"] for run in (plain, stopped)] == [24, 18]
    assert len(curves(stopped)) < len(curves(plain)) == 60
    # With data.validation=true the same fifth is the scored one.
    (scored,) = train(*common, *stopping, "data.validation=true", output="scored").runs
    torch.testing.assert_close(weights(scored), weights(stopped))
    assert stored(scored)["log_loss"] == pytest.approx(
        min(row[f"{stage}/val_loss"] for row in curves(scored)), abs=1e-4
    )
    assert stored(stopped, "run.json")["validation_accuracy"] == stored(scored)["accuracy"]


def test_the_best_weights_need_not_be_the_last(train, noisy, curves):
    worst = ["callbacks=early_stopping", "callbacks.early_stopping.mode=max", "data.validation=true"]
    (run,) = train(*noisy, "model=dnn_cqt", "optimiser.epochs=20", *worst).runs
    losses = [row["network/val_loss"] for row in curves(run)]
    assert stored(run)["log_loss"] == pytest.approx(max(losses), abs=1e-4) != losses[-1]


def test_an_autoencoder_stops_on_its_own_loss(train, noisy, curves):
    common = [*noisy, "model=ae_bn", "optimiser.epochs=2", "callbacks=early_stopping"]
    (run,) = train(*common).runs
    assert curves(run)[-1].keys() == {"epoch", "step", "network/loss", "network/val_loss"}
    result = train(*common, "callbacks.early_stopping.monitor=val_accuracy")
    assert (result.status, "monitors val_accuracy" in result.err) == (1, True)


def test_a_stopped_system_stands_beside_a_plain_one_in_the_report_with_its_curves(train, noisy, tmp_path, curves):
    runs = train("-m", *noisy, "model.n_components=6", "trainer.max_epochs=3", "callbacks=none,early_stopping").runs
    assert main(["evaluate", f"runs={tmp_path / 'runs'}", "fuse=[]"]) == 0
    plain, stopped = stored(tmp_path / "runs/report", "report.json")["systems"]
    (run,) = [run for run in runs if [run.name] == stopped["runs"]]
    assert (plain["name"], plain["curves"], stopped["name"]) == ("tnmf_as", [], "tnmf_as early_stopping")
    found = {curve["name"]: curve["validation"] for curve in stopped["curves"]}
    np.testing.assert_allclose(found["tnmf/loss"], [(row["epoch"], row["tnmf/val_loss"]) for row in curves(run)])
    assert (tmp_path / "runs/report/report.html").read_text().count('class="validation"') == 2


@pytest.mark.parametrize("settings", ["data.validation=true", "callbacks=early_stopping", "seed=0"])
def test_a_job_returns_its_validation_score_and_never_a_test_score(noisy, tmp_path, settings):
    returned = []
    arguments = [
        *noisy,
        "model=tnmf",
        "model.n_components=2",
        f"cache_dir={tmp_path}",
        f"output_dir={tmp_path}",
        settings,
    ]
    for _ in ("trained", "found finished"):
        run_hydra("train", lambda config: returned.append(job(config, 0.0, [])), arguments)
    (run,) = tmp_path.glob("tnmf-*")
    assert returned == [None if settings == "seed=0" else stored(run, "run.json")["validation_accuracy"]] * 2


class Listener(Callback):
    def __init__(self, path):
        self.path = path

    def on_validation_end(self, trainer, module):
        with open(self.path, "a") as stream:  # noqa: PTH123
            print(float(trainer.callback_metrics["val_loss"]), file=stream)


def test_a_users_callback_that_has_validation_hooks_is_given_validation(train, noisy, curves, tmp_path):
    own = [f"callbacks.mine._target_={__name__}.Listener", f"callbacks.mine.path={tmp_path / 'heard'}"]
    (run,) = train(*noisy, "model.n_components=6", "trainer.max_epochs=2", *own).runs
    assert np.loadtxt(tmp_path / "heard") == pytest.approx([row["tnmf/val_loss"] for row in curves(run)])


def test_the_best_weights_may_go_by_the_training_loss(train, noisy):
    common = [*noisy, "model=dnn_cqt", "model.dropout=0", "optimiser=sgd", "optimiser.batch_size=100"]
    worst = ["callbacks=early_stopping", *(f"callbacks.early_stopping.{x}" for x in ("monitor=train_loss", "mode=max"))]
    (kept,), (first,) = train(*common, *worst).runs, train(*common, "optimiser.epochs=1", output="first").runs
    torch.testing.assert_close(weights(kept), weights(first))


def test_a_model_without_epochs_holds_nothing_out_for_callbacks(train, noisy):
    result = train(*noisy, "model=nmf", "model.n_components=2", "callbacks=early_stopping")
    assert (stored(result.runs[0], "run.json")["n_train"], result.err) == (
        24,
        "nmf has no epochs for callbacks: ignored.\n",
    )


def test_a_shared_network_is_trained_again_when_only_the_validation_clips_change(train, noisy, tmp_path):
    root = shutil.copytree(noisy[0].partition("=")[2], tmp_path / "data")
    command = [*noisy, f"data.root={root}", "model=mlp", "features=fbank", "optimiser.epochs=2", "data.validation=true"]
    (first,) = train(*command).runs
    changed = root / Predictions.load(first / "predictions.csv").ids[0]
    np.save(changed, np.load(changed) ** 2)
    (second,) = train(*command, output="again").runs
    assert (second / "curves/metrics.csv").exists()


class Regression(Supervised):
    def scores(self, batch):
        return {"loss": (self.network(batch.rows)[:, 0] - batch.labels).square().mean()}


class Plain(LightningModule):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def training_step(self, batch):
        rows, labels, _ = batch
        return {"loss": (self.network(rows)[:, 0] - labels).square().mean()}

    def validation_step(self, batch):
        self.log("val_loss", self.training_step(batch)["loss"], logger=False)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 1e-9)


@dataclass(frozen=True)
class RegressionRecipe:
    plain: bool

    def fit(self, data, job):
        network = torch.nn.Linear(data.n_features, 1)
        torch.nn.init.zeros_(network.weight), torch.nn.init.zeros_(network.bias)
        if self.plain:
            job.fit("own", Plain(network), data.batched(32), 1)
        else:
            Regression(network, Optimiser("sgd", 1e-9, 1, 32)).fit("own", data, job)
        return Network(data.n_features, 3, [], 0.0, 0)


@pytest.mark.parametrize("plain", [False, True])
def test_a_plug_ins_own_loss_is_validated(train, noisy, curves, tmp_path, plain):
    (tmp_path / "conf/model").mkdir(parents=True)
    (tmp_path / "conf/model/own.yaml").write_text(
        f"{{_target_: {__name__}.RegressionRecipe, name: own, plain: {plain}}}"
    )
    (run,) = train("--config-dir", str(tmp_path / "conf"), *noisy, "model=own", "data.validation=true").runs
    assert curves(run)[-1]["own/val_loss"] == pytest.approx((0 + 1 + 4) / 3)
