"""What training does differently for each `--task`."""

from neurogen.data.dataset import Dataset
from neurogen.training.tasks.anomalies import Anomalies
from neurogen.training.tasks.clusters import Clustering
from neurogen.training.tasks.task import Task

_TASKS: dict[str | None, Task] = {"anomaly": Anomalies(), "cluster": Clustering()}


def task_of(data: Dataset) -> Task:
    return _TASKS.get(data.task, Task())
