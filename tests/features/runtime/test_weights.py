import importlib.util
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from affordex.domain.errors import AffordexError
from affordex.features.detectors.detectron_process import environment_python
from affordex.features.runtime import weights
from affordex.pipelines.ingest.settings import choose_settings, encoders_of, recipe_of

NO_CONNECTIONS = """
import os, sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print(event, arguments, file=sys.stderr, flush=True)
        os._exit(1)

sys.addaudithook(refuse)
from affordex.pipelines.ingest.settings import choose_settings, recipe_of
for detector in ("owlvit", "detr"):
    for exact in (True, False):
        recipe = recipe_of(choose_settings(detector=detector, exact=exact))
        recipe.load()
        [encoder.embed_texts(["a cup"]) for encoder in recipe.encoders]
"""


@pytest.fixture
def refusing_network():
    """Variables that send every download to a server of the test's own, which refuses it."""

    class Refuse(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(403)

        do_HEAD = do_CONNECT = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Refuse) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        proxies = dict.fromkeys(("https_proxy", "HTTPS_PROXY", "HF_ENDPOINT"), address)
        yield proxies | dict.fromkeys(("no_proxy", "NO_PROXY"), "127.0.0.1")
        server.shutdown()


@pytest.fixture
def folders(tmp_path, monkeypatch):
    """What looks like a detector's folder and an encoder's, until they are loaded."""
    monkeypatch.setenv("AFFORDEX_CACHE", str(tmp_path / "cache"))
    for name, config in (("detector", "config.json"), ("encoder", "open_clip_config.json")):
        (tmp_path / name).mkdir()
        (tmp_path / name / config).write_text("{}")
        (tmp_path / name / "model.safetensors").write_bytes(bytes(2 << 20))
    return tmp_path / "detector", tmp_path / "encoder"


def test_large_weights_are_hashed_once(folders, monkeypatch):
    before = weights.local_id([folders[0] / "model.safetensors"])
    monkeypatch.setattr(weights, "file_id", lambda path: pytest.fail("hashed again"))
    assert weights.local_id([folders[0] / "model.safetensors"]) == before


def test_a_model_keeps_its_id_when_it_moves_or_gains_notes(folders, tmp_path):
    kept = choose_settings(detector=str(folders[0]), encoders=[str(folders[1])], min_confidence=0.3)
    moved = [str(shutil.move(folder, tmp_path / f"moved-{folder.name}")) for folder in folders]
    (tmp_path / "moved-encoder" / "README.md").write_text("notes")
    with pytest.raises(AffordexError, match="name its new place"):
        choose_settings(kept)
    again = choose_settings(kept, moved[0], encoders=[moved[1]])
    assert (again.detector_id, again.encoders[0].id) == (kept.detector_id, kept.encoders[0].id)
    assert again.min_confidence == 0.3


@pytest.mark.parametrize("changed", [0, 1], ids=["detector", "encoder"])
def test_changed_weights_are_refused_until_they_are_named_again(changed, folders):
    names = {"detector": str(folders[0]), "encoders": [str(folders[1])]}
    kept, file = choose_settings(**names), folders[changed] / "model.safetensors"
    times = file.stat()
    file.write_bytes(b"\1" * times.st_size)
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    for use in (choose_settings, recipe_of, *([encoders_of] if changed else [])):
        with pytest.raises(AffordexError, match="has changed"):
            use(kept)
    assert choose_settings(kept, **names) != kept


@pytest.mark.parametrize(
    ("option", "name", "advice"),
    [
        ("--detector", "nobody/detector", "FOLDER/nobody/detector and set AFFORDEX_MODELS"),
        ("--encoder", "xlm-roberta-large-ViT-H-14/frozen_laion5b_s13b_b90k", "FOLDER/laion/CLIP-ViT-H-14-frozen"),
        pytest.param(
            *("--detector", "yolo:yolov8x", "FOLDER/yolov8x.pt and set AFFORDEX_MODELS"),
            marks=pytest.mark.skipif(not importlib.util.find_spec("ultralytics"), reason="needs the extra `yolo`"),
        ),
        pytest.param(
            *("--detector", "detectron2:rpn", "detectron2:CONFIG,WEIGHTS"),
            marks=pytest.mark.skipif(not environment_python().exists(), reason="needs scripts/setup-detectron2.sh"),
        ),
    ],
    ids=["transformers", "open_clip", "ultralytics", "detectron2"],
)
def test_a_model_that_cannot_be_downloaded_gets_one_message(
    option, name, advice, refusing_network, affordex, samples, tmp_path
):
    empty = dict.fromkeys(("HF_HUB_CACHE", "FVCORE_CACHE"), str(tmp_path / "empty"))
    if option == "--encoder":
        recipe_of(choose_settings()).detector.load(exact=False)
    result = affordex("build", samples, option, name, status=1, env=refusing_network | empty)
    assert advice in " ".join(result.stderr.split())
    assert not result.stdout
    assert not (tmp_path / "affordex-store").exists()


def test_cached_models_open_no_connection():
    for detector in ("owlvit", "detr"):
        recipe = recipe_of(choose_settings(detector=detector))
        recipe.load()
        for encoder in recipe.encoders:
            encoder.embed_texts(["a cup"])
    result = subprocess.run([sys.executable, "-c", NO_CONNECTIONS], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_a_name_keeps_the_weights_that_it_first_stood_for(tmp_path, monkeypatch):
    monkeypatch.setenv("AFFORDEX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("AFFORDEX_MODELS", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))

    def load_with(file, content):
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).write_text(content)
        return weights.load_weights("owner/name", lambda source, _: source)

    load_with("hub/models--owner--name/refs/main", "first")
    assert load_with("hub/models--owner--name/snapshots/first/model.safetensors", "published") == "owner/name"
    assert load_with("owner/name/model.safetensors", "published") == str(tmp_path / "owner/name")
    load_with("owner/name/pytorch_model.bin", "another form")
    with pytest.raises(AffordexError, match="not the file of weights that owner/name has stood for"):
        load_with("owner/name/model.safetensors", "tuned")


@pytest.fixture
def published(tmp_path, monkeypatch):
    """Loads `owner/name` after giving it one more file."""
    monkeypatch.setenv("AFFORDEX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("AFFORDEX_MODELS", str(tmp_path))
    (tmp_path / "owner/name").mkdir(parents=True)

    def load_with(file, content):
        (tmp_path / "owner/name" / file).write_text(content)
        weights.load_weights("owner/name", lambda source, _: source)

    return load_with


def test_a_name_may_gain_its_weights_in_another_form(published):
    for file in ("pytorch_model.bin", "open_clip_pytorch_model.bin", "model.safetensors"):
        published(file, f"the bytes of {file}")
    with pytest.raises(AffordexError, match="not the file of weights"):
        published("model.safetensors", "tuned")


@pytest.mark.parametrize("damage", [b"", b"\xff", b"7", b'["owner/name:model.safetensors", "0"]', None])
def test_a_damaged_note_of_weights_is_passed_over_and_made_again(published, tmp_path, damage):
    published("model.safetensors", "published")
    before, [note] = weights.named_weights(), tmp_path.glob("cache/weights-*/named.json")
    note.unlink()
    note.mkdir() if damage is None else note.write_bytes(damage)
    assert weights.named_weights() == {}
    published("model.safetensors", "published")
    assert weights.named_weights() == before != {}
