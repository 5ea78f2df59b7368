"""`python opensoundscape_peer.py TRAIN.csv FOLDER FOUND.csv [STEPS]` prints the seconds to train and to detect.

It imports nothing of asc's, so that it can run in an environment of its own: `pip install opensoundscape timm`.
An ImageNet ResNet-18 learns windows of 2 s in 400 steps of 32. A run of windows over 0.5 is an event.
"""

import csv
import json
import sys
import tempfile
import time
from contextlib import nullcontext, redirect_stdout
from itertools import groupby
from pathlib import Path

import pandas as pd
import soundfile
import timm
import torch
from opensoundscape import CNN

SECONDS, LEAST_OVERLAP = 2, 0.25


def labelled_windows(table: Path) -> pd.DataFrame:
    events, rows = pd.read_csv(table), {}
    classes = sorted(set(events.label))
    for name, own in events.groupby("path"):
        for start in range(0, int(soundfile.info(table.parent / name).duration) - SECONDS + 1, SECONDS):
            shared = own.offset.clip(upper=start + SECONDS) - own.onset.clip(lower=start)
            present = set(own.label[shared >= LEAST_OVERLAP])
            rows[str(table.parent / name), float(start), float(start + SECONDS)] = [each in present for each in classes]
    index = pd.MultiIndex.from_tuples(rows, names=["file", "start_time", "end_time"])
    return pd.DataFrame(list(rows.values()), index, classes).astype(int)


def main(table: str, folder: str, found: str, steps: str = "400") -> dict[str, float]:
    if not any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16")):
        torch.autocast = lambda *_, **__: nullcontext()  # it would train in bfloat16, which is far slower here
    windows = labelled_windows(Path(table))
    rate = soundfile.info(windows.index[0][0]).samplerate
    model = CNN("resnet18", list(windows), SECONDS, rate, arch_weights=None, device="cpu")
    weights = timm.create_model("resnet18.a1_in1k", pretrained=True, in_chans=1, num_classes=0).state_dict()
    assert not model.network.load_state_dict(weights, strict=False).unexpected_keys
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        options = {"save_path": scratch, "invalid_samples_log": None, "progress_bar": False}
        model.train(windows, steps=int(steps), batch_size=32, reload_best_at_end=False, **options)
    trained = time.perf_counter()
    files = sorted(map(str, Path(folder).iterdir()))
    scores = model.predict(files, batch_size=16, activation_layer="sigmoid", progress_bar=False)
    detected = time.perf_counter()
    with Path(found).open("w", newline="") as stream:
        (writer := csv.writer(stream)).writerow(["path", "onset", "offset", "label"])
        for label in scores:
            for (path, is_on), run in groupby(scores[label].items(), lambda each: (each[0][0], each[1] > 0.5)):
                times = [window[1:] for window, _ in run]
                writer.writerows([[path, times[0][0], times[-1][1], label]] * is_on)
    return {"train": trained - start, "detect": detected - trained}


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        seconds = main(*sys.argv[1:])
    print(json.dumps(seconds))
