"""`affordex verify`."""

from typing import Annotated

from typer import Exit, Option

from .. import options
from ..terminal import CONTROL_CHARACTERS, counted, say

ACCEPT_LOSS = (
    "With --repair: also give up damaged files of labels, enrolments and other rows that cannot be recomputed."
)


def verify(
    repair: Annotated[bool, Option("--repair", help="Repair what can be, and say what is left to do.")] = False,
    accept_loss: Annotated[bool, Option("--accept-loss", help=ACCEPT_LOSS)] = False,
    store: options.Store = None,
) -> None:
    """Look for missing or damaged files, doubled keys and rows that point nowhere. Exits with 1 if there are any."""
    from ...domain.errors import UsageError
    from ...pipelines.upkeep.verify import verify as job
    from ..progress import ShownStages

    if accept_loss and not repair:
        raise UsageError("--accept-loss goes with --repair.")
    if repair:
        from ...pipelines.upkeep.repair import repair as mend

        done = mend(store, accept_loss=accept_loss, stages=ShownStages())
        verdict = done.left
        for finding in done.repaired:
            _print(f"Repaired: {finding.problem}")
    else:
        verdict = job(store, stages=ShownStages())
    for finding in verdict.findings:
        _print(f"{'Note' if finding.harmless else 'Problem'}: {finding.problem}")
        _print(f"  {finding.repair}")
    found = counted(len(verdict.problems), "problem") if verdict.problems else "the store is whole"
    say(f"Checked {counted(verdict.files, 'file')}: {found}.")
    raise Exit(1 if verdict.problems else 0)


def _print(line: str) -> None:
    print(line.translate(CONTROL_CHARACTERS), flush=True)
