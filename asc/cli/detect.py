"""`asc detect`: the timed events in recordings."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from asc.cli.output.events import LABEL_FILES, Heard, label_paths
from asc.cli.output.records import FORMATS, format_of, path_text, print_records, print_table
from asc.cli.using import Faults, add_threshold, check_outputs, load, new_parser, opened, split_paths, thresholds_of
from asc.errors import UserError
from asc.files import content_digest, digest, typed_path
from asc.text import printable

if TYPE_CHECKING:
    from asc.inference.detect.detection import Detected
    from asc.inference.detect.journal import Journal
    from asc.inference.predictor import Predictor

JOURNAL = "asc-detect.progress"
FIELDS = ["path", "onset", "offset", "label", "probability"]
CLASS_SCORES = ("segment_f1", "event_f1", "precision", "recall", "false_alarms_per_hour", "n_true", "n_found")


def main(arguments: list[str]) -> int:
    options = _parser().parse_intermixed_args(arguments)
    form, output = _format(options), options.output
    models, given = split_paths(options.paths)
    in_folder = form in LABEL_FILES and _writes_folder(form, output, given)
    inputs = [*models, *given, options.reference]
    check_outputs([] if in_folder else [output], inputs, options.force)

    from asc.inference.detect.journal import key_of, open_journal
    from asc.inference.detect.reference import read_events

    predictor, faults = load(models), Faults()
    threshold = thresholds_of(options.threshold, predictor.classes)
    predictor.detect_each([], threshold=threshold)  # refuses another task's model, and a wrong threshold
    files = list(dict.fromkeys(Path(source.name) for source in predictor.sources(given)))
    reference, label_files = read_events(options.reference, files, options.label) if options.reference else ({}, [])
    check_outputs([] if in_folder else [output], inputs := [*inputs, *label_files], options.force)
    paths = label_paths(files, given, output, form) if in_folder else [output] * len(files)
    settings = digest(list(map(content_digest, models)), threshold, form)
    progress = output and (output / JOURNAL if in_folder else output.with_name(f"{output.name}.progress"))
    with open_journal(progress, settings) if progress else nullcontext() as journal:
        keys = list(map(key_of, files))
        done = {file for file, key in zip(files, keys, strict=True) if journal and key in journal}
        if in_folder:
            check_outputs(
                [path for file, path in zip(files, paths, strict=True) if file not in done], inputs, options.force
            )
        if done:
            print(f"Continuing: {len(done):,} of {len(files):,} recordings are finished.", file=sys.stderr)
        results = _detected(predictor, files, keys, threshold, journal, faults, shown=bool(output) or form == "table")
        scores = _Scores(predictor.classes, reference)
        results = map(scores.add, results)
        if form in LABEL_FILES:
            _write_label_files(results, predictor, form, dict(zip(files, paths, strict=True)), done)
        else:
            _write_table(results, files, form, output)
    if output:
        print(printable(f"{scores.summary()}: {path_text(output)}"), file=sys.stderr)
    elif form == "table" and not scores.n_events:
        print(scores.summary(), file=sys.stderr)
    if reference:  # the scores must not end up among rows that a program reads
        scores.show(sys.stdout if output or form == "table" else sys.stderr)
    return faults.exit_status


def _parser() -> argparse.ArgumentParser:
    parser = new_parser(
        "detect",
        "Find timed events in audio files, and in those beneath folders. Bad files are named, and the others "
        "finished. With -o, repeating a run that was killed continues it.",
        recordings="AUDIO_OR_FOLDER...",
        output="write to this file, or with a file for each recording, to this folder",
    )
    parser.add_argument(
        "--format",
        choices=[*FORMATS, *LABEL_FILES],
        help="default: by the output's suffix (.txt is audacity), or a table. The last three are one file a recording",
    )
    add_threshold(parser)
    parser.add_argument(
        "--reference", type=typed_path, metavar="PATH", help="score it by a label file, or by a folder of them"
    )
    parser.add_argument("--label", metavar="NAME", help="the reference's column or tier, where it has several")
    return parser


def _format(options: argparse.Namespace) -> str:
    name = options.output.name.lower() if options.output else ""
    by_name = "textgrid" if name.endswith(".textgrid") else "raven" if name.endswith(".selections.txt") else None
    return options.format or by_name or format_of(options.output, of_text="audacity")


def _writes_folder(form: str, output: Path | None, given: Sequence[Path]) -> bool:
    """Whether the output is a folder of label files, and not the label file of a single recording."""
    if output and (output.is_dir() or (not output.exists() and output.suffix.lower() not in (".txt", ".textgrid"))):
        return True
    if len(given) > 1 or given[0].is_dir():
        raise UserError(f"The format {form} has a file for each recording. Name a folder: --format {form} -o FOLDER")
    return False


def _detected(
    predictor: "Predictor",
    files: Sequence[Path],
    keys: Sequence[str],
    threshold: Any,
    journal: "Journal | None",
    faults: Faults,
    shown: bool,
) -> Iterator["Detected"]:
    """In the files' order, whether they come from the journal or from the model."""
    from asc.progress import Progress

    finished = [journal is not None and key in journal for key in keys]
    waiting = [file for file, is_finished in zip(files, finished, strict=True) if not is_finished]
    fresh = predictor.detect_each(waiting, threshold=threshold)
    with Progress("Detecting", len(files), "file", sum(finished), shown=shown, delay=2) as bar:
        for file, key, is_finished in zip(files, keys, finished, strict=True):
            found = journal.read(key, str(file)) if journal and is_finished else next(fresh)
            bar.update(not is_finished)
            if isinstance(found, UserError):
                faults.name(found)
                continue
            if journal and not is_finished:
                journal.add(key, found)
            yield found


def _write_table(results: Iterator["Detected"], files: Sequence[Path], form: str, output: Path | None) -> None:
    from asc.inference.detect.clock import clock_text, start_of

    starts = {str(file): start for file in files if (start := start_of(file))}
    rows = (
        [path_text(Path(name)), *event, *[clock_text(starts.get(name), event.onset)] * bool(starts)]
        for name, _, events in results
        for event in events
    )
    with opened(output) as stream:
        print_records(FIELDS + ["clock"] * bool(starts), rows, form, stream)


def _write_label_files(
    results: Iterator["Detected"], predictor: "Predictor", form: str, paths: dict[Path, Any], done: set[Path]
) -> None:
    from asc.inference.detect.clock import start_of

    band = max((member.extractor.band for member in predictor.module.members), key=lambda band: band[1])
    for found in results:
        file = Path(found.name)
        if not (file in done and paths[file].exists()):  # it may have been corrected since
            with opened(paths[file]) as stream:
                stream.write(LABEL_FILES[form][1](found, Heard(predictor.classes, band, start_of(file))))


class _Scores:
    """Counts the results as they pass, and compares them with the reference."""

    def __init__(self, classes: list[str], reference: dict[Path, list[tuple[float, float, str]]]) -> None:
        self.classes, self.reference = classes, reference
        self.n_events = self.n_files = self.n_unlisted = 0
        if reference:
            from asc.evaluation.events.matching import EventCounts, Tolerance  # SciPy is slow to import

            self.counts = EventCounts(classes, Tolerance.of(each for own in reference.values() for each in own))

    def add(self, found: "Detected") -> "Detected":
        self.n_events, self.n_files = self.n_events + len(found.events), self.n_files + 1
        if self.reference:
            self.n_unlisted += (true := self.reference.get(Path(found.name).resolve())) is None
            self.counts.add(true or [], found.events, found.seconds)
        return found

    def summary(self) -> str:
        from asc.data.clips import counted

        return f"{counted(self.n_events, 'event')} in {counted(self.n_files, 'recording')}"

    def show(self, stream: TextIO) -> None:
        from asc.evaluation.events.lines import score_lines

        if not self.n_files:
            return
        scores = self.counts.scores()
        print("", *(f"{title:<14}{text}" for title, text in score_lines(scores)), sep="\n", file=stream)
        rows = ([name, *(own[key] for key in CLASS_SCORES)] for name, own in scores["per_class"].items())
        print_table(["label", *CLASS_SCORES], rows, stream)
        if self.n_unlisted:
            print(f"Recordings that the reference lacks count as holding no event: {self.n_unlisted:,}.", file=stream)
        if foreign := sorted({label for own in self.reference.values() for *_, label in own} - {*self.classes}):
            print(printable(f"Not scored, as the model has no such class: {', '.join(foreign)}."), file=stream)
