"""The `asc` command. It imports a subcommand only when that is run, so help is instant."""

import sys
from importlib import import_module

from asc.cli.process import tune_process
from asc.errors import UserError

COMMANDS = {
    "train": "train and score a model, or a sweep of models",
    "evaluate": "tabulate and fuse a folder of runs, or score them on other data",
    "predict": "label audio files",
    "segment": "draw the timeline of a long recording",
    "embed": "export learned features with their times",
    "explain": "show and play the atoms that decided a clip",
    "figure3": "draw what SVMs see in a second of sound, as the bottleneck paper does",
    "dashboard": "build the W&B dashboard",
}
USAGE = "\n".join(
    [
        "usage: asc COMMAND [ARGUMENTS]\n\nClassify acoustic scenes and audio with learned features.\n",
        *(f"  {name:<11}{purpose}" for name, purpose in COMMANDS.items()),
        "\n`asc COMMAND --help` lists a command's arguments.",
    ]
)


def main(arguments: list[str] | None = None) -> int:
    """Each command is a module of this package with `main(arguments)`, which may return an exit status."""
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command in ("-h", "--help"):
        print(USAGE)
        return 0
    if command == "--version":
        from importlib.metadata import version

        print(f"asc {version('asc-lightning')}")
        return 0
    try:
        if command not in COMMANDS:
            raise UserError(f"'{command}' is not a command. Choose from: {', '.join(COMMANDS)}.")
        tune_process()
        return import_module(f"asc.cli.{command}").main(rest) or 0
    except BrokenPipeError:  # as in `asc predict ... | head`
        return 141
    except (UserError, OSError) as error:
        print(f"Error: {explained(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130


def explained(error: Exception) -> str:
    return f"{error}. Check the path, its permissions and the free space." if isinstance(error, OSError) else str(error)
