"""Corrections as they are stored."""

from segmentation.box_mask import BoxMask
from studyapp import storage
from studyapp.models import Correction


def mask_of(correction: Correction) -> BoxMask:
    """On its case's grid."""
    return storage.get_mask(correction.key, correction.case.grid)
