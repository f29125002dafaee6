"""Finds and loads an open_clip model and its tokenizer. What is cached opens no connection."""

import json
import tempfile
from pathlib import Path
from typing import Any

import open_clip
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from transformers import AutoConfig, AutoTokenizer

from ...domain.errors import AffordexError, unknown
from ..encoders.clip_names import CONFIG, FORMS, HUB, ClipName, clip_name
from ..runtime.weights import cause_of, load_weights, note_repository
from .hub import pretrained

CHECKPOINTS = ("open_clip_model.safetensors", "open_clip_pytorch_model.bin")
PREPROCESSING = ("mean", "std", "interpolation")


def load_clip(source: str) -> tuple[Any, Any]:
    """open_clip's model and tokenizer."""
    try:
        name = clip_name(source)
        described = name.model.startswith(HUB) or Path(name.model).is_absolute()
        config, preprocessing, checkpoint = _from_files(name) if described else _from_table(name)
        if "vision_cfg" not in config:
            raise AffordexError(f"{source} is not a model for images.")
        with tempfile.TemporaryDirectory() as folder:
            _copy_text_files(config.get("text_cfg", {}), name, Path(folder))
            # open_clip takes a checkpoint of any name only for an architecture that it has in its list.
            listed = Path(folder, "affordex-encoder.json")
            listed.write_text(json.dumps(config))
            open_clip.add_model_config(listed)
            chosen = {key: preprocessing[key] for key in PREPROCESSING if key in preprocessing}
            model = open_clip.create_model(
                listed.stem, checkpoint, force_preprocess_cfg=chosen, require_pretrained=True
            )
            return model.eval(), open_clip.get_tokenizer(listed.stem)
    except AffordexError:
        raise
    except Exception as error:
        raise AffordexError(f"The model {source} could not be loaded ({cause_of(error)}).") from error


def _from_files(name: ClipName) -> tuple[dict, dict, str]:
    home = name.model.removeprefix(HUB)
    settings = json.loads(Path(_file(home, CONFIG)).read_text())
    if "model_cfg" not in settings:
        raise ValueError(f"its {CONFIG} has no model_cfg")
    return settings["model_cfg"], settings.get("preprocess_cfg", {}), name.checkpoint or _file(home, *CHECKPOINTS)


def _from_table(name: ClipName) -> tuple[dict, dict, str]:
    architecture, _, tag = name.model.partition("/")
    config = open_clip.get_model_config(architecture.removesuffix("-gelu"))
    if not config:
        raise AffordexError(
            f"open_clip has no architecture named {architecture!r}; open_clip.list_pretrained() lists them. "
            f"An encoder is {FORMS}."
        )
    if not tag:
        if open_clip.get_model_config(f"{architecture}-quickgelu"):
            raise AffordexError(
                f"A checkpoint does not say which activation it was trained with. In place of {architecture}, write "
                f"{architecture}-quickgelu, {architecture}-gelu, or the model that it started from: {architecture}/TAG."
            )
        return config, {}, name.checkpoint
    if not (settings := open_clip.get_pretrained_cfg(architecture, tag)):
        tags = open_clip.list_pretrained_tags_by_model(architecture)
        raise unknown("encoder", name.model, [f"{architecture}/{tag}" for tag in tags])
    if settings.get("quick_gelu"):
        config["quick_gelu"] = True
    repository, _, file = settings["hf_hub"].rpartition("/")
    if name.checkpoint or not repository:
        return config, settings, name.checkpoint or open_clip.pretrained.download_pretrained(settings)
    note_repository(name.model, repository)
    return config, settings, _file(repository, *([file] if file else CHECKPOINTS))


def _file(home: str, *names: str) -> str:
    """The first of `names` that a folder or a hub repository has."""

    def find(source: str, offline: bool) -> str:
        if Path(source).is_absolute():
            return _file_in(Path(source), names)
        for name in names[:-1]:
            try:
                return hf_hub_download(source, name, local_files_only=offline)
            except EntryNotFoundError:
                continue
        return hf_hub_download(source, names[-1], local_files_only=offline)

    return load_weights(home, find)


def _file_in(folder: Path, names: tuple[str, ...]) -> str:
    found = [folder / name for name in names if (folder / name).is_file()]
    if not found and CONFIG not in names:
        found = [file for suffix in ("safetensors", "bin", "pth", "pt") for file in folder.glob(f"[!.]*.{suffix}")]
        if len(found) > 1:
            raise FileNotFoundError("it holds several checkpoints, so name the file")
    if not found:
        raise FileNotFoundError(f"it has no {names[0]}")
    return str(found[0])


def _copy_text_files(text: dict, name: ClipName, folder: Path) -> None:
    """Points the text tower at copies of what it needs from transformers, since open_clip would ask the hub."""
    if tower := text.get("hf_model_name"):
        pretrained(AutoConfig, tower).save_pretrained(folder / "tower")
        text["hf_model_name"] = str(folder / "tower")
    if tokenizer := text.get("hf_tokenizer_name"):
        own = Path(name.model).is_absolute() and Path(name.model, "tokenizer_config.json").exists()
        pretrained(AutoTokenizer, name.model if own else tokenizer).save_pretrained(folder / "tokenizer")
        text["hf_tokenizer_name"] = str(folder / "tokenizer")
