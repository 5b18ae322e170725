"""Read a case's dose, and refuse one that is not its image's."""

from pathlib import Path

from segmentation.geometry import require_fit
from segmentation.io.dicom.rtdose import read_rtdose
from segmentation.io.errors import Unusable, file_errors
from segmentation.io.formats import Format, require_format
from segmentation.io.read import read_image_with_notes
from segmentation.volume import Grid, Scan, Volume

# A file with no unit whose values pass this is in cGy, or is no dose.
MOST_GY = 300


def read_dose(path: Path, grid: Grid | None = None) -> tuple[Volume, list[str]]:
    """The dose in Gy on its own grid, and notes whose subject is the file.

    `path` is an RTDOSE, or a volume in Gy in another format. `grid` is the image's.
    """
    with file_errors(path):
        if require_format(path) is Format.DICOM:
            raster = read_rtdose(path)
            dose, notes = Volume(raster.array, raster.affine, raster.scan), list(raster.notes)
        else:
            dose, notes = read_image_with_notes(path, None)
            if dose.array.min() < -1 or dose.array.max() > MOST_GY:
                raise Unusable(
                    f"holds values from {dose.array.min():g} to {dose.array.max():g}, which is "
                    "not a dose in Gy. Save it in Gy, or give the RTDOSE."
                )
            notes.append("states no unit, and is taken to be in Gy.")
        if grid:
            _require_same_scan(dose.scan, grid.scan)
            require_fit(dose.grid, grid)
    return dose, notes


def _require_same_scan(dose: Scan, image: Scan) -> None:
    """Unlike an outline, a dose has no slices by which to recognise its scan."""
    if len({dose.frame_of_reference, image.frame_of_reference} - {""}) > 1:
        raise Unusable(
            "was calculated on another scan than its case's image: its frame of reference "
            "differs. Give the dose of this scan, or leave it out."
        )
