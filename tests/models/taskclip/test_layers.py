import pytest
import torch
from affordex.models.taskclip.layers import Adapter, AlignerLayer, Attention


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def randomised(module):
    for values in module.parameters():
        torch.nn.init.normal_(values, std=0.3)
    return module


def test_attention_equals_torchs_own_multi_head_attention():
    ours, theirs = randomised(Attention(12, 3)), torch.nn.MultiheadAttention(12, 3, batch_first=True)
    theirs.load_state_dict(
        {f"in_proj_{k}": torch.cat([getattr(ours.query, k), getattr(ours.key_value, k)]) for k in ("weight", "bias")}
        | {"out_proj.weight": ours.out.weight, "out_proj.bias": ours.out.bias}
    )
    tokens, memory = torch.randn(2, 4, 12), torch.randn(2, 5, 12)
    padding = torch.arange(5) >= torch.tensor([[5], [2]])
    found = theirs(ours.norm(tokens), ours.norm(memory), ours.norm(memory), key_padding_mask=padding)[0]
    torch.testing.assert_close(ours(tokens, torch.where(padding, -torch.inf, 0), memory), tokens + found)


def test_the_adapter_mixes_a_bottleneck_with_its_input():
    adapter, tokens = Adapter(16, 0.3), torch.randn(2, 3, 16)
    down, up = adapter.mlp[0], adapter.mlp[2]
    assert down.out_features < 16
    torch.testing.assert_close(adapter(tokens), 0.7 * tokens + 0.3 * up(down(tokens).relu()))


def test_the_aligner_moves_phrases_by_the_boxes_and_not_the_reverse():
    layer, present = randomised(AlignerLayer(8, 2)), torch.zeros(1, 3)
    boxes, phrases, other = torch.randn(3, 1, 3, 8)
    aligned_boxes, aligned_phrases = layer(boxes, present, phrases, present)
    assert torch.equal(layer(boxes, present, other, present)[0], aligned_boxes)
    assert not torch.allclose(layer(other, present, phrases, present)[1], aligned_phrases)
