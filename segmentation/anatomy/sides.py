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
    """A note for each such mask, by source and structure. All lie on one grid.

    A source's left and right are compared with each other, which holds however the head is
    turned. An organ with no partner, or on top of it, is compared with the patient's middle.
    """
    drawn = [key for key, mask in masks.items() if not mask.is_empty]
    sided = {(key[0], _unsided(key[1]), side): key for key in drawn if (side := side_of(key[1]))}
    midline = [masks[key] for key in drawn if _MIDLINE.fullmatch(_unsided(key[1]))]
    points = {key: _points(masks[key]) for key in sided.values()}
    notes = {}
    for (source, base, side), key in sided.items():
        # x grows to the patient's right.
        outwards, opposite, towards = (1, "L", "left") if side == "R" else (-1, "R", "right")
        xs, where = outwards * points[key][:, 0], ""
        other = sided.get((source, base, opposite))
        if other and abs(apart := xs.mean() - outwards * points[other][:, 0].mean()) > _MARGIN_MM:
            where = f'to the {towards} of "{other[1]}"' if apart < 0 else ""
        elif organ_of(key[1]) and base not in _NOT_LATERAL:
            middle = _middle(masks[key], image, midline)
            if middle is not None and np.mean(xs < outwards * middle - _MARGIN_MM) > 0.75:
                where = f"on the patient's {towards}"
        if where:
            notes[key] = f'has "{key[1]}" by {source}, which {WRONG_SIDE}: {where}.'
    return notes


def _unsided(name: str) -> str:
    return organ.base if (organ := organ_of(name)) else re.sub(" [LR]$", "", spelling_key(name))


def _points(mask: BoxMask) -> NDArray[np.float64]:
    """Where its voxels lie or, if they are many, a few thousand of them."""
    step = 1 + int((mask.count / 5000) ** (1 / 3))
    indices = np.argwhere(mask.inside[::step, ::step, ::step]) * step
    indices = indices if len(indices) else np.argwhere(mask.inside)
    return np.asarray((indices + mask.start) @ mask.affine[:3, :3].T + mask.affine[:3, 3])


def _middle(mask: BoxMask, image: Volume | None, midline: list[BoxMask]) -> float | None:
    """The x of the nearest organ that lies in the middle or else of the body at this height."""
    if midline:
        own, *centres = (_points(one).mean(axis=0) for one in (mask, *midline))
        return float(min(centres, key=lambda centre: float(np.linalg.norm(centre - own)))[0])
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
