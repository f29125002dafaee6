"""Repairs what `verify` finds, as far as that needs no photo."""

from dataclasses import dataclass

import polars as pl

from ...domain.errors import AffordexError
from ...features.hypervectors import packed_projection
from ...store.catalogue import Model, Run, listed
from ...store.checks import drop_doubles
from ...store.forgetting import finish_forgetting
from ...store.schemas import EMBEDDINGS, PROJECTIONS
from ...store.tables import Location, Store
from ...store.upkeep import unlist
from ..enrolment.rows import Enrolments, derived_weights
from ..runs.matches import rematch_runs
from ..stages import PLAIN, Stages
from ..training.weights import save_weights, training_names
from .verify import DERIVED, Finding, Verdict, row_findings, verify


@dataclass(frozen=True)
class Repair:
    repaired: list[Finding]
    left: Verdict


def repair(store: Location = None, *, accept_loss: bool = False, stages: Stages = PLAIN) -> Repair:
    """Rows that cannot be computed again are given up only with `accept_loss`."""
    target, verdict = Store.open(store), verify(store, stages=stages)
    findings, repaired = verdict.findings, []
    # One repair uncovers the next: a file is unlisted, and then its rows are missed.
    while mended := [found for found in findings if found not in repaired and _mend(target, found, accept_loss)]:
        repaired += mended
        unread = [found for found in findings if found.kind in ("missing", "damaged", "log") and found not in mended]
        findings = unread or row_findings(target)
    return Repair([found for found in repaired if found not in findings], Verdict(findings, verdict.files))


def _mend(store: Store, finding: Finding, accept_loss: bool) -> bool:
    match finding.kind, finding.table:
        case "missing" | "damaged", table if table and (table in DERIVED or accept_loss):
            unlist(store, table, [finding.subject])
        case "doubled", table if table:
            drop_doubles(store, table)
        case "forgetting", _:
            finish_forgetting(store)
        case "matches", _:
            rematch_runs(store, listed(store, Run)[finding.subject].dataset)
        case "projection", _:
            first = store.scan(EMBEDDINGS).filter(encoder=finding.subject).head(1)
            size = first.select(pl.col("vector").list.len()).collect().item()
            row = (finding.subject, size, packed_projection(size))
            store.append(PROJECTIONS, pl.DataFrame([row], schema=PROJECTIONS.schema, orient="row"))
        case "derived weights", _:
            model = listed(store, Model)[finding.subject]
            try:
                rows = Enrolments.stored(store, model.enrolments)
            except AffordexError:
                return False
            save_weights(store, model.key, derived_weights(model, rows), training_names(rows.marks))
        case _:
            return False
    return True
