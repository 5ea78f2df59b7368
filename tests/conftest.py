import io
import os
import shutil
from contextlib import redirect_stderr
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from hypothesis import settings

os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false")
if "PYTEST_XDIST_WORKER" in os.environ:  # workers that each take every core slow one another down
    os.environ.update(OMP_NUM_THREADS="1", NUMBA_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    if "ASC_TEST_DATA" not in os.environ:
        pytest.skip("ASC_TEST_DATA is not set")
    return Path(os.environ["ASC_TEST_DATA"]).resolve()


@pytest.fixture
def browser_page():
    """A Chromium page. The test fails if a script on it raises, or if it asks the network for anything."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    faults = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.on("pageerror", faults.append)
        page.route("http*://**", lambda route: (faults.append(route.request.url), route.abort()))
        yield page
    assert not faults


@pytest.fixture(scope="session")
def write_tones():
    """Writes a folder per class of short synthetic clips: a tone for each class, in noise."""

    def write(root, counts, seconds=1.0, channels=1, seed=0):
        rng = np.random.default_rng(seed)
        time = np.arange(round(seconds * 16000)) / 16000
        for number, (label, count) in enumerate(counts.items()):
            (root / label).mkdir(parents=True, exist_ok=True)
            tone = (
                0.3 * np.sin(2 * np.pi * 400 * 1.6**number * time) * (1.2 + np.sin(2 * np.pi * (3 + 5 * number) * time))
            )
            for clip in range(count):
                noise = 0.02 * rng.standard_normal((len(time), channels))
                soundfile.write(root / label / f"{seed}-{clip}.wav", tone[:, None] + noise, 16000)
        return root

    return write


@pytest.fixture
def train(tmp_path, capsys):
    """Runs `asc train` in this process, and gives its status, what it printed and the runs in its output folder."""

    def run(*arguments, output="runs"):
        from asc.cli.main import main

        status = main(["train", f"cache_dir={tmp_path / 'cache'}", f"output_dir={tmp_path / output}", *arguments])
        printed = capsys.readouterr()
        runs = sorted(path.parent for path in (tmp_path / output).glob("*/run.json"))
        return SimpleNamespace(status=status, out=printed.out, err=printed.err, runs=runs)

    return run


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """Gives the folder of a tiny model of a family, with random weights, as transformers saves it."""
    import torch
    import transformers as t

    sizes = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 32}
    convolutions = {"conv_dim": [8] * 7, "num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2}
    whisper = {
        f"{half}_{key}": value
        for half in ("encoder", "decoder")
        for key, value in [("layers", 3), ("attention_heads", 2), ("ffn_dim", 32)]
    }
    stable = {"do_stable_layer_norm": True, "feat_extract_norm": "layer"}
    makers = {
        "whisper": lambda: t.WhisperForConditionalGeneration(
            t.WhisperConfig(d_model=16, max_source_positions=100, max_target_positions=8, init_std=0.2, **whisper)
        ),
        "wav2vec2": lambda: t.Wav2Vec2ForCTC(t.Wav2Vec2Config(**sizes, **convolutions)),
        "stable_wav2vec2": lambda: t.Wav2Vec2Model(t.Wav2Vec2Config(**sizes, **convolutions, **stable)),
        "ast": lambda: t.ASTForAudioClassification(t.ASTConfig(**sizes, max_length=206)),
        "bare_ast": lambda: t.ASTModel(t.ASTConfig(**sizes, max_length=206)),
    }

    @cache
    def save(family="whisper"):
        with torch.random.fork_rng(), redirect_stderr(io.StringIO()):
            torch.manual_seed(0)
            model = makers[family]()
            for name, values in model.named_parameters():
                if "position_embeddings" in name or "token" in name:  # AST starts them at zero
                    torch.nn.init.normal_(values)
            model.save_pretrained(folder := tmp_path_factory.mktemp(family))
        return folder

    return save
