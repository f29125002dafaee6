"""Writes a folder from which an on-board computer answers and learns, with neither torch nor a network."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from ..domain.errors import AffordexError, unknown
from ..features import regions
from ..features.audio.speech import speech_networks
from ..features.detectors import Detector, detr
from ..features.detectors.merged import Merged
from ..features.detectors.owlvit import OwlVit
from ..features.encoders import Encoder, dinov2
from ..features.encoders.clip import Clip
from ..features.encoders.regions import RegionEncoder
from ..features.language import sentences
from ..features.runtime.cache import copy_cached
from ..features.runtime.network import Network
from ..features.runtime.runners import Processor, converted, this_processor
from ..features.runtime.weights import LOCAL
from ..models import SCORERS
from ..store.catalogue import FeatureSettings, Model, listed
from ..store.tables import Location, Store
from .damage import reports_damage
from .ingest.settings import choose_settings, recipe_of
from .knowledge.entries import own_entries, save_entries
from .model_files import export_model, import_model
from .output.files import check_output, writing
from .output.wheel import write_wheel
from .scorers import enrolled_name

DESK_PACKAGES = {
    *("open-clip-torch", "scikit-image", "timm", "torch", "torchvision", "transformers"),  # prepare networks
    *("fastapi", "matplotlib", "openai", "prefect", "pydantic", "uvicorn"),  # the page, plots, LLMs and flows
}
DEPTH_PACKAGES = {"scipy"}


@dataclass(frozen=True)
class Bundle:
    path: Path
    wheel: Path
    """Affordex and its bank, with only the requirements that it has on board."""
    models: tuple[str, ...]
    processor: Processor
    size: int


@reports_damage
def bundle(
    out: str | Path,
    *,
    models: Sequence[str] = (),
    processor: Processor | None = None,
    speech: bool = False,
    store: Location = None,
) -> Bundle:
    """Fills the new folder `out` with a wheel, a `cache` of prepared networks and a `store`.

    The store has `models`, by default the enrolled tools, and the user's task entries. The networks are those of the
    models and of the default settings, for `processor`, by default this machine's.
    """
    if (processor := processor or this_processor()) not in get_args(Processor):
        raise unknown("processor", processor, get_args(Processor))
    source = Store.open(store) if store or models else Store.at()
    target, kept = check_output(out, source, overwrite=True, folder=True), listed(source, Model)
    if target.exists() and any(target.iterdir()):
        raise AffordexError(f"{out} is not empty. Choose a new folder: a bundle may hold tools enrolled on board.")
    enrolled = [name for depth in (False, True) if (name := enrolled_name(depth)) in kept.entries]
    chosen = {name: kept[name] for name in ([models] if isinstance(models, str) else models) or enrolled}
    networks = [sentences.NETWORK, *_networks(choose_settings()), *(speech_networks() if speech else ())]
    for name, model in chosen.items():
        networks += _model_networks(name, model)
    if local := [network.source for network in networks if LOCAL in network.identity]:
        raise AffordexError(f"A bundle cannot hold {local[0]}, since a model that is a file is read on every start.")
    folders = {converted(network, processor) for network in dict.fromkeys(networks)}
    depth = any(model.features and model.features.depth for model in chosen.values())
    with writing(target) as draft:
        draft.mkdir()
        wheel = write_wheel(draft, without=DESK_PACKAGES if depth else DESK_PACKAGES | DEPTH_PACKAGES)
        for folder in folders:
            copy_cached(folder, draft / "cache")
        _copy_models(source, list(chosen), Store.at(draft / "store"))
        size = sum(file.stat().st_size for file in draft.rglob("*") if file.is_file())
    return Bundle(target, target / wheel.name, tuple(chosen), processor, size)


def _copy_models(source: Store, names: Sequence[str], target: Store) -> None:
    """As exported files, which leave out photos and folder names."""
    save_entries(target, list(own_entries(source).values()), "bundle")
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            import_model(export_model(name, Path(scratch, "model"), store=source.root).path, store=target.root)


def _model_networks(name: str, model: Model) -> list[Network]:
    if SCORERS[model.scorer].needs_torch or (model.features and model.features.exact):
        cause = f"is a {model.scorer} model" if SCORERS[model.scorer].needs_torch else "uses exact features"
        raise AffordexError(f"The model {name} {cause}, so it needs torch, which a bundle leaves out.")
    return _networks(model.features) if model.features else []


def _networks(settings: FeatureSettings) -> list[Network]:
    recipe = recipe_of(settings)
    return [network for part in (recipe.detector, *recipe.encoders) for network in _networks_of(part)]


def _networks_of(part: Detector | Encoder) -> list[Network]:
    match part:
        case Merged():
            return [network for detector in part.parts for network in _networks_of(detector)]
        case OwlVit():
            return [regions.VISION]
        case detr.Detr():
            return [detr.NETWORK]
        case RegionEncoder():
            return [regions.VISION, regions.TEXT]
        case Clip():
            return [part._network("vision"), part._network("text")]
        case dinov2.Dinov2():
            return [dinov2.NETWORK]
    raise AffordexError(
        f"A bundle cannot hold {part.name}. It takes the detectors owlvit, owlvit-tiled and detr, and the encoders "
        "regions, siglip, dinov2 and those of open_clip."
    )
