"""The word error rate and the time of transcription on recorded speech.

python benchmarks/speech.py [WHISPER_MODEL]
"""

import csv
import re
import sys
import time

import numpy as np
from affordex.pipelines.speech import transcribe
from setting import data_folder


def word_errors(said: list[str], heard: list[str]) -> int:
    """Levenshtein's distance."""
    costs = list(range(len(heard) + 1))
    for word in said:
        before, costs = costs, [costs[0] + 1]
        for place, other in enumerate(heard):
            costs.append(min(before[place] + (word != other), before[place + 1] + 1, costs[-1] + 1))
    return costs[-1]


def main(model: str | None) -> None:
    folder, errors, words, seconds = data_folder() / "speech", 0, 0, []
    for clip in csv.DictReader((folder / "transcripts.csv").read_text().splitlines()):
        started = time.process_time()
        heard, said = transcribe(folder / clip["file"], model), clip["transcript"].split()
        seconds.append(time.process_time() - started)
        errors, words = errors + word_errors(said, re.findall(r"\w+", heard.lower())), words + len(said)
        print(f"{clip['file']}: {heard} ({seconds[-1]:.1f} CPU s)")
    print(f"{errors} errors in {words} words ({errors / words:.1%}); median {np.median(seconds):.1f} CPU s a clip.")


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else None)
