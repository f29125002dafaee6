"""`affordex build`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from .. import options
from ..terminal import counted, say

if TYPE_CHECKING:
    from ...pipelines.build import BuildSummary


def build(
    photos: Annotated[
        Path | None, Argument(help="A folder of photos, at any depth, or s3://BUCKET/FOLDER.", readable=False)
    ] = None,
    dataset: options.Dataset = "default",
    labels: Annotated[
        str | None, Option(metavar="FILE|FOLDER|GLOB", help="COCO, YOLO, VOC, CSV, or a labelling tool's export.")
    ] = None,
    task: options.Tasks = None,
    detector: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Default: owlvit+detr. Join any of these with +: owlvit (any object), owlvit-tiled (small objects), "
            "detr (COCO's 80 classes), "
            "a transformers name or folder, yolo:NAME, a YOLO .pt file, "
            "detectron2:CONFIG[,WEIGHTS[,CLASSES]], or python:NAME from AFFORDEX_PLUGINS.",
        ),
    ] = None,
    encoder: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="clip, siglip, dinov2, regions, or an open_clip model: ARCHITECTURE/TAG, hf-hub:OWNER/NAME, a folder, "
            "or ARCHITECTURE/TAG,CHECKPOINT. May be repeated. NAME@N embeds only a photo's best N boxes. "
            "Default: clip@16, regions, siglip@12 and dinov2@40.",
        ),
    ] = None,
    detections: Annotated[
        Path | None, Option(metavar="FILE", help="Another detector's boxes, as COCO results.")
    ] = None,
    max_boxes: Annotated[int | None, Option(metavar="N", help="Use a photo's best N boxes. Default: 100.")] = None,
    min_confidence: Annotated[float | None, Option(metavar="C", help="Leave out less confident boxes.")] = None,
    exact: Annotated[bool | None, Option(help="Run the models as their libraries do, which is slower.")] = None,
    depth: options.Depth = False,
    metadata: Annotated[
        Path | None, Option(metavar="FILE", help="Your own columns about the photos, as CSV or Parquet.")
    ] = None,
    gps: Annotated[bool | None, Option(help="Keep where each photo was taken, from its EXIF. Default: no.")] = None,
    retry_failed: Annotated[bool, Option("--retry-failed", help="Try failed photos again, even if unchanged.")] = False,
    reapply_labels: Annotated[
        bool,
        Option("--reapply-labels", help="Apply labels that are set aside to the files that replaced their photos."),
    ] = False,
    llm: options.Llm = None,
    store: options.Store = None,
) -> None:
    """Turn photos and labels into features. What is done is skipped, and a dataset keeps its settings."""
    from ...pipelines.build import build as run
    from ..progress import ShownStages

    summary = run(
        photos,
        store=store,
        dataset=dataset,
        labels=labels,
        tasks=task or (),
        detector=detector,
        encoders=encoder or (),
        detections=detections,
        max_boxes=max_boxes,
        min_confidence=min_confidence,
        exact=exact,
        depth=depth,
        metadata=metadata,
        gps=gps,
        retry_failed=retry_failed,
        reapply_labels=reapply_labels,
        llm=llm,
        stages=ShownStages(),
    )
    show_summary(summary)


def show_summary(summary: "BuildSummary") -> None:
    opening = f"Dataset {summary.dataset}: {counted(summary.photos, 'photo')}"
    if summary.photos and summary.labels_only == summary.photos:
        say(f"{opening} with labels only, in {summary.seconds:.1f} s. For features, build it with a folder of photos.")
    else:
        waiting = f", {summary.labels_only:,} with labels only" if summary.labels_only else ""
        say(
            f"{opening}: {summary.built:,} built, {summary.already_done:,} already done, {summary.failed:,} failed, "
            f"{summary.missing:,} missing{waiting}. "
            f"{counted(summary.embeddings, 'new embedding')} in {summary.seconds:.1f} s."
        )
    if summary.labels or summary.pairs_added or summary.labels_skipped:
        skipped = f" Skipped {counted(summary.labels_skipped, 'box')} with no area." if summary.labels_skipped else ""
        say(
            f"Labels: {counted(summary.pairs_added, 'pair')} added, {summary.pairs_changed:,} changed. "
            f"The dataset has {counted(summary.labels, 'label')} and {counted(summary.tasks, 'task')}.{skipped}"
        )
    if summary.pairs_added and summary.labels_only < summary.photos:
        say("A build with labels takes only the photos that they name.")
    if summary.photos_without_boxes:
        say(
            f"The labels have no box for {counted(summary.photos_without_boxes, 'photo')}, so any answer there counts "
            "as wrong. That lowers AP if they were never annotated."
        )
    if summary.metadata_columns:
        columns = ", ".join(f"{name} ({kind})" for name, kind in summary.metadata_columns)
        say(f"Metadata of {counted(summary.metadata_photos, 'photo')}: {columns}.")
    if summary.failed:
        say("For the causes: affordex sql 'select path, message from failures'")
    _show_changes(summary)
    show_unknown(summary.unknown_tasks)


def _show_changes(summary: "BuildSummary") -> None:
    dataset = f"--dataset {shlex.quote(summary.dataset)}"
    for old, new in summary.renamed[:1]:
        say(f"Followed {counted(len(summary.renamed), 'photo')} to another name or folder, such as {old} to {new}.")
    if summary.labels_set_aside:
        say(
            f"Set aside {counted(summary.labels_set_aside, 'label')} of photos whose files now hold other pictures. "
            f"If they still fit, import them again, or run: affordex build {dataset} --reapply-labels"
        )
    if summary.deleted_annotated:
        say(
            f"{counted(summary.deleted_annotated, 'missing photo')} with labels, marks or enrolments will keep them. "
            "If the files moved, build the folder where they are now."
        )
    elif summary.deleted:
        say(f"To forget {counted(summary.deleted, 'deleted photo')}: affordex forget missing {dataset}")
    if summary.incomplete:
        say(f"The build is incomplete: {summary.incomplete}.")


def show_unknown(tasks: tuple[str, ...]) -> None:
    if tasks:
        more = f" and {len(tasks) - 5} more" if len(tasks) > 5 else ""
        names = ", ".join(map(repr, tasks[:5]))
        say(f"The bank does not know {names}{more}, so only an enrolled tool or a trained model can answer.")
