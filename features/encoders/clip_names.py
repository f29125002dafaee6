"""Reads the name of an open_clip model, without loading open_clip."""

from dataclasses import dataclass
from pathlib import Path

from ...domain.errors import AffordexError
from ..runtime.weights import local_file, local_id, local_path

DEFAULT_CLIP = "ViT-B-32-quickgelu/openai"
HUB = "hf-hub:"
CONFIG = "open_clip_config.json"
FORMS = "ARCHITECTURE/TAG, hf-hub:OWNER/NAME, a FOLDER, or ARCHITECTURE/TAG,CHECKPOINT"


@dataclass(frozen=True)
class ClipName:
    model: str
    """`ARCHITECTURE[/TAG]`, `hf-hub:OWNER/NAME` or an absolute folder. It says how the network is made and fed."""
    checkpoint: str = ""
    """A file of weights, in place of the model's own."""

    def __str__(self) -> str:
        return f"{self.model},{self.checkpoint}" if self.checkpoint else self.model

    @property
    def id(self) -> str:
        folder, files = Path(self.model), [Path(self.checkpoint)] if self.checkpoint else []
        if not folder.is_absolute():
            return ",".join([self.model, local_id(files)]) if files else self.model
        beside = [file for name in (CONFIG, "tokenizer.json") if (file := folder / name).exists()]
        return f"open_clip:{local_id([*beside, *files] if files else [folder])}"


def clip_name(name: str) -> ClipName:
    """Every spelling of the same weights gives the same result."""
    name = name.removeprefix("local-dir:")
    model, checkpoint = (name, "") if "," not in name or Path(name).exists() else name.split(",", 1)
    checkpoint = checkpoint and str(local_file(checkpoint))
    if model == "clip" or not (path := local_path(model)):
        return ClipName(model if model.startswith(HUB) else _by_tag(model, checkpoint), checkpoint)
    if path.is_file():
        path, checkpoint = path.parent, str(path)
    if not (path / CONFIG).is_file():
        raise AffordexError(
            f"There is no {CONFIG} in {path}. For a bare checkpoint, name the model that it was trained from too, "
            "as in ViT-B-32/openai,CHECKPOINT."
        )
    return ClipName(str(path), checkpoint)


def _by_tag(model: str, checkpoint: str) -> str:
    architecture, _, tag = ("ViT-B-32/openai" if model == "clip" else model).partition("/")
    if not tag and not checkpoint:
        raise AffordexError(
            f"There is no encoder named {model!r}. Give clip, siglip, dinov2, regions, or open_clip's {FORMS}."
        )
    if not tag:
        return architecture
    # The tag decides the activation, whatever the architecture's name says.
    plain = f"{architecture.removesuffix('-quickgelu')}/{tag.lower().replace('-', '_')}"
    return DEFAULT_CLIP if plain == DEFAULT_CLIP.replace("-quickgelu", "") else plain
