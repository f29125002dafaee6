"""The clock, and times as users give them."""

import re
from datetime import UTC, date, datetime, timedelta

from .errors import UsageError

Time = str | date | datetime
UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def now() -> datetime:
    return datetime.now(UTC)


class MonotonicClock:
    """Each reading is later than `last`, and than the reading before."""

    def __init__(self, last: datetime | None) -> None:
        self._last = last.astimezone(UTC) if last else now()

    def now(self) -> datetime:
        self._last = max(now(), self._last + timedelta.resolution)
        return self._last


def parse_time(given: Time, present: datetime | None = None) -> datetime:
    """ISO 8601, or an age such as `30d` before `present`. A date is its first moment. The default zone is local."""
    text = str(given).strip()
    try:
        if age := re.fullmatch(r"(\d+) ?([mhdw])", text):
            return (present or now()) - timedelta(**{UNITS[age[2]]: int(age[1])})
        return datetime.fromisoformat(text).astimezone(now().tzinfo)
    except (ValueError, OverflowError):
        raise UsageError(
            f"{text!r} is not a time. Write 2026-03-01, '2026-03-01 14:30', 2026-03-01T13:30Z or an age like 30d."
        ) from None
