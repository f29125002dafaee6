"""The parts of the network. Tokens are pairs x length x width.

A `mask` is pairs x length, and is added to the attention logits of those tokens: minus infinity for padding.
"""

from torch import Tensor, nn

BOTTLENECK = 4
EXPANSION = 2


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def zero_linear(inputs: int, outputs: int) -> nn.Linear:
    """A zero-initialised layer, so a deep aligner starts from the encoder's affinities."""
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class Adapter(nn.Module):
    """`(1 - mix) * x + mix * mlp(x)`, through a bottleneck."""

    def __init__(self, width: int, mix: float) -> None:
        super().__init__()
        self.mix = mix
        self.mlp = mlp(width, max(width // BOTTLENECK, 1), width)

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens.lerp(self.mlp(tokens), self.mix)


class Attention(nn.Module):
    """Adds to each token what it finds in `memory`, or among the tokens themselves."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.out = zero_linear(width, width)

    def forward(self, tokens: Tensor, mask: Tensor | None, memory: Tensor | None = None) -> Tensor:
        normed = self.norm(tokens)
        keys, values = self.key_value(normed if memory is None else self.norm(memory)).chunk(2, -1)
        by_head = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in (self.query(normed), keys, values))
        bias = None if mask is None else mask[:, None, None]
        found = nn.functional.scaled_dot_product_attention(*by_head, attn_mask=bias)
        return tokens + self.out(found.transpose(1, 2).flatten(2))


class AlignerLayer(nn.Module):
    """Self-attention on each side. Then the phrases attend to the boxes, and they alone pass a feed-forward block."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.among_boxes = Attention(width, heads)
        self.among_phrases = Attention(width, heads)
        self.across = Attention(width, heads)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, EXPANSION * width), nn.ReLU(), zero_linear(EXPANSION * width, width)
        )

    def forward(self, boxes: Tensor, box_mask: Tensor, phrases: Tensor, phrase_mask: Tensor) -> tuple[Tensor, Tensor]:
        boxes = self.among_boxes(boxes, box_mask)
        phrases = self.across(self.among_phrases(phrases, phrase_mask), box_mask, boxes)
        return boxes, phrases + self.feed_forward(phrases)
