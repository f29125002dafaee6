"""Shows a job's progress, with the time left, on standard error."""

import sys
import time

from tqdm import tqdm

from ..pipelines.stages import Stages
from .terminal import say

SECONDS_BETWEEN_LOG_LINES = 15
BAR = "{desc} {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt}, {remaining} left"
LINE = "{desc} {n_fmt}/{total_fmt}, {remaining} left"


class ShownStages(Stages):
    """A bar on a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self._activity = None
        self._started = self._logged = 0.0
        self._bar: tqdm | None = None

    def progress(self, activity: str, done: int, total: int) -> None:
        now = time.monotonic()
        if activity != self._activity or done == 0:
            self._activity, self._started, self._logged = activity, now, now
            self._close()
            if sys.stderr.isatty():
                self._bar = tqdm(total=total, desc=activity, leave=False, delay=0.3, bar_format=BAR, smoothing=0)
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif done < total and now - self._logged >= SECONDS_BETWEEN_LOG_LINES:
            self._logged = now
            say(tqdm.format_meter(done, total, now - self._started, prefix=activity, bar_format=LINE))
        if done >= total:
            self._close()

    def _close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
