"""Writes the folder affordex-tutorial/, with the photos and labels that the tutorial and the README use."""

import shutil
from pathlib import Path

from affordex.features.images.samples import sample_photos
from PIL import Image

CLOSE_UPS = {"1.jpg": (470, 160, 620, 280), "2.jpg": (450, 140, 610, 270), "3.jpg": (485, 165, 650, 295)}
"""Corners of three cuts around a red bin, in a second photo of the garage that is not among the samples."""

# Model-labelled.
LABELS = """\
file,task,x,y,w,h
coffee.png,drink coffee,172,18,238,285
chelsea.png,drink coffee,,,,
motorcycle_left.png,store oily rags,520,181,97,72
coffee.png,store oily rags,,,,
"""

folder = Path("affordex-tutorial")
for name in ("photos", "bin"):
    (folder / name).mkdir(parents=True, exist_ok=True)
for photo in sample_photos():
    shutil.copy(photo, folder / "photos")
with Image.open(sample_photos()[0].with_name("motorcycle_right.png")) as garage:
    for name, corners in CLOSE_UPS.items():
        garage.crop(corners).save(folder / "bin" / name, quality=95)
(folder / "labels.csv").write_text(LABELS)
print(f"Wrote {folder}.")
