import threading
from dataclasses import replace

import numpy as np
import pytest
import torch
from affordex.features import own
from affordex.features.encoders import encoder_named
from affordex.features.images.photos import photo_from_array, read_photo
from affordex.features.networks.int8 import quantise_backbone
from affordex.features.runtime import runners
from affordex.features.runtime.threads import in_threads
from affordex.pipelines.build import build
from affordex.pipelines.ingest import batches, pace, progress
from affordex.pipelines.ingest.pace import Pace
from affordex.pipelines.ingest.settings import choose_settings
from affordex.store.catalogue import EncoderSetting
from numpy._core._multiarray_umath import __cpu_features__
from torchvision.models.resnet import Bottleneck, ResNet


def test_threads_work_side_by_side_keep_the_order_and_take_no_more_than_they_need():
    together, items = threading.Barrier(3, timeout=60), iter(range(9))

    def square(number):
        together.wait()
        return number * number

    results = in_threads(square, items, 3)
    assert next(results) == 0
    assert items.__length_hint__() == 6
    assert list(results) == [number * number for number in range(1, 9)]


def test_a_group_ends_at_its_pixels_or_its_photos_and_skips_what_failed():
    small, large = (photo_from_array(np.zeros((side, side, 3), np.uint8)) for side in (2, 10))
    decoded, slow = iter([small, None, large, small, small, small, small]), Pace(1, pixels=100, photos=3)
    assert [slow.next_group(decoded) for _ in range(4)] == [[small, large], [small] * 3, [small], []]


def test_beside_a_gpu_batches_are_built_side_by_side_but_not_with_a_users_encoder(monkeypatch):
    monkeypatch.setattr(pace, "has_cuda", lambda: True)
    mine = EncoderSetting(f"{own.PREFIX}mine:Encoder", "mine", True)
    assert pace.pace_of(choose_settings()).side_by_side > 1
    assert pace.pace_of(replace(choose_settings(), encoders=(mine,))).side_by_side == 1


def test_batches_that_are_built_side_by_side_store_the_same(samples, tmp_path, rows, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_PHOTOS", 1)
    stored = []
    for threads in (1, 3):
        monkeypatch.setattr(progress, "pace_of", lambda _, threads=threads: Pace(1, 1, side_by_side=threads))
        build(samples, store=(store := tmp_path / str(threads)), encoders=["regions"], max_boxes=5)
        stored.append(rows(store, "select image_id, box_id, vector from embeddings order by all"))
    assert len(stored[0]) == 15 and stored[0] == stored[1]


@pytest.mark.skipif(runners.has_cuda(), reason="a GPU rounds by the size of the batch")
def test_a_vector_is_the_same_whatever_shares_its_batches_and_streams(samples):
    photo, encoder = read_photo(samples / "coffee.png"), encoder_named("clip")
    boxes = np.random.default_rng(0).uniform(10, 200, (19, 4)).astype(np.float32)
    together = encoder.embed([photo], [boxes], False).vectors
    assert (encoder.embed([photo], [boxes[::-6]], False).vectors == together[::-6]).all()


@pytest.mark.skipif(not __cpu_features__.get("AVX2"), reason="needs AVX2")
@pytest.mark.parametrize(("cap", "kind"), [("avx2", "avx2"), ("AVX512_CORE", "avx2"), ("SSE41", "")])
def test_eight_bits_follow_the_cap_on_the_instruction_set(monkeypatch, cap, kind):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", cap)
    assert runners._int8_kind() == kind


@pytest.mark.parametrize("vnni", [False, True])
def test_a_backbone_in_eight_bits_stays_close_to_float32(vnni):
    if vnni and runners._int8_kind() != "vnni":
        pytest.skip("needs VNNI")
    # Imported here, after the package has turned its telemetry off.
    import openvino

    torch.manual_seed(0)
    network = torch.nn.Sequential(*list(ResNet(Bottleneck, [2, 1, 1, 1]).children())[:6]).eval()
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            torch.nn.init.normal_(layer.bias, std=0.1)
    *samples, pixels = torch.rand(4, 1, 3, 64, 64)
    with torch.no_grad():
        model, theirs = openvino.convert_model(network, example_input=pixels, input=[1, 3, -1, -1]), network(pixels)
    quantise_backbone(model, [sample.numpy() for sample in samples], vnni)
    ours = openvino.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(pixels.numpy())[0]
    assert sum(node.get_type_name() == "FakeQuantize" for node in model.get_ops()) == 9
    assert np.linalg.norm(ours - theirs.numpy()) < 0.05 * np.linalg.norm(theirs)
