"""Reads the bank's TOML files, and embeds their texts."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from affordex.domain.ids import content_id, fingerprint
from affordex.domain.places import cache_root
from affordex.features.language.bank import FITTED
from affordex.features.language.sentences import SENTENCE_MODEL, embed_sentences


@dataclass(frozen=True)
class Sources:
    id: str
    objects: dict[str, dict[str, Any]]
    categories: dict[str, list[str]]
    jobs: dict[str, dict[str, Any]]
    general: list[dict[str, list[str]]]
    unrelated: list[str]
    sizes: list[str]
    properties: list[str]

    @property
    def kind_of(self) -> dict[str, tuple[str, ...]]:
        parents = {name: item["kind_of"] for name, item in self.objects.items()} | self.categories
        return {name: tuple(above) for name, above in parents.items()}


def read_sources() -> Sources:
    files = sorted(FITTED.parent.rglob("*.toml"))
    tables = {file.relative_to(FITTED.parent).as_posix(): tomllib.loads(file.read_text("utf-8")) for file in files}
    terms = tables["terms.toml"]
    return Sources(
        fingerprint([content_id(file.read_bytes()) for file in files]),
        {name: item for file, table in tables.items() if file.startswith("objects/") for name, item in table.items()},
        terms["categories"],
        tables["jobs.toml"],
        tables["general.toml"]["group"],
        tables["unrelated.toml"]["texts"],
        list(terms["sizes"]),
        list(terms["properties"]),
    )


def embedded(texts: Sequence[str]) -> np.ndarray:
    """Sentence vectors. They are kept text by text, so that an edit of the bank costs only its new texts."""
    file, known = cache_root() / f"bank-texts-{fingerprint(SENTENCE_MODEL)}.npz", {}
    if file.exists():
        with np.load(file) as kept:
            known = dict(zip(kept["texts"].tolist(), kept["vectors"], strict=True))
    if new := sorted(set(map(str, texts)) - set(known)):
        known |= zip(new, embed_sentences(new).astype(np.float16), strict=True)
        np.savez(file, texts=list(known), vectors=np.stack(list(known.values())))
    return np.stack([known[text] for text in texts]).astype(np.float32)
