import threading

import av
import numpy as np
import pytest
from affordex.domain.errors import AffordexError
from affordex.features.images.video import Recorder, Video
from PIL import Image


def recorded(path, seconds):
    recorder = Recorder(path)
    for number, second in enumerate(seconds):
        recorder.add(Image.new("RGB", (65, 47), (10 * number, 0, 200)), second)
    recorder.close()
    return path


@pytest.mark.parametrize("suffix", [".mp4", ".webm", ".mkv", ".mov"])
def test_a_recorded_video_keeps_its_colours_and_uneven_times(tmp_path, suffix):
    shots = list(Video(recorded(tmp_path / f"new/a{suffix}", [0, 0.3, 1.25])).every_shot())
    assert [shot.seconds for shot in shots] == pytest.approx([0, 0.3, 1.25], abs=0.002)
    assert shots[2].pixels(depth=False).mean((0, 1)) == pytest.approx([20, 0, 200], abs=8)


def test_a_slow_caller_gets_the_newest_frame_and_no_backlog(tmp_path):
    before = set(threading.enumerate())
    shots = Video(recorded(tmp_path / "a.mp4", [0, *np.linspace(0.5, 0.6, 19)])).newest_shots()
    next(shots)
    for reader in set(threading.enumerate()) - before:
        reader.join()
    assert [shot.number for shot in shots] == [19]


def test_depth_frames_keep_16_bits_and_a_phones_rotation_is_applied(tmp_path):
    depth = np.random.default_rng(0).integers(0, 65536, (48, 64), np.uint16)
    with av.open(tmp_path / "a.mov", "w") as file:
        stream = file.add_stream("png", width=64, height=48, pix_fmt="gray16be")
        stream.set_display_rotation(-90)
        file.mux([*stream.encode(av.VideoFrame.from_ndarray(depth, "gray16le")), *stream.encode(None)])
    [shot] = Video(tmp_path / "a.mov").every_shot()
    assert (shot.pixels(depth=True) == depth[::-1].T).all()


def test_a_source_that_is_not_there_or_no_video_gets_a_clear_message(tmp_path):
    (tmp_path / "a.mp4").write_text("nonsense")
    for source, message in {987: "camera", tmp_path / "b.mp4": "no video file", tmp_path / "a.mp4": "opened"}.items():
        with pytest.raises(AffordexError, match=message):
            Video(source)
