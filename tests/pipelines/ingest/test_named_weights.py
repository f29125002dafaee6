import pytest
import torch
import transformers
from affordex.domain.errors import AffordexError
from affordex.features.encoders.clip_names import DEFAULT_CLIP
from affordex.features.networks.detection import detection_model
from affordex.pipelines.build import build
from affordex.pipelines.find import find
from affordex.pipelines.ingest.weights import PUBLISHED_AS
from open_clip import get_pretrained_cfg

from ...browsing import paint, squares


def test_a_store_refuses_other_weights_under_a_name_on_any_machine(store, tmp_path, monkeypatch, rows):
    def build_on(machine, seed, number):
        torch.manual_seed(seed)
        sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
        model = transformers.YolosForObjectDetection(transformers.YolosConfig(image_size=[32, 32], **sizes))
        for part in (model, transformers.YolosImageProcessor(size={"height": 32, "width": 32})):
            part.save_pretrained(tmp_path / machine / "owner/name")
        monkeypatch.setenv("AFFORDEX_MODELS", str(tmp_path / machine))
        monkeypatch.setenv("AFFORDEX_CACHE", str(tmp_path / machine / "cache"))
        detection_model.cache_clear()
        build(paint(tmp_path / "photos", [number]), store=store, **squares() | {"detector": "owner/name"})

    build_on("first", seed=0, number=1)
    build_on("second", seed=0, number=2)
    for use in (lambda: build_on("third", seed=1, number=3), lambda: find("red", store=store, model="clip")):
        with pytest.raises(AffordexError, match="another file of weights for owner/name"):
            use()
    assert len(rows(store, "from photos")) == 2


def test_the_default_encoder_is_published_where_open_clip_says():
    assert get_pretrained_cfg(*DEFAULT_CLIP.split("/"))["hf_hub"] == f"{PUBLISHED_AS[DEFAULT_CLIP]}/"
