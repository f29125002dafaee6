"""Draws matches on their photos."""

import math
from collections.abc import Sequence
from pathlib import Path

from PIL import ExifTags, Image, ImageDraw, ImageFont, ImageOps

from ...domain.errors import AffordexError, UsageError
from ...features.images.inputs import input_kind
from ...features.images.photos import BadPhoto
from ..retrieval.ranking import Match
from .files import check_output, writing

MARK = "Affordex picture of matches"
TILE = 640
MOST_PHOTOS = 12
GAP = 8
CAPTION_HEIGHT = 26
BEST, OTHER, PAPER, INK = "#ffd400", "#5ad1ff", "#16181d", "#101010"

Corners = tuple[float, ...]
"""Left, top, right and bottom."""


def check_picture_path(out: Path, overwrite: bool = False) -> Path:
    if Image.registered_extensions().get(out.suffix.lower()) not in ("PNG", "JPEG", "WEBP"):
        raise UsageError(f"A picture's name ends in .png, .jpg or .webp, and {out} does not.")
    return check_output(out, None, overwrite, mark=MARK)


def save_picture(
    matches: Sequence[Match],
    out: Path,
    captions: Sequence[str] | None = None,
    depth: bool = False,
    overwrite: bool = False,
) -> None:
    """One picture of the best photos, side by side. A box is captioned with its rank and score, unless told."""
    if out.exists() and any(Path(match.path).exists() and out.samefile(match.path) for match in matches):
        raise AffordexError(f"{out} is one of the photos. Choose another name for the picture.")
    target = check_picture_path(out, overwrite)
    captions = captions or [f"{rank}: {match.score:.2f}" for rank, match in enumerate(matches, 1)]
    paths = list(dict.fromkeys(match.path for match in matches))[:MOST_PHOTOS]
    side = TILE * 2 if len(paths) == 1 else TILE
    captioned = list(zip(matches, captions, strict=True))
    tiles = [_tile(path, [pair for pair in captioned if pair[0].path == path], side, depth) for path in paths]
    columns = len(tiles) if len(tiles) <= 3 else math.ceil(math.sqrt(len(tiles)))
    width, height = (max(tile.size[axis] for tile in tiles) + GAP for axis in (0, 1))
    sheet = Image.new("RGB", (columns * width - GAP, math.ceil(len(tiles) / columns) * height - GAP), PAPER)
    for place, tile in enumerate(tiles):
        row, column = divmod(place, columns)
        sheet.paste(
            tile, (column * width + (width - GAP - tile.width) // 2, row * height + (height - GAP - tile.height) // 2)
        )
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = MARK
    with writing(target) as draft:
        sheet.save(draft, Image.registered_extensions()[out.suffix.lower()], exif=exif)


def _tile(path: str, captioned: Sequence[tuple[Match, str]], side: int, depth: bool) -> Image.Image:
    try:
        photo = input_kind(depth).read(Path(path))
    except BadPhoto as cause:
        raise AffordexError(f"Could not draw on {path}: {cause}. If its folder moved, build it again.") from None
    tile = ImageOps.contain(photo.image, (side, side))
    draw_boxes(tile, captioned, zoom=tile.width / photo.size[0])
    return tile


def draw_boxes(picture: Image.Image, *answers: Sequence[tuple[Match, str]], zoom: float = 1) -> None:
    """Draws on `picture`, which is `zoom` times the photo's size. The first box of each answer stands out."""
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(20)
    boxes = [
        (tuple(zoom * value for value in (m.x, m.y, m.x + m.w, m.y + m.h)), caption, OTHER if place else BEST)
        for captioned in answers
        for place, (m, caption) in enumerate(captioned)
    ]
    for box, _, colour in reversed(boxes):
        draw.rectangle(box, outline=colour, width=3)
    taken: list[Corners] = []
    for box, caption, colour in boxes:
        places = _caption_places(box, draw.textlength(caption, font) + 10, picture.size)
        free = (place for place in places if not any(_overlap(place, other) for other in taken))
        taken.append(place := next(free, places[0]))
        draw.rectangle(place, fill=colour, outline=INK)
        draw.text((place[0] + 5, place[1] + 2), caption, fill=INK, font=font)


def _caption_places(box: Corners, length: float, size: tuple[int, int]) -> list[Corners]:
    """Where a caption touches its box and lies within the picture, from the top left down."""
    left, top, right, bottom = box
    corners = [
        (max(min(x, size[0] - length), 0), max(min(y, size[1] - CAPTION_HEIGHT), 0))
        for columns in ((left, right - length), (left - length, right))
        for y in range(int(top) - CAPTION_HEIGHT, int(bottom) + 1, 2)
        for x in columns
    ]
    return [(x, y, x + length, y + CAPTION_HEIGHT) for x, y in corners]


def _overlap(a: Corners, b: Corners) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
