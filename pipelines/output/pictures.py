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
BEST, OTHER, PAPER, INK = "#ffd400", "#5ad1ff", "#16181d", "#101010"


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
    draw_boxes(tile, captioned, tile.width / photo.size[0])
    return tile


def draw_boxes(picture: Image.Image, captioned: Sequence[tuple[Match, str]], zoom: float = 1) -> None:
    """Draws on `picture`, which is `zoom` times the photo's size. The first box stands out."""
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(20)
    for place, (match, caption) in reversed(list(enumerate(captioned))):
        colour = OTHER if place else BEST
        x, y, w, h = (value * zoom for value in (match.x, match.y, match.w, match.h))
        draw.rectangle((x, y, x + w, y + h), outline=colour, width=3)
        length = draw.textlength(caption, font) + 10
        left, top = max(min(x, picture.width - length), 0), max(y - 26, 0)
        draw.rectangle((left, top, left + length, top + 26), fill=colour)
        draw.text((left + 5, top + 2), caption, fill=INK, font=font)
