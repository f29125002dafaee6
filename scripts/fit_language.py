"""Fits the language side to the bank's TOML files, and writes `fitted.safetensors` beside them.

python scripts/fit_language.py

It learns from the bank alone. The first run embeds some 60,000 texts, in about five minutes; later ones reuse them.
"""

import re
from collections import Counter
from collections.abc import Sequence

import msgspec
import numpy as np
import safetensors.numpy
import torch
from affordex.domain.ids import content_id, fingerprint
from affordex.features.encoders import encoder_named
from affordex.features.language import bank
from affordex.features.language.bank.vectors import name_vectors
from affordex.features.language.classifier import SORTS, class_inputs, sort_inputs, stems
from affordex.features.language.grammar import QUESTION
from bank_sources import Sources, embedded, read_sources
from fitting import minimise
from scipy.sparse import csr_array
from stand_ins import job_objects, property_matrix

USES = 7
EPOCHS, BATCH, LEARNING_RATE, INPUT_NOISE = 3, 512, 0.04, 0.04
COMMON_LOGIT = 0.7
"""Each level of `common` doubles the prior that an object is asked for."""
WORD_SHARE = 0.15
"""How much naive Bayes on the words adds to the regression on the sentence vector."""
WORD_PRIOR = 20
"""A word's counts are smoothed towards what this many examples of a class would have by chance."""
PROFILE_WIDTH = 128
MODIFIERS = [
    "old",
    "new",
    "wooden",
    "plastic",
    "metal",
    "dirty",
    "clean",
    "striped",
    "broken",
    "empty",
    "leather",
    "round",
    "tall",
    "folding",
    "vintage",
]


def main() -> None:
    torch.manual_seed(0)
    random, sources = np.random.default_rng(0), read_sources()
    texts, targets = examples(sources)
    vectors = embedded(texts)
    vocabulary = sorted({stem for text in texts for stem in stems(text)})
    inputs = np.stack([class_inputs(vector, text) for vector, text in zip(vectors, texts, strict=True)])
    classes = softmax_regression(inputs, targets, vectors.shape[1])
    word_weights = WORD_SHARE * word_odds(bag_of_words(texts, vocabulary), targets)
    common = [item["common"] for item in sources.objects.values()]
    classes[:, -1] += COMMON_LOGIT * np.array(common + [2] * (len(classes) - len(common)))
    counts, sorts = fit_sorts(sources, vocabulary, random)
    arrays = {
        **quantised("classes", classes),
        "stem starts": word_weights.indptr.astype(np.int32),
        "stem classes": word_weights.indices.astype(np.int16),
        "stem weights": word_weights.data.astype(np.float16),
        "stem counts": counts,
        "sorts": sorts,
        "job objects": job_objects(sources),
        **quantised("profiles", profiles(sources, vectors, targets)),
    }
    for encoder in map(encoder_named, ("clip", "regions", "siglip")):
        seen_as = [item.get("seen_as", name) for name, item in sources.objects.items()]
        arrays |= quantised(f"names {encoder.id}", name_vectors(encoder, seen_as))
    objects = tuple(
        bank.BankObject(
            name,
            item["names"],
            item.get("seen_as", name),
            item["common"],
            item["looks"],
            jobs_among(item["requests"])[:USES],
        )
        for name, item in sources.objects.items()
    )
    fields = (
        sources.id,
        objects,
        tuple(sources.categories),
        sources.kind_of,
        tuple(sources.jobs),
        tuple(vocabulary),
        openers(sources),
    )
    identity = fingerprint(sources.id, [content_id(array.tobytes()) for array in arrays.values()])
    arrays[bank.CONTENTS] = np.frombuffer(msgspec.json.encode(bank.Contents(identity, *fields)), np.uint8)
    safetensors.numpy.save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, bank.FITTED)
    print(f"{len(objects):,} objects, {len(texts):,} examples, {bank.FITTED.stat().st_size / 1e6:.1f} MB")


def plain(text: str) -> str:
    return text.lower().strip(" .?!")


def jobs_among(requests: Sequence[str]) -> tuple[str, ...]:
    """The requests that are in the imperative."""
    return tuple(
        text
        for text in requests
        if text.islower()
        and not QUESTION.match(text)
        and not re.match(r"(some\w+|an?|the|my|i|i'm|it's) ", text)
        and "?" not in text
    )


def all_requests(sources: Sources) -> list[str]:
    return [
        text
        for item in (*sources.objects.values(), *sources.jobs.values(), *sources.general)
        for text in item["requests"]
    ]


def openers(sources: Sources) -> list[str]:
    texts = [plain(text) for text in all_requests(sources)]
    verbs = Counter(
        text.split()[0] for text in texts if re.match(r"\S+ (an?|the|my|some|up|out|off|down|on|to) ", text)
    )
    states = [
        found[1]
        for text in texts
        if (found := re.fullmatch(r"(?:i'm|i am|i feel|it's)(?: so| too| very)? (\w+)", text))
    ]
    return sorted({*(verb for verb, count in verbs.items() if count > 1), *states, "i", "i'm", "it's"})


def examples(sources: Sources) -> tuple[list[str], csr_array]:
    """Texts, and for each its share of each class: objects, then categories, then jobs."""
    place = {name: place for place, name in enumerate([*sources.objects, *sources.categories])}
    rows = [
        (text, [place[name]])
        for name, item in sources.objects.items()
        for text in (name, *item["names"], *item["requests"])
    ]
    rows += [(name, [place[name]]) for name in sources.categories]
    rows += [
        (text, [len(place) + number])
        for number, (name, job) in enumerate(sources.jobs.items())
        for text in (name, *job["requests"])
    ]
    rows += [
        (text, [place[name] for name in group["answers"]]) for group in sources.general for text in group["requests"]
    ]
    # A request with many answers counts as a few examples, shared out by Zipf's law.
    cells = [
        (row, column, (rank + 1) ** -0.5)
        for row, (_, answers) in enumerate(rows)
        for rank, column in enumerate(answers)
    ]
    row, column, share = zip(*cells, strict=True)
    return [plain(text) for text, _ in rows], csr_array((np.float32(share), (row, column)))


def bag_of_words(texts: Sequence[str], vocabulary: Sequence[str]) -> csr_array:
    place = {stem: place for place, stem in enumerate(vocabulary)}
    cells = np.array([(row, place[stem]) for row, text in enumerate(texts) for stem in set(stems(text))])
    return csr_array((np.ones(len(cells), np.float32), cells.T), shape=(len(texts), len(vocabulary)))


def softmax_regression(inputs: np.ndarray, targets: csr_array, width: int) -> np.ndarray:
    """It starts from linear discriminant analysis, in the space that whitens the scatter within classes."""
    vectors, sizes = inputs[:, :width], targets.sum(0)[:, None]
    means = targets.T @ vectors / sizes
    within = vectors - means[targets.argmax(1)]
    variances, axes = np.linalg.eigh(within.T @ within / len(vectors))
    whitening = axes / np.sqrt(variances + variances.mean())
    whitening /= np.linalg.norm((vectors - vectors.mean(0)) @ whitening, axis=1).mean()
    # One linear map takes the raw inputs, whose last is the constant 1, to that space.
    into = np.eye(inputs.shape[1], dtype=np.float32) * 0.3
    into[:width, :width], into[-1, :width] = whitening, -vectors.mean(0) @ whitening
    white = torch.tensor(inputs @ into)
    start = np.pad(unit((means - vectors.mean(0)) @ whitening) * 12, ((0, 0), (0, inputs.shape[1] - width)))
    weights = torch.tensor(start, dtype=torch.float32, requires_grad=True)
    optimiser = torch.optim.Adam([weights], LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.1, EPOCHS * len(white) // BATCH)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(white)).split(BATCH):
            noisy = white[rows] + INPUT_NOISE * torch.randn(len(rows), white.shape[1])
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(
                noisy @ weights.T, torch.tensor(targets[rows.numpy()].toarray())
            ).backward()
            optimiser.step()
            schedule.step()
    return weights.detach().numpy() @ into.T


def word_odds(words: csr_array, targets: csr_array) -> csr_array:
    """Words x classes: the log of how much more often a class's examples have a word than chance would give."""
    counts = csr_array(words.T @ targets)
    expected = WORD_PRIOR * (counts.sum(1) + 1) / targets.sum()
    counts.data = np.log1p(counts.data / np.repeat(expected, np.diff(counts.indptr))).astype(np.float32)
    return counts


def fit_sorts(
    sources: Sources, vocabulary: Sequence[str], random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The counts that `sort_inputs` reads, and softmax regression on those inputs."""
    names = sorted({plain(text) for name, item in sources.objects.items() for text in (name, *item["names"])})
    requests = all_requests(sources)
    short = sorted(
        {
            terse
            for text in jobs_among(requests)
            if 2 <= len((terse := re.sub(r"\b(an?|the|my|some) ", "", text)).split()) <= 3
        }
    )
    requests = sorted(set(map(plain, requests)))
    tallies = [
        Counter(stem for text in group for stem in set(stems(text)[:most]))
        for group, most in ((requests, None), (names, None), (requests, 1))
    ]
    described = [f"{random.choice(MODIFIERS)} {name}" for name in random.choice(list(sources.objects), 1000)]
    # Each text with its sort, and with the tallies that it is itself part of, which are left out for it.
    rows = [(text, 0, (0, 1, 0)) for text in names] + [(text, 0, (0, 0, 0)) for text in described]
    rows += [(text, 1, (1, 0, 0)) for text in [*random.choice(requests, 8000, replace=False), *short]]
    rows += [(plain(text), 2, (0, 0, 0)) for text in sources.unrelated]
    # Names with their letters shuffled are nonsense of every length.
    rows += [
        (" ".join("".join(random.permutation(list(word))) for word in name.split()), 2, (0, 0, 0))
        for name in random.choice(names, 300)
    ]
    rows = [row for row in rows if stems(row[0])]
    inputs = [
        sort_inputs(vector, np.maximum(np.array([[tally[stem] for tally in tallies] for stem in stems(text)]) - own, 0))
        for vector, (text, _, own) in zip(embedded([text for text, _, _ in rows]), rows, strict=True)
    ]
    inputs, wanted = torch.tensor(np.stack(inputs)), torch.tensor([sort for _, sort, _ in rows])
    weights, balance = torch.zeros(len(SORTS), inputs.shape[1], requires_grad=True), torch.bincount(wanted) ** -0.5
    minimise(
        [weights],
        lambda: torch.nn.functional.cross_entropy(inputs @ weights.T, wanted, balance) + 3e-5 * weights.square().sum(),
    )
    right = (inputs @ weights.T).argmax(1) == wanted
    print(
        "Sorts, on the examples:",
        {sort: round(right[wanted == place].float().mean().item(), 3) for place, sort in enumerate(SORTS)},
    )
    return np.array([[tally[stem] for tally in tallies] for stem in vocabulary], np.uint16), weights.detach().numpy()


def profiles(sources: Sources, vectors: np.ndarray, targets: csr_array) -> np.ndarray:
    """One unit vector an object. Two are near when the objects are asked for alike, named alike and built alike."""
    sides = [
        unit(targets.T @ vectors)[: len(sources.objects)],
        embedded(list(sources.objects)),
        property_matrix(sources),
    ]
    joined = np.hstack([unit(side - side.mean(0)) for side in sides])
    return unit(joined @ np.linalg.svd(joined, full_matrices=False)[2][:PROFILE_WIDTH].T)


def quantised(name: str, matrix: np.ndarray) -> dict[str, np.ndarray]:
    scale = np.abs(matrix).max(1, keepdims=True).astype(np.float32) / 127
    return {name: np.round(matrix / scale).astype(np.int8), f"{name} scale": scale}


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


if __name__ == "__main__":
    main()
