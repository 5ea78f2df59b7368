"""Join each run's held-out clips in random order, and segment the stream.

python -m benchmarks.segmentation RUN...
"""

import sys
from pathlib import Path

import numpy as np
import yaml

import asc
from asc.cli.config.build import choose_split, open_dataset
from asc.inference.segment.reference import agreement
from benchmarks.harness import CACHE

MOST_CLIPS = 250


def accuracies(run: Path, cache_dir: Path) -> tuple[float, float]:
    """That of the whole clips, and that of the stream by duration."""
    data = yaml.safe_load((run / "config.yaml").read_bytes())["data"]
    held_out = choose_split(open_dataset(data, cache_dir), data).test
    chosen = [held_out[index] for index in np.random.default_rng(0).permutation(len(held_out))[:MOST_CLIPS]]
    model = asc.load(run)
    extractor = model.module.members[0].extractor
    streams = [extractor.mixed(extractor.open(each.path, each.onset, each.offset)) for each in chosen]
    clips = [stream.whole() for stream in streams]
    (rate,) = {stream.rate for stream in streams}
    sample_rate = None if extractor.frame_seconds else rate
    predicted = model.predict(clips, sample_rate)
    edges = np.cumsum([0, *(clip.shape[1] for clip in clips)]) / rate
    reference = [(edges[index], edges[index + 1], each.label) for index, each in enumerate(chosen)]
    stream_accuracy, _ = agreement(model.segment(np.concatenate(clips, axis=1), sample_rate), reference)
    return np.mean([found.label == each.label for found, each in zip(predicted, chosen, strict=True)]), stream_accuracy


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print("{}: whole clips {:.1%}, stream {:.1%}".format(name, *accuracies(Path(name), CACHE)))
