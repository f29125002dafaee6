"""Any order of jobs leaves the store as a few dictionaries say it should be."""

import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from affordex.domain.ids import file_id
from affordex.pipelines.build import build
from affordex.pipelines.score import score
from affordex.pipelines.tasks import set_task
from affordex.pipelines.upkeep.compact import compact
from affordex.pipelines.upkeep.forget import forget
from affordex.pipelines.upkeep.verify import verify
from affordex.queries import connect
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from kills_world import MODELS, blocks, draw, write_labels

DATASETS = st.sampled_from(["a", "b"])
COLOURS = st.sampled_from([("red",), ("blue",), ("red", "blue")])


@dataclass
class Photo:
    """An entry of a dataset."""

    path: Path
    seed: int
    images: set[str] = field(default_factory=set)
    """All the bytes that it has had."""
    labels: dict[str, list[int]] | None = None
    scored_seed: int | None = None


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp()).resolve()
        self.store = self.folder / "store"
        self.files: dict[int, tuple[Path, int]] = {}
        """By a number that stays through edits and moves: the path and the seed."""
        self.datasets: dict[str, dict[int, Photo]] = {}
        self.runs: set[str] = set()
        self.seeds = iter(range(1, 4000))

    @initialize()
    def start(self):
        set_task("red", objects=["red"], attributes=["red"], store=self.store)
        set_task("blue", objects=["blue"], attributes=["blue"], store=self.store)
        for number in range(3):
            self.write(number, self.folder / "photos" / f"{number}.png")
        self.relabel("a", ("red",), {0, 1, 2})

    def write(self, number, path):
        seed = next(self.seeds)
        self.files[number] = draw(path, seed), seed

    def take(self, dataset, numbers):
        photos = self.datasets.setdefault(dataset, {})
        for number in numbers:
            path, seed = self.files[number]
            photo = photos.setdefault(number, Photo(path, seed))
            photo.path, photo.seed = path, seed
            photo.images.add(file_id(path))

    def follow(self):
        """Builds each dataset again, since a file that is both edited and moved between builds is a new photo."""
        for dataset in self.datasets:
            self.build(dataset)

    @rule(dataset=DATASETS)
    def build(self, dataset):
        build(self.folder / "photos", store=self.store, dataset=dataset, **MODELS)
        self.take(dataset, self.files)

    @rule(number=st.integers(0, 2))
    def edit(self, number):
        self.write(number, self.files[number][0])
        self.follow()

    @rule(number=st.integers(0, 2))
    def move(self, number):
        path, seed = self.files[number]
        moved = self.folder / "photos" / str(next(self.seeds)) / path.name
        moved.parent.mkdir()
        self.files[number] = path.rename(moved), seed
        self.follow()

    @rule(dataset=DATASETS, colours=COLOURS, numbers=st.sets(st.integers(0, 2), min_size=1))
    def relabel(self, dataset, colours, numbers):
        seeds = {self.files[number][0].name: self.files[number][1] for number in sorted(numbers)}
        labels = write_labels(self.folder / "labels.json", seeds, colours)
        build(self.folder / "photos", store=self.store, dataset=dataset, labels=labels, **MODELS)
        self.take(dataset, numbers)
        for number in numbers:
            photo = self.datasets[dataset][number]
            photo.labels = {colour: blocks(photo.seed)[colour] for colour in colours}

    @precondition(lambda self: any(self.datasets.values()))
    @rule(data=st.data())
    def score(self, data):
        dataset = data.draw(st.sampled_from([name for name, photos in self.datasets.items() if photos]))
        photos = list(self.datasets[dataset].values())
        asked = [photo for photo in photos if photo.labels] or photos
        summary = score(dataset, store=self.store, model="clip", run=dataset, tasks=["red"])
        assert summary.scored == sum(photo.scored_seed != photo.seed for photo in asked)
        assert not summary.task_ap["stale"].any()
        for photo in asked:
            photo.scored_seed = photo.seed
        self.runs.add(dataset)

    @precondition(lambda self: any(self.datasets.values()))
    @rule(data=st.data())
    def forget_photo(self, data):
        entries = [(name, number) for name, photos in self.datasets.items() for number in photos]
        dataset, number = data.draw(st.sampled_from(entries))
        forget("photo", str(self.datasets[dataset].pop(number).path), dataset=dataset, store=self.store)

    @precondition(lambda self: self.runs)
    @rule(data=st.data())
    def forget_run(self, data):
        run = data.draw(st.sampled_from(sorted(self.runs)))
        forget("run", run, store=self.store)
        self.runs.remove(run)
        for photo in self.datasets[run].values():
            photo.scored_seed = None

    @precondition(lambda self: len(self.datasets) > 1 or self.runs)
    @rule(data=st.data())
    def forget_dataset(self, data):
        dataset = data.draw(st.sampled_from(sorted(self.datasets)))
        forget("dataset", dataset, store=self.store)
        del self.datasets[dataset]
        self.runs.discard(dataset)

    @rule(hours=st.sampled_from([0, 24]))
    def compact(self, hours):
        compact(self.store, grace_hours=hours)

    @invariant()
    def the_views_match(self):
        connection = connect(self.store)
        photos = [(name, str(p.path), p) for name, photos in self.datasets.items() for p in photos.values()]
        expected = {
            "select dataset from datasets": [(name,) for name in self.datasets],
            "select run from steps.runs": [(name,) for name in self.runs],
            "select dataset, path, image_id from photos": [(name, path, file_id(p.path)) for name, path, p in photos],
            "select image_id from embeddings where box_id = 0": [
                (image,) for image in {image for *_, p in photos for image in p.images}
            ],
            "select l.dataset, path, task, [x, y, w, h] from labels as l left join photos using (photo_id)": [
                (name, path, task, box) for name, path, p in photos for task, box in (p.labels or {}).items()
            ],
            "select run, path, [x, y, w, h] from predictions where selected": [
                (name, path, blocks(p.scored_seed)["red"]) for name, path, p in photos if p.scored_seed
            ],
        }
        for query, rows in expected.items():
            assert sorted(connection.sql(query).fetchall()) == sorted(rows), query

    def teardown(self):
        try:
            assert not self.store.exists() or not verify(self.store).findings
        finally:
            shutil.rmtree(self.folder)


TestAnyOrderOfJobs = Machine.TestCase
TestAnyOrderOfJobs.settings = settings(
    max_examples=3,
    stateful_step_count=12,
    derandomize=True,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
