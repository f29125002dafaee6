"""Fits when one box lies next to, on, in, under, above, with, left of or right of another.

python scripts/fit_relations.py

It learns from the tuning half of `benchmarks/relations.toml`. A request names a relation that holds for its answer, so
the pairs for which one holds count as much as all the others.
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))

from affordex.features.language.grammar import RELATIONS
from affordex.models.zero_shot.conditions import relation_features
from fitting import Rows, fit_logistic, save
from relation_data import related

RIDGE = 0.002


def main() -> None:
    pairs = related(tuning=True)
    features = relation_features(pairs.boxes, pairs.anchors)
    for relation in dict.fromkeys(RELATIONS.values()):
        holds = pairs.holds(relation)
        fit_logistic(relation, [Rows.of(features, own, holds, weight=1 / own.sum()) for own in (holds, ~holds)], RIDGE)
    save()


if __name__ == "__main__":
    main()
