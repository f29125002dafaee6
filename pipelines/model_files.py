"""One file that takes a model to another machine: safetensors, with no code in it."""

import dataclasses
import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
import safetensors.numpy

from ..domain.errors import AffordexError
from ..domain.ids import content_id, fingerprint
from ..domain.tasks import TaskEntry
from ..models import LEARNERS
from ..queries.connection import connect, fetch
from ..store.catalogue import Dataset, Model, listed, require_free, update
from ..store.forgetting import among
from ..store.schemas import ENROLLED_BOXES, ENROLMENTS, WEIGHTS, Table
from ..store.tables import Location, Store
from .enrolment.models import check_model_name
from .enrolment.rows import Enrolments
from .knowledge.entries import own_entries, save_entries
from .output.files import check_output, writing
from .output.folder_names import FOLDERS, with_folders, without_folders
from .scorers import enrolled_name

FILE_FORMAT = 1
HEAD = "affordex.json"
MARK = f'"{HEAD}":{{"dtype"'
NAMED_FOLDERS = r"^(labels )?.*[/\\]"
"""The folders in one of `training_names`."""
TABLES = (WEIGHTS, ENROLMENTS, ENROLLED_BOXES)


@dataclass(frozen=True)
class Head:
    format: int
    name: str
    model: Model
    entries: tuple[TaskEntry, ...]
    """What the user or an LLM said of its tasks, so that the model answers alike without either."""


@dataclass(frozen=True)
class ModelFile:
    name: str
    scorer: str
    tasks: tuple[str, ...]
    path: Path
    size: int


def model_list(store: Location = None) -> pl.DataFrame:
    return fetch(connect(store), "status/model_status")


def export_model(
    name: str | None = None, out: str | Path | None = None, *, store: Location = None, overwrite: bool = False
) -> ModelFile:
    """Writes a trained or enrolled model. An `hd` model's enrolments go with it, so that enrolment can go on.

    The file holds no folder name, and nothing of tasks that are not the model's.
    """
    source, name = Store.open(store), name or enrolled_name(depth=False)
    path = Path(out or re.sub(r"[^\w-]", "_", name) + ".safetensors").expanduser()
    target, model = check_output(path, source, overwrite, mark=MARK), listed(source, Model)[name]
    rows = Enrolments.stored(source, model.enrolments)
    weights = source.scan(WEIGHTS).filter(model_key=model.key)
    weights = weights.with_columns(pl.col("trained_on").list.eval(pl.element().str.replace(NAMED_FOLDERS, "$1")))
    marks = rows.marks.with_columns(
        pl.col("file_name").str.replace(FOLDERS, ""),
        pl.col("judged").list.filter(among(pl.element(), model.tasks)),
        path=pl.lit(None, pl.String),
    )
    frames = (weights.collect(), marks, rows.boxes)
    parts = {table.name: _parquet(frame) for table, frame in zip(TABLES, frames, strict=True)}
    tasks = {*model.tasks, *model.entry_ids, *(purpose for said in model.purposes.values() for purpose in said)}
    entries = tuple(entry for task, entry in own_entries(source).items() if task in tasks)
    portable = dataclasses.replace(model, features=model.features and without_folders(model.features))
    parts[HEAD] = msgspec.json.encode(Head(FILE_FORMAT, name, portable, entries))
    parts["checksum"] = _checksum(parts)
    content = safetensors.numpy.save({key: np.frombuffer(part, np.uint8) for key, part in parts.items()})
    with writing(target) as draft:
        draft.write_bytes(content)
    return ModelFile(name, model.scorer, model.tasks, path, len(content))


def import_model(
    file: str | Path, *, name: str | None = None, store: Location = None, replace: bool = False
) -> ModelFile:
    """Puts an exported model in a store, which need not exist yet. Importing it again changes nothing."""
    target, path = Store.at(store), Path(file).expanduser()
    head, frames = _read(path)
    name, model = head.name if name is None else name, head.model
    check_model_name(name)
    if model.features:
        kept = (*listed(target, Dataset).entries.values(), *listed(target, Model).entries.values())
        known = (entry.features for entry in kept if entry.features)
        model = dataclasses.replace(model, features=with_folders(model.features, known))

    def claim(before: Model | None) -> Model:
        require_free(name, before, bool(before and before.key == model.key), replace)
        for table, frame in zip(TABLES, frames, strict=True):
            target.append(table, frame)
        own = own_entries(target)
        save_entries(target, [entry for entry in head.entries if entry.task not in own], f"model {model.key}")
        return model

    update(target, Model, name, claim)
    return ModelFile(name, model.scorer, model.tasks, path, path.stat().st_size)


def _read(path: Path) -> tuple[Head, list[pl.DataFrame]]:
    with _as_model_file(path):
        parts = {key: array.tobytes() for key, array in safetensors.numpy.load(path.read_bytes()).items()}
        if (version := json.loads(parts[HEAD])["format"]) > FILE_FORMAT:
            raise AffordexError(
                f"{path} has format version {version}, and this Affordex reads up to {FILE_FORMAT}. Upgrade Affordex."
            )
        if parts.pop("checksum") != _checksum(parts):
            raise AffordexError(f"{path} is damaged: its checksum is wrong. Copy it again.")
        head = msgspec.json.decode(parts[HEAD], type=Head)
        if head.model.scorer not in LEARNERS:
            raise AffordexError(f"{path} holds a {head.model.scorer!r} model, which this Affordex does not know.")
        return head, [_frame(table, parts[table.name]) for table in TABLES]


@contextmanager
def _as_model_file(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AffordexError(f"Could not read {path}: {error.strerror}.") from None
    except (safetensors.SafetensorError, pl.exceptions.PolarsError, KeyError, TypeError, ValueError):
        raise AffordexError(f"{path} is not a whole model file, as `affordex model export` writes them.") from None


def _checksum(parts: dict[str, bytes]) -> bytes:
    return fingerprint({key: content_id(part) for key, part in parts.items()}).encode()


def _parquet(frame: pl.DataFrame) -> bytes:
    content = io.BytesIO()
    frame.write_parquet(content)
    return content.getvalue()


def _frame(table: Table, content: bytes) -> pl.DataFrame:
    return pl.read_parquet(io.BytesIO(content)).select(table.schema.names()).cast(table.schema)
