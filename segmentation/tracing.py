"""A slice of a mask as closed polygons that run along its pixels' edges."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Corner = tuple[int, int]  # corner (i, j) lies before pixel (i, j) of the padded slice on both axes


def polygons_around(pixels: NDArray[np.bool_]) -> list[NDArray[np.float64]]:
    """Each row is a corner, in pixel indices. No pixel's centre lies on a line.

    A slit of no width joins each hole to the outline around it. Programs differ on whether a
    polygon within another is a hole, but all leave this one empty.
    """
    padded = np.pad(pixels, 1)
    onward = _edges(padded)
    on_outline = set(onward)
    for i, j in _holes(padded):
        while True:
            onward[i, j].append((i - 1, j))
            onward[i - 1, j].append((i, j))
            i -= 1
            if (i, j) in on_outline:
                break
    circuits = (_circuit(onward, start) for start in list(onward) if onward[start])
    return [np.asarray(_turns(np.array(circuit)) - 1.5, np.float64) for circuit in circuits]


def _edges(padded: NDArray[np.bool_]) -> defaultdict[Corner, list[Corner]]:
    """From each corner, the next ones, going the same way round every pixel."""
    onward = defaultdict(list)
    corners = [(0, 0), (0, 1), (1, 1), (1, 0), (0, 0)]
    for side, (axis, shift) in enumerate([(0, 1), (1, -1), (0, -1), (1, 1)]):
        bare = np.argwhere(padded & ~np.roll(padded, shift, axis))
        ends = zip(
            (bare + corners[side]).tolist(), (bare + corners[side + 1]).tolist(), strict=True
        )
        for (i, j), (next_i, next_j) in ends:
            onward[i, j].append((next_i, next_j))
    return onward


def _holes(padded: NDArray[np.bool_]) -> list[Corner]:
    """The first corner of each. The first region of background is the outside."""
    regions, _ = ndimage.label(~padded, np.ones((3, 3)))
    _, first = np.unique(regions, return_index=True)
    return [divmod(int(index), padded.shape[1]) for index in first[2:]]


def _circuit(onward: dict[Corner, list[Corner]], start: Corner) -> list[Corner]:
    """Uses up every edge that can be reached, by Hierholzer's algorithm."""
    path, circuit = [start], []
    while path:
        if ways := onward[path[-1]]:
            path.append(ways.pop())
        else:
            circuit.append(path.pop())
    return circuit[1:]


def _turns(corners: NDArray[np.int64]) -> NDArray[np.int64]:
    steps = np.roll(corners, -1, axis=0) - corners
    turning: NDArray[np.bool_] = (steps != np.roll(steps, 1, axis=0)).any(axis=1)
    return corners[turning]
