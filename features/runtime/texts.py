"""Embeds text with a compiled network, without torch."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from tokenizers import Tokenizer

from ...domain.ids import fingerprint
from .cache import cached_folder
from .network import Network
from .runners import converted, text_runner

BATCH = 64


def embed_texts(network: Network, texts: Sequence[str]) -> np.ndarray:
    """One unit vector for each of one or more texts."""
    runner, tokenizer = text_runner(network), _tokenizer(network)
    by_length = np.argsort([len(text) for text in texts], kind="stable")
    batches = []
    for start in range(0, len(texts), BATCH):
        encodings = tokenizer.encode_batch([texts[index] for index in by_length[start : start + BATCH]])
        batches.append(runner.run(np.array([encoding.ids for encoding in encodings], np.int64))[0])
    return np.concatenate(batches)[np.argsort(by_length)]


def embed_once(identity: str, texts: Sequence[str], embed: Callable[[Sequence[str]], np.ndarray]) -> np.ndarray:
    """`embed(texts)` for a large fixed list, such as the bank, kept in the cache."""
    name = f"texts-{fingerprint(identity, texts)}"
    folder = cached_folder(name, lambda empty: np.save(empty / "vectors.npy", embed(texts)))
    return np.load(folder / "vectors.npy", mmap_mode="r")


@functools.cache
def _tokenizer(network: Network) -> Tokenizer:
    return Tokenizer.from_file(str(converted(network) / "tokenizer.json"))
