"""The flow `train-model`."""

from ..train import TrainSummary, train
from ..training.settings import split_assignments
from .artifacts import leave_summary
from .jobs import job_flow
from .parameters import Assignments, Flag, Location, Names, Text, Texts
from .tasks import TaskStages


def train_in_tasks(
    scorer: Text,
    name: Text,
    dataset: Names = ("default",),
    store: Location | None = None,
    purposes: Location | None = None,
    folds: int | None = None,
    hold_out: Texts = (),
    preset: Text | None = None,
    set: Assignments = (),
    seed: int = 0,
    replace: Flag = False,
    llm: Text | None = None,
    where: Text | None = None,
) -> TrainSummary:
    """Trains a model on labels and stored features, as `affordex train` does."""
    summary = train(
        scorer,
        dataset,
        name=name,
        store=store,
        folds=folds,
        preset=preset or None,
        settings=split_assignments(set),
        seed=seed,
        hold_out=hold_out,
        where=where,
        purposes=purposes,
        replace=replace,
        llm=llm,
        stages=TaskStages(),
    )
    leave_summary("train", summary, store)
    return summary


train_model = job_flow("train-model", train_in_tasks)
