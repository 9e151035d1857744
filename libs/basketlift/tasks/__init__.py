"""What can be predicted. To add a task: a module with a `Task`, and its place in `TASKS`."""

from basketlift.tasks.binary import Binary
from basketlift.tasks.classes import ManyClasses
from basketlift.tasks.contract import Task
from basketlift.tasks.number import Number
from basketlift.tasks.uplift import NumberUplift, ResponseUplift

# A column target goes to the last of them that takes it.
TASKS: dict[str, type[Task]] = {
    task.name: task for task in (ManyClasses, Number, Binary, ResponseUplift, NumberUplift)
}
