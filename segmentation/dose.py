"""The dose that a mask receives, and its change against the reference's."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from segmentation.box_mask import AnyMask, boxed
from segmentation.geometry import cropped
from segmentation.metrics.compare import Scores
from segmentation.volume import Volume

# Past this share of a mask, the dose beyond the dose grid is too large an unknown.
MOST_OUTSIDE = 0.01
_PART_VOXELS = 2**20  # a few slices at a time keep the coordinates small


@dataclass(frozen=True)
class DoseVolume:
    """`curve_gy[v]` is the dose that v% of the mask reaches, from 0% (the maximum) to 100%.

    Where the dose is not known, the curve is empty and `note` says why.
    """

    mean_gy: float | None = None
    curve_gy: tuple[float, ...] = ()
    note: str = ""

    @property
    def near_max_gy(self) -> float | None:
        return self.curve_gy[2] if self.curve_gy else None


def dose_volume(dose: Volume, mask: AnyMask) -> DoseVolume:
    """The dose, in Gy, is interpolated linearly at the centre of each of the mask's voxels."""
    mask = boxed(mask)
    if mask.is_empty:
        return DoseVolume(note="the mask is empty")
    values = _doses_inside(dose, cropped(mask))
    if (outside := 1 - len(values) / mask.count) > MOST_OUTSIDE:
        return DoseVolume(note=f"{100 * outside:.3g}% of the mask lies beyond the dose grid")
    values.sort()
    places = np.linspace(len(values) - 1, 0, 101)
    below, above = values[np.floor(places).astype(int)], values[np.ceil(places).astype(int)]
    curve = below + (above - below) * (places % 1)
    return DoseVolume(float(values.mean(dtype=np.float64)), tuple(curve.round(4).tolist()))


def dose_scores(own: DoseVolume, reference: DoseVolume | None = None) -> Scores:
    """The measures of DOSE_METRICS. The changes, own minus reference, need a reference."""
    values = {"mean_dose_gy": own.mean_gy, "near_max_dose_gy": own.near_max_gy}
    note = own.note
    if reference:
        changes = {
            "mean_dose_change_gy": _change(own.mean_gy, reference.mean_gy),
            "near_max_dose_change_gy": _change(own.near_max_gy, reference.near_max_gy),
        }
        values |= changes | {f"absolute_{name}": gy and abs(gy) for name, gy in changes.items()}
        note = note or reference.note.replace("the mask", "the reference")
    return Scores(values, {name: note for name, value in values.items() if value is None})


def _change(own: float | None, reference: float | None) -> float | None:
    return None if own is None or reference is None else own - reference


def _doses_inside(dose: Volume, mask: Volume) -> NDArray[np.float32]:
    """At the mask's voxels that lie within the dose grid, whose outer voxels count whole."""
    from scipy.ndimage import map_coordinates  # slow to load, and most cases have no dose

    to_dose = np.linalg.solve(dose.affine, mask.affine)
    ends = np.array(dose.array.shape)[:, None] - 0.5
    step = max(1, _PART_VOXELS // mask.array[:, :, 0].size)
    parts = []
    for first in range(0, mask.array.shape[2], step):
        indices = np.array(np.nonzero(mask.array[:, :, first : first + step]))
        points = to_dose[:3, :3] @ indices + to_dose[:3, 2:] @ [[first], [1]]
        inside = ((points > -0.501) & (points < ends + 0.001)).all(axis=0)
        parts.append(map_coordinates(dose.array, points, np.float32, 1, "nearest")[inside])
    return np.concatenate(parts)
