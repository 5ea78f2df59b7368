"""`asc demo`: synthetic field recordings to try detection on."""

import argparse

from asc.cli.output.records import path_text
from asc.errors import UserError
from asc.files import typed_path
from asc.text import printable


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("asc demo", description="Write synthetic field recordings to try detection on.")
    parser.add_argument("folder", type=typed_path, help="a new folder")
    folder = parser.parse_args(arguments).folder
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise UserError(f"{folder} exists. Name a new folder.")

    from asc.data.synthetic.field import ANNOTATED, N_ANNOTATED, N_NEW, NEW, write_recordings

    write_recordings(folder)
    lines = [
        f"{path_text(folder / ANNOTATED)}: {N_ANNOTATED} synthetic recordings, each with its Audacity labels",
        f"{path_text(folder / NEW)}: {N_NEW} more, whose events are in {NEW}.csv beside that folder",
    ]
    print(*map(printable, lines), sep="\n")
