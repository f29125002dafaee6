"""Draws a comparison: each task's AP, the paired differences, and the mean precision-recall curves."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from ..domain.errors import UsageError
from ..pipelines.compare import Comparison
from ..pipelines.output.files import check_output, writing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MARK = "Affordex plot of runs"
SUFFIXES = (".png", ".svg", ".pdf")
MOST_TASKS = 80
LONGEST_NAME = 36
# Okabe and Ito's colours, which most colour-blind readers tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "osD^v"
STYLE: Any = {"text.parse_math": False, "svg.fonttype": "none", "axes.spines.top": False, "axes.spines.right": False}


def check_plot_path(out: Path, overwrite: bool = False) -> Path:
    if out.suffix.lower() not in SUFFIXES:
        raise UsageError(f"A plot's name ends in .png, .svg or .pdf, and {out} does not.")
    return check_output(out, None, overwrite, mark=MARK)


def save_plot(comparison: Comparison, out: Path, overwrite: bool = False) -> None:
    """Of very many tasks, those with the most labels are drawn. The mean is always over all."""
    import matplotlib
    from matplotlib.figure import Figure

    target = check_plot_path(out, overwrite)
    runs, interval = comparison.runs, f"{comparison.level:.0%} interval"
    measured = comparison.task_ap.filter(pl.col("positives") > 0, run=runs[0]).join(comparison.figures, "task", "semi")
    tasks = [*measured.sort("positives", "task", descending=True).head(MOST_TASKS)["task"].sort(), None]
    styles = {run: (COLOURS[n % len(COLOURS)], MARKERS[n % len(MARKERS)]) for n, run in enumerate(runs)}
    panels = ["ap", *(["difference"] if len(runs) > 1 else []), "curves"]
    height = max(4.2, 1.4 + len(tasks) * (0.17 + 0.07 * len(runs)))

    with matplotlib.rc_context(STYLE), warnings.catch_warnings(), writing(target) as draft:
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((1.6 + 3.9 * len(panels), height), layout="constrained")
        axes = dict(zip(panels, figure.subplots(1, len(panels)), strict=True))
        _draw_intervals(axes["ap"], comparison.figures, tasks, styles)
        axes["ap"].set(title=f"AP@0.5, {interval}", xlim=(-0.02, 1.02))
        axes["ap"].set_yticklabels([_short(task or "mean") for task in tasks])
        axes["ap"].get_yticklabels()[-1].set_fontweight("bold")
        if len(runs) > 1:
            _draw_intervals(axes["difference"], comparison.differences, tasks, styles)
            axes["difference"].axvline(0, color=COLOURS[0], linewidth=1)
            axes["difference"].set(title=f"Minus {_short(runs[0])}, paired {interval}", yticklabels=[])
        _draw_curves(axes["curves"], comparison, styles)
        marks = axes["curves"].lines[1::2]
        figure.legend(marks, map(_short, runs), loc="outside lower center", ncols=min(len(runs), 4), frameon=False)
        figure.savefig(draft, format=out.suffix[1:].lower(), dpi=130, metadata={"Creator": MARK})


def _draw_intervals(
    axes: "Axes", figures: pl.DataFrame, tasks: Sequence[str | None], styles: Mapping[str, tuple[str, str]]
) -> None:
    places = pl.DataFrame({"task": tasks}, {"task": pl.String}).with_row_index("place")
    rows = figures.filter(metric="ap50").join(places, "task", nulls_equal=True)
    runs = figures["run"].unique(maintain_order=True)
    for number, run in enumerate(runs):
        own, (colour, marker) = rows.filter(run=run), styles[run]
        at = own["place"].to_numpy() + 0.7 * ((number + 0.5) / len(runs) - 0.5)
        axes.hlines(at, own["low"].to_numpy(), own["high"].to_numpy(), colour, linewidth=1.5)
        axes.plot(own["value"].to_numpy(), at, marker, color=colour, markersize=4.5)
    for place in range(len(tasks) - 1, -1, -2):
        axes.axhspan(place - 0.5, place + 0.5, color="#f0f0f0", linewidth=0, zorder=0)
    axes.set(yticks=range(len(tasks)), ylim=(len(tasks) - 0.5, -0.5))
    axes.tick_params(axis="y", length=0)


def _draw_curves(axes: "Axes", comparison: Comparison, styles: Mapping[str, tuple[str, str]]) -> None:
    for run, (colour, marker) in styles.items():
        curve = comparison.curves.filter(pl.col("task").is_null(), run=run)
        axes.plot(curve["recall"].to_numpy(), curve["precision"].to_numpy(), color=colour)
        recall, precision = (comparison.mean(run, metric)[0] for metric in ("recall", "precision"))
        axes.plot([recall], [precision], marker, color=colour, markersize=7, clip_on=False)
    axes.set(title="Mean over tasks; marks at the threshold", xlabel="recall", ylabel="precision")
    axes.set(xlim=(0, 1), ylim=(0, 1.02), aspect="equal", anchor="N")
    axes.grid(color="#e4e4e4")


def _short(name: str) -> str:
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 3] + "..."
