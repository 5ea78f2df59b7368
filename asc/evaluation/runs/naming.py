"""Names for systems: the model's, and then only what tells its systems apart."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

Flat = dict[str, Any]  # settings under dotted keys

SIZE = "model.n_components"
# Where settings change together, as all of a front end's do, the name takes the first. These say the most.
TELLING = ("data.name", "data.root", "data.validation", "features._target_", "data.channels", "optimiser.name")


def flatten(settings: dict[str, Any], prefix: str = "") -> Flat:
    flat: Flat = {}
    for key, value in settings.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def system_settings(settings: dict[str, Any], facts: dict[str, Any] | None = None) -> Flat:
    """A system is all of a run's settings but its fold and seed, and the weights that its encoder's name stood for."""
    flat = flatten(settings)
    if facts and "encoders" in facts:
        flat["encoder_revision"] = "+".join(revision[:8] for revision in facts["encoders"].values())
    flat.setdefault("paper", True)  # runs from before that key had the papers' handling
    return {key: value for key, value in flat.items() if key not in ("data.fold", "seed")}


def sources_of(root: str | list[str] | None) -> list[str]:
    return [root] if isinstance(root, str) else root or []


def root_name(root: str | list[str] | None) -> str:
    return "+".join(Path(source).name for source in sources_of(root))


def meaningful(settings: Flat) -> Flat:
    """With a root, the default data is not the demo, so its name and its reader say nothing."""
    own_data = settings.get("data.root") and settings.get("data.name") == "demo"
    return {key: value for key, value in settings.items() if not (own_data and key in ("data.name", "data._target_"))}


def dataset_name(settings: Flat) -> str:
    return str(meaningful(settings).get("data.name") or root_name(settings["data.root"]))


def front_end_name(target: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", target.rpartition(".")[2]).lower()


def as_typed(value: object) -> str:
    """A value as it is written on the command line."""
    return (
        value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=str)
    )


def name_systems(systems: Sequence[Flat]) -> list[tuple[str, str]]:
    """For each of these distinct systems, its name, and its row's: the name without K."""
    by_model = defaultdict(list)
    for settings in systems:
        by_model[settings["model.name"]].append(settings)
    telling = {model: _telling_words(family) for model, family in by_model.items()}
    names = []
    for settings in systems:
        model = settings["model.name"]
        words = telling[model][by_model[model].index(settings)]
        sized = SIZE in settings and len({other.get(SIZE) for other in by_model[model]}) > 1
        size = [_word(settings, SIZE)] if sized else []
        names.append((" ".join([str(model), *size, *words]), " ".join([str(model), *words])))
    return names


def matches(selector: str, settings: Flat) -> bool:
    """Whether a system has the model and the settings that are named, as in `tnmf_as K=512 stereo solver=exact`."""
    model, *words = selector.split() or [""]
    true = {word for key in settings for word in (_word(settings, key), _in_full(settings, key), _short(settings, key))}
    return model == str(settings["model.name"]) and {*words} <= {*true, settings["data.channels"]}


def _telling_words(family: Sequence[Flat]) -> list[list[str]]:
    """Take one setting after another, and keep those that part systems which were alike so far."""
    keys = dict.fromkeys([*TELLING, *(key for settings in family for key in settings if key != SIZE)])
    words: list[tuple[str, ...]] = [()] * len(family)
    for render in (_word, _in_full):
        for key in keys:
            added = [render(settings, key) if key in settings else "" for settings in family]
            longer = [(*own, word) if word else own for own, word in zip(words, added, strict=True)]
            if len(set(longer)) > len(set(words)):
                words = longer
    return [list(own) for own in words]


def _word(settings: Flat, key: str) -> str:
    value = settings[key]
    match key:
        case "model.n_components":
            return f"K={value}"
        case "data.name":
            return str(meaningful(settings).get(key, ""))
        case "data.root":
            return root_name(value)
        case "data.channels":
            return "" if value == "mono" else value
        case "data.validation":
            return "validation" if value else ""
        case "features._target_":
            return front_end_name(value)
        case "optimiser.name" | "model.solver":
            return str(value)
    if key.startswith("callbacks.") and key.endswith("._target_"):
        return key.split(".")[1]
    ambiguous = sum(other.rpartition(".")[2] == key.rpartition(".")[2] for other in settings) > 1
    return _in_full(settings, key) if ambiguous else _short(settings, key)


def _short(settings: Flat, key: str) -> str:
    return f"{key.rpartition('.')[2]}={as_typed(settings[key])}"


def _in_full(settings: Flat, key: str) -> str:
    return f"{key}={as_typed(settings[key])}"
