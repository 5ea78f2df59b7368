"""A user's own thresholds, in place of those that a tagger or a detector has fitted."""

import math
from collections.abc import Mapping

from asc.errors import UserError, check_range
from asc.models.model import Model
from asc.tasks.events import Rule

Thresholds = float | Mapping[str, float] | None  # a probability for all classes, or for the named ones


def rules_with(model: Model, threshold: Thresholds) -> list[Rule]:
    rules = dict(zip(model.classes, model.rules, strict=True))
    if threshold is not None:
        for name, value in (threshold if isinstance(threshold, Mapping) else dict.fromkeys(rules, threshold)).items():
            if name not in rules:
                raise UserError(f"The model has no class {name!r} to set a threshold for. It has: {', '.join(rules)}.")
            check_range("threshold", value := value.item() if hasattr(value, "item") else value, 0.0001, 0.9999)
            rules[name] = rules[name].with_threshold(math.log(value / (1 - value)))
    return list(rules.values())
