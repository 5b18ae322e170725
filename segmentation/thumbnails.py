"""An axial slice with its outline, drawn from display files so that one slice is all it reads.

Display files lie in radiological convention: the patient's right on the left, the front on top.
"""

import io
import zlib

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageFilter

from segmentation.outlines import opening_voxel
from segmentation.stacks import CT_WINDOWS, Stack

SIDE = 420
OUTLINE = (255, 40, 110)  # stands out on black and on white
REFERENCE = (0, 210, 255)
CLOSE_UP_SIDE = 160
# A close-up has this much room around its outlines, and enough anatomy to find one's bearings.
CLOSE_UP_FACTOR = 1.4
SMALLEST_CLOSE_UP_MM = 50


def thumbnail(
    image: Stack,
    mask: Stack | None = None,
    reference: Stack | None = None,
    *,
    window: str = "",
    close_up: bool = False,
) -> bytes:
    """A square PNG in true proportions, of the slice with the most outline, else the middle.

    `window` is a key of CT_WINDOWS, for an image that is a CT.
    """
    header = image.header
    masks = {colour: each for colour, each in ((REFERENCE, reference), (OUTLINE, mask)) if each}
    areas = [each.header.areas for each in masks.values()]
    index = opening_voxel(areas)[2] if masks else header.shape[2] // 2
    planes = {colour: _mask_slice(each, index) for colour, each in masks.items()}
    spacing_mm = header.grid.spacing_mm[:2]
    side = CLOSE_UP_SIDE if close_up else SIDE
    crop = _around(list(planes.values()), spacing_mm) if close_up else np.s_[:, :]
    values = _image_slice(image, index)[crop]
    extent_mm = spacing_mm * values.shape[::-1]
    width, height = (max(1, round(side * mm / extent_mm.max())) for mm in extent_mm)
    level, span = CT_WINDOWS[window] if window and header.hounsfield else header.window
    grey = np.clip((values - level) / span + 0.5, 0, 1) * 255
    scaled = Image.fromarray(grey.astype(np.uint8)).resize(
        (width, height), Image.Resampling.BILINEAR
    )
    picture = scaled.convert("RGB")
    for colour, plane in planes.items():
        picture.paste(colour, mask=_edge(plane[crop], (width, height)))
    square = Image.new("RGB", (side, side))
    square.paste(picture, ((side - width) // 2, (side - height) // 2))
    file = io.BytesIO()
    square.save(file, "PNG", compress_level=1)
    return file.getvalue()


def _around(planes: list[NDArray[np.uint8]], spacing_mm: NDArray[np.float64]) -> tuple[slice, ...]:
    """Rows and columns of a square around what is outlined; all of them if nothing is."""
    if not np.any(planes):
        return np.s_[:, :]
    voxels = np.argwhere(np.any(planes, axis=0))
    low, high, mm = voxels.min(axis=0), voxels.max(axis=0) + 1, spacing_mm[::-1]
    side_mm = max(((high - low) * mm).max() * CLOSE_UP_FACTOR, SMALLEST_CLOSE_UP_MM)
    size = np.minimum(np.ceil(side_mm / mm).astype(int), planes[0].shape)
    start = np.clip((low + high - size) // 2, 0, planes[0].shape - size)
    return tuple(map(slice, start, start + size))


def _image_slice(image: Stack, index: int) -> NDArray[np.float64]:
    columns, rows, _ = image.header.shape
    low, high = np.frombuffer(zlib.decompress(image.part(index)), np.uint8).reshape(2, -1)
    zigzag = low | high.astype(np.uint16) << 8
    stored = np.cumsum(zigzag >> 1 ^ -(zigzag & 1), dtype=np.uint16).reshape(rows, columns)
    return image.header.intercept + image.header.slope * stored.astype(np.float64)


def _mask_slice(mask: Stack, index: int) -> NDArray[np.uint8]:
    columns, rows, _ = mask.header.shape
    plane = np.zeros((rows, columns), np.uint8)
    (left, right), (top, bottom), (first, last) = mask.header.box
    if first <= index < last:
        size = (right - left) * (bottom - top)
        start, skip = divmod((index - first) * size, 8)
        packed = np.frombuffer(zlib.decompress(mask.part(0)), np.uint8)[start:]
        bits = np.unpackbits(packed, count=skip + size, bitorder="little")[skip:]
        plane[top:bottom, left:right] = bits.reshape(bottom - top, right - left) * 255
    return plane


def _edge(plane: NDArray[np.uint8], size: tuple[int, int]) -> Image.Image:
    """A band along the mask's border. Box sampling keeps a single voxel from being scaled away."""
    inside = Image.fromarray(plane).resize(size, Image.Resampling.BOX).point([0] + [255] * 255)
    blurred = inside.filter(ImageFilter.BoxBlur(1))
    return ImageChops.difference(blurred, inside).point([0] + [255] * 255)
