"""`asc embed`: learned features with their times, for other tools."""

from tempfile import TemporaryFile

from asc.cli.output.records import path_text
from asc.cli.using import Faults, check_outputs, load, new_parser, opened, split_paths
from asc.errors import UserError
from asc.files import atomic, print_csv


def main(arguments: list[str]) -> int:
    parser = new_parser(
        "embed",
        "Export each slice's NMF, bottleneck or CNN features. Bad files are named, and the others finished.",
        recordings="AUDIO_OR_FOLDER...",
        output="a .npz or .csv file (default: print CSV)",
    )
    options = parser.parse_intermixed_args(arguments)
    suffix = options.output.suffix.lower() if options.output else ".csv"
    if suffix not in (".npz", ".csv"):
        raise UserError(f"{options.output} has no known format. End its name in .npz or .csv.")
    models, recordings = split_paths(options.paths)
    check_outputs([options.output], [*models, *recordings], options.force)

    from asc.inference.embed.embedding import embed_each
    from asc.inference.embed.files import EmbeddingWriter

    predictor = load(models)
    sources = predictor.sources(recordings)
    faults = Faults()
    with TemporaryFile() as file:
        writer = EmbeddingWriter(file, predictor.columns)
        for number, embeddings in enumerate(embed_each(predictor.module, sources)):
            try:
                writer.add(path_text(sources[number].path), embeddings)
            except UserError as error:
                faults.name(error)
        if writer.windows and suffix == ".npz":
            with atomic(options.output) as partial:
                writer.save_npz(partial)
        elif writer.windows:
            with opened(options.output) as stream:
                print_csv(writer.rows(), stream)
    return faults.exit_status
