"""The `asc` command. It imports a subcommand only when that is run, so help is instant."""

import sys
from importlib import import_module

from asc.cli.output.terminal import NOTES, prepare_terminal
from asc.cli.process import tune_process
from asc.errors import UserError
from asc.leases import release_held
from asc.text import printable_lines

COMMANDS = {
    "train": "train and score a model, or a sweep of models",
    "evaluate": "tabulate and fuse a folder of runs, or score them on other data",
    "predict": "label audio files",
    "detect": "find timed events in long recordings",
    "segment": "draw the timeline of a long recording",
    "embed": "export learned features with their times",
    "explain": "show and play the atoms that decided a clip",
    "figure3": "draw what SVMs see in a second of sound, as the bottleneck paper does",
    "demo": "write synthetic field recordings to try detection on",
    "dashboard": "build the W&B dashboard",
    "cache": "show what the cache holds, or prune it",
}
USAGE = "\n".join(
    [
        "usage: asc COMMAND [ARGUMENTS]\n\nClassify acoustic scenes and audio with learned features.\n",
        *(f"  {name:<11}{purpose}" for name, purpose in COMMANDS.items()),
        "\n`asc COMMAND --help` lists a command's arguments.",
    ]
)


def main(arguments: list[str] | None = None) -> int:
    prepare_terminal()
    NOTES.said.clear()
    try:
        return _run(*((sys.argv[1:] if arguments is None else arguments) or ["--help"]))
    except (UserError, OSError) as error:
        print(f"Error: {explained(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130


def _run(command: str, *arguments: str) -> int:
    """Each command is a module of this package with `main(arguments)`, which may return an exit status."""
    try:
        if command in ("-h", "--help"):
            print(USAGE)
        elif command == "--version":
            from importlib.metadata import version

            print(f"asc {version('asc-lightning')}")
        elif command in COMMANDS:
            tune_process()
            return import_module(f"asc.cli.{command}").main(list(arguments)) or 0
        else:
            raise UserError(f"'{command}' is not a command. Choose from: {', '.join(COMMANDS)}.")
        return 0
    finally:
        release_held()
        print(end="", flush=True)  # a closed pipe or a full disk shows now, and not as Python exits


def explained(error: Exception) -> str:
    advice = ". Check the path, its permissions and the free space." * isinstance(error, OSError)
    return printable_lines(f"{error}{advice}")
