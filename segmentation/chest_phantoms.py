"""Synthetic chest CTs with organs at risk and a dose, and flawed outlines of them. All are seeded.

Coordinates are RAS+ millimetres from the middle of the chest.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator, default_rng
from numpy.typing import NDArray

from segmentation.box_mask import BoxMask
from segmentation.metrics.boxes import bounding_box
from segmentation.volume import Grid, Volume

Field = NDArray[np.floating]
Point = tuple[float, float, float]

SHAPE = (192, 144, 40)
SPACING_MM = (2.0, 2.0, 5.0)

_X, _Y, _Z = np.ix_(
    *(
        ((np.arange(n) - (n - 1) / 2) * mm).astype(np.float32)
        for n, mm in zip(SHAPE, SPACING_MM, strict=True)
    )
)
_AFFINE = np.diag([*SPACING_MM, 1.0])
_AFFINE[:3, 3] = [axis.min() for axis in (_X, _Y, _Z)]
_GRID = Grid(SHAPE, _AFFINE)
# No flaw reaches further than this outside its organ.
_REACH_MM = 14
_HOUNSFIELD = {
    "Lung_L": -820,
    "Lung_R": -820,
    "Heart": 55,
    "Aorta": 150,
    "Esophagus": 25,
    "Trachea": -980,
    "SpinalCord": 25,
}
ORGANS = tuple(_HOUNSFIELD)


@dataclass(frozen=True)
class Chest:
    image: Volume  # int16, in Hounsfield units
    dose: Volume  # in Gy, from three beams that meet in a lung tumour
    margins_mm: dict[str, Field]  # by organ: about how far each voxel lies outside it


def chest(seed: int) -> Chest:
    rng = default_rng([seed, 3])
    size = float(rng.uniform(0.9, 1.05))
    body = _outside((0, 0, 0), (175 * size, 122 * size, 900))
    cage = _outside((0, 0, -20), (146 * size, 98 * size, 260))
    spine = np.minimum(_tube(0, -46, 19), np.minimum(_tube(0, -72, 15), _tube(0, -88, 6)))
    heart = _outside((float(rng.uniform(-26, -12)), 36, -35), (60 * size, 48 * size, 52))
    margins = {
        "Heart": heart + _waves(rng, 1.5, 70),
        "Aorta": np.maximum(_tube(-29 + 0.05 * _Z, -32, 12), _Z - 65),
        "Esophagus": _tube(-3 + 4 * np.sin(_Z / 40 + seed), -19, 7),
        "Trachea": np.maximum(_tube(2, -2, 9), 30 - _Z),
        "SpinalCord": _tube(0, -72, 6),
    }
    middle = np.minimum(np.minimum(margins["Heart"], margins["Aorta"]), spine)
    for name, side in (("Lung_L", -1), ("Lung_R", 1)):
        lung = _outside((side * 78 * size, -4, -5), (66 * size, 84 * size, 92))
        margins[name] = np.maximum(np.maximum(lung + _waves(rng, 2, 80), cage + 6), 4 - middle)
    target = (float(rng.choice([-70, 65])), float(rng.uniform(-45, -15)), float(rng.uniform(0, 35)))

    ribs = np.maximum(np.abs(cage) - 4, 4 * np.cos((_Z + 0.3 * _Y) / 4.5) + 1)
    tissues = [
        (body, -95),
        (cage - 14, 45),
        (cage + 5, -70),
        (ribs, 600),
        (spine, 380),
        (margins["SpinalCord"] - 3, 5),
        *((margins[name], value) for name, value in _HOUNSFIELD.items()),
        (_outside(target, (15, 13, 16)), 30),
    ]
    values = np.full(SHAPE, -1000, np.float32)
    for margin, value in tissues:
        values += np.clip(0.5 - margin / 2.5, 0, 1) * (value - values)
    values += (rng.random(SHAPE, np.float32) - 0.5) * 30 * (body < 0)
    image = Volume(np.asfortranarray(values, np.int16), _AFFINE.copy())
    return Chest(image, _dose(target), {name: margins[name] for name in ORGANS})


def outline(phantom: Chest, organ: str, severity: float = 0, seed: int = 0) -> BoxMask:
    """The truth at severity 0. Towards 1 the outline wanders, and is too wide or too tight."""
    rng = default_rng([seed, ORGANS.index(organ), 4])
    whole = np.broadcast_to(phantom.margins_mm[organ], SHAPE)
    box = bounding_box(whole < _REACH_MM)
    drift_mm = severity * min(6.0, -0.5 * float(whole.min()))
    drift = _waves(rng, 0.7 * drift_mm, 45, box) + drift_mm * rng.uniform(-0.7, 0.7)
    return BoxMask.of(whole[box] + drift < 0, _GRID, [side.start for side in box])


def _dose(target: Point) -> Volume:
    """On a coarser grid, as planning systems compute it. The target gets 60 Gy."""
    x, y, z = (axis - at for axis, at in zip((_X[::2], _Y[:, ::2], _Z), target, strict=True))
    gy = np.zeros((x.size, y.size, z.size), np.float32)
    for angle in np.radians([10, 130, 250]).tolist():
        along, across = x * np.sin(angle) + y * np.cos(angle), x * np.cos(angle) - y * np.sin(angle)
        beam = 0.03 + 0.97 / (1 + (np.hypot(across, z) / 32) ** 6)
        gy += 20 * beam * np.exp(0.002 * along) / (1 + np.square(along / 130))
    return Volume(gy, _AFFINE @ np.diag([2.0, 2, 1, 1]))


def _outside(centre: Point, radii: Point) -> Field:
    """About the distance to an ellipsoid's surface; negative within."""
    x, y, z = (
        np.square((axis - at) / radius)
        for axis, at, radius in zip((_X, _Y, _Z), centre, radii, strict=True)
    )
    distance: Field = (np.sqrt(x + y + z) - 1) * min(radii)
    return distance


def _tube(x: float | Field, y: float, radius: float) -> Field:
    """The distance to a tube from head to foot, whose place may vary with the slice."""
    distance: Field = np.hypot(_X - x, _Y - y) - radius
    return distance


def _waves(
    rng: Generator, height_mm: float, length_mm: float, box: tuple[slice, ...] = (slice(None),) * 3
) -> Field:
    """A smooth random field on the box."""
    axes = (_X[box[0]], _Y[:, box[1]], _Z[:, :, box[2]])
    field: Field = np.zeros((), np.float32)
    for _ in range(3):
        x, y, z = (
            np.sin(axis * float(rng.uniform(3, 8) / length_mm) + float(rng.uniform(0, 7)))
            for axis in axes
        )
        field = field + height_mm * x * y * z
    return field
