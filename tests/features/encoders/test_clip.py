import json
import shutil

import numpy as np
import open_clip
import pytest
import safetensors.torch
import tokenizers
import torch
import transformers
from affordex.domain.errors import AffordexError
from affordex.features.encoders import encoder_named
from affordex.features.images.crops import square_around
from affordex.features.images.photos import read_photo
from affordex.features.networks import clip
from affordex.features.networks.clip_weights import load_clip
from affordex.pipelines.build import build
from affordex.pipelines.find import find
from huggingface_hub import hf_hub_download
from PIL import Image

TEXTS = ["a cup", "Open the Chef's  PARCEL, quickly!", "ein Schraubenzieher für 2 große_Schrauben", "long " * 100]
BOXES = np.float32([[0, 0, 600, 400], [170, 20, 240, 290], [320, 60, 110, 270], [80, 70, 400, 320], [5, 5, 30, 20]])
TINY_VISION = {"image_size": 32, "patch_size": 8, "layers": 1, "width": 32, "head_width": 16}
TINY_TEXT = {"context_length": 24, "width": 32, "heads": 2, "layers": 1}


def library_vectors(name, photo, texts, **options):
    """What open_clip makes of the same crops, with its own preprocessing and tokenizer."""
    model, _, preprocess = open_clip.create_model_and_transforms(name, **options)
    side = model.visual.image_size[0]
    squares = (photo.cut(square_around(box, *photo.size), side, side, Image.Resampling.BICUBIC) for box in BOXES)
    crops = torch.stack([preprocess(Image.fromarray(square)) for square in squares])
    with torch.no_grad():
        images = model.eval().encode_image(crops, normalize=True)
        return images.numpy(), model.encode_text(open_clip.get_tokenizer(name)(texts), normalize=True).numpy()


def cosines(ours, theirs):
    return (ours * theirs).sum(1)


def tiny_clip(folder, kind):
    """A model folder as open_clip's hub has them, with seeded weights and a width of 48."""
    torch.manual_seed(0)
    folder.mkdir()
    config = {"embed_dim": 48, "vision_cfg": TINY_VISION, "text_cfg": TINY_TEXT}
    if kind in ("roberta", "siglip", "clipa"):
        vocabulary = {token: index for index, token in enumerate(["<s>", "<pad>", "</s>", "<unk>", "<mask>"])}
        for letter in sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet()):
            vocabulary[letter] = len(vocabulary)
        transformers.RobertaTokenizer(vocabulary, []).save_pretrained(folder)
    if kind == "roberta":
        sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
        transformers.XLMRobertaConfig(vocab_size=len(vocabulary), **sizes).save_pretrained(folder / "tower")
        # The text tower of the ViT-H with RoBERTa, made small.
        paper = open_clip.get_model_config("xlm-roberta-large-ViT-H-14")["text_cfg"]
        config["text_cfg"] = paper | {"hf_model_name": str(folder / "tower")}
    elif kind in ("siglip", "clipa"):
        config = open_clip.get_model_config("ViT-B-16-SigLIP" if kind == "siglip" else "ViT-L-14-CLIPA")
        config |= {"embed_dim": 48, "vision_cfg": TINY_VISION}
        config["text_cfg"] |= TINY_TEXT | {"vocab_size": len(vocabulary)}
    elif kind == "coca":
        config = open_clip.get_model_config("coca_ViT-B-32") | {"embed_dim": 48}
        config["vision_cfg"] |= TINY_VISION | {"attn_pooler_heads": 2}
        config["text_cfg"] |= TINY_TEXT | {"width": 48}
        config["multimodal_cfg"] |= TINY_TEXT | {"width": 48}
    preprocessing = {"mean": [0.2, 0.5, 0.7], "std": [0.5, 0.3, 0.1]}
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config, "preprocess_cfg": preprocessing}))
    weights = open_clip.create_model(f"local-dir:{folder}", pretrained_text=False).state_dict()
    safetensors.torch.save_file(weights, folder / "open_clip_model.safetensors")
    return folder


@pytest.fixture
def photo(samples):
    return read_photo(samples / "coffee.png")


def test_the_default_equals_open_clip_when_exact_and_stays_close_when_fast(photo):
    images, texts = library_vectors("ViT-B-32-quickgelu", photo, TEXTS, pretrained="openai")
    # Spelt without QuickGELU, which open_clip would run with the wrong activation.
    encoder = encoder_named("ViT-B-32/openai")
    assert cosines(encoder.embed([photo], [BOXES], exact=True).vectors, images).min() > 0.9999
    assert cosines(encoder.embed([photo], [BOXES], exact=False).vectors, images).min() > 0.97
    assert cosines(encoder.embed_texts(TEXTS), texts).min() > 0.9999


def test_a_hub_id_and_a_checkpoint_get_the_activation_of_their_weights():
    repository = "timm/vit_base_patch32_clip_224.openai"
    checkpoint = hf_hub_download(repository, "open_clip_model.safetensors")
    for name in (f"hf-hub:{repository}", f"ViT-B-32/openai,{checkpoint}"):
        layers = {type(layer).__name__ for layer in load_clip(name)[0].modules()}
        assert "QuickGELU" in layers
        assert "GELU" not in layers
    with pytest.raises(AffordexError, match="which activation"):
        load_clip(f"ViT-B-32,{checkpoint}")


def test_names_share_an_id_only_when_open_clip_gives_them_the_same_weights():
    settings_of = {}
    for architecture, tag in open_clip.list_pretrained():
        encoder, settings = encoder_named(f"{architecture}/{tag}"), open_clip.get_pretrained_cfg(architecture, tag)
        assert open_clip.get_pretrained_cfg(*encoder.name.split("/")) == settings
        assert settings_of.setdefault(encoder.id, settings) == settings
    assert encoder_named("ViT-L-14/openai") == encoder_named("ViT-L-14-quickgelu/OpenAI")
    assert "xlm-roberta-large-ViT-H-14/frozen_laion5b_s13b_b90k" in settings_of


@pytest.mark.parametrize("kind", ["plain", "roberta", "siglip", "clipa", "coca"])
def test_each_kind_of_model_equals_open_clip(kind, tmp_path, photo):
    folder = tiny_clip(tmp_path / "model", kind)
    images, texts = library_vectors(f"local-dir:{folder}", photo, TEXTS)
    embedded = encoder_named(str(folder)).embed([photo], [BOXES], exact=True)
    assert cosines(embedded.vectors, images).min() > 0.9999
    assert embedded.scale * embedded.shift == pytest.approx(-10 if kind == "siglip" else 0)
    graph = clip.text(str(folder))
    for text, expected in zip(TEXTS, texts, strict=True):
        with torch.no_grad():
            assert graph.module(torch.tensor([graph.tokenizer.encode(text).ids]))[0][0].numpy() @ expected > 0.9999


def test_a_checkpoint_with_a_roberta_tower_builds_and_answers_compiled(tmp_path, samples, photo, rows, monkeypatch):
    folder = tiny_clip(tmp_path / "model", "roberta")
    images, texts = library_vectors(f"local-dir:{folder}", photo, TEXTS)
    # A name for the tower, in place of this run's path, lets later runs reuse the conversion.
    config = folder / "open_clip_config.json"
    config.write_text(config.read_text().replace(str(folder / "tower"), "tower"))
    monkeypatch.setenv("AFFORDEX_MODELS", str(folder))
    checkpoint, weights = folder / "epoch_3.pt", safetensors.torch.load_file(folder / "open_clip_model.safetensors")
    torch.save({"epoch": 3, "state_dict": {f"module.{key}": value for key, value in weights.items()}}, checkpoint)
    (samples / "astronaut.png").unlink()

    build(samples, store=tmp_path / "store", encoders=[str(checkpoint)], max_boxes=5)
    assert rows(tmp_path / "store", "select distinct len(vector) from embeddings") == [(48,)]
    assert len(find("a cup", store=tmp_path / "store", model="clip").matches) == 2
    encoder = encoder_named(str(checkpoint))
    assert cosines(encoder.embed([photo], [BOXES], exact=False).vectors, images).min() > 0.995
    assert cosines(encoder.embed_texts(TEXTS), texts).min() > 0.9999


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ViT-B-32/nobody", "Choose from: .*ViT-B-32/openai"),
        ("ViT-Q-7/openai", "no architecture named"),
        ("model", "has no open_clip_model"),
        ("ViT-B-32-gelu,wrong.safetensors", "could not be loaded"),
    ],
)
def test_a_bad_model_is_refused_and_never_run_with_random_weights(name, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.move(tiny_clip(tmp_path / "model", "plain") / "open_clip_model.safetensors", "wrong.safetensors")
    with pytest.raises(AffordexError, match=message):
        encoder_named(name).load(exact=True)
