"""A case's errors beside its uncertainty, on the axial slice with the most of them."""

import base64
import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from segmentation.geometry import mask_on_grid, to_ras
from segmentation.models.cases import CaseData
from segmentation.models.result import Prediction

# True positives, false positives and false negatives, told apart with any colour vision.
COLOURS = ((0, 158, 115), (230, 159, 0), (86, 180, 233))
_HEAT = np.array([(0, 0, 4), (87, 16, 110), (188, 55, 84), (249, 142, 9), (252, 255, 164)])
_SIDE = 240


def error_picture(data: CaseData, prediction: Prediction) -> str:
    """A PNG in base64: the image, the errors, and the uncertainty scaled to the case's highest.

    Where the case has no image, the reference stands in for it.
    """
    outline = data.references[prediction.structure]
    stand_in = [] if data.images else [mask_on_grid(outline, prediction.mask.grid)]
    image = to_ras([*data.images.values(), *stand_in][0])
    mask, doubt = to_ras(prediction.mask).array, to_ras(prediction.uncertainty).array
    reference = mask_on_grid(outline, image.grid).array
    errors = np.count_nonzero(mask ^ reference, axis=(0, 1))
    k = int(np.argmax(errors if errors.any() else np.count_nonzero(mask, axis=(0, 1))))
    mask, reference = mask[..., k], reference[..., k]
    plane = np.nan_to_num(image.array[..., k].astype(np.float32))
    low, high = np.percentile(plane, [0.5, 99.5])
    grey = np.repeat((255 * (plane - low) / (high - low or 1)).clip(0, 255)[..., None], 3, axis=2)
    marked = grey.copy()
    regions = (mask & reference, mask & ~reference, reference & ~mask)
    for region, colour in zip(regions, COLOURS, strict=True):
        marked[region] = 0.3 * marked[region] + 0.7 * np.array(colour)
    level = doubt[..., k] / (doubt.max() or 1)
    heat = np.dstack([np.interp(level, np.linspace(0, 1, 5), channel) for channel in _HEAT.T])
    picture = Image.new("RGB", (3 * _SIDE, _SIDE))
    for position, pixels in enumerate((grey, marked, heat)):
        picture.paste(_panel(pixels, image.grid.spacing_mm[:2]), (position * _SIDE, 0))
    content = io.BytesIO()
    picture.save(content, "PNG")
    return base64.b64encode(content.getvalue()).decode()


def _panel(pixels: NDArray[Any], spacing_mm: NDArray[np.float64]) -> Image.Image:
    """Radiological convention: the patient's right on the left, the front at the top."""
    extent = spacing_mm * pixels.shape[:2]
    width, height = np.maximum(_SIDE * extent / extent.max(), 1).astype(int).tolist()
    turned = Image.fromarray(pixels[::-1, ::-1].transpose(1, 0, 2).astype(np.uint8))
    panel = Image.new("RGB", (_SIDE, _SIDE))
    corner = ((_SIDE - width) // 2, (_SIDE - height) // 2)
    panel.paste(turned.resize((width, height), Image.Resampling.NEAREST), corner)
    for letter, place in (("R", (4, _SIDE // 2)), ("A", (_SIDE // 2, 3))):
        ImageDraw.Draw(panel).text(place, letter, "white", stroke_width=1, stroke_fill="black")
    return panel
