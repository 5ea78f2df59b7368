"""`asc figure3`: the bottleneck paper's Figure 3."""

from pathlib import Path

from asc.cli.output.records import path_text
from asc.cli.using import PICTURE_SUFFIXES, check_outputs, check_picture, new_parser, save_picture, split_paths
from asc.errors import UserError
from asc.text import printable

MOST_PANELS = 200


def main(arguments: list[str]) -> None:
    parser = new_parser(
        "figure3",
        "Draw what SVMs see in each clip's first second. Each model gets a row: none are fused.",
        recordings="AUDIO...",
        output=f"the picture: {', '.join(PICTURE_SUFFIXES)} (default: figure3.png)",
    )
    options = parser.parse_intermixed_args(arguments)
    models, clips = split_paths(options.paths)
    output = options.output or Path("figure3.png")
    if len(models) * len(clips) > MOST_PANELS:
        raise UserError(f"{len(models)} models by {len(clips)} clips is over {MOST_PANELS} panels. Name fewer.")
    check_picture(output)
    check_outputs([output], [*models, *clips], options.force)

    from asc.inference.figure3 import feature_figure
    from asc.models.saved import load_model

    save_picture(feature_figure([each for path in models for each in load_model(path).members], clips), output)
    print(printable(f"Wrote {path_text(output)}"))
