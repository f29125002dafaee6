"""Fits the probability that a box is an enrolled tool, and writes it to `models/zero_shot/coefficients.json`.

python scripts/fit_tools.py

It reads the tools' `enroll` files alone. Tools are enrolled from some photos, and judged on others that were taken
well apart from them, or on the other table. Run it after `fit_score.py`.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))

import numpy as np
import polars as pl
from affordex.features.encoders import Encoder
from affordex.models.hd import Settings
from affordex.models.hd.identity import Identifier, tool_stage
from affordex.models.overlaps import suppressed
from affordex.pipelines.enrolment.rows import Enrolments
from fitting import Rows, fit_logistic, save
from tools import CODE, built, encoders, enrolments, examples, overlaps, three_photos_of, tools_of

SETS = ("darktable-enroll", "bench-enroll")
DRAWS = 4
APART = 4
"""Photos whose numbers are nearer than this are near duplicates."""
OTHER_TABLE = 0.5


def main() -> None:
    clip, regions, *_, dinov2 = everything = encoders()
    for used in (everything, [regions, dinov2], [clip, regions], [clip]):
        fit_logistic(
            tool_stage(used),
            [rows for train in SETS for shown in lessons(train) for rows in judged(train, *shown, used)],
        )
    save()


def lessons(train: str) -> Iterator[tuple[Enrolments, dict[str, str]]]:
    """Enrolments, each with its tools' true names: three photos of one tool, and all tools from every other stretch."""
    rows = enrolments(train)
    for tool in tools_of(rows):
        yield from ((three_photos_of(rows, tool, seed), {CODE: tool}) for seed in range(DRAWS))
    stretch = pl.col("file_name").str.extract(r"(\d+)\.").cast(int) // 15 % 2
    for half in (0, 1):
        some = replace(rows, marks=rows.marks.filter(stretch == half))
        yield some, {tool: tool for tool in tools_of(some)}


def judged(train: str, rows: Enrolments, names: dict[str, str], used: list[Encoder]) -> Iterator[Rows]:
    support = rows.support([encoder.id for encoder in used], {})
    identifier = Identifier.of(support, used, Settings())
    for test in SETS:
        boxes = examples(test).detected
        assert boxes
        shown = np.flatnonzero(np.isin(examples(test).images, rows.marks["image_id"].to_list()))
        apart = np.abs(boxes.photo[:, None] - shown).min(1, initial=APART) >= APART
        features = {
            name: np.broadcast_to(values, (len(boxes), len(names)))
            for name, values in identifier.features(boxes).items()
        }
        for column, tool in enumerate(names[name] for name in support.tools):
            known = tool in tools_of(enrolments(test)) and tool in built(test).tasks
            overlap = (
                np.concatenate([photo.max(1, initial=0) for photo in overlaps(test, tool)])
                if known
                else np.zeros(len(boxes))
            )
            own = {name: values[:, column] for name, values in features.items()}
            # A second box on the tool is suppressed later, so it is neither right nor wrong.
            chosen = apart & (own["nearest example"] > 0) & ~suppressed(boxes, own["support"])
            yield Rows.of(own, chosen, overlap >= 0.5, weight=1 if test == train else OTHER_TABLE)


if __name__ == "__main__":
    main()
