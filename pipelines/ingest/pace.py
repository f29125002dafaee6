"""How many photos a build takes at once, so that neither the decoders nor the models wait."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...features import own
from ...features.detectors import DETECTORS
from ...features.detectors.merged import PLUS
from ...features.images.photos import Photo
from ...features.runtime.runners import cpu_streams, has_cuda
from ...features.runtime.threads import cores
from ...store.catalogue import FeatureSettings

MOST_READERS = 16
MOST_PIXELS = 96_000_000


@dataclass(frozen=True)
class Pace:
    readers: int
    """Threads that decode."""
    pixels: int
    """Decoded photos wait in memory until they add up to this, or until there are `photos` of them."""
    photos: int = 128
    batches_a_commit: int = 1
    side_by_side: int = 1
    """Commits that are prepared at once, so that a GPU works on one while the host works on others."""

    def next_group(self, decoded: Iterator[Photo | None]) -> list[Photo]:
        group, pixels = [], 0
        for photo in filter(None, decoded):
            group.append(photo)
            pixels += photo.image.width * photo.image.height
            if pixels >= self.pixels or len(group) == self.photos:
                break
        return group


def pace_of(settings: FeatureSettings) -> Pace:
    if set(settings.detector.split(PLUS)) <= DETECTORS.keys() and not settings.exact and has_cuda():
        # A user's own encoder need not be safe to call from several threads.
        threads = 1 if any(encoder.name.startswith(own.PREFIX) for encoder in settings.encoders) else 3
        return Pace(min(cores(), MOST_READERS), MOST_PIXELS // 2, batches_a_commit=4, side_by_side=threads)
    # Where there are several streams, each gets a photo even if the photos come from a phone.
    streams = cpu_streams()
    return Pace(streams, 4_000_000 if streams == 1 else min(12_000_000 * streams, MOST_PIXELS))
