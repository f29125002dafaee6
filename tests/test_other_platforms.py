"""What can be tested here of Windows, and of a GPU that fails."""

import runpy
import signal
from pathlib import PureWindowsPath
from types import SimpleNamespace

import pytest
import torch
from affordex.domain import places
from affordex.domain.errors import AffordexError
from affordex.features.detectors.detectron_worker import move_to_gpu
from affordex.features.networks import detection
from affordex.models.taskclip import network
from affordex.store.files import StoreFiles
from affordex.store.schemas import PHOTOS
from transformers import BatchFeature
from transformers.utils import ModelOutput


def test_windows_paths_are_compared_with_forward_slashes(monkeypatch):
    monkeypatch.setattr(places, "os", SimpleNamespace(sep="\\"))
    assert StoreFiles(PureWindowsPath(r"C:\me\store")).folder_of(PHOTOS) == "C:/me/store/photos"
    assert places.is_under(r"C:\me\a\1.png", r"C:\me\a") and not places.is_under(r"C:\me\ab\1.png", r"C:\me\a")


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
def test_the_server_needs_no_sighup(monkeypatch):
    monkeypatch.delattr(signal, "SIGHUP")
    assert runpy.run_module("affordex.pipelines.flows.server")["STOP_SIGNALS"] == (signal.SIGINT, signal.SIGTERM)


def test_taskclip_takes_no_gpu_that_the_build_would_not(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(network, "has_cuda", lambda: False)
    assert network.device().type == "cpu"


def test_detectron2_goes_back_to_the_cpu_when_the_gpu_fails(monkeypatch):
    model, pixels = torch.nn.BatchNorm1d(2).eval(), torch.ones(1, 2)
    before = model(pixels)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(model, "to", lambda _: model.half())

    def trial():
        raise RuntimeError("no kernel image")

    assert move_to_gpu(model, trial) == "no kernel image"
    assert torch.equal(model(pixels), before) and model.running_mean.dtype == torch.float32


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
@pytest.mark.parametrize("score", [torch.nan, torch.inf])
def test_a_detector_that_overflows_stops_the_build(monkeypatch, score):
    def model():
        return ModelOutput(logits=torch.tensor([0, score]), pred_boxes=torch.zeros(2, 4))

    model.device = "cpu"
    monkeypatch.setattr(detection, "has_cuda", lambda: True)
    with pytest.raises(AffordexError, match="overflows in half precision"):
        detection._run(model, lambda **_: BatchFeature(), exact=False)
