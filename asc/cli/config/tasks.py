"""The options that stand for something else in a task."""

from asc.cli.config.hydra_app import CONF, key_of, swept_over
from asc.errors import UserError


def for_task(arguments: list[str]) -> list[str]:
    """With `task=detect`, `model=NAME` means conf/model/detect/NAME.yaml where that exists, and the default is cnn."""
    tasks = next((_values(each) for each in reversed(arguments) if key_of(each) == "task"), [])
    if "detect" not in tasks:
        return arguments
    if len(tasks) > 1:
        raise UserError("A sweep cannot hold task=detect and another task, as their models differ. Run it for each.")

    def of_detection(argument: str) -> str:
        names = _values(argument)
        return "model=" + ",".join("detect/" * (CONF / f"model/detect/{name}.yaml").is_file() + name for name in names)

    arguments = arguments if "model" in map(key_of, arguments) else ["model=cnn", *arguments]
    return [of_detection(each) if each.startswith("model=") else each for each in arguments]


def _values(argument: str) -> list[str]:
    return [each.partition("=")[2] for each in swept_over(argument)]
