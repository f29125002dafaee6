"""Makes a flow of a function that calls a job."""

import contextlib
import functools
import logging
from collections.abc import Callable, Iterator
from typing import cast

from prefect import Flow, get_run_logger
from prefect.states import Failed
from prefect.task_runners import ThreadPoolTaskRunner

from ...domain.errors import AffordexError
from ..stages import Arguments, Result


def job_flow(name: str, job: Callable[Arguments, Result]) -> Flow[Arguments, Result]:
    """The flow has the job's parameters, and fails with the job's one message."""

    @functools.wraps(job)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            with _logs_to_run():
                return job(*args, **kwargs)
        except AffordexError as error:
            # Raising would reword the message. Prefect raises `data` to a caller in Python.
            return cast(Result, Failed(message=error.with_flags, data=error))

    # A model uses every core for one batch, so one thread computes while the flow's own reads and commits.
    runner = ThreadPoolTaskRunner(max_workers=1)
    # Prefect stores an unexpected exception even with persistence off, by default as a pickle.
    return Flow(run, name=name, persist_result=False, result_serializer="json", task_runner=runner)


class _ToRun(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._run_log = get_run_logger()

    def emit(self, record: logging.LogRecord) -> None:
        self._run_log.log(record.levelno, "%s", record.getMessage())


def _is_no_user_traceback(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], AffordexError))


@contextlib.contextmanager
def _logs_to_run() -> Iterator[None]:
    """What the command line would say goes to the run's log."""
    log, handler = logging.getLogger("affordex"), _ToRun()
    level, propagate = log.level, log.propagate
    # These stay, since Prefect logs the error once more after the flow has ended.
    for name in ("prefect.task_runs", "prefect.flow_runs"):
        logging.getLogger(name).addFilter(_is_no_user_traceback)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagate
