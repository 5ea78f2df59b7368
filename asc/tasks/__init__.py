"""What a model is trained to do."""

from asc.tasks.classification import Classification
from asc.tasks.detection import Detection
from asc.tasks.tagging import Tagging
from asc.tasks.task import Decision, Task

CLASSIFY, TAG, DETECT = Classification(), Tagging(), Detection()
TASKS: dict[str, Task] = {CLASSIFY.name: CLASSIFY, TAG.name: TAG, DETECT.name: DETECT}

__all__ = ["CLASSIFY", "DETECT", "TAG", "TASKS", "Decision", "Task"]
