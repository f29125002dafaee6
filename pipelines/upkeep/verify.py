"""The job that looks for damage in a store, and says what repairs it. It writes nothing."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...domain.errors import AffordexError
from ...domain.places import is_remote
from ...queries.connection import connect, fetch
from ...store.catalogue import Dataset, listed
from ...store.checks import doubled_keys, file_states, has_lost_log
from ...store.faults import Damaged
from ...store.forgetting import unfinished
from ...store.photos import usable_photos
from ...store.schemas import (
    EMBEDDINGS,
    EXIF,
    MATCHES,
    OBJECTS,
    PREDICTIONS,
    PROJECTIONS,
    PROPOSALS,
    SIGNATURES,
    TABLES,
    Table,
)
from ...store.tables import Location, Store
from ..stages import PLAIN, Stages

REPAIR = "Run `affordex verify --repair`"
RESTORE = "Restore the store from a copy"
DERIVED = {
    PROPOSALS: f"{REPAIR}, then `affordex build --dataset NAME` to make its features again.",
    EMBEDDINGS: f"{REPAIR}, then `affordex build --dataset NAME` to make its features again.",
    OBJECTS: f"{REPAIR}, then `affordex build --dataset NAME` to recognise its boxes again.",
    SIGNATURES: f"{REPAIR}, then `affordex build --dataset NAME` to make them again.",
    EXIF: f"{REPAIR}, then `affordex build --dataset NAME` to read it again.",
    PROJECTIONS: f"{REPAIR}.",
    PREDICTIONS: f"{REPAIR}, then score the stale runs again.",
    MATCHES: f"{REPAIR}.",
}
"""The tables whose rows can be computed again, and how."""
NOT_DERIVED = (
    "Its rows cannot be computed again: restore the file from a copy. "
    "To go on without them, run `affordex verify --repair --accept-loss`."
)
FAULTS = {
    "labels": (
        "The dataset {name} lacks some of its labels.",
        "Import them again: `affordex build --dataset {word} --labels FILE`.",
    ),
    "labelled photos": (
        "Labels of the dataset {name} point to {count} photos that it lacks.",
        f"{RESTORE}, or build it again with the same photos and labels.",
    ),
    "photos": ("The dataset {name} has lost its photos.", f"{RESTORE}, or build it again. Its features are reused."),
    "dataset": ("The run {name} points to a dataset that is gone.", "Run `affordex forget run {word}`."),
    "scored photos": (
        "The run {name} points to {count} photos that are gone.",
        "Build its dataset again, or run `affordex forget run {word}`.",
    ),
    "predictions": ("The run {name} has lost predictions.", "Score it again, with the options that it was made with."),
    "matches": ("The run {name} has lost its matches.", f"{REPAIR}."),
    "derived weights": ("The model {name} has lost its weights.", f"{REPAIR}, which derives them from its enrolments."),
    "weights": (
        "The model {name} has lost its weights.",
        "Run `affordex forget model {word}`, then train or import it again.",
    ),
    "enrolments": (
        "The model {name} points to {count} enrolments that are gone.",
        f"{RESTORE}, or run `affordex forget model {{word}}` and enrol again.",
    ),
    "projection": ("The encoder {name} has lost its projection.", f"{REPAIR}."),
}
"""What each fault of `dangling.sql` means, and what repairs it."""


@dataclass(frozen=True)
class Finding:
    kind: str
    """missing, damaged, log, doubled, features, forgetting, unbuilt, unreachable, or a key of `FAULTS`."""
    subject: str
    """The file, table, dataset, run, model or encoder."""
    problem: str
    repair: str
    table: Table | None = None
    harmless: bool = False
    """Work that is unfinished, and no damage."""


@dataclass(frozen=True)
class Verdict:
    findings: list[Finding]
    files: int

    @property
    def problems(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.harmless]


def verify(store: Location = None, *, stages: Stages = PLAIN) -> Verdict:
    """Reads every file. Rows are checked once all files are whole."""
    source = Store.open(store)
    findings, sizes = [], {}
    for table in TABLES:
        try:
            sizes[table] = source.sizes(table)
            if has_lost_log(source, table):
                raise Damaged(f"The table {table.name} has files, and no log that lists them.")
        except Damaged as error:
            anew = f" Or move the folder `{table.name}` out of the store, and verify again." if table in DERIVED else ""
            findings.append(Finding("log", table.name, str(error), f"Restore the table from a copy.{anew}", table))
    done, total = 0, sum(map(len, sizes.values()))
    for table in sizes:
        try:
            for file, state in file_states(source, table):
                stages.progress("Verifying", min(done, total), total)
                done += 1
                if state:
                    repair = DERIVED.get(table, NOT_DERIVED)
                    findings.append(Finding(state, file, f"The file {file} is {state}.", repair, table))
        except PermissionError as error:
            raise AffordexError(f"Could not read {error.filename}: {error.strerror}.") from None
    stages.progress("Verifying", total, total)
    return Verdict(findings or row_findings(source), total)


def row_findings(store: Store) -> list[Finding]:
    findings = []
    for table in TABLES:
        if count := len(doubled_keys(store, table)):
            problem = f"The table {table.name} has {count:,} doubled keys."
            findings.append(Finding("doubled", table.name, problem, f"{REPAIR}, which keeps the first of each.", table))
    if findings:
        return findings
    if unfinished(store):
        problem = "An `affordex forget` has not finished, so the links between rows were not checked."
        return [Finding("forgetting", "", problem, f"{REPAIR}, or `affordex compact`.", harmless=True)]
    # Tables are opened one after another, so beside a writer a fault counts only if it is seen twice.
    findings = list(_links(store))
    again = set(_links(store)) if any(not finding.harmless for finding in findings) else findings
    return [finding for finding in findings if finding in again]


def _links(store: Store) -> Iterator[Finding]:
    datasets, connection = listed(store, Dataset).entries, connect(store)
    tables = [table.name for table in TABLES if store.stamp(table)]
    for fault, subject, count in fetch(connection, "upkeep/dangling", tables=tables).iter_rows():
        words = {"name": repr(subject), "word": shlex.quote(subject), "count": f"{count:,}"}
        problem, repair = (text.format(**words) for text in FAULTS[fault])
        yield Finding(fault, subject, problem, repair)
    for name in datasets:
        build = f"Run `affordex build --dataset {shlex.quote(name)}`."
        unbuilt = fetch(connection, "ingest/unbuilt", dataset=name, source=None)
        if lost := len(unbuilt.join(fetch(connection, "upkeep/built_by", dataset=name), "photo_id", "semi")):
            yield Finding("features", name, f"{lost:,} photos of the dataset {name!r} have lost features.", build)
        elif len(unbuilt):
            problem = f"{len(unbuilt):,} photos of the dataset {name!r} are not built yet."
            yield Finding("unbuilt", name, problem, build, harmless=True)
        # Asking S3 would take a request a photo.
        paths = usable_photos(store, name)["path"].sort()
        if gone := [path for path in paths if not is_remote(path) and not Path(path).exists()]:
            problem = f"{len(gone):,} photos of the dataset {name!r} are not where they were, such as {gone[0]}."
            repair = (
                "They keep their features and labels. Build the folder that has them now, or the one that they left."
            )
            yield Finding("unreachable", name, problem, repair, harmless=True)
