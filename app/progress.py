"""Shows a job's progress, with the time left, on standard error."""

import sys

from tqdm import tqdm

from ..pipelines.stages import LoggedStages
from .terminal import say

BAR = "{desc} {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt}, {remaining} left"


class ShownStages(LoggedStages):
    """A bar on a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        super().__init__(say)
        self._bar: tqdm | None = None

    def progress(self, activity: str, done: int, total: int) -> None:
        if not sys.stderr.isatty():
            return super().progress(activity, done, total)
        if self._bar is None or self._bar.desc != activity or done == 0:
            self._close()
            self._bar = tqdm(total=total, desc=activity, leave=False, delay=0.3, bar_format=BAR, smoothing=0)
        self._bar.update(done - self._bar.n)
        if done >= total:
            self._close()

    def _close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
