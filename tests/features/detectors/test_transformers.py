import numpy as np
import pytest
import torch
import transformers
from affordex.domain.boxes import iou
from affordex.domain.errors import AffordexError
from affordex.features.detectors import detector_named
from affordex.features.encoders import encoder_named
from affordex.features.images.photos import read_photo
from affordex.features.networks.owlvit import GENERAL_WORDS
from affordex.pipelines.build import build
from PIL import Image

DETR, OWLVIT = "facebook/detr-resnet-50", "google/owlvit-base-patch32"


def library_boxes(source, image):
    model = transformers.AutoModelForObjectDetection.from_pretrained(source)
    processor = transformers.AutoImageProcessor.from_pretrained(source)
    with torch.no_grad():
        output = model(**processor(images=image, return_tensors="pt"))
    found = processor.post_process_object_detection(output, threshold=0, target_sizes=[image.size[::-1]])[0]
    return found["boxes"].numpy(), found["scores"].numpy(), [model.config.id2label[i] for i in found["labels"].tolist()]


def tiny_detector(folder, kind):
    torch.manual_seed(0)
    labels = {"id2label": {0: "nut", 1: "bolt", 2: "washer"}}
    if kind == "yolos":
        sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
        config = transformers.YolosConfig(**sizes, **labels, image_size=[64, 96], initializer_range=0.2)
        processor = transformers.YolosImageProcessor(size={"shortest_edge": 64, "longest_edge": 96})
    else:
        backbone = transformers.RTDetrResNetConfig(hidden_sizes=[16] * 4, depths=[1] * 4, out_indices=[2, 3, 4])
        sizes = {"encoder_in_channels": [16] * 3, "decoder_layers": 1, "num_queries": 20}
        config = transformers.RTDetrConfig(backbone_config=backbone, **sizes, **labels)
        processor = transformers.RTDetrImageProcessor(size={"height": 64, "width": 64})
    transformers.AutoModelForObjectDetection.from_config(config).save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)


def assert_close(fast, exact, least):
    confident = exact.confidence > least
    overlaps = iou(exact.boxes[confident, None], fast.boxes[None])
    assert confident.sum() >= 3
    assert overlaps.max(1).min() > 0.85
    assert np.abs(fast.confidence[overlaps.argmax(1)] - exact.confidence[confident]).max() < 0.05


def test_exact_detr_equals_transformers_and_fast_detr_stays_close(photo_file, same_boxes):
    detector, photo = detector_named("detr"), read_photo(photo_file)
    exact = detector.detect([photo], exact=True)[0]
    same_boxes(exact, *library_boxes(DETR, Image.open(photo_file)))
    assert_close(detector.detect([photo], exact=False)[0], exact, 0.9)


def test_exact_owlvit_equals_transformers_and_fast_owlvit_stays_close(photo_file, same_boxes):
    image, photo = Image.open(photo_file), read_photo(photo_file)
    words = [f"a photo of a {word}" for word in GENERAL_WORDS]
    processor = transformers.AutoProcessor.from_pretrained(OWLVIT)
    with torch.no_grad():
        model = transformers.OwlViTForObjectDetection.from_pretrained(OWLVIT)
        output = model(**processor(text=[words], images=image, return_tensors="pt"))
    theirs = processor.post_process_grounded_object_detection(output, 0, [image.size[::-1]])[0]
    corners, scores, no_classes = theirs["boxes"].numpy(), theirs["scores"].numpy(), [None] * 576
    inside = corners.clip(0, [*image.size, *image.size])

    exact = detector_named("owlvit").detect([photo], exact=True)[0]
    same_boxes(exact, inside, scores, no_classes)
    same_boxes(detector_named(f"transformers:{OWLVIT}").detect([photo], exact=True)[0], corners, scores, no_classes)
    assert_close(detector_named("owlvit").detect([photo], exact=False)[0], exact, np.sort(exact.confidence)[-4])

    encoder, best = encoder_named("regions"), scores.argsort()[-10:]
    boxes = np.concatenate([inside[best, :2], inside[best, 2:] - inside[best, :2]], axis=1)
    texts, embedded = encoder.embed_texts(words), encoder.embed([photo], [boxes], exact=True)
    assert (texts * output.text_embeds[0].numpy()).sum(1).min() > 0.9999
    assert (embedded.vectors * output.class_embeds[0, best].numpy()).sum(1).min() > 0.9999
    np.testing.assert_allclose(embedded.logits(texts), output.logits[0, best], atol=0.01)
    assert (encoder.embed([photo], [boxes], exact=False).vectors * embedded.vectors).sum(1).min() > 0.99


@pytest.mark.parametrize("kind", ["yolos", "rt_detr"])
def test_a_local_folder_gives_the_boxes_that_transformers_gives(kind, tmp_path, photo_file, same_boxes):
    folder = tiny_detector(tmp_path / "model", kind)
    found = detector_named(folder).detect([read_photo(photo_file)], exact=True)[0]
    same_boxes(found, *library_boxes(folder, Image.open(photo_file)))


def test_a_build_stores_a_local_detectors_own_classes(tmp_path, photo_file, rows, monkeypatch):
    tiny_detector(tmp_path / "model", "yolos")
    monkeypatch.chdir(tmp_path)
    build(photo_file.parent, store="store", detector="model", max_boxes=3)
    monkeypatch.chdir(photo_file.parent)
    assert build(store=tmp_path / "store", max_boxes=4).embeddings == 1
    classes = rows(tmp_path / "store", "select class from boxes where source = 'detected'")
    assert len(classes) == 4
    assert {name for (name,) in classes} <= {"nut", "bolt", "washer"}


def test_a_checkpoint_without_its_heads_is_refused_and_not_filled_at_random(tmp_path):
    folder = tiny_detector(tmp_path / "model", "yolos")
    transformers.AutoModel.from_pretrained(folder).save_pretrained(folder)
    with pytest.raises(AffordexError, match=r"lacks \d+ of its weights"):
        detector_named(folder).load(exact=False)


def test_a_model_that_is_no_detector_is_refused(tmp_path):
    transformers.ViTConfig().save_pretrained(tmp_path)
    with pytest.raises(AffordexError, match="not an object detector"):
        detector_named(str(tmp_path)).load(exact=False)


def test_the_hub_names_of_the_built_in_detectors_share_their_features():
    assert [detector_named(DETR), detector_named(OWLVIT)] == [detector_named("detr"), detector_named("owlvit")]
