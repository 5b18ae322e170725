"""PNG, JPEG, TIFF, GIF and BMP, through Pillow. Only the pixels are kept, turned upright.

The dots per inch in such a file are a printer's, and say nothing of a pixel's size.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from segmentation.io.errors import Unusable
from segmentation.io.formats import VIDEO
from segmentation.io.planar import TOO_LARGE, check_picture_size, picture_raster
from segmentation.io.raster import Raster
from segmentation.volume import Volume

_FORMATS = ("PNG", "JPEG", "TIFF", "GIF", "BMP")
_NEARLY = 8  # of 255: a GIF's black may be 4, 2, 4
_MOST_COLOURS = 64
_WHITE_BORDER = 0.75  # the share of the border from which white is the background
_JPEG_NOISE = 48
_BLACK_ON_WHITE = "is black on white, so black is taken for the foreground."
_FROM_JPEG = "is a JPEG, which blurs a mask's edges. What is brighter than half counts as inside."


def read(path: Path, _channel: int | None) -> Raster:
    with _upright(path) as picture:
        return picture_raster(_values(picture if _is_grey(picture) else picture.convert("RGB")))


def channel_count(_path: Path) -> int:
    return 1


def voxel_count(path: Path) -> int:
    with _opened(path) as picture:
        return picture.width * picture.height * len(picture.getbands())


def read_labels(path: Path) -> Raster:
    """Grey values and a palette's numbers are labels. A colour is one too, named as in #ff0000."""
    with _upright(path) as picture:
        lossy = picture.format in ("JPEG", "MPO")
        if _is_grey(picture) and not picture.has_transparency_data:
            values = _values(picture)
            return _from_grey(values, lossy=lossy)
        colours = np.asarray(picture.convert("RGBA"))
        numbers = np.asarray(picture) if picture.mode == "P" else None
    rgb, shown = colours[..., :3], colours[..., 3] > 0
    brightest, darkest = rgb.max(axis=2), rgb.min(axis=2)
    if not shown.all() and not brightest[shown].any():  # drawn in black on nothing
        return picture_raster(shown.view(np.uint8))
    background, white = ~shown | (brightest <= _NEARLY), darkest >= 255 - _NEARLY
    if _lies_on(white) and not background.any() and not white.all():
        background = white
    elif _lies_on(white) and (background | white).all() and shown.all():
        return _from_grey(white * np.uint8(255), lossy=False)
    # A program that saves a GIF may renumber its palette, so that 0 is no longer the background.
    if numbers is not None and (not background.any() or _is_background(numbers == 0, background)):
        return picture_raster(numbers)
    if (brightest - darkest).max() <= (_JPEG_NOISE if lossy else _NEARLY):
        return _from_grey(brightest * (shown if numbers is None else ~background), lossy=lossy)
    return _from_colours(rgb, background)


def write_png(mask: Volume, path: Path) -> None:
    """White on black."""
    Image.fromarray(mask.array[:, :, 0].T.astype(np.uint8) * np.uint8(255)).save(path, "PNG")


def _from_grey(values: NDArray[Any], *, lossy: bool) -> Raster:
    notes: tuple[str, ...] = ()
    if lossy and np.mean((values < _JPEG_NOISE) | (values > 255 - _JPEG_NOISE)) > 0.95:
        if values.max() > 0 and values.max() <= _JPEG_NOISE:
            raise Unusable(
                "is a JPEG of small values, which its compression blurs. Save it as PNG."
            )
        values, notes = np.where(values >= 128, np.uint8(255), np.uint8(0)), (_FROM_JPEG,)
    if values.dtype.kind == "u":
        black, white = values == 0, values == np.iinfo(values.dtype).max
        if black.any() and (black | white).all() and _lies_on(white):
            values, notes = ~values, (*notes, _BLACK_ON_WHITE)
    return replace(picture_raster(values), notes=notes)


def _from_colours(rgb: NDArray[np.uint8], background: NDArray[np.bool_]) -> Raster:
    codes = rgb.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
    codes[background] = 0
    found = np.unique(codes[~background]).tolist()
    if len(found) > _MOST_COLOURS:
        raise Unusable(
            f"has {len(found):,} colours, so it is a photograph, or a mask whose edges were "
            "smoothed or compressed. Save the mask as PNG, with one colour for each structure."
        )
    return replace(picture_raster(codes), label_names={code: f"#{code:06x}" for code in found})


def _is_background(pixels: NDArray[np.bool_], background: NDArray[np.bool_]) -> bool:
    return bool(pixels.any() and background[pixels].all())


def _lies_on(white: NDArray[np.bool_]) -> bool:
    """Whether white is the paper: most of the picture, and most of its border."""
    border = np.concatenate([white[0], white[-1], white[:, 0], white[:, -1]])
    return bool(white.mean() > 0.5 and border.mean() > _WHITE_BORDER)


def _is_grey(picture: Image.Image) -> bool:
    return picture.mode in ("1", "L", "I", "F") or picture.mode.startswith("I;16")


def _values(picture: Image.Image) -> NDArray[Any]:
    values = np.asarray(picture.convert("L") if picture.mode == "1" else picture)
    return values.astype(values.dtype.newbyteorder("="), copy=False)


@contextmanager
def _upright(path: Path) -> Iterator[Image.Image]:
    with _opened(path) as picture:
        _require_one_picture(picture)
        ImageOps.exif_transpose(picture, in_place=True)
        yield picture


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    """Only the header has been read."""
    # By its name, Pillow would map a TIFF into memory, and then turn it wrongly.
    with path.open("rb") as file:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # ours is lower
                picture = Image.open(file, formats=_FORMATS)
        except Image.DecompressionBombError as error:
            raise Unusable(f"is a whole slide, or as large as one. {TOO_LARGE}") from error
        except UnidentifiedImageError as error:
            raise Unusable("is not a PNG, JPEG, TIFF, GIF or BMP file that can be read.") from error
        check_picture_size(*picture.size)
        yield picture


def _require_one_picture(picture: Image.Image) -> None:
    """A camera's JPEG and a TIFF may add smaller copies of it, which are passed over."""
    if picture.format == "MPO" or not getattr(picture, "is_animated", False):
        return
    if picture.format != "TIFF":
        raise Unusable(VIDEO)
    first = picture.size
    picture.seek(1)
    if picture.width * picture.height >= first[0] * first[1]:
        raise Unusable(
            "is a TIFF with several pages. Save a volume as NIfTI, or each picture in its own file."
        )
    picture.seek(0)
