"""What a model is trained to do. No other code asks which task it is."""

from asc.tasks.classification import Classification
from asc.tasks.task import Decision, Task

CLASSIFY = Classification()
TASKS: dict[str, Task] = {task.name: task for task in [CLASSIFY]}

__all__ = ["CLASSIFY", "TASKS", "Decision", "Task"]
