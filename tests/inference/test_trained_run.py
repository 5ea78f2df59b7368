import json

import numpy as np
import pytest

import asc
from asc.cli.main import main
from asc.evaluation.predictions import Predictions
from benchmarks.segmentation import accuracies


@pytest.mark.real_data
def test_a_run_on_mixtures_is_reproduced_from_audio_and_segments_better_than_it_scored(real_data, tmp_path):
    data = ["data=mixtures", f"data.root={real_data / 'speech_music_background'}"]
    sizes = ["data.train_minutes=10", "data.test_minutes=8", "model=baseline", "trainer.max_epochs=3"]
    assert main(["train", *data, *sizes, f"output_dir={tmp_path / 'out'}", f"cache_dir={tmp_path}"]) == 0
    (run,) = (tmp_path / "out").glob("baseline*")
    stored = Predictions.load(run / "predictions.csv")
    (clips,) = tmp_path.glob("mixtures/fold1-test-*/")
    found = {
        f"fold1-test/{each.path.name}@{each.onset:.3f}": each for each in asc.load(run).predict_each(clips, blocks=True)
    }
    assert [found[name].label for name in stored.ids] == stored.predicted
    np.testing.assert_allclose(
        [found[name].log_probabilities for name in stored.ids], stored.log_probabilities, atol=1e-3
    )
    assert accuracies(run, tmp_path)[1] >= json.loads((run / "metrics.json").read_bytes())["accuracy"]
