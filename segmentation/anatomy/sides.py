"""Whether an outline lies on the other side of the patient than its name says."""

import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from segmentation.anatomy.names import organ_of, side_of, spelling_key
from segmentation.box_mask import BoxMask
from segmentation.geometry import same_grid
from segmentation.volume import Volume

# Every such note holds this, by which pages set it apart.
WRONG_SIDE = "lies on the wrong side for its name"
_MARGIN_MM = 5
_MIDLINE = re.compile(
    r"Spinal.*|Brain(stem)?|Bone_Mandible|Larynx|Cavity_Oral|OpticChiasm|Pituitary|Trachea|VB_.*"
    r"|Sternum|Sacrum|Prostate|Bladder|Rectum"
)
# Left and right are those of the heart, not of the patient.
_NOT_LATERAL = ("Atrium", "Ventricle")

Key = tuple[str, str]


def wrong_sides(masks: Mapping[Key, BoxMask], image: Volume | None) -> dict[Key, str]:
    """A note for each such mask, by source and structure. All lie on one grid, as does the image.

    A source's left and right are compared with each other, which holds however the head is
    turned. Any other organ is compared with the patient's middle.
    """
    drawn = {key: mask for key, mask in masks.items() if not mask.is_empty}
    sided = {(key[0], _unsided(key[1]), side): key for key in drawn if (side := side_of(key[1]))}
    midline = [m for (_, name), m in drawn.items() if _MIDLINE.fullmatch(_unsided(name))]
    notes = {}
    for (source, base, side), key in sided.items():
        mask, outwards = drawn[key], 1 if side == "R" else -1  # x grows to the patient's right
        other = sided.get((source, base, "L" if side == "R" else "R"))
        beyond_mm = outwards * (_centre(mask)[0] - _centre(drawn[other])[0]) if other else 0
        wrong = beyond_mm < -_MARGIN_MM
        if abs(beyond_mm) <= _MARGIN_MM and organ_of(key[1]) and base not in _NOT_LATERAL:
            middle = _middle(mask, image, midline)
            wrong = middle is not None and _share_beyond(mask, middle, -outwards) > 0.75
        if wrong:
            towards = "left" if side == "R" else "right"
            where = f'to the {towards} of "{other[1]}"' if other else ""
            where = where if beyond_mm < -_MARGIN_MM else f"on the patient's {towards}"
            notes[key] = f'has "{key[1]}" by {source}, which {WRONG_SIDE}: {where}.'
    return notes


def _unsided(name: str) -> str:
    return organ.base if (organ := organ_of(name)) else re.sub(" [LR]$", "", spelling_key(name))


def _centre(mask: BoxMask) -> NDArray[np.float64]:
    others = ((1, 2), (0, 2), (0, 1))
    counts = [np.count_nonzero(mask.inside, axes) for axes in others]
    index = [np.average(np.arange(len(one)), weights=one) for one in counts]
    return np.asarray((mask.affine @ [*np.add(index, mask.start), 1])[:3])


def _share_beyond(mask: BoxMask, x: float, direction: int) -> float:
    step = 1 + round((mask.count / 1e5) ** (1 / 3))
    sample = np.argwhere(mask.inside[::step, ::step, ::step]) * step + mask.start
    beyond = direction * (sample @ mask.affine[0, :3] + mask.affine[0, 3] - x) > _MARGIN_MM
    return float(beyond.mean()) if len(sample) else 0


def _middle(mask: BoxMask, image: Volume | None, midline: list[BoxMask]) -> float | None:
    """The x of the nearest organ that lies in the middle or else of the body at this height."""
    centre = _centre(mask)
    if midline:
        return float(min(map(_centre, midline), key=lambda one: np.linalg.norm(one - centre))[0])
    if image is None or not same_grid(image.grid, mask.grid):
        return None
    upwards = int(np.abs(image.affine[2, :3] / image.grid.spacing_mm).argmax())
    at = (mask.box[upwards].start + mask.box[upwards].stop) // 2
    plane = image.array[(slice(None),) * upwards + (slice(at, at + 1),)]
    # Only a CT shows the whole body against air. A crop or a coil's view has no middle.
    body = plane > -500
    across = int(np.abs(image.affine[0, :3] / image.grid.spacing_mm).argmax())
    if not body.any() or body.take([0, -1], across).mean() > 0.1:
        return None
    index = np.argwhere(body).mean(axis=0) + np.eye(3)[upwards] * at
    return float(image.affine[0] @ [*index, 1])
