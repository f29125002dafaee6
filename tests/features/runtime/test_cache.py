import hashlib
import os

import pytest
from affordex.features.runtime import manifests
from affordex.features.runtime.cache import cached_folder
from affordex.features.runtime.weights import load_weights

WEIGHTS = bytes(range(256)) * 8192


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("AFFORDEX_CACHE", str(tmp_path / "cache"))


def model():
    return cached_folder("model", lambda empty: (empty / "model.bin").write_bytes(WEIGHTS)) / "model.bin"


def zero_half(file):
    before = file.stat()
    with file.open("r+b") as opened:
        opened.write(bytes(before.st_size // 2))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("damage", [zero_half, os.unlink, lambda file: os.truncate(file, 9)])
def test_a_damaged_file_is_made_again(damage):
    damage(model())
    assert model().read_bytes() == WEIGHTS


def test_a_folder_without_checksums_is_made_again_and_hashed_once(tmp_path, monkeypatch):
    (file := tmp_path / "cache/model/model.bin").parent.mkdir(parents=True)
    file.write_bytes(WEIGHTS[::-1])
    assert model().read_bytes() == WEIGHTS
    with monkeypatch.context() as patch:
        patch.setattr(manifests, "file_id", pytest.fail)
        model()
    zero_half(file)
    assert model().read_bytes() == WEIGHTS


def test_damaged_weights_leave_the_hubs_cache_before_they_are_loaded(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    blob = tmp_path / "hub/models--owner--name/blobs" / hashlib.sha256(WEIGHTS).hexdigest()
    blob.parent.mkdir(parents=True)
    blob.write_bytes(WEIGHTS)
    assert load_weights("owner/name", lambda *_: blob.exists())
    zero_half(blob)
    assert not load_weights("owner/name", lambda *_: blob.exists())
