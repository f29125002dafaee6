"""Turns open_clip's tokenizers into ones that run without torch."""

import copy
import re
import string
from typing import Any

import open_clip
from tokenizers import Regex, Tokenizer, normalizers, processors
from transformers import CLIPTokenizer

from ...domain.errors import AffordexError

PROBES = ("a cup", "Open  the Chef's 2 tin_cans, with a café knife!", "a very long text " * 200)


def portable_tokenizer(library: Any, source: str) -> Tokenizer:
    """Gives the tokens that `library` gives, padding included."""
    simple = isinstance(library, open_clip.SimpleTokenizer)
    inner: Any = getattr(library, "tokenizer", None)
    tokenizer = _byte_pairs(library) if simple else copy.deepcopy(getattr(inner, "backend_tokenizer", None))
    if tokenizer:
        steps = [*_cleaning(library.clean_fn("A_b.c")), tokenizer.normalizer]
        tokenizer.normalizer = normalizers.Sequence([step for step in steps if step])
        tokenizer.enable_truncation(library.context_length)
        if not simple and library.strip_sep_token:
            # open_clip turns the closing token into padding.
            opening = (inner.cls_token, inner.cls_token_id)
            tokenizer.post_processor = processors.TemplateProcessing(f"{opening[0]} $A", special_tokens=[opening])
            tokenizer.enable_truncation(library.context_length - 1)
        tokenizer.enable_padding(pad_id=0 if simple else inner.pad_token_id, length=library.context_length)
    if not tokenizer or [tokenizer.encode(text).ids for text in PROBES] != library(list(PROBES)).tolist():
        raise AffordexError(f"The tokenizer of {source} is of a kind that Affordex cannot run.")
    return tokenizer


def _byte_pairs(simple: Any) -> Tokenizer:
    start, end = (simple.decoder[token] for token in (simple.sot_token_id, simple.eot_token_id))
    merges: Any = list(simple.bpe_ranks)
    tokenizer = CLIPTokenizer(simple.encoder, merges, unk_token=end, bos_token=start, eos_token=end, pad_token=end)
    return tokenizer.backend_tokenizer


def _cleaning(cleaned: str) -> list[Any]:
    """The steps that turn `A_b.c` into `cleaned`."""
    return [
        normalizers.NFC(),
        normalizers.Replace(Regex("[\u2018\u2019]"), "'"),
        normalizers.Replace(Regex("[\u201c\u201d]"), '"'),
        "_" not in cleaned and normalizers.Replace("_", " "),
        "." not in cleaned and normalizers.Replace(Regex(f"[{re.escape(string.punctuation)}]"), ""),
        "A" not in cleaned and normalizers.Lowercase(),
        normalizers.Replace(Regex(r"\s+"), " "),
        normalizers.Strip(),
    ]
