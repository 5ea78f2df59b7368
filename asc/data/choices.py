"""The settings by which a user overrules what asc recognises in a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass

from asc.errors import UserError, check_choice

TASK_NAMES = ("classify", "tag", "detect")
LAYOUTS = ("auto", "folders", "subfolders", "manifest", "annotations", "mixed")
GROUPINGS = ("auto", "files", "folders", "names")  # any other value names a column


@dataclass(frozen=True)
class Choices:
    layout: str = "auto"
    groups: str = "auto"
    label: Sequence[str] = ()  # of these columns or tiers, each label file gives the first that it has
    spectrograms: bool = False  # whether a folder with both audio and .npy files gives the .npy files
    task: str = "classify"

    @classmethod
    def typed(
        cls, layout: object, groups: object, label: object, *, spectrograms: bool = False, task: str = "classify"
    ) -> "Choices":
        """From the settings `data.layout`, `data.groups` and `data.label`."""
        check_choice("data.layout", layout or "auto", LAYOUTS)
        if isinstance(groups, list | dict | bool):
            raise UserError(f"data.groups={groups} is not valid. Give {', '.join(GROUPINGS)} or a column's name.")
        names = [] if label is None else label if isinstance(label, list) else [label]
        return cls(str(layout or "auto"), str(groups or "auto"), tuple(map(str, names)), spectrograms, task)

    @property
    def several_labels(self) -> bool:
        """Whether a moment may have several labels, or none."""
        return self.task != "classify"

    @property
    def group_column(self) -> str:
        return "" if self.groups in GROUPINGS else self.groups

    def check_unused(self, data: str) -> None:
        """Refuse any choice, for data whose layout, labels and groups are fixed."""
        keys = ("layout", "groups", "label")
        if given := [f"data.{key}" for key in keys if getattr(self, key) != getattr(RECOGNISE, key)]:
            raise UserError(f"{' and '.join(given)} cannot change {data}. Leave that out.")


RECOGNISE = Choices()
