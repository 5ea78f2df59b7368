"""`asc segment`: the timeline of a recording."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TextIO

from asc.cli.records import FORMATS, format_of, path_text, print_records, print_table, printable
from asc.cli.using import check_outputs, load, new_parser, only_one, opened, split_paths
from asc.errors import UserError
from asc.files import typed_path
from asc.inference.timeline import SILENCE, UNKNOWN, Agreement, Segment, Settings, agreement

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
SETTINGS = {
    "smoothing": ("COST", "the price of a change of label: more gives fewer, longer stretches"),
    "min_duration": ("SECONDS", "the shortest stretch"),
    "threshold": ("PROBABILITY", "a stretch less probable than this is unknown"),
    "silence_db": ("DB", "a level below this, relative to full scale, is silence"),
}


def main(arguments: list[str]) -> None:
    parser = new_parser(
        "segment", "Label a recording of any length, stretch by stretch.", "AUDIO", "write to this file"
    )
    parser.add_argument(
        "--format",
        choices=[*FORMATS, "audacity"],
        help="default: by the output's suffix (.txt is audacity), or a table",
    )
    parser.add_argument(
        "--picture", type=typed_path, metavar="FILE", help=f"also draw it: {', '.join(PICTURE_SUFFIXES)}"
    )
    parser.add_argument(
        "--reference", type=typed_path, metavar="FILE", help="score it by Audacity labels or a manifest"
    )
    for name, default in asdict(Settings()).items():
        unit, purpose = SETTINGS[name]
        flag = f"--{name.replace('_', '-')}"
        parser.add_argument(flag, type=float, default=default, metavar=unit, help=f"{purpose} (default: {default:g})")
    options = parser.parse_intermixed_args(arguments)
    settings = Settings(**{name: getattr(options, name) for name in SETTINGS})
    suffix = options.output and options.output.suffix.lower()
    if suffix in PICTURE_SUFFIXES or (options.picture and options.picture.suffix.lower() not in PICTURE_SUFFIXES):
        raise UserError(f"Name a picture with --picture, and end its name in one of: {', '.join(PICTURE_SUFFIXES)}.")
    form = options.format or format_of(options.output, of_text="audacity")
    models, recordings = split_paths(options.paths)
    recording = only_one(recordings)
    check_outputs([options.output, options.picture], [*models, recording, options.reference], options.force)

    from asc.inference.reference import check_within, read_reference

    reference = read_reference(options.reference, recording) if options.reference else []
    predictor = load(models)
    segments = predictor.segment(recording, **asdict(settings))
    with opened(options.output) as stream:
        _print(segments, form, stream)
    if reference:
        reference = check_within(options.reference, reference, segments[-1].offset)
        # The scores must not end up among rows that a program reads.
        _print_scores(
            segments, reference, predictor.classes, sys.stdout if options.output or form == "table" else sys.stderr
        )
    if options.picture:
        _draw(options.picture, recording, segments, reference)


def _print(segments: list[Segment], form: str, stream: TextIO) -> None:
    if form == "audacity":
        stream.writelines(f"{onset:.6f}\t{offset:.6f}\t{printable(label)}\n" for onset, offset, label, _ in segments)
    else:
        print_records(Segment._fields, segments, form, stream)


def _print_scores(
    segments: list[Segment], reference: list[tuple[float, float, str]], classes: list[str], stream: TextIO
) -> None:
    accuracy, rows = agreement(segments, reference)
    print(f"\nAccuracy by duration: {accuracy:.1%} of {sum(row.seconds for row in rows):.1f} labelled s", file=stream)
    print_table(Agreement._fields, [["-" if cell is None else cell for cell in row] for row in rows], stream)
    if foreign := sorted({label for *_, label in reference} - {*classes, SILENCE, UNKNOWN}):
        print(
            printable(f"The model has no class named {', '.join(foreign)}. It has: {', '.join(classes)}."), file=stream
        )


def _draw(path: Path, recording: Path, segments: list[Segment], reference: list[tuple[float, float, str]]) -> None:
    from asc.files import atomic
    from asc.inference.timeline_picture import timeline_figure  # matplotlib is slow to import

    with atomic(path) as partial:
        timeline_figure(path_text(Path(recording.name)), segments, reference).savefig(partial)
