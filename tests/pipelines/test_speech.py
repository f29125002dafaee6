import io
import json
import wave

import av
import numpy as np
import pytest
from affordex.domain.errors import AffordexError
from affordex.features.audio.recordings import read_recording
from affordex.pipelines.speech import transcribe

TIME = np.arange(32_000) / 16_000
NOISE = np.random.default_rng(0).normal(0, 0.1, len(TIME))


def encoded(samples, container="wav", codec="pcm_s16le", rate=16_000, layout="mono", **options):
    content = io.BytesIO()
    with av.open(content, "w", format=container, options=options) as file:
        stream = file.add_stream(codec, rate=rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(np.float32(samples)[None], format="flt", layout="mono")
        frame.sample_rate = 16_000
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return content.getvalue()


@pytest.fixture
def spoken(data):
    with wave.open(str(data / "speech/librivox-0930.wav")) as file:
        return np.frombuffer(file.readframes(file.getnframes()), np.int16) / 32768


@pytest.mark.parametrize(
    ("container", "codec", "rate", "layout", "options"),
    [
        ("wav", "pcm_u8", 8_000, "mono", {}),
        ("wav", "pcm_s24le", 96_000, "stereo", {}),
        ("flac", "flac", 44_100, "stereo", {}),
        ("mp3", "libmp3lame", 22_050, "mono", {}),
        ("ogg", "libopus", 48_000, "stereo", {}),
        ("webm", "libopus", 48_000, "mono", {"live": "1"}),
        ("mp4", "aac", 44_100, "stereo", {"movflags": "frag_keyframe+empty_moov"}),
    ],
)
def test_every_format_and_rate_decodes_to_the_same_sound(spoken, container, codec, rate, layout, options):
    samples = read_recording(encoded(spoken, container, codec, rate, layout, **options))
    assert abs(len(samples) - len(spoken)) < 1600
    likeness = np.correlate(np.pad(samples, 800), spoken).max() / np.linalg.norm(samples) / np.linalg.norm(spoken)
    assert likeness > 0.95


def test_a_quiet_browser_recording_is_heard_word_for_word(spoken):
    heard = transcribe(encoded(spoken / 30, "webm", "libopus", 48_000, live="1"))
    assert heard.lower().replace(",", "") == "he might even have been made amiable himself"


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (TIME * 0, "silent"),
        (TIME * 0 + 0.2, "silent"),
        (NOISE, "No speech"),
        (NOISE * np.exp(-40 * (TIME % 0.6)), "No speech"),
        (np.sin(2 * np.pi * 50 * TIME) / 4, "No speech"),
        (np.tile(NOISE, 16), "limit of 30 seconds"),
    ],
    ids=["zeros", "offset", "hiss", "knocks", "hum", "long"],
)
def test_silence_noise_and_long_recordings_are_refused(samples, message):
    with pytest.raises(AffordexError, match=message):
        transcribe(encoded(samples))


def test_what_is_no_recording_is_refused(tmp_path, samples):
    (tmp_path / "a.wav").write_bytes(encoded(NOISE))
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile a.wav\n")
    for recording in (b"", b"RIFF nonsense", samples / "coffee.png", tmp_path / "list.wav"):
        with pytest.raises(AffordexError, match="is damaged, or is not WAV"):
            transcribe(recording)
    with pytest.raises(AffordexError, match="There is no recording"):
        transcribe(tmp_path / "gone.wav")


def test_find_shows_what_it_heard_and_imports_no_torch_once_prepared(affordex, data, samples):
    recording = data / "speech/cards-003.wav"
    heard = transcribe(recording)
    assert heard.lower().startswith("seven of")
    affordex("build", samples / "coffee.png", "--encoder", "regions")
    result = affordex("find", "--audio", recording, "--json", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert f'Heard: "{heard}"' in result.stderr
    assert " torch\n" not in result.stderr
    assert isinstance(json.loads(result.stdout), list)
    assert "not both" in affordex("find", "cup", "--audio", recording, status=2).stderr
