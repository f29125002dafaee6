import numpy as np
import pytest
from affordex.domain.errors import AffordexError, UsageError
from affordex.features import own
from affordex.models.scorer import Scores
from affordex.pipelines.build import build
from affordex.pipelines.find import find
from affordex.pipelines.score import score
from affordex.pipelines.scorers import NamedScorer
from PIL import Image

PLUGIN = """
import numpy as np
from affordex.features.own import register

class Halves:
    name = "halves"
    def detect(self, image):
        return [[0, 0, 40, 40], [160, 0, 40, 40]], [0.9, 0.8], ["left", "right"]

class Colours:
    name = "colours"
    side = 8
    def embed_images(self, images):
        return [np.asarray(image).mean((0, 1)) for image in images]
    def embed_texts(self, texts):
        return [[0.01 + (colour in text) for colour in ("red", "green", "blue")] for text in texts]

if __name__ != "unregistered":
    register(Halves())
    register(Colours())
"""


@pytest.fixture
def models(monkeypatch):
    """A detector and an encoder that this process does not know yet."""
    monkeypatch.setattr(own, "_detectors", {})
    monkeypatch.setattr(own, "_encoders", {})
    classes = {"__name__": "unregistered"}
    exec(PLUGIN, classes)
    return classes["Halves"](), classes["Colours"]()


@pytest.fixture
def flag(tmp_path):
    """A folder with a photo that is red on the left and blue on the right."""
    image = Image.new("RGB", (200, 40), "red")
    image.paste("blue", (100, 0, 200, 40))
    (tmp_path / "flag").mkdir()
    image.save(tmp_path / "flag" / "flag.png")
    return tmp_path / "flag"


@pytest.fixture
def store(tmp_path, flag, models):
    build(flag, store=tmp_path / "store", detector=models[0], encoders=[models[1]])
    return tmp_path / "store"


def test_own_models_build_score_and_find(store, flag, rows):
    assert [match.x for match in find("blue", store=store, model="clip").matches] == [160]
    assert [match.x for match in find("red", store=store, photo=flag / "flag.png", model="clip").matches] == [0]
    assert score(store=store, tasks=["open a parcel"]).scored == 1
    assert rows(store, "select class from boxes where source = 'detected' order by x") == [("left",), ("right",)]
    assert build(flag, store=store).embeddings == 0


def test_an_own_scorer_scores_and_finds(store, rows):
    class Rightmost:
        def score(self, candidates, entry):
            share = candidates.boxes[:, 0] / candidates.sizes[candidates.photo, 0]
            return Scores(share, share > 0.5, lambda index: "far to the right")

    scorer = NamedScorer("rightmost", "rightmost-1", Rightmost())
    score(store=store, model=scorer, tasks=["anything"])
    assert rows(store, "select run, x from predictions where selected") == [("rightmost", 160)]
    assert [match.reason for match in find("anything", store=store, model=scorer).matches] == ["far to the right"]


def test_another_process_finds_own_models_through_a_plugin_file(store, affordex, tmp_path):
    command = ("find", "blue", "--model", "clip", "--json", "--store", store)
    assert "AFFORDEX_PLUGINS" in affordex(*command, status=1).stderr
    (tmp_path / "mine.py").write_text(PLUGIN)
    assert "160" in affordex(*command, env={"AFFORDEX_PLUGINS": "mine.py"}).stdout


def test_an_encoder_of_another_width_under_an_old_name_is_refused(store, models):
    models[1].embed_texts = lambda texts: np.ones((len(texts), 5))
    own.register(models[1])
    with pytest.raises(AffordexError, match="has changed"):
        find("blue", store=store, model="clip")


def test_a_detector_may_find_nothing(tmp_path, flag, models):
    models[0].detect = lambda image: ([], [])
    assert build(flag, store=tmp_path / "store", detector=models[0], encoders=[models[1]]).built == 1


@pytest.mark.parametrize(
    ("method", "output", "message"),
    [
        ("detect", None, r"\(boxes, confidences\)"),
        ("detect", ([[0, 0, 5]], [0.5]), "N x 4"),
        ("detect", ([[0, 0, 5, 5]], [73]), r"0\.\.1"),
        ("detect", ([[0, 0, np.nan, 5]], [0.5]), "not finite"),
        ("detect", ([[0, 0, 5, 5]], [0.5], [17]), "as a name"),
        ("embed_images", np.ones((1, 3)), "3 x D"),
        ("embed_images", np.ones((3, 4)), "one width"),
        ("embed_texts", "vectors", "not an array"),
    ],
)
def test_bad_output_is_named_and_never_stored(method, output, message, tmp_path, flag, models):
    setattr(models[method != "detect"], method, lambda given: output)
    with pytest.raises(AffordexError, match=message):
        build(flag, store=tmp_path / "store", detector=models[0], encoders=[models[1]])
    assert not list((tmp_path / "store").glob("embeddings/*.parquet"))


def test_an_object_that_is_no_model_is_told_what_it_needs(tmp_path, flag):
    with pytest.raises(UsageError, match=r"detect\(image\)"):
        build(flag, store=tmp_path / "store", detector=object())
