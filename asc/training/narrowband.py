"""Copies of training recordings without their upper frequencies, so that a model also knows such audio."""

from collections.abc import Iterator
from dataclasses import replace

from asc.data.recording import FEW_A_CLASS, Split
from asc.features.bandwidth import MUCH_LESS
from asc.files import derived_seed
from asc.store.features import FeatureStore, Request

BANDS = [(None, 4000.0), (300.0, 4000.0), (None, 8000.0)]  # Hz: audio at 8 kHz, a telephone, and audio at 16 kHz
MANY_A_CLASS = 200  # recordings
WEIGHT = 0.1  # of each band's copies together, against the recordings themselves


def pays_for_copies(split: Split, clip_seconds: float) -> bool:
    """With a few brief clips, a model would spend what little it can learn on the band."""
    return clip_seconds >= 1 or split.per_class >= FEW_A_CLASS


def narrow_copies(store: FeatureStore, split: Split) -> Iterator[tuple[Request, float]]:
    """Each kind of copy, with its weight against a whole recording. A recording's name decides, so folds agree."""
    extractor, cleaning = store.extractor, store.extractor.cleaning
    assert cleaning
    count, is_costly = split.per_class, extractor.front_end.cost > 1
    step = 16 if count >= MANY_A_CLASS else 4 if count >= FEW_A_CLASS or is_costly else 1  # one in so many is copied
    for number, (bottom, top) in enumerate(BANDS):
        if top > MUCH_LESS * extractor.top:
            continue
        train, others = (
            [each for each in side if derived_seed(0, each.id) % step == number % step]
            for side in (split.train, [*split.test, *split.aside, *split.held_out])
        )
        narrow = replace(store, extractor=replace(extractor, cleaning=replace(cleaning, bottom=bottom, top=top)))
        if train:
            yield Request(narrow, train, others), step * WEIGHT
