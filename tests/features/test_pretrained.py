import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

from asc.errors import Unreachable, UserError
from asc.features.pretrained import Pretrained
from asc.features.pretrained.front_end import _encoder
from asc.features.spectral import count_slices

FAMILIES = ["whisper", "wav2vec2", "stable_wav2vec2", "ast", "bare_ast"]


def noise(*shape):
    return 0.1 * torch.randn(*shape, generator=torch.Generator().manual_seed(0))


@torch.no_grad()
def usual_layers(name, waveform):
    """Each layer's (frames, parts, size) output by transformers' own pipeline, for a sound that needs no padding."""
    model, outputs = transformers.AutoModel.from_pretrained(name).eval(), []
    config, samples = model.config, waveform.numpy()
    if config.model_type == "whisper":
        model, extractor = model.encoder, transformers.WhisperFeatureExtractor(chunk_length=len(samples) // 16000)
    elif config.model_type == "wav2vec2":
        extractor = transformers.Wav2Vec2FeatureExtractor()
    else:
        extractor = transformers.ASTFeatureExtractor(max_length=config.max_length)
    for layer in model.encoder.layers if config.model_type == "wav2vec2" else model.layers:
        layer.register_forward_hook(lambda module, inputs, output: outputs.append(output[0]))
    model(**extractor(samples, sampling_rate=16000, return_tensors="pt"))
    if config.model_type.startswith("audio"):
        return [each[2:].unflatten(0, (12, -1)).transpose(0, 1) for each in outputs]
    return [each[:, None] for each in outputs]


def slow_slices(layers, count, per_slice):
    frames = np.concatenate(
        [((x - x.mean(2, keepdims=True)) / np.sqrt(x.var(2, keepdims=True) + 1e-5)).mean(1) for x in layers], axis=1
    )
    frames = np.concatenate([frames, frames[[-1] * (count - len(frames))]])
    parts = np.split(frames, range(per_slice, count - per_slice // 2, per_slice))
    return np.array([np.concatenate([each.mean(0), each.std(0)]) for each in parts])


@pytest.mark.parametrize("family", FAMILIES)
def test_slices_are_statistics_of_what_transformers_gives(tiny_encoder, family):
    samples, count, per_slice = (33_200, 21, 5) if "ast" in family else (32_000, 100, 25)
    waveform, folder = noise(samples), str(tiny_encoder(family))
    expected = slow_slices([each.double().numpy() for each in usual_layers(folder, waveform)], count, per_slice)
    if "ast" in family:  # its table of positions is cut on whole hops, which would part this sound
        layers = _encoder(Pretrained(encoder=folder).fitted(None), waveform.device)(waveform[None])
        assert np.allclose(slow_slices([each[0].numpy() for each in layers], count, per_slice), expected, atol=2e-3)
    else:
        assert np.allclose(Pretrained(encoder=folder, layers=3).fitted(None)(waveform), expected, atol=2e-3)


@pytest.mark.download
def test_real_whisper_weights_give_what_transformers_gives():
    try:
        front_end = Pretrained(encoder="openai/whisper-tiny").fitted(None)
    except Unreachable:
        pytest.skip("Hugging Face cannot be reached")
    assert (len(front_end.revision), front_end.layers) == (40, 3)
    waveform = noise(480_000)
    found = _encoder(front_end, waveform.device)(waveform[None])
    for own, usual in zip(found, usual_layers("openai/whisper-tiny", waveform)[:3], strict=True):
        assert torch.allclose(own[0], usual, atol=5e-3)


@pytest.mark.parametrize("family", ["whisper", "wav2vec2", "ast"])
@given(samples=st.integers(1, 100_000), slice_seconds=st.sampled_from([0.01, 0.1, 0.5, 7]))
def test_any_length_gives_its_slices_whatever_else_is_in_the_batch(tiny_encoder, family, samples, slice_seconds):
    front_end = Pretrained(slice_seconds=slice_seconds, encoder=str(tiny_encoder(family)), layers=1)
    slices = front_end(waveforms := noise(2, 1, samples) * torch.tensor([1, 0.001])[:, None, None])
    assert slices.shape == (2, 1, count_slices(samples / 16000, slice_seconds), 32)
    assert torch.allclose(slices[1, 0], front_end(waveforms[1, 0]), atol=5e-3)


def test_a_long_sound_is_encoded_in_pieces_that_stand_alone(tiny_encoder):
    front_end = Pretrained(encoder=str(tiny_encoder())).fitted(None)  # its positions end at 2 s
    assert torch.allclose(front_end(noise(3, 32_000).flatten()), front_end(noise(3, 32_000)).flatten(0, 1), atol=1e-3)


def test_nonnegative_features_lose_nothing(tiny_encoder):
    signed, split = (Pretrained(encoder=str(tiny_encoder()), nonnegative=each)(noise(8000)) for each in (False, True))
    above, below, deviations = split.chunk(3, dim=1)
    assert split.min() >= 0 > signed.min()
    assert torch.equal(torch.cat([above - below, deviations], dim=1), signed)


def test_only_the_encoders_first_layers_are_kept(tiny_encoder):
    names = Pretrained(encoder=str(tiny_encoder())).fitted(None).constants
    assert {name.split(".")[1] for name in names if name.startswith("layers.")} == {"0", "1"}
    assert not any("decoder" in name for name in names)


@pytest.fixture
def copy(tiny_encoder, tmp_path):
    return shutil.copytree(tiny_encoder(), tmp_path / "encoder")


def change_config(folder, **values):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | values))


def test_a_folders_revision_follows_its_weights(copy):
    before = Pretrained(encoder=str(copy)).fitted(None)
    tensors = load_file(copy / "model.safetensors")
    save_file({name: each * 2 for name, each in tensors.items()}, copy / "model.safetensors")
    assert Pretrained(encoder=str(copy)).fitted(None).revision != before.revision
    with pytest.raises(UserError, match="have the revision"):
        before.fitted(None)


def test_weights_in_several_files_give_the_same(copy, tmp_path):
    transformers.AutoModel.from_pretrained(copy).save_pretrained(tmp_path / "shards", max_shard_size="20KB")
    assert len(list((tmp_path / "shards").glob("*.safetensors"))) > 1
    assert torch.equal(*(Pretrained(encoder=str(each))(noise(8000)) for each in (copy, tmp_path / "shards")))


def test_whispers_encoder_saved_alone_gives_the_same(copy, tmp_path):
    transformers.AutoModel.from_pretrained(copy).encoder.save_pretrained(tmp_path / "alone")
    assert torch.equal(*(Pretrained(encoder=str(each))(noise(8000)) for each in (copy, tmp_path / "alone")))


def test_code_that_a_config_names_never_runs(copy, tmp_path):
    expected = Pretrained(encoder=str(copy)).fitted(None)(noise(8000))
    (copy / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    change_config(copy, auto_map={"AutoModel": "own.Model", "AutoConfig": "own.Config"}, attn_implementation="own")
    assert torch.equal(Pretrained(encoder=str(copy)).fitted(None)(noise(8000)), expected)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda at: (at / "model.safetensors").rename(at / "pytorch_model.bin"), "never loads pickled weights"),
        (lambda at: (at / "model.safetensors").write_bytes(b"version https://git-lfs"), "cut off or damaged"),
        (lambda at: (at / "config.json").unlink(), "has no config.json"),
        (lambda at: (at / "config.json").write_text("{"), "not a model's settings"),
        (lambda at: change_config(at, model_type="bert"), "is a 'bert' model"),
        (lambda at: change_config(at, d_model=32), "do not fit its config.json"),
        (lambda at: change_config(at, encoder_layers=9), "do not fit its config.json"),
        (lambda at: (at / "preprocessor_config.json").write_text('{"sampling_rate": 8000}'), "audio at 8000 Hz"),
        (lambda at: (at / "processor_config.json").write_text('{"feature_extractor": {"sampling_rate": 8}}'), "8 Hz"),
        (shutil.rmtree, "is no folder"),
    ],
)
def test_an_unusable_folder_is_refused_with_the_cause(copy, damage, message):
    damage(copy)
    with pytest.raises(UserError, match=message):
        Pretrained(encoder=str(copy)).fitted(None)(noise(8000))
