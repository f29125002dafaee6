"""The GPU's code on the CPU, and on a GPU too where there is one."""

import copy
import logging

import numpy as np
import open_clip
import pytest
import torch
from affordex.domain.boxes import iou
from affordex.domain.errors import AffordexError
from affordex.features import hypervectors, regions
from affordex.features.detectors import detr
from affordex.features.encoders import dinov2, encoder_named
from affordex.features.encoders.clip import crop_views
from affordex.features.encoders.letterbox import letterboxed
from affordex.features.images.photos import photo_from_array, read_photo
from affordex.features.images.views import View, whole
from affordex.features.networks import clip, cuda, cutting
from affordex.features.networks.graph import Graph, example_pixels
from affordex.features.runtime import runners
from PIL import Image

BICUBIC, BILINEAR = Image.Resampling.BICUBIC, Image.Resampling.BILINEAR
DEVICES = ["cpu", "cuda"] if runners.has_cuda() else ["cpu"]
BOXES = np.float32([[0, 0, 600, 400], [170, 20, 240, 290], [320, 60, 110, 270], [5, 5, 30, 20], [590, 390, 2, 2]])


@pytest.fixture
def photo(samples):
    return read_photo(samples / "coffee.png")


@pytest.fixture
def tiny():
    torch.manual_seed(0)
    vision = {"image_size": 32, "patch_size": 8, "layers": 2, "width": 32, "head_width": 16}
    model = open_clip.CLIP(16, vision, {"width": 8, "heads": 1, "layers": 1, "vocab_size": 8}, quick_gelu=True)
    model.visual.preprocess_cfg = {"mean": [0.2, 0.5, 0.7], "std": [0.5, 0.3, 0.1]}
    return Graph(clip.Vision(model).eval(), example_pixels(2, 32, 32), [-1, 32, 32, 3])


def noise(width, height):
    return photo_from_array(np.random.default_rng(width).integers(0, 256, (height, width, 3), np.uint8))


def cosines(a, b):
    return (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def plain(graph, views):
    with torch.no_grad():
        return [output.numpy() for output in graph.module(torch.tensor(np.stack([view.pixels() for view in views])))]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize(("size", "resample"), [((56, 56), BICUBIC), ((96, 40), BILINEAR)])
def test_views_of_many_photos_are_cut_as_pillow_cuts_them(photo, device, dtype, size, resample):
    views, random = [], np.random.default_rng(0)
    for source in (photo, noise(2103, 1301), noise(37, 411), noise(1, 1)):
        boxes = np.float32([[0, 0, 1, 1], [0.9, 0.9, 0.1, 0.1], *random.random((5, 4)) ** 2]) * np.tile(source.size, 2)
        views += [view._replace(size=size) for view in crop_views([source], [boxes], 0, resample)]
        views.append(whole(source, size, resample))
    ours = cutting.cut(views, device, dtype).cpu().numpy()
    errors = np.abs(ours.astype(int) - np.stack([view.pixels() for view in views]))
    # Pillow resizes a tall strip in the other order of axes, which clips noise a little differently.
    assert errors.max() <= 6
    assert errors.mean() < 0.1


@pytest.mark.parametrize("device", DEVICES)
def test_letterboxes_are_cut_as_pillow_cuts_them(photo, device):
    boxes = [BOXES, np.float32([[3.5, 9.2, 2000, 7], [800, 0, 700.4, 1301], [2090, 1290, 30, 40]])]
    views = [*letterboxed([photo, noise(2103, 1301)], boxes, 56, dinov2.GREY)]
    ours = cutting.cut(views, device, torch.float16).cpu().numpy()
    errors = np.abs(ours.astype(int) - np.stack([view.pixels() for view in views]))
    # As above, only the tall strip differs by more than rounding.
    assert errors.max() <= 6
    assert np.delete(errors, 2, axis=0).max() <= 2
    assert (ours[2, :, :16] == dinov2.GREY).all()
    assert (ours[2, :, 16] != dinov2.GREY).any()


@pytest.mark.parametrize("device", DEVICES)
def test_a_small_object_in_a_large_photo_keeps_every_pixel_and_the_photo_goes_up_once(device):
    large = noise(2400, 1800)
    view = View(large, (1001, 703, 1065, 767), (64, 64), BICUBIC)
    assert (
        cutting.cut([view], device, torch.float16).cpu().numpy() == np.asarray(large.image)[703:767, 1001:1065]
    ).all()
    [first] = large.memo.values()
    cutting.cut([view._replace(size=(48, 48))], device, torch.float16)
    assert [tensor is first for tensor in large.memo.values()] == [True]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ["clip", "siglip", "dinov2"])
def test_an_encoder_in_half_precision_agrees_with_float32(photo, device, name):
    graph = (dinov2.NETWORK if name == "dinov2" else encoder_named(name)._network("vision")).graph()
    views = [*crop_views([photo], [BOXES[1:4]], graph.notes["side"], BICUBIC)]
    [theirs] = plain(graph, views)
    [ours] = cuda.DeviceNetwork(graph, device, torch.float16).see(views)
    assert cosines(ours, theirs).min() > 0.999


@pytest.mark.parametrize("device", DEVICES)
def test_owlvit_finds_the_same_regions(photo, device):
    graph, views = regions.VISION.graph(), [whole(photo, (768, 768), BICUBIC)]
    boxes, logits, vectors, *_ = (output[0] for output in plain(graph, views))
    dtype = torch.float16 if device == "cuda" else torch.float32
    ours, best = cuda.DeviceNetwork(graph, device, dtype).see(views), np.argsort(-logits)[:20]
    assert np.abs(ours[0][0] - boxes)[best].max() < 0.01
    assert cosines(ours[2][0], vectors)[best].min() > 0.995


@pytest.mark.parametrize("device", DEVICES)
def test_detr_batches_photos_of_nearly_one_shape_and_answers_in_their_order(photo, samples, device, monkeypatch):
    graph = detr.NETWORK.graph()
    graph.notes["shortest_edge"] = 256
    photos = [photo, read_photo(samples / "astronaut.png"), read_photo(samples / "chelsea.png")]
    runner = runners.Runner(lambda pixels: [*map(np.asarray, graph.module(torch.tensor(pixels)))], "", graph.notes)
    monkeypatch.setattr(detr, "image_runner", lambda *_: runner)
    with torch.no_grad():
        theirs = [detr.Detr().detect([one], False)[0] for one in photos]
    runner, batches = cuda.half_runner(graph, device), []
    graph.module.register_forward_pre_hook(lambda _, inputs: batches.append(len(inputs[0])))
    for ours, expected in zip(detr.Detr().detect(photos, False), theirs, strict=True):
        best = expected.confidence.argmax()
        assert iou(ours.boxes[best], expected.boxes[best]) > 0.9
        assert ours.classes[best] == expected.classes[best]
    assert batches == [1, 2]
    assert not any("BatchNorm" in type(layer).__name__ for layer in graph.module.modules())


def test_batches_shrink_to_the_memory_that_there_is(tiny, photo):
    views, room, tried = [*crop_views([photo] * 3, [BOXES] * 3, 32, BICUBIC)], 4, []
    [theirs] = plain(tiny, views)
    runner = cuda.half_runner(tiny, "cpu", torch.float32)

    def allocate(_, inputs):
        tried.append(len(inputs[0]))
        if tried[-1] > room:
            raise torch.OutOfMemoryError

    tiny.module.register_forward_pre_hook(allocate)
    assert cosines(runner.see(views)[0], theirs).min() > 0.9999
    assert [count for count in tried if count > room] == [15, 7]
    room = 0
    with pytest.raises(AffordexError, match="too little free memory"):
        runner.see(views)


def test_a_network_that_overflows_is_not_taken(tiny, caplog):
    assert cuda.half_runner(copy.deepcopy(tiny), "cpu").variant == "cpu-f16"
    tiny.module.tower.proj.data *= 1e6
    with caplog.at_level(logging.WARNING):
        assert cuda.half_runner(tiny, "cpu") is None
    assert "overflows" in caplog.text


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine where CUDA fails")
def test_a_gpu_that_fails_leaves_the_work_to_the_cpu(monkeypatch, caplog, tiny):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert not cuda.is_usable()
    assert "the CPU does the work" in caplog.text
    monkeypatch.setattr(runners, "has_cuda", lambda: True)
    monkeypatch.setattr(runners.Network, "graph", lambda _: tiny)
    network = encoder_named("clip")._network("vision")
    assert runners.image_runner.__wrapped__(network, False).variant.startswith("openvino")


@pytest.mark.parametrize("device", DEVICES)
def test_hypervectors_are_those_of_numpy(device):
    # Sums of these are exact, in any order.
    vectors = np.float32(np.random.default_rng(0).integers(-99, 100, (9, 48)) / 128)
    assert (cuda.encode(vectors, device) == hypervectors.encode(vectors)).all()
