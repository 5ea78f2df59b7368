"""The five-class corpus of the bottleneck paper, mixed from sources that are split by speaker, artist and recording."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from asc.contents import Contents
from asc.data.folds import LazyFolds
from asc.data.generated import generated
from asc.data.labels.annotation import Stretch
from asc.data.mixtures.mixing import CLASSES, CLIP_SECONDS, KINDS, write_clips
from asc.data.mixtures.sources import check_readable, read_sources, synthetic_sources
from asc.data.recording import Dataset, Recording, Split
from asc.errors import UserError, check_choice, check_range
from asc.files import digest, identity, write_json, write_text

VERSION = 1  # raise it when the same sources give other clips
SOURCES = "sources.json"  # what a folder of clips was mixed from
FOLDS = (1, 2, 3)
HELD_OUT_SHARE = 1 / 5
PAPER_MINUTES = (200, 40)
SYNTHETIC_MINUTES = (20, 4)
MOST_MINUTES = 20_000


def mixtures(
    root: Path | None,
    cache_dir: Path,
    train_minutes: float | None = None,
    test_minutes: float | None = None,
    several_labels: bool = False,
) -> Dataset:
    """Mix the sources at `root`, or synthetic ones. Clips are written when their fold is first asked for.

    With `several_labels` the classes are speech, music and background, and a mixed clip has two of them.
    """
    usual_train, usual_test = SYNTHETIC_MINUTES if root is None else PAPER_MINUTES
    train_clips = _clips_per_class("data.train_minutes", usual_train if train_minutes is None else train_minutes)
    test_clips = _clips_per_class("data.test_minutes", usual_test if test_minutes is None else test_minutes)
    folder = cache_dir / "mixtures"
    sources = synthetic_sources(folder) if root is None else read_sources(root)
    corpus = Corpus(
        sorted(sources, key=lambda item: (item.group, item.id)), folder, train_clips, test_clips, several_labels
    )
    return Mixtures(corpus.sources, LazyFolds(FOLDS, corpus.split), synthetic=root is None, corpus=corpus)


def _clips_per_class(name: str, minutes: float) -> int:
    check_range(name, minutes, 0.5, MOST_MINUTES)
    return round(minutes * 60 / CLIP_SECONDS / len(CLASSES))


@dataclass(frozen=True)
class Corpus:
    """Writes the clips of a split when it is first asked for."""

    sources: Sequence[Recording]
    folder: Path
    train_clips: int  # of each class
    test_clips: int
    several_labels: bool = False

    def split(self, fold: int) -> Split:
        train, test = hold_out(self.sources, FOLDS.index(fold))
        return Split(
            self.clips(f"fold{fold}-train", train, self.train_clips),
            self.clips(f"fold{fold}-test", test, self.test_clips),
        )

    def clips(self, part: str, sources: Sequence[Recording], per_class: int) -> list[Recording]:
        contents = Contents(self.folder.parent)
        try:
            digests = {str(item.path.absolute()): contents.of(identity(item.path)) for item in sources}
        except OSError:
            check_readable(self.sources)
            raise
        contents.save()
        described = [(item.path.absolute(), item.onset, item.offset, item.label, item.group) for item in sources]

        def write(empty: Path) -> None:
            write_text(empty / SOURCES, json.dumps({"version": VERSION, "digests": digests}))
            try:
                write_json(empty / "clips.json", write_clips(empty, sources, per_class, seed=int(digest(part), 16)))
            except UserError:
                check_readable(self.sources)  # so that one round of repairs is enough for every fold
                raise

        folder = generated(self.folder / f"{part}-{digest(VERSION, described, digests, per_class)[:16]}", write)
        rows = json.loads((folder / "clips.json").read_bytes())
        return [
            Recording(f"{part}/{name}", folder / name, label, group, events=self._events(label))
            for name, label, group in rows
        ]

    def _events(self, label: str) -> tuple[Stretch, ...] | None:
        return tuple((0.0, CLIP_SECONDS, kind) for kind in label.split("+")) if self.several_labels else None


@dataclass(frozen=True)
class Mixtures(Dataset):
    """No clip exists before its split is asked for, so `recordings` are the sources, labelled with their kind."""

    corpus: Corpus = field(kw_only=True)

    @property
    def classes(self) -> list[str]:
        return sorted(KINDS if self.corpus.several_labels else CLASSES)

    def split(self, fold: int | str) -> Split:
        if fold == "all":
            return Split(self.corpus.clips("all", self.corpus.sources, self.corpus.train_clips), [])
        return super().split(fold)

    def own_validation_split(self, fold: int | str) -> Split:
        """Mix both sides from disjoint groups of the fold's training sources."""
        check_choice("data.fold", fold, [*FOLDS, "all"])
        corpus = self.corpus
        turn = 0 if isinstance(fold, str) else FOLDS.index(fold)
        sources = corpus.sources if isinstance(fold, str) else hold_out(corpus.sources, turn)[0]
        train, validation = hold_out(sources, turn, purpose="validation")
        return Split(
            corpus.clips(f"fold{fold}-tuning", train, corpus.train_clips),
            corpus.clips(f"fold{fold}-validation", validation, corpus.test_clips),
        )


def hold_out(sources: Sequence[Recording], turn: int, purpose: str = "test") -> tuple[list[Recording], list[Recording]]:
    """Keep four fifths of each kind's groups and hold out the rest: another fifth at each turn.

    A group that has several kinds, such as a broadcast with its speech and its music, goes to one side whole.
    """
    groups = {kind: {item.group for item in sources if item.label == kind} for kind in KINDS}
    kept = {kind: set(own) for kind, own in groups.items()}
    held: set[str] = set()
    for kind in sorted(KINDS, key=lambda kind: len(groups[kind])):
        shuffled = sorted(groups[kind], key=lambda group: digest(purpose, group))
        share = max(1, round(len(shuffled) * HELD_OUT_SHARE))
        first = turn * share % len(shuffled)
        for group in shuffled[first:] + shuffled[:first]:
            if len(groups[kind]) - len(kept[kind]) >= share:
                break
            if {group} not in kept.values():  # the last of some kind
                held.add(group)
                for others in kept.values():
                    others.discard(group)
        if kept[kind] == groups[kind]:
            raise UserError(
                f"Too few groups of {kind} sources to keep {purpose} sources apart from training ones: "
                f"{', '.join(sorted(shuffled))}. Add other speakers, artists or recordings (each kind needs two, or "
                "three with data.validation), or train without scores with data.fold=all."
            )
    return [item for item in sources if item.group not in held], [item for item in sources if item.group in held]
