from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from affordex.domain.errors import AffordexError, UsageError
from affordex.domain.tasks import TaskEntry
from affordex.models.taskclip import PRESETS, Settings
from affordex.models.taskclip.learning import split


def mistakes(scorer, examples, entries=None):
    """The share of boxes that are decided wrongly."""
    scores = [scorer.score(examples.detected, entry).score for entry in entries or examples.entries]
    return ((np.array(scores) > 0.5) != examples.preferred).mean()


@pytest.mark.parametrize(
    "settings",
    [{}, PRESETS["paper"] | {"layers": 1, "learning_rate": 5e-3, "epochs": 25}],
    ids=["default", "paper"],
)
def test_it_learns_that_a_cup_serves_only_where_no_wine_glass_is(fit, world, settings):
    _, scorer = fit(world(200, 0), **{"epochs": 12} | settings)
    assert mistakes(scorer, world(150, 1)) < 0.02


def test_it_learns_the_users_other_words_for_a_task(fit, world):
    others = [TaskEntry(task, (), (), (f"{task} well",), "bank") for task in ("pour a drink", "take a rest")]
    _, scorer = fit(replace(world(200, 0), wordings=tuple((entry,) for entry in others)), epochs=12)
    assert mistakes(scorer, world(150, 1), others) < 0.03


def test_the_seed_decides_the_weights(fit, world):
    first, again, other = (fit(world(40, 0), seed)[0].arrays for seed in (3, 3, 4))
    assert all(np.array_equal(first[name], again[name]) for name in first)
    assert not all(np.array_equal(first[name], other[name]) for name in first)


def test_training_on_noise_stops_early_and_reports_progress_to_the_end(fit, world):
    examples, calls = world(100, 0), []
    noise = replace(examples, preferred=np.random.default_rng(0).random(examples.preferred.shape) < 0.3)
    notes = fit(noise, epochs=60, patience=2, dropout=0, progress=lambda *call: calls.append(call))[0].notes
    assert notes["kept_epoch"] == np.argmin(notes["validation_loss"]) + 1
    assert len(notes["validation_loss"]) == notes["kept_epoch"] + 2 < 60
    done = [call[1] for call in calls]
    assert done == sorted(done) and done[-1] == calls[0][2]


def test_validation_takes_whole_images_and_none_from_a_small_set():
    samples = [SimpleNamespace(image=str(number % 100), preferred=np.array([True])) for number in range(300)]
    training, validation = split(samples, 0.2, np.random.default_rng(0))
    assert (len(training), len(validation)) == (240, 60)
    assert not {sample.image for sample in training} & {sample.image for sample in validation}
    assert split(samples[:20], 0.2, np.random.default_rng(0)) == (samples[:20], [])


@pytest.mark.parametrize(
    ("change", "part"),
    [
        ({"layers": 0}, "aligner"),
        ({"adapter_mix": 0}, "adapter"),
        ({"global_attention": False}, "global_attention"),
        ({"score_attention": False}, "score_function.among_boxes"),
        ({"class_names": False}, "from_name"),
        ({"cues": False}, "realness"),
    ],
)
def test_an_ablation_leaves_its_part_out(fit, world, change, part):
    whole, ablated = (fit(world(8, 0), **settings)[0].arrays for settings in ({}, change))
    assert any(part in name for name in whole) and not any(part in name for name in ablated)


def test_the_paper_preset_has_eight_layers_at_the_encoders_width_and_ignores_detected_boxes(fit, world):
    examples, paper = world(8, 0), PRESETS["paper"] | {"epochs": 1}
    arrays, without = (fit(part, **paper)[0].arrays for part in (examples, replace(examples, detected=None)))
    assert [array.shape for name, array in arrays.items() if name.endswith("across.query.weight")] == [(24, 24)] * 8
    assert all(np.array_equal(arrays[name], without[name]) for name in arrays)


@pytest.mark.parametrize("change", [{"crops": False}, {"width": 32}, {"boxes": "true"}])
def test_it_learns_from_regions_a_narrow_encoder_or_true_boxes_alone(fit, world, change):
    assert mistakes(fit(world(120, 0), epochs=8, batch=16, **change)[1], world(100, 1)) < 0.12


def test_labels_with_no_preferred_box_are_refused(fit, world):
    examples = world(8, 0)
    with pytest.raises(AffordexError, match="no preferred box"):
        fit(replace(examples, preferred=np.zeros_like(examples.preferred)))


def test_training_that_diverges_says_so(fit, world):
    with pytest.raises(AffordexError, match="learning rate"):
        fit(world(40, 0), learning_rate=1e30)


@pytest.mark.parametrize("bad", [{"heads": 5}, {"heads": 0}, {"layers": -1}, {"validation": 1}, {"threshold": 2}])
def test_an_impossible_setting_is_named(bad):
    with pytest.raises(UsageError, match=next(iter(bad))):
        Settings(**bad)


def test_heads_must_divide_the_encoders_width(fit, world):
    with pytest.raises(UsageError, match="divisor of the width, 24"):
        fit(world(8, 0), width=0, heads=5)
