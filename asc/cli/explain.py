"""`asc explain`: a page that shows and plays the atoms that decided a clip."""

from pathlib import Path

from asc.cli.output.records import path_text
from asc.cli.using import check_outputs, load, new_parser, only_one, opened, split_paths
from asc.errors import check_range
from asc.text import printable

MOST_ATOMS = 64


def main(arguments: list[str]) -> None:
    parser = new_parser(
        "explain",
        "Write a page that shows and plays the atoms that decided a recording. It needs a model with a dictionary.",
        recordings="AUDIO",
        output="the HTML page (default: NAME.explained.html in the current folder)",
    )
    parser.add_argument("--label", help="the class to explain (default: the predicted one)")
    parser.add_argument(
        "--at", type=float, metavar="SECONDS", help="a detector's event that sounds then (default: the likeliest)"
    )
    parser.add_argument("--top", type=int, default=8, metavar="N", help="atoms to show (default: 8)")
    options = parser.parse_intermixed_args(arguments)
    check_range("--top", options.top, 1, MOST_ATOMS, whole=True)
    models, recordings = split_paths(options.paths)
    recording = only_one(recordings)
    output = options.output or Path(f"{recording.stem}.explained.html")
    check_outputs([output], [*models, recording], options.force)

    from asc.inference.explain.page import render

    explanation = load(models).explain(recording, label=options.label, at=options.at)
    with opened(output) as stream:
        stream.write(render(explanation, options.top).encode(errors="replace").decode())
    probability = explanation.prediction.probabilities[explanation.label]
    print(printable(f"{explanation.label} ({probability:.1%}) is explained in {path_text(output)}"))
