"""An RTDOSE as a volume in Gy, and which of a case's RTDOSE files is its dose."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmentation.io.dicom.files import (
    items,
    read_start,
    read_with_pixels,
    text,
    without_validation,
)
from segmentation.io.dicom.frames import Frame, frame_at
from segmentation.io.errors import Unusable, file_errors, listed
from segmentation.io.raster import Raster, check_size
from segmentation.volume import Scan

_GY_PER_UNIT = {"GY": 1.0, "CGY": 0.01}
# A beam, a control point, a fraction group or a session is only a part of what the plan gives.
_WHOLE_PLANS = ("PLAN", "MULTI_PLAN", "PLAN_OVERVIEW")
_SAME_PLACE_MM = 0.02


@without_validation()
def read_rtdose(path: Path) -> Raster:
    header = read_start(path)
    if why := _why_unusable(header):
        raise Unusable(why)
    count = int(header.get("NumberOfFrames") or 1)
    check_size((header.Columns, header.Rows, count))
    first = frame_at(header, path, 0, header, header)
    if first is None:
        raise Unusable("does not say where its dose lies in the patient. Export it again.")
    offsets_mm = _offsets_mm(header, first, count)
    array = read_with_pixels(path).pixel_array.T.astype(np.float32)
    array *= float(header.DoseGridScaling) * _GY_PER_UNIT[text(header, "DoseUnits").upper()]
    notes = []
    if np.abs(offsets_mm - np.linspace(0, offsets_mm[-1], count)).max() > _SAME_PLACE_MM:
        array = _on_even_planes(array, np.abs(offsets_mm))
        notes.append("has unevenly spaced planes, and was interpolated to even ones.")
    if text(header, "DoseType") == "EFFECTIVE":
        notes.append("holds an effective dose, corrected for biological effect.")
    affine = first.affine(first.normal * offsets_mm[-1] / (array.shape[2] - 1))
    scan = Scan(
        patient=text(header, "PatientID"), frame_of_reference=text(header, "FrameOfReferenceUID")
    )
    return Raster(array, affine, tuple(notes), scan=scan)


@without_validation()
def choose_dose(paths: Sequence[Path]) -> tuple[Path | None, dict[Path, str]]:
    """The one whole dose among a case's RTDOSE files, and why each other one is left out.

    Each reason continues a sentence whose subject is the file. Copies of the dose need none.
    """
    headers = {}
    for path in paths:
        with file_errors(path):
            headers[path] = read_start(path)
    left_out = {path: why for path, header in headers.items() if (why := _why_unusable(header))}
    whole = {text(headers[p], "SOPInstanceUID") or p: p for p in paths[::-1] if p not in left_out}
    plans = {path: _plans(headers[path]) for path in sorted(whole.values())}
    sums = [
        path
        for path in plans
        if all(set() < plans[other] < plans[path] for other in plans if other != path)
    ]
    if not sums:
        names = listed((path.name for path in plans), most=4)
        why = f"is one of several doses ({names}). Keep only the one that you mean."
        return None, left_out | dict.fromkeys(plans, why)
    parts = [path for path in (*plans, *left_out) if path != sums[0]]
    return sums[0], dict.fromkeys(parts, "is not needed beside the whole plan's dose.")


def _plans(header: Any) -> set[str]:
    cited = items(header, "ReferencedRTPlanSequence")
    return {text(plan, "ReferencedSOPInstanceUID") for plan in cited}


def _why_unusable(header: Any) -> str:
    units, summed = text(header, "DoseUnits").upper(), text(header, "DoseSummationType").upper()
    if text(header, "Modality") != "RTDOSE":
        return "is not an RTDOSE."
    if "Rows" not in header or int(header.get("NumberOfFrames") or 1) < 2:
        return "holds no 3D dose grid. Export the plan's dose as a volume."
    if summed not in _WHOLE_PLANS:
        return (
            f"is not a whole plan's dose: its summation type is {summed or 'not stated'}. "
            "Export the plan's total dose."
        )
    if units not in _GY_PER_UNIT:
        return f"is not in Gy: its unit is {units or 'not stated'}. Export the absolute dose."
    if text(header, "DoseType") == "ERROR":
        return "holds a difference between doses, not a dose. Export the plan's dose."
    if not 0 < float(header.get("DoseGridScaling") or 0) < np.inf:
        return "has no Dose Grid Scaling, so its values cannot be turned into Gy. Export it again."
    return ""


def _offsets_mm(header: Any, first: Frame, count: int) -> NDArray[np.float64]:
    """Of each plane from the first, along the planes' normal (PS3.3 C.8.8.3.2)."""
    offsets = np.atleast_1d(np.array(header.get("GridFrameOffsetVector") or [], np.float64))
    if len(offsets) != count:
        raise Unusable(f"is damaged: it has {count} planes, and places {len(offsets)}.")
    gaps = np.diff(offsets)
    if not ((gaps > _SAME_PLACE_MM).all() or (gaps < -_SAME_PLACE_MM).all()):
        raise Unusable("is damaged: its planes are not in order. Export it again.")
    axial = np.allclose(first.orientation, (1, 0, 0, 0, 1, 0), atol=1e-4)
    absolute = axial and abs(offsets[0] - first.position[2]) <= _SAME_PLACE_MM
    if abs(offsets[0]) > _SAME_PLACE_MM and not absolute:
        raise Unusable(
            f"places its first plane at {offsets[0]:g} mm, which is neither 0 nor the height of "
            "an axial plane at its position. Export it again."
        )
    return np.asarray(offsets - offsets[0])


def _on_even_planes(array: NDArray[Any], depths_mm: NDArray[np.float64]) -> NDArray[Any]:
    """At half of the finest spacing, so that little of a peak between two new planes is lost."""
    count = round(2 * depths_mm[-1] / np.diff(depths_mm).min()) + 1
    check_size((*array.shape[:2], count))
    places = np.interp(np.linspace(0, depths_mm[-1], count), depths_mm, np.arange(len(depths_mm)))
    below, above = array[..., np.floor(places).astype(int)], array[..., np.ceil(places).astype(int)]
    return np.asarray(below + (above - below) * (places % 1).astype(np.float32))
