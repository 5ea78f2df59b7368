import json

import numpy as np
import pytest
import soundfile

from asc.cli.main import main
from asc.inference.figure3 import feature_figure
from asc.models.saved import load_model


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Tables 1 and 2, trained for one step on a few tones."""
    folder = tmp_path_factory.mktemp("tables")
    for name, hertz in [("low", 200), ("high", 3000)]:
        (folder / "tones" / name).mkdir(parents=True)
        for number in range(2):
            tone = 0.1 * np.sin(2 * np.pi * (hertz + 10 * number) * np.arange(24_000) / 16_000)
            soundfile.write(folder / "tones" / name / f"{name}{number}.wav", tone, 16_000)
    paths = [f"data.root={folder / 'tones'}", f"output_dir={folder / 'runs'}", f"cache_dir={folder / 'cache'}"]
    for table in (1, 2):
        assert (
            main(["train", f"experiment=bottleneck_table{table}", "data.fold=1", "trainer.max_epochs=1", *paths]) == 0
        )
    return folder


def test_the_tables_report_their_five_systems(folder):
    assert len(json.loads((folder / "runs/report/report.json").read_text())["systems"]) == 5


def test_a_panel_holds_a_second_of_each_models_features(folder, capsys):
    runs = [next(folder.glob(f"runs/{name}-*")) for name in ("svm", "ae_bn", "cl_bn")]
    clips = sorted(folder.glob("tones/*/*0.wav"))
    figure = feature_figure([load_model(run).members[0] for run in runs], clips)
    panels = [axes.images[0].get_array() for axes in figure.axes if axes.images]
    assert [panel.shape for panel in panels] == [(50, 32)] * 2 + [(40, 32)] * 2 + [(50, 32)] * 2
    assert not np.allclose(panels[0], panels[1])

    arguments = ["figure3", *map(str, runs + clips), "-o", str(folder / "figure.png")]
    assert main(arguments) == 0
    assert (folder / "figure.png").read_bytes().startswith(b"\x89PNG")
    assert (main(arguments), "exists" in capsys.readouterr().err) == (1, True)
    assert main(["figure3", str(next(folder.glob("runs/mlp-*"))), *arguments[4:], "--force"]) == 1
    assert "has no SVM" in capsys.readouterr().err
