import polars as pl
import pytest
from affordex.features.images.signatures import signature
from affordex.pipelines.ingest.contents import save_signatures
from affordex.pipelines.training import folds
from affordex.store.tables import Store
from PIL import Image


@pytest.fixture
def split(samples, store, monkeypatch):
    """The folds of videos that pan across the sample photos, by 1% of the width a frame."""
    monkeypatch.setattr("affordex.features.images.duplicates.ROWS_AT_ONCE", 4)

    def assign(lengths, count, signed=True):
        frames = {}
        for file, length in zip(sorted(samples.iterdir()), lengths, strict=False):
            photo = Image.open(file).convert("RGB").resize((200, 150))
            frames |= {f"{file.stem} {n}": signature(photo.crop((2 * n, 0, 2 * n + 160, 150))) for n in range(length)}
        save_signatures(Store.at(store), frames if signed else {})
        photos = pl.DataFrame({"image_id": list(frames), "photo_id": list(frames)})
        fold_of = folds.assign_folds(Store.at(store), photos, count, seed=0)
        return [[frame.split()[0] for frame in frames if fold_of[frame] == fold] for fold in range(count)]

    return assign


def test_the_frames_of_a_video_share_a_fold(split, caplog):
    assert split([15, 8, 6], 2) == [["astronaut"] * 15, ["chelsea"] * 8 + ["coffee"] * 6]
    assert not caplog.text


@pytest.mark.parametrize(("signed", "warning"), [(True, "optimistic"), (False, "Build their dataset again")])
def test_one_video_alone_or_a_store_without_signatures_still_gets_folds_and_a_warning(split, caplog, signed, warning):
    assert all(split([12], 3, signed))
    assert caplog.text.count(warning) == 1
