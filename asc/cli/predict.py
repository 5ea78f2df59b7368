"""`asc predict`: label audio files."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from asc.cli.output.records import FORMATS, format_of, path_text, print_records
from asc.cli.using import Faults, add_threshold, check_outputs, load, new_parser, opened, split_paths, thresholds_of
from asc.errors import UserError, check_range

if TYPE_CHECKING:
    from asc.inference.predict import Prediction
    from asc.inference.tag import Tags

TOP_IN_A_TABLE = 3


def main(arguments: list[str]) -> int:
    parser = new_parser(
        "predict",
        "Label audio files, and those beneath folders. Bad files are named, and the others finished.",
        recordings="AUDIO_OR_FOLDER...",
        output="write to this file",
    )
    parser.add_argument("--format", choices=FORMATS, help="default: by the output's suffix, or else a table")
    parser.add_argument(
        "--top", type=int, metavar="N", help=f"classes a file (default: 1; {TOP_IN_A_TABLE} in a table)"
    )
    parser.add_argument("--blocks", action="store_true", help="label the voted blocks of data.decision_seconds")
    parser.add_argument("--closed", action="store_true", help="always pick a class: never silence or unknown")
    add_threshold(parser)
    options = parser.parse_intermixed_args(arguments)
    form = options.format or format_of(options.output)
    top = options.top if options.top is not None else TOP_IN_A_TABLE if form == "table" else 1
    check_range("--top", top, 1, 1_000_000, whole=True)
    models, recordings = split_paths(options.paths)
    check_outputs([options.output], [*models, *recordings], options.force)

    faults = Faults()
    predictor = load(models)
    files = [source.content for source in predictor.sources(recordings)]
    threshold = thresholds_of(options.threshold, predictor.classes)
    results = predictor.predict_each(files, blocks=options.blocks, closed=options.closed, threshold=threshold)
    is_tagger = not predictor.module.task.is_exclusive
    if is_tagger and options.top is not None:
        raise UserError("A tagger gives every label that is present, so leave out --top. For more: --threshold 0.1")
    fields = ["path", *["onset", "offset"] * options.blocks, "label", "probability"]
    if in_one_line := form == "table" and not is_tagger:
        fields += ["then"] * (top > 1)
    if predictor.module.answers_unknown and not (options.closed or options.blocks or (in_one_line and top > 1)):
        fields.append("nearest")
    with opened(options.output) as stream:
        # A table appears only at the end. Other formats, when printed, show their own progress.
        good = _good(results, len(files), form == "table" or bool(options.output), faults)
        rows = _tag_rows(good) if is_tagger else _rows(good, top, in_one_line)
        print_records(fields, ([row[field] for field in fields] for row in rows), form, stream)
    return faults.exit_status


def _good(results: Iterable[Any], n_files: int, shown: bool, faults: Faults) -> Iterator[Any]:
    from asc.progress import Progress

    with Progress("Labelled", n_files, "file", shown=shown, delay=2) as bar:
        for result in results:
            bar.update(isinstance(result, UserError) or not result.onset)  # a file's later blocks do not count
            if isinstance(result, UserError):
                faults.name(result)
            else:
                yield result


def _tag_rows(results: Iterable["Tags"]) -> Iterator[dict[str, object]]:
    """A row for each label, and an empty one for a recording without any."""
    for result in results:
        probabilities = result.probabilities
        for label in result.labels or [""]:
            yield {
                **vars(result),
                "path": path_text(result.path),
                "label": label,
                "probability": probabilities.get(label),
            }


def _rows(results: Iterable["Prediction"], top: int, a_line_each: bool) -> Iterator[dict[str, object]]:
    for result in results:
        row = {**vars(result), "path": path_text(result.path)}
        # After silence or unknown come the classes, from the nearest.
        others = [pair for pair in result.probabilities.items() if pair[0] != result.label][: top - 1]
        if a_line_each:
            yield row | {"then": ", ".join(f"{label} {probability:.3f}" for label, probability in others)}
        else:
            yield from [row, *(row | {"label": label, "probability": probability} for label, probability in others)]
