"""A volume is an array with its place in the patient."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Scan:
    """What an image's file says beyond its affine, and masks or the viewer need to know."""

    oriented: bool = True  # whether the file says where the patient's left, front and head are
    patient: str = field(default="", repr=False)
    frame_of_reference: str = field(default="", repr=False)
    # The UIDs of its DICOM files, and of those of the other phases in its series.
    instances: frozenset[str] = field(default=frozenset(), repr=False)
    other_instances: frozenset[str] = field(default=frozenset(), repr=False)
    thickness_mm: float = 0  # of a slice, as declared; 0 if not
    # Of a resampled series: where its own slices lay, as indices along the third axis.
    uneven_slices: tuple[float, ...] = ()
    picture: bool = False  # 2D: its one slice has no thickness, and is measured in its plane
    placed: bool = True  # if not, it has no position, and lies on any picture of its size
    in_pixels: bool = False  # a picture with no pixel size, whose affine counts pixels

    @property
    def of_mask(self) -> "Scan":
        """The part that holds for a mask too."""
        return Scan(picture=self.picture, placed=self.placed, in_pixels=self.in_pixels)


@dataclass(frozen=True, eq=False)
class Grid:
    """A voxel lattice. `affine` takes an index (i, j, k) to RAS+ millimetres."""

    shape: tuple[int, ...]
    affine: NDArray[np.float64]
    scan: Scan = Scan()

    @property
    def spacing_mm(self) -> NDArray[np.float64]:
        return np.asarray(np.linalg.norm(self.affine[:3, :3], axis=0), dtype=np.float64)

    @property
    def voxel_ml(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3]))) / 1000

    @property
    def axial(self) -> int:
        """The axis that runs most nearly from foot to head; of a picture, the one across it."""
        if self.scan.picture:
            return 2
        return int(np.abs(self.affine[2, :3] / self.spacing_mm).argmax())


@dataclass(frozen=True, eq=False)
class Volume:
    """A 3D image or mask, indexed (i, j, k) in any memory order. A mask's array is boolean."""

    array: NDArray[Any]
    affine: NDArray[np.float64]
    scan: Scan = Scan()
    rgb: NDArray[np.uint8] | None = None  # of a colour picture, (i, j, 3); `array` is its grey

    @property
    def grid(self) -> Grid:
        return Grid(self.array.shape, self.affine, self.scan)
