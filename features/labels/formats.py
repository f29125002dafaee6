"""The label formats, and how to tell which one some files are in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...domain.errors import AffordexError
from . import azure_ml, coco, coco_tasks, create_ml, cvat, label_studio, labelme, plain_csv, via, voc, yolo
from .other_formats import refuse_other_formats
from .sources import files_under
from .tables import Labels
from .yolo_settings import NEEDS_NAMES


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    recognises: Callable[[Path], bool]
    """Whether a file with one of the suffixes is meant as such labels, damaged or not."""
    read: Callable[[Sequence[Path], Path | None], Labels]
    """Takes the label files and the folder of photos, if there is one."""
    describes_folder: Callable[[Path], bool] = lambda path: False
    """Whether a file speaks for its whole folder, whatever else lies beside it."""


FORMATS = (
    Format("COCO-Tasks", (".json",), coco_tasks.recognises, coco_tasks.read),
    Format("LabelMe", (".json",), labelme.recognises, labelme.read),
    Format("Label Studio", (".json",), label_studio.recognises, label_studio.read),
    Format("Create ML", (".json",), create_ml.recognises, create_ml.read),
    Format("VIA", (".json",), via.recognises, via.read),
    Format("COCO", (".json",), coco.recognises, coco.read),
    Format("Azure ML", (".jsonl",), azure_ml.recognises, azure_ml.read),
    Format(
        "YOLO", (".yaml", ".yml", ".data", ".names", ".labels", ".txt"), yolo.recognises, yolo.read, yolo.names_splits
    ),
    Format("CVAT", (".xml",), cvat.recognises, cvat.read),
    Format("Pascal VOC", (".xml",), voc.recognises, voc.read),
    Format("CSV", (".csv", ".tsv"), plain_csv.recognises, plain_csv.read),
)
"""The first that recognises a file reads it."""


def recognise(paths: Sequence[Path]) -> tuple[Format, list[Path]]:
    """The format of the label files among or under `paths`, and those files.

    In a folder the shallowest label file decides, so that an export in a subfolder does not get in the way.
    """
    files = dict.fromkeys(file for path in paths for file in (files_under(path) if path.is_dir() else [path]))
    found = {file: format_ for file in files if (format_ := _format_of(file))}
    if not found:
        refuse_other_formats(files)
        # A file that the user named gets the reader's own account of what is wrong with it.
        if paths[0].is_file() and (candidates := _candidates(paths[0])):
            return candidates[-1], [paths[0]]
        known = ", ".join(f"{format_.name} ({format_.suffixes[0]})" for format_ in FORMATS)
        raise AffordexError(f"Found no labels in {paths[0]}. The formats are {known}. {NEEDS_NAMES}")
    first = min(found, key=lambda file: (len(file.parts), not found[file].describes_folder(file)))
    named, alone = set(paths), found[first].describes_folder(first)
    for file, format_ in found.items():
        rival = len(file.parts) == len(first.parts) and not alone
        if format_ != found[first] and (rival or file in named):
            raise AffordexError(
                f"{first} holds {found[first].name} labels and {file} holds {format_.name} labels. "
                "Name the files of one format, with a path or a glob."
            )
    return found[first], [file for file, format_ in found.items() if format_ == found[first]]


def _candidates(file: Path) -> list[Format]:
    suffix = file.suffix.lower()
    return [format_ for format_ in FORMATS if suffix in format_.suffixes]


def _format_of(file: Path) -> Format | None:
    return next((format_ for format_ in _candidates(file) if format_.recognises(file)), None)
