"""Whether a DICOM mask was drawn on a DICOM image. Positions alone fit any patient."""

from segmentation.io.dicom.headers import Header
from segmentation.io.errors import Unusable
from segmentation.volume import Scan

OTHER_SLICES = "was drawn on other slices than the image's. Each slice takes the nearest outline."


def notes_on_belonging(drawn: Header, scan: Scan, *, on_slices: bool) -> list[str]:
    cited = drawn.cited_instances
    if cited & scan.other_instances and not cited & scan.instances:
        return [
            "cites another phase of its image's series. To see it on that phase, give one of "
            "that phase's files as the image."
        ]
    spaces = drawn.frames_of_reference
    if not spaces or not scan.frame_of_reference or scan.frame_of_reference in spaces:
        return []
    require_same_patient(drawn, scan)
    # Anonymisers change a frame of reference, but leave the mask on its image's slices.
    if not on_slices:
        raise Unusable(
            "was drawn on another scan than its image: its frame of reference and its slices "
            "both differ. Give the scan that it was drawn on, or register it first."
        )
    return ["lies on its image's slices, but names another frame of reference. Look at it."]


def require_same_patient(drawn: Header, scan: Scan) -> None:
    if drawn.patient and scan.patient and drawn.patient != scan.patient:
        raise Unusable("belongs to another patient than its image, by both of their headers.")
