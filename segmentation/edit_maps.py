"""Where a correction differs from its original, on a map that all cases share."""

import numpy as np
from numpy.typing import NDArray

from segmentation.box_mask import BoxMask

CELLS = 15
MARGIN = 0.25  # around the original's box, as a share of it
# The RAS axes that run across and down the axial, the coronal and the sagittal view.
_VIEWS = ((0, 1), (0, 2), (1, 2))


def edited_cells(original: BoxMask, correction: BoxMask) -> NDArray[np.float64]:
    """By view, row and column: the share of the changed voxels that lie behind that cell.

    The views are radiological: the patient's right, front and head come first. Each original is
    stretched to fill the middle two thirds, and changes further out fall on the rim.
    """
    cells = np.zeros((len(_VIEWS), CELLS, CELLS))
    if original.is_empty:
        return cells
    other = original.box if correction.is_empty else correction.box
    sides = zip(original.box, other, strict=True)
    both = tuple(slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in sides)
    changed = np.argwhere(original.within(both) ^ correction.within(both))
    to_ras = original.affine[:3, :3]
    shape = np.array(original.inside.shape)
    middle = np.array(original.start) + (shape - 1) / 2 - [side.start for side in both]
    shares = 0.5 - (changed - middle) @ to_ras.T / (np.abs(to_ras) @ shape)
    at = ((shares + MARGIN) / (1 + 2 * MARGIN) * CELLS).clip(0, CELLS - 1).astype(int)
    for view, (across, down) in enumerate(_VIEWS):
        np.add.at(cells[view], (at[:, down], at[:, across]), 1)
    return cells / max(len(changed), 1)
