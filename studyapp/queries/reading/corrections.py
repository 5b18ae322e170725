"""Which ratings ask for a correction, and corrections as they are stored."""

from segmentation.box_mask import BoxMask
from studyapp import storage
from studyapp.models import Correction, Protocol, Reading


def grades_to_correct(protocol: Protocol) -> list[int]:
    if protocol.correcting == Protocol.Correcting.NEVER:
        return []
    scale = protocol.study.questions.get(position=0)
    grades = list(scale.options.values_list("value", flat=True))
    if protocol.correcting == Protocol.Correcting.ALWAYS:
        return grades
    line = protocol.correct_below
    if line is None or line not in grades:
        return []
    return [grade for grade in grades if (grade < line if scale.higher_is_better else grade > line)]


def correction_of(reading: Reading) -> Correction | None:
    return Correction.objects.filter(submission__reading=reading).first()


def mask_of(correction: Correction) -> BoxMask:
    """On its case's grid."""
    return storage.get_mask(correction.key, correction.case.grid)
