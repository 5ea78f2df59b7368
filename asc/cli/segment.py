"""`asc segment`: the timeline of a recording."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TextIO

from asc.cli.output.records import FORMATS, format_of, path_text, print_records, print_table
from asc.cli.using import (
    PICTURE_SUFFIXES,
    check_outputs,
    check_picture,
    load,
    new_parser,
    only_one,
    opened,
    save_picture,
    split_paths,
)
from asc.data.labels.annotation import SILENCE, UNKNOWN
from asc.errors import UserError
from asc.files import typed_path
from asc.inference.segment.settings import Segment, SegmentSettings
from asc.text import printable

SETTINGS = {
    "smoothing": ("COST", "the penalty for a change of label: more gives fewer, longer stretches"),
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
        "--reference",
        type=typed_path,
        metavar="FILE",
        help="score it by a label file: Audacity, Raven, Praat, Label Studio, a timeline or a manifest",
    )
    parser.add_argument("--label", metavar="NAME", help="the reference's column or tier, where it has several")
    for name, (unit, purpose) in SETTINGS.items():
        default = getattr(SegmentSettings, name)
        purpose += " (default: the model's, usually -80)" if default is None else f" (default: {default:g})"
        parser.add_argument(f"--{name.replace('_', '-')}", type=float, default=default, metavar=unit, help=purpose)
    parser.add_argument("--closed", action="store_true", help="always pick a class: never silence or unknown")
    options = parser.parse_intermixed_args(arguments)
    settings = SegmentSettings(**{name: getattr(options, name) for name in [*SETTINGS, "closed"]})
    if options.output and options.output.suffix.lower() in PICTURE_SUFFIXES:
        raise UserError(f"{options.output} is a picture's name. Give it after --picture.")
    if options.picture:
        check_picture(options.picture)
    form = options.format or format_of(options.output, of_text="audacity")
    models, recordings = split_paths(options.paths)
    recording = only_one(recordings)
    check_outputs([options.output, options.picture], [*models, recording, options.reference], options.force)

    from asc.inference.segment.reference import fitted, read_reference

    reference = read_reference(options.reference, recording, options.label) if options.reference else []
    predictor = load(models)
    segments = predictor.segment(recording, **asdict(settings))
    with opened(options.output) as stream:
        _print(segments, predictor.classes, predictor.module.answers_unknown and not settings.closed, form, stream)
    if reference:
        reference = fitted(options.reference, reference, segments[-1].offset)
        # The scores must not end up among rows that a program reads.
        _print_scores(
            segments, reference, predictor.classes, sys.stdout if options.output or form == "table" else sys.stderr
        )
    if options.picture:
        from asc.inference.segment.picture import timeline_figure  # matplotlib is slow to import

        save_picture(timeline_figure(path_text(Path(recording.name)), segments, reference), options.picture)


def _print(segments: list[Segment], classes: list[str], with_nearest: bool, form: str, stream: TextIO) -> None:
    if form == "audacity":
        from asc.data.labels.audacity import audacity_lines

        stream.writelines(audacity_lines((each[:3] for each in segments), classes))
    elif with_nearest:
        print_records([*Segment._fields, "nearest"], ((*each, each.nearest) for each in segments), form, stream)
    else:
        print_records(Segment._fields, segments, form, stream)


def _print_scores(
    segments: list[Segment], reference: list[tuple[float, float, str]], classes: list[str], stream: TextIO
) -> None:
    from asc.inference.segment.reference import Agreement, agreement

    accuracy, rows = agreement(segments, reference)
    labelled = sum(row.seconds for row in rows)
    print(f"\nAccuracy by duration: {accuracy:.1%} of {labelled:.1f} labelled s", file=stream)
    if (unlabelled := segments[-1].offset - labelled) >= 0.05:
        false_alarms = sum(row.false_alarms for row in rows)
        print(f"False alarms: {false_alarms:.1f} s of {unlabelled:.1f} unlabelled s", file=stream)
    print_table(Agreement._fields, rows, stream)
    if foreign := sorted({label for *_, label in reference} - {*classes, SILENCE, UNKNOWN}):
        print(
            printable(f"The model has no class named {', '.join(foreign)}. It has: {', '.join(classes)}."), file=stream
        )
