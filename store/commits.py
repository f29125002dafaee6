"""One commit to a table's Delta log."""

import json
import random
import time
from collections.abc import Iterator, Sequence

from deltalake import CommitProperties, DeltaTable, PostCommitHookProperties
from deltalake.exceptions import CommitFailedError
from deltalake.transaction import AddAction, RemoveAction

from ..domain.errors import AffordexError
from .faults import known_cause
from .parts import Part
from .schemas import Table

TRIES = 200


def commit(delta: DeltaTable, added: Sequence[Part], removed: Sequence[str] = (), same_rows: bool = False) -> bool:
    """Lists and unlists files, on exactly the version that `delta` shows. False if another writer came first."""
    milliseconds = int(time.time() * 1000)
    # The log holds no smallest and largest values, since those would outlast forgotten rows.
    actions: list[AddAction | RemoveAction] = [
        AddAction(part.name, part.size, {}, milliseconds, not same_rows, json.dumps({"numRecords": part.rows}))
        for part in added
    ]
    actions += [RemoveAction(file.rpartition("/")[2], not same_rows, milliseconds) for file in removed]
    try:
        delta.create_write_transaction(
            actions,
            "append",
            delta.schema(),
            commit_properties=CommitProperties(max_commit_retries=0),
            # A hook that fails would make a commit that has landed look lost.
            post_commithook_properties=PostCommitHookProperties(create_checkpoint=False, cleanup_expired_logs=False),
        )
    except CommitFailedError as error:
        if known_cause(error):
            raise
        return False
    return True


def tries(table: Table) -> Iterator[int]:
    """Counts the tries at a commit, with a pause before each new one."""
    for number in range(TRIES):
        yield number
        time.sleep(random.uniform(0, min(0.02 * (number + 1), 0.5)))
    raise AffordexError(f"Other writers kept the table {table.name} busy. Run the same command again.")
