"""`find` over a million boxes beside faiss, and as a whole process beside a script on open_clip and NumPy."""

import random
import sys
from functools import partial

import faiss
import numpy as np
from affordex import find, load_features
from affordex.features.encoders import encoder_named
from affordex.features.language.bank.vectors import name_vectors
from affordex.features.language.requests import bank_entries
from setting import data_folder
from synthetic import FOLDER, synthetic_store
from timing import AFFORDEX, faster, median_seconds, process_seconds, seconds

TOP = 100
REGIONS = encoder_named("regions")
SCRIPT = """
import sys, numpy, open_clip, torch
model = open_clip.create_model("ViT-B-32-quickgelu", pretrained="openai").eval()
with torch.inference_mode():
    query = model.encode_text(open_clip.get_tokenizer("ViT-B-32-quickgelu")([sys.argv[2]]), normalize=True)[0]
print(numpy.argsort(-(numpy.load(sys.argv[1]) @ query.numpy()))[:10])
"""


def warm_search() -> None:
    store, _ = synthetic_store(10_000, 100)
    phrases = (data_folder() / "coco-tasks/task-phrases.txt").read_text().lower().splitlines()
    entries = [entry for entry in bank_entries(random.Random(0).sample(phrases, 40)) if entry.objects]
    print(f"First search, which makes or opens the index: {seconds(partial(find, 'hammer', store=store.root)):.1f} s")
    ours = median_seconds(partial(find, entry.task, store=store.root, top=TOP) for entry in entries)

    vectors = load_features("regions", store=store.root).vectors
    flat = faiss.IndexFlatIP(vectors.shape[1])
    flat.add(vectors)
    queries = [name_vectors(REGIONS, entry.objects) for entry in entries[:5]]
    work = "A new task over 1 million boxes, text encoding included"
    faster(work, ours, "faiss on its objects' vectors", median_seconds(partial(flat.search, q, TOP) for q in queries))
    faster(work, ours, "faiss on one vector", median_seconds(partial(flat.search, q[:1], TOP) for q in queries))


def whole_process() -> None:
    store, _ = synthetic_store(1_000, 100)
    np.save(FOLDER / "vectors.npy", load_features("regions", store=store.root).vectors)
    ours = process_seconds(AFFORDEX, "find", "tighten a bolt", "--store", store.root)
    theirs = process_seconds(sys.executable, "-c", SCRIPT, FOLDER / "vectors.npy", "tighten a bolt", repeats=3)
    faster("`affordex find` over 100,000 boxes, whole process", ours, "a script on open_clip and NumPy", theirs)


if __name__ == "__main__":
    whole_process()
    warm_search()
