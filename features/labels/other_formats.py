"""Names the label formats that have no reader here, and says what to give in their place."""

import re
from collections.abc import Iterable
from pathlib import Path

from ...domain.errors import AffordexError
from .places import opening

_AS_COCO = "Export it as COCO."
_SIGNS = (
    (".zip", rb"^PK", "an archive", "Unpack it, and give the folder."),
    (".json", rb'"dm_format_version"|"categories"\s*:\s*\{\s*"label"', "Datumaro's own JSON", _AS_COCO),
    (".json", rb'^\s*\{\s*"(classes|samples)"(?s:.*)"bounding_box"', "FiftyOne's own JSON", _AS_COCO),
    (".json", rb'"classTitle"', "Supervisely's JSON", _AS_COCO),
    (".json", rb'"box2d"', "Scalabel's JSON", "Convert it to COCO."),
    (".json", rb'^\s*\[\s*\{[^{}]*"image_id"[^{}]*"score"', "a list of results", "Labels have images and annotations."),
    (".ndjson", rb'"data_row"', "Labelbox's NDJSON", "Convert it to COCO."),
    (".ndjson", rb'"class_names"', "Ultralytics' NDJSON", "Convert it to YOLO."),
    (".csv", rb"region_shape_attributes", "VIA's CSV", "Export it as JSON."),
    (".csv", rb"^[^\n]*annotation_id[^\n]*lead_time", "Label Studio's CSV", "Export it as JSON."),
    (".csv", rb"^[^\n]*ImageID[^\n]*LabelName", "Open Images' CSV", "Load it in FiftyOne, and export it as COCO."),
    (".txt", rb"^\S+\.\w+( (\d+,){4}\d+)+\s", "a list for YOLO in Keras or PyTorch", "Export it as COCO or Darknet."),
    (".txt", rb"^[A-Za-z]\S*( [-\d.]+){14,15}\s", "KITTI's text", _AS_COCO),
)


def refuse_other_formats(files: Iterable[Path]) -> None:
    for file in files:
        for suffix, sign, name, advice in _SIGNS:
            if file.suffix.lower() == suffix and re.search(sign, opening(file)):
                raise AffordexError(f"{file} is {name}, which is not read as labels. {advice}")
