"""Any order of jobs leaves the store as a few dictionaries say it should be."""

import random
import shutil
import tempfile
from dataclasses import dataclass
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
from PIL import Image
from PIL.PngImagePlugin import PngInfo

DATASETS = st.sampled_from(["a", "b"])
COLOURS = st.sampled_from([("red",), ("blue",), ("red", "blue")])
FILES = st.integers(0, 100)


@dataclass
class Photo:
    """A picture in a dataset."""

    path: Path | None
    """None once it has been deleted or replaced."""
    labels: dict[str, list[int]] | None = None


class Machine(RuleBasedStateMachine):
    """A label only ever counts on the picture that it was drawn on, and none is lost unless it is forgotten."""

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp()).resolve()
        self.store, self.photos = self.folder / "store", self.folder / "photos"
        self.files: dict[int, Path] = {}
        """By the seed of the picture."""
        self.datasets: dict[str, dict[int, Photo]] = {}
        self.runs: set[str] = set()
        self.bin: dict[int, bytes] = {}
        self.seeds = iter(range(1, 4000))

    @initialize()
    def start(self):
        set_task("red", objects=["red"], attributes=["red"], store=self.store)
        set_task("blue", objects=["blue"], attributes=["blue"], store=self.store)
        for number in range(3):
            self.write(self.photos / f"{number}.png")
        self.relabel("a", ("red",), {0, 1, 2})

    def write(self, path):
        seed = next(self.seeds)
        self.files[seed] = draw(path, seed)

    def pick(self, number):
        return sorted(self.files)[number % len(self.files)]

    def throw_away(self, seed):
        path = self.files.pop(seed)
        self.bin[seed] = path.read_bytes()
        path.unlink()
        return path

    def take(self, dataset, seeds):
        photos = self.datasets.setdefault(dataset, {})
        for seed in seeds:
            photos.setdefault(seed, Photo(None))
        for seed, photo in photos.items():
            photo.path = self.files.get(seed)

    def follow(self):
        for dataset in self.datasets:
            self.build(dataset)

    @rule(dataset=DATASETS)
    def build(self, dataset):
        build(self.photos, store=self.store, dataset=dataset, **MODELS)
        self.take(dataset, self.files)

    @rule(number=FILES)
    def replace(self, number):
        self.write(self.throw_away(self.pick(number)))
        self.follow()

    @rule(number=FILES)
    def save_again(self, number):
        path, tags = self.files[self.pick(number)], PngInfo()
        tags.add_text("Rating", str(next(self.seeds)))
        Image.open(path).copy().save(path, pnginfo=tags)
        self.follow()

    @rule(number=FILES)
    def move(self, number):
        seed, folder = self.pick(number), self.photos / str(next(self.seeds))
        folder.mkdir()
        self.files[seed] = self.files[seed].rename(folder / self.files[seed].name)
        self.follow()

    @rule(number=FILES)
    def rename(self, number):
        contents = {seed: path.read_bytes() for seed, path in self.files.items()}
        paths = random.Random(number).sample(list(self.files.values()), len(self.files))
        self.files = dict(zip(contents, paths, strict=True))
        for seed, path in self.files.items():
            path.write_bytes(contents[seed])
        self.follow()

    @rule()
    def copy(self):
        self.follow()
        old, self.photos = self.photos, shutil.copytree(self.photos, self.folder / f"photos-{next(self.seeds)}")
        self.files = {seed: self.photos / path.relative_to(old) for seed, path in self.files.items()}
        self.follow()
        shutil.rmtree(old)

    @precondition(lambda self: len(self.files) > 1)
    @rule(number=FILES)
    def delete(self, number):
        self.throw_away(self.pick(number))
        self.follow()

    @precondition(lambda self: self.bin)
    @rule()
    def restore(self):
        seed, content = self.bin.popitem()
        self.files[seed] = self.photos / f"restored-{next(self.seeds)}.png"
        self.files[seed].write_bytes(content)
        self.follow()

    @rule(dataset=DATASETS, colours=COLOURS, numbers=st.sets(FILES, min_size=1, max_size=3))
    def relabel(self, dataset, colours, numbers):
        seeds = {self.files[seed].relative_to(self.photos).as_posix(): seed for seed in map(self.pick, sorted(numbers))}
        labels = write_labels(self.folder / "labels.json", seeds, colours)
        build(self.photos, store=self.store, dataset=dataset, labels=labels, **MODELS)
        self.take(dataset, seeds.values())
        for seed in seeds.values():
            self.datasets[dataset][seed].labels = {colour: blocks(seed)[colour] for colour in colours}

    def present(self):
        return [(name, seed, p) for name, photos in self.datasets.items() for seed, p in photos.items() if p.path]

    @precondition(present)
    @rule(data=st.data())
    def score(self, data):
        dataset = data.draw(st.sampled_from(sorted({name for name, *_ in self.present()})))
        summary = score(dataset, store=self.store, model="clip", run=dataset, tasks=["red"])
        assert not summary.task_ap["stale"].any()
        assert score(dataset, store=self.store, model="clip", run=dataset, tasks=["red"]).scored == 0
        self.runs.add(dataset)
        connection = connect(self.store)
        seeds = {str(photo.path): seed for name, seed, photo in self.present() if name == dataset}
        found = connection.execute("select path, [x, y, w, h] from predictions where selected and run = ?", [dataset])
        found = dict(found.fetchall())
        assert found == {path: blocks(seeds[path])["red"] for path in found}
        assert found.keys() >= {str(p.path) for name, _, p in self.present() if name == dataset and p.labels}

    @precondition(present)
    @rule(data=st.data())
    def forget_photo(self, data):
        dataset, seed, photo = data.draw(st.sampled_from(self.present()))
        query = "select photo_id from photos where dataset = ? and path = ? and image_id is not null"
        [(photo_id,)] = connect(self.store).execute(query, [dataset, str(photo.path)]).fetchall()
        forget("photo", photo_id, store=self.store)
        del self.datasets[dataset][seed]

    @precondition(lambda self: self.runs)
    @rule(data=st.data())
    def forget_run(self, data):
        run = data.draw(st.sampled_from(sorted(self.runs)))
        forget("run", run, store=self.store)
        self.runs.remove(run)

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
        photos = [(name, str(photo.path), photo) for name, _, photo in self.present()]
        every = [(name, photo) for name, own in self.datasets.items() for photo in own.values()]
        counted = "from labels join photos using (dataset, photo_id) where image_id is not null"
        expected = {
            "select dataset from datasets": [(name,) for name in self.datasets],
            "select run from steps.runs": [(name,) for name in self.runs],
            "select dataset, path, image_id from photos where image_id is not null": [
                (name, path, file_id(p.path)) for name, path, p in photos
            ],
            "select dataset, path from photos semi join embeddings using (image_id)": [row[:2] for row in photos],
            "select image_id from embeddings anti join stored.photos using (image_id)": [],
            f"select dataset, path, task, [x, y, w, h] {counted}": [
                (name, path, task, box) for name, path, p in photos for task, box in (p.labels or {}).items()
            ],
            "select dataset, task, [x, y, w, h] from steps.all_labels": [
                (name, task, box) for name, p in every for task, box in (p.labels or {}).items()
            ],
        }
        for query, rows in expected.items():
            assert sorted(connection.sql(query).fetchall()) == sorted(rows), query

    def teardown(self):
        try:
            assert not self.store.exists() or not verify(self.store).findings
        finally:
            shutil.rmtree(self.folder)


def test_every_change_to_a_library_in_one_order():
    """The few orders that Hypothesis has time for leave some rules out."""
    machine = Machine()
    try:
        machine.start()
        for step, *arguments in [
            (machine.rename, 0),
            (machine.delete, 1),
            (machine.save_again, 0),
            (machine.copy,),
            (machine.replace, 1),
            (machine.restore,),
            (machine.move, 0),
            (machine.rename, 0),
            (machine.compact, 0),
        ]:
            step(*arguments)
            machine.the_views_match()
    finally:
        machine.teardown()


TestAnyOrderOfJobs = Machine.TestCase
TestAnyOrderOfJobs.settings = settings(
    max_examples=3,
    stateful_step_count=16,
    derandomize=True,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
