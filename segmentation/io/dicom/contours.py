"""Turning planar contours into voxels. A voxel belongs to a contour if its centre is inside."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from segmentation.box_mask import BoxMask
from segmentation.io.dicom.slabs import Slabs, distinct
from segmentation.io.errors import Unusable
from segmentation.io.raster import affine_from, check_size
from segmentation.volume import Grid

Points = NDArray[np.float64]  # one row for each corner

_FLAT = 0.05  # of a slice: how far a contour may stray from a plane
_ON_CENTRE = 0.02  # of a pixel: files round their coordinates
_MAX_SPAN_MM = 3000
_MAX_CROSSINGS = 5_000_000  # of edges with pixel rows, in one plane; real planes have thousands


class Outline:
    """The contours of one structure, given in RAS+ millimetres, on a lattice of their plane.

    Where they are parallel to the image's slices, that is the image's own lattice.
    """

    def __init__(self, contours: Sequence[Points], image: Grid) -> None:
        if (span := np.ptp(np.concatenate(contours), axis=0).max()) > _MAX_SPAN_MM:
            raise Unusable(f"has contour points that lie {span / 1000:,.1f} m apart.")
        self.across, self.affine = _parallel(contours, image)
        to_index = np.linalg.inv(self.affine)
        self._contours = [c @ to_index[:3, :3].T + to_index[:3, 3] for c in contours]
        corners = np.concatenate(self._contours)[:, :2]
        # Programs that trace a mask run the line through the centres of its outermost voxels.
        self.through_centres = self.across is not None and bool(
            np.abs(corners - corners.round()).max() <= _ON_CENTRE
        )
        if self.through_centres:
            self._contours = [np.c_[c[:, :2].round(), c[:, 2]] for c in self._contours]
        self.heights = distinct([contour[:, 2].mean() for contour in self._contours])
        self.step_mm = 1 / float(np.linalg.norm(to_index[2, :3]))

    def draw(self, slabs: Slabs) -> BoxMask:
        """On a grid that just holds it."""
        slices = slabs.slices()
        corners = np.concatenate(self._contours)[:, :2]
        ends = list(chain.from_iterable((ks.start, ks.stop) for ks in slices))
        start = np.r_[np.floor(corners.min(axis=0)) - 1, min(ends)]
        stop = np.r_[np.ceil(corners.max(axis=0)) + 2, max(ends)]
        check_size(shape := tuple(int(n) for n in stop - start))
        planes: dict[int, list[Points]] = defaultdict(list)
        for contour in self._contours:
            planes[slabs.plane_at(contour[:, 2].mean())].append(contour[:, :2] - start[:2])
        array = np.zeros(shape, bool, order="F")
        for plane, polygons in planes.items():
            pixels = fill(polygons, shape[:2])
            if self.through_centres:
                pixels[_on_edges(polygons)] = True
            ks = slices[plane]
            array[:, :, ks.start - min(ends) : ks.stop - min(ends)] |= pixels[:, :, None]
        return BoxMask.of(array, Grid(shape, self.affine @ affine_from(np.eye(3), start)))


def fill(polygons: Sequence[Points], shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """Even-odd fill, so that a contour within another is a hole. The shape must hold them all."""
    # Rounded, so that noise does not decide about a centre that lies on an edge.
    polygons = list({(p := polygon.round(6)).tobytes(): p for polygon in polygons}.values())
    a, b = _edges(polygons)
    first = np.ceil(np.minimum(a[:, 1], b[:, 1])).astype(int)
    spans = np.ceil(np.maximum(a[:, 1], b[:, 1])).astype(int) - first
    edge, step = _steps(spans)
    rows = first[edge] + step
    along = (rows - a[edge, 1]) / (b[edge, 1] - a[edge, 1])
    columns = np.ceil(a[edge, 0] + along * (b[edge, 0] - a[edge, 0])).astype(int)
    toggles = np.zeros(shape, np.uint8)
    np.bitwise_xor.at(toggles, (columns, rows), 1)
    return np.bitwise_xor.accumulate(toggles, axis=0).view(np.bool_)


def _on_edges(polygons: Sequence[Points]) -> tuple[NDArray[np.int64], ...]:
    """The indices of the pixel centres that lie on the edges, which run from centre to centre."""
    a, b = (ends.astype(np.int64) for ends in _edges(polygons))
    counts = np.maximum(np.gcd(*(b - a).T), 1)
    edge, step = _steps(counts)
    return tuple((a[edge] + (b - a)[edge] // counts[edge, None] * step[:, None]).T)


def _edges(polygons: Sequence[Points]) -> tuple[Points, Points]:
    ends = [np.roll(polygon, -1, axis=0) for polygon in polygons]
    return np.concatenate(polygons), np.concatenate(ends)


def _steps(counts: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For so many steps along each edge: the edge of each step, and its number on that edge."""
    if counts.sum() > _MAX_CROSSINGS:
        raise Unusable("has a contour that is too intricate to be an outline.")
    edge = np.repeat(np.arange(len(counts)), counts)
    return edge, np.arange(len(edge)) - np.repeat(counts.cumsum() - counts, counts)


def _parallel(contours: Sequence[Points], image: Grid) -> tuple[int | None, NDArray[np.float64]]:
    """The image's axis that crosses the contours, if one does, and a lattice in their plane."""
    to_index = np.linalg.inv(image.affine[:3, :3])
    depths = np.max([np.ptp(contour @ to_index.T, axis=0) for contour in contours], axis=0)
    for across in (2, 1, 0):
        if depths[across] <= _FLAT:
            return across, image.affine[:, [*(a for a in range(3) if a != across), across, 3]]
    # Drawn on another scan's slices: use fine voxels in their plane, to be resampled later.
    centred = np.concatenate([contour - contour.mean(axis=0) for contour in contours])
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors.T[::-1]
    if np.abs(centred @ axes[2]).max() > 0.5:
        raise Unusable("has contours that do not lie in parallel planes.")
    return None, affine_from(axes * image.spacing_mm.min() / 2, np.zeros(3))
