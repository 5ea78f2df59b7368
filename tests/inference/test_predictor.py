import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import torch

import asc
import asc.features.slices
from asc.data.recording import Recording
from asc.errors import UserError
from asc.evaluation.scoring import predict_recordings
from asc.features.cqt import CQT
from asc.features.extractor import Extractor
from asc.features.fbank import FBank
from asc.inference.predictor import Predictor
from asc.models.model import Model
from asc.models.networks import Network
from asc.models.nmf import NMFClassifier
from asc.models.saved import save_model
from asc.store.features import FeatureStore
from asc.windows import AudioBatch


def noise(seconds, channels=1, seed=0):
    """Its level wanders, so that windows differ."""
    random = np.random.default_rng(seed)
    samples = random.normal(0, 0.1, (round(seconds * 8000), channels))
    return samples * np.repeat(random.random((len(samples) // 1000 + 1, 1)) ** 3, 1000, axis=0)[: len(samples)]


@pytest.fixture(scope="module")
def framed(model):
    """32 ms slices among their neighbours, with the classes in another order."""
    torch.manual_seed(0)
    network = Network(40, 3, [8], 0.0, context=5).eval()
    return replace(model, classifier=network, extractor=Extractor(FBank()), n_features=40, classes=model.classes[::-1])


@pytest.fixture(params=[1, 3])
def threads(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield request.param
    assert torch.get_num_threads() == request.param
    torch.set_num_threads(before)


@pytest.mark.parametrize("blocks", [False, True])
@pytest.mark.parametrize("kind", ["mono", "stereo", "framed"])
def test_predictions_equal_those_of_training(model, framed, write, monkeypatch, tmp_path, threads, kind, blocks):
    monkeypatch.setattr(asc.features.slices, "CHUNK_ROWS", 70)
    model = framed if kind == "framed" else replace(model, extractor=replace(model.extractor, channels=kind))
    shapes = [(0.001, 1), (5.2, 2), (77.0, 2), (3.0, 6), (1.0, 1)]
    paths = [write(f"{number}.wav", noise(*shape, seed=number)) for number, shape in enumerate(shapes)]
    recordings = [Recording(path.name, path, None, "") for path in paths]
    slices, _ = FeatureStore(model.extractor, tmp_path / "cache").load(recordings)
    expected, *_ = predict_recordings(Model([model]), [slices], recordings, 1.5 if blocks else None)
    found = list(Predictor(Model([model])).predict_each(paths, blocks=blocks))
    assert [each.path.name + f"@{each.onset:.3f}" * blocks for each in found] == expected.ids
    assert [each.label for each in found] == expected.predicted
    np.testing.assert_allclose([each.log_probabilities for each in found], expected.log_probabilities, atol=1e-4)


def test_a_clip_is_the_mean_of_its_slices_over_the_temperature(model):
    samples = noise(3).T.astype(np.float32)
    scores = model.classifier(model.extractor(AudioBatch(samples[None], 8000))[0][0][0]).detach()
    found = Predictor(Model([model])).predict(samples, 8000)
    np.testing.assert_allclose(found.log_probabilities, (scores.mean(0) / 1.3).log_softmax(0), atol=1e-5)
    assert found.probability == pytest.approx(max(found.probabilities.values()))


def test_a_fusion_aligns_classes_and_shares_slices(model, framed, monkeypatch):
    members, samples = [model, framed, replace(model, temperature=3.0)], noise(3)
    alone = [Predictor(Model([member])).predict(samples, 8000).probabilities for member in members]
    expected = np.exp([np.mean([np.log(each[name]) for each in alone]) for name in model.classes])
    calls, transform = [], Extractor.prepare
    monkeypatch.setattr(Extractor, "prepare", lambda *arguments: calls.append(1) or transform(*arguments))
    found = Predictor(Model(members)).predict(samples, 8000)
    np.testing.assert_allclose(np.exp(found.log_probabilities), expected / expected.sum(), rtol=1e-5)
    assert len(calls) == 2


def test_models_that_do_not_fit_together_are_refused(model, spectrogram_model, framed):
    with pytest.raises(UserError, match=r"only one of them knows .*other"):
        Predictor(Model([model, replace(model, classes=[*model.classes[:2], "other"])]))
    with pytest.raises(UserError, match="frame_seconds"):
        Predictor(Model([model, spectrogram_model]))
    with pytest.raises(UserError, match="decision_seconds"):
        Predictor(Model([replace(model, decision_seconds=None)])).predict_each([], blocks=True)
    with pytest.raises(UserError, match="slices differ"):
        Predictor(Model([model, framed])).embed(noise(1), 8000)
    with pytest.raises(UserError, match="learns no features"):
        Predictor(Model([framed])).embed(noise(1), 8000)


def test_a_folder_stands_for_its_runs(model, tmp_path):
    for name in ("a", "deeper/b"):
        save_model(Model([model]), tmp_path / name / "model.pt")
    assert len(asc.load([tmp_path, str(tmp_path / "a")]).module.members) == 2
    assert asc.load(tmp_path / "a" / "model.pt").classes == model.classes


def test_a_file_of_several_members_weighs_as_one_model(model, framed, tmp_path):
    paths, samples = [tmp_path / "several.pt", tmp_path / "one.pt"], noise(3)
    save_model(Model([model, replace(model, temperature=0.5), framed]), paths[0])
    save_model(Model([replace(model, classes=model.classes[::-1])]), paths[1])
    alone = [asc.load(path).predict(samples, 8000).probabilities for path in paths]
    expected = np.sqrt([alone[0][name] * alone[1][name] for name in model.classes])
    found = asc.load(paths).predict(samples, 8000)
    np.testing.assert_allclose(np.exp(found.log_probabilities), expected / expected.sum(), rtol=1e-5)


def test_arrays_and_tensors_give_the_files_result(framed, write):
    integers = (noise(2, channels=2) * 2**15).astype(np.int16) // 256 * 256
    floats = (integers / 2**15).astype(np.float32)
    predictor = Predictor(Model([framed]))  # it does not normalise, so a wrong scale would show
    expected = predictor.predict(write("a.wav", integers)).log_probabilities
    unsigned, wide = (integers // 256 + 128).astype(np.uint8), integers.astype(">i4") * 2**16
    tensor = torch.tensor(floats.T, requires_grad=True)
    for found in predictor.predict([integers, floats.T, floats.mean(1, dtype=float), unsigned, wide, tensor], 8000):
        np.testing.assert_allclose(found.log_probabilities, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("audio", "rate", "cause"),
    [
        (np.zeros(100), None, "sample_rate="),
        (np.zeros(100), 16, "16 Hz"),
        (np.zeros(0), 8000, "shape"),
        (np.zeros((2, 2, 100)), 8000, "shape"),
        (np.zeros((200, 300)), 8000, "200 channels"),
        (np.arange(100), 8000, "int64"),
        (np.full(100, np.nan), 8000, "NaN"),
        (np.full(100, np.inf, np.float16), 8000, "infinite"),
        ([0.1, 0.2], 8000, "float is not audio"),
    ],
)
def test_bad_arrays_are_named(model, audio, rate, cause):
    with pytest.raises(UserError, match=cause):
        Predictor(Model([model])).predict(audio, rate)


def test_a_fault_late_in_a_long_file_spares_the_others(model, tone, write, threads):
    broken = tone(1, 200)
    broken[-5] = np.nan
    paths = [write("a.wav", tone(0, 70)), write("b.wav", broken, subtype="FLOAT"), write("c.wav", tone(2, 1))]
    first, fault, last = Predictor(Model([model])).predict_each(paths)
    assert (first.label, last.label) == (model.classes[0], model.classes[2])
    assert str(fault).startswith(f"{paths[1]}: holds NaN")
    with pytest.raises(UserError, match=r"b\.wav"):
        Predictor(Model([model])).predict(paths)


@pytest.mark.parametrize("blocks", [False, True])
def test_a_mixed_batch_gives_each_file_what_it_gets_alone(model, framed, write, tmp_path, threads, blocks):
    """Mono and stereo members with different front ends, and bad files among clips that share their calls."""
    stereo = replace(model, extractor=replace(model.extractor, channels="stereo"))
    shapes = [(3, 1), (3, 2), (3, 1), (3, 2), (95, 2), (3, 1), (0.01, 1), (3, 2)]
    paths = [write(f"{number}.wav", noise(*shape, seed=number)) for number, shape in enumerate(shapes)]
    (tmp_path / "text.wav").write_text("not audio")
    late = write("late.wav", np.append(noise(170), np.nan), subtype="FLOAT")
    paths[2:2], paths[6:6] = [tmp_path / "text.wav", tmp_path / "gone.wav"], [late]
    predictor = Predictor(Model([stereo, framed, model]))
    together = list(predictor.predict_each(paths, blocks=blocks))
    alone = [each for path in paths for each in predictor.predict_each(path, blocks=blocks)]
    assert sum(isinstance(each, UserError) for each in together) == 3
    for found, expected in zip(together, alone, strict=True):
        if isinstance(expected, UserError):
            assert str(found) == str(expected)
        else:
            assert (found.path, found.onset, found.offset) == (expected.path, expected.onset, expected.offset)
            np.testing.assert_allclose(found.log_probabilities, expected.log_probabilities, atol=1e-4)


def test_very_short_clips_do_not_swell_a_batch(model, monkeypatch):
    sizes, transform = [], Extractor.prepare
    monkeypatch.setattr(Extractor, "prepare", lambda self, own: sizes.append(len(own.samples)) or transform(self, own))
    Predictor(Model([model])).predict([noise(0.01)] * 300, 8000)
    assert sorted(sizes) == [44, 128, 128]


def test_rates_and_formats_agree(model, tone, write):
    forms = [(8000, "wav"), (16000, "flac"), (16001, "wav"), (22050, "mp3"), (48000, "ogg"), (96000, "aiff")]
    found = Predictor(Model([model])).predict([write(f"{rate}.{form}", tone(1, 2, rate), rate) for rate, form in forms])
    assert {each.label for each in found} == {model.classes[1]}
    assert np.ptp([each.probability for each in found]) < 0.02


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("length", [1, 100, 3000, 16000])
def test_short_and_silent_clips_are_classified(model, tone, length):
    extractor = Extractor(CQT(sample_rate=16000, hop=480, lowest=100.0, bins_per_octave=6, filter_scale=4.0))
    bands = len(extractor.front_end.frequencies())
    classifier = NMFClassifier(bands, 3, {"n_components": 4}).eval()
    predictor = Predictor(Model([replace(model, classifier=classifier, extractor=extractor, n_features=bands)]))
    for samples in (np.zeros(length), tone(0, length / 44100, 44100) + 0.1):
        assert np.isfinite(predictor.predict(samples, 44100).log_probabilities).all()
        assert [each.offset for each in predictor.segment(samples, 44100)] == [length / 44100]
        assert np.isfinite(predictor.explain(samples, 44100).contributions).all()
    assert predictor.embed(np.zeros(length), 44100).values.tolist() == [[0] * 4]


def test_spectrograms_as_files_and_arrays(model, spectrogram_model, tone, write, tmp_path):
    magnitudes = model.extractor.front_end.magnitudes(torch.from_numpy(tone(2, 3) / abs(tone(2, 3)).max())).numpy()
    np.save(tmp_path / "a.npy", magnitudes)
    predictor = Predictor(Model([spectrogram_model]))
    expected = Predictor(Model([model])).predict(tone(2, 3), 8000).log_probabilities
    for found in predictor.predict([magnitudes, tmp_path / "a.npy"]):
        np.testing.assert_allclose(found.log_probabilities, expected, atol=1e-3)
    assert [each.label for each in predictor.segment(magnitudes)] == [model.classes[2]]
    for bad, cause in [
        (magnitudes.T, "150 bands and the model 24"),
        (-magnitudes, "decibels"),
        (write("b.wav", tone(0, 1)), "only .npy"),
    ]:
        with pytest.raises(UserError, match=cause):
            predictor.predict(bad)
    with pytest.raises(UserError, match="3 s long"):
        spectrogram_model.extractor.open(tmp_path / "a.npy", 1.0, 4.0)


def test_embeddings_follow_the_sound_through_a_long_recording(model, tone):
    onsets, offsets, values = Predictor(Model([model, model])).embed(np.concatenate([tone(0, 70), tone(2, 30.2)]), 8000)
    assert onsets.tolist() == [0.5 * number for number in range(200)]
    assert offsets.tolist() == [*onsets[1:], pytest.approx(100.2)]
    assert values[:, :3].argmax(1).tolist() == [0] * 140 + [2] * 60
    np.testing.assert_array_equal(values[:, :3], values[:, 3:])


def test_memory_does_not_grow_with_the_recording(model, tone, write):
    predictor, peaks = Predictor(Model([model])), []
    for minutes in (10, 30):
        path = write(f"{minutes}.wav", np.tile(tone(0, 60), minutes))
        tracemalloc.start()
        predictor.predict(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_wide_rows_come_in_smaller_batches(model):
    wide = replace(model, classifier=Network(24, 3, [2], 0.0, context=200).eval())
    sizes = []
    wide.classifier.register_forward_pre_hook(lambda _, inputs: sizes.append(inputs[0].numel()))
    Predictor(Model([wide])).predict(noise(200), 8000)
    assert sum(sizes) == 400 * 401 * 24 > asc.features.slices.CHUNK_VALUES >= max(sizes)


def test_heavy_imports_stay_off_the_way(run, write, tone):
    script = """
import contextlib, sys, asc.cli.main
for command in ("predict", "segment", "embed", "explain"):
    with contextlib.suppress(SystemExit):
        asc.cli.main.main([command, "--help"])
assert not {"torch", "numpy"} & set(sys.modules)
assert asc.cli.main.main(["predict", *sys.argv[1:]]) == 0
heavy = {"scipy", "sklearn", "matplotlib", "numba", "torchmetrics", "wandb", "av", "lightning", "hydra"}
assert not heavy & set(sys.modules), heavy & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, run, write("a.wav", tone(0, 1))], check=True)
