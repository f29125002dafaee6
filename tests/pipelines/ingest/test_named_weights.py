import pytest
import torch
import transformers
from affordex.domain.errors import AffordexError
from affordex.features.encoders.clip_names import DEFAULT_CLIP, clip_name
from affordex.features.networks import clip_weights
from affordex.features.networks.detection import detection_model
from affordex.pipelines.build import build
from affordex.pipelines.find import find
from affordex.pipelines.ingest.settings import choose_settings
from affordex.pipelines.ingest.weights import require_same_weights
from affordex.store.catalogue import Dataset, update
from affordex.store.tables import Store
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


@pytest.mark.parametrize("tag", [DEFAULT_CLIP, "ViT-L-14/openai"])
def test_a_store_compares_the_weights_of_a_tag_in_the_same_form_only(store, tmp_path, monkeypatch, tag):
    def use_on(machine, file):
        (folder := tmp_path / machine / get_pretrained_cfg(*tag.split("/"))["hf_hub"]).mkdir(parents=True)
        (folder / file).write_text(machine)
        monkeypatch.setenv("AFFORDEX_MODELS", str(tmp_path / machine))
        monkeypatch.setenv("AFFORDEX_CACHE", str(tmp_path / machine / "cache"))
        clip_weights._from_table(clip_name(tag))
        return require_same_weights(Store.at(store), settings)

    settings = choose_settings(encoders=[tag])
    recorded = use_on("first", "open_clip_model.safetensors")
    update(Store.at(store), Dataset, "default", lambda _: Dataset(settings, weights=recorded))
    assert use_on("second", "open_clip_pytorch_model.bin")
    with pytest.raises(AffordexError, match=r"another file of weights for timm/[\w.]+ than"):
        use_on("third", "open_clip_model.safetensors")
