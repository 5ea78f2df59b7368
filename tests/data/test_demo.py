import numpy as np
import pytest
import soundfile
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from asc.data.synthetic.demo import write_demo


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return write_demo(tmp_path_factory.mktemp("cache"))


def rows(path):
    return [line.split("\t") for line in path.read_text().splitlines()]


def test_four_folds_test_every_clip_once_at_unheard_locations(demo):
    meta = {name: (scene, location) for name, scene, location in rows(demo / "meta.txt")}
    assert set(meta) == {f"audio/{path.name}" for path in (demo / "audio").iterdir()}
    tested = []
    for fold in (1, 2, 3, 4):
        train, evaluate, test = (
            rows(demo / f"evaluation_setup/fold{fold}_{part}.txt") for part in ("train", "evaluate", "test")
        )
        assert test == [[name] for name, _ in evaluate]
        assert sorted(train + evaluate) == sorted([name, scene] for name, (scene, _) in meta.items())
        assert not {meta[name][1] for name, _ in train} & {meta[name][1] for name, _ in evaluate}
        tested += [name for (name,) in test]
    assert sorted(tested) == sorted(meta)


def test_clips_are_true_stereo_without_clipping(demo):
    paths = sorted((demo / "audio").iterdir())
    assert sum(path.stat().st_size for path in paths) < 300e6
    for path in paths[::17]:
        samples, rate = soundfile.read(path)
        assert (rate, samples.shape) == (44100, (4 * 44100, 2))
        assert 0.05 < np.abs(samples).max() < 0.9
        assert abs(np.corrcoef(samples.T)[0, 1]) < 0.95


def test_a_linear_classifier_is_good_but_not_perfect(demo):
    meta = rows(demo / "meta.txt")
    edges = np.unique(np.geomspace(1, 1000, 60).astype(int))

    def slices(name):
        samples = soundfile.read(demo / name, dtype="float32")[0] @ np.ones(2, np.float32)
        magnitudes = np.abs(np.fft.rfft(samples.reshape(8, 10, 2205) * np.hanning(2205).astype(np.float32)))
        return np.sqrt(np.add.reduceat(magnitudes.mean(1), edges, axis=1) / np.abs(samples).max())

    features = np.stack([slices(name) for name, _, _ in meta])
    labels = np.array([scene for _, scene, _ in meta])
    held = np.isin([name for name, _, _ in meta], rows(demo / "evaluation_setup/fold1_test.txt"))
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=500))
    model.fit(np.concatenate(features[~held]), labels[~held].repeat(8))
    predicted = [model.classes_[model.predict_log_proba(clip).mean(0).argmax()] for clip in features[held]]
    assert 0.6 < np.mean(predicted == labels[held]) < 0.92
