"""Whisper: 30 seconds of samples to states, and those with the tokens so far to the chances of the next."""

import torch
from torch.nn.functional import conv1d, pad
from transformers import AutoConfig, AutoTokenizer, WhisperFeatureExtractor, WhisperForConditionalGeneration

from ...domain.errors import AffordexError
from .graph import Graph
from .hub import pretrained


class Hearing(torch.nn.Module):
    waves: torch.Tensor
    bands: torch.Tensor

    def __init__(self, model: WhisperForConditionalGeneration, extractor: WhisperFeatureExtractor) -> None:
        super().__init__()
        self.encoder, self.window, self.hop = model.model.encoder, extractor.n_fft, extractor.hop_length
        # The Fourier transform is a convolution here, which every runtime has.
        waves = torch.fft.rfft(torch.diag(torch.hann_window(self.window))).T
        self.register_buffer("waves", torch.cat([waves.real, waves.imag])[:, None])
        self.register_buffer("bands", torch.tensor(extractor.mel_filters.T, dtype=torch.float32))

    def forward(self, samples: torch.Tensor) -> tuple[torch.Tensor]:
        padded = pad(samples[:, None], (self.window // 2, self.window // 2), "reflect")
        real, imaginary = conv1d(padded, self.waves, stride=self.hop)[..., :-1].chunk(2, 1)
        level = (self.bands @ (real**2 + imaginary**2)).clamp(min=1e-10).log10()
        return (self.encoder((torch.maximum(level, level.max() - 8) + 4) / 4).last_hidden_state,)


class NextToken(torch.nn.Module):
    """A graph takes one tensor, so each token follows the states as a row that is filled with its id."""

    def __init__(self, model: WhisperForConditionalGeneration) -> None:
        super().__init__()
        self.decoder, self.head, self.states = model.model.decoder, model.proj_out, model.config.max_source_positions

    def forward(self, rows: torch.Tensor) -> tuple[torch.Tensor]:
        states, tokens = rows[:, : self.states], rows[:, self.states :, 0].long()
        hidden = self.decoder(input_ids=tokens, encoder_hidden_states=states, use_cache=False).last_hidden_state
        return (self.head(hidden[:, -1]).log_softmax(-1),)


def hearing(name: str) -> Graph:
    model, extractor = _model(name), pretrained(WhisperFeatureExtractor, name)
    samples = extractor.n_samples
    return Graph(Hearing(model, extractor), torch.zeros(1, samples), [1, samples], {"samples": samples})


def next_token(name: str) -> Graph:
    model, library = _model(name), pretrained(AutoTokenizer, name)
    ids = library.get_vocab()
    english = ["<|en|>", "<|transcribe|>"] if getattr(model.generation_config, "is_multilingual", False) else []
    notes = {
        "start": [ids[token] for token in ("<|startoftranscript|>", *english, "<|notimestamps|>")],
        "before": ids["<|startofprev|>"],
        "end": ids["<|endoftext|>"],
        "no_speech": ids.get("<|nospeech|>") or ids["<|nocaptions|>"],
    }
    example = torch.zeros(1, model.config.max_source_positions + 5, model.config.d_model)
    return Graph(NextToken(model), example, [1, -1, model.config.d_model], notes, library.backend_tokenizer)


def _model(name: str) -> WhisperForConditionalGeneration:
    if pretrained(AutoConfig, name).model_type != "whisper":
        raise AffordexError(f"The speech model {name} is not a Whisper model, such as openai/whisper-base.")
    return pretrained(WhisperForConditionalGeneration, name).float()
