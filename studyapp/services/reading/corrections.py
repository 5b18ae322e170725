"""Storing a reader's corrected outline: once, whole, and before the response."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.db import transaction
from django.utils import timezone

from segmentation.box_mask import BoxMask
from segmentation.geometry import box_on_grid
from segmentation.volume import Grid
from studyapp import audit, storage
from studyapp.errors import Conflict, Refused
from studyapp.models import Correction, Reading, Submission
from studyapp.models.audit import Action
from studyapp.queries.reading import sittings
from studyapp.queries.reading.corrections import correction_of
from studyapp.services.reading.submissions import hold, rated_headers, require_latest


@dataclass(frozen=True)
class CorrectionInput:
    """A mask on the axes of the reader's screen, in the form in which outlines are sent to it."""

    key: str
    # Of the rating that it follows, as in a submission. From scratch there is none.
    revision: int
    shape: Sequence[int]
    # Start and stop on each axis.
    box: Sequence[Sequence[int]]
    # The box's voxels, deflated: columns run fastest, and the lowest bit is first.
    bits: bytes
    active_seconds: float
    previous_key: str = ""


def submit_correction(reading: Reading, sent: CorrectionInput) -> Correction:
    """The same key again returns the first correction, whatever has happened since."""
    if first := _already_stored(reading, sent):
        return first
    # Files and validation come first: on SQLite the transaction holds up every other reader.
    shown = _unpacked(sent, rated_headers(reading)[0].grid)
    original = reading.stimulus.segmentation
    mask = box_on_grid(shown, original.case.grid)
    correction = Correction(
        case=original.case,
        structure_id=original.structure_id,
        original=None if reading.from_scratch else original,
        request_key=sent.key,
        key=storage.put_mask(reading.reader.study_id, mask),
        digest=storage.mask_digest(mask),
        active_seconds=sent.active_seconds,
    )
    try:
        return _store(correction, reading, sent)
    finally:
        if correction.pk is None:
            storage.remove_volume(correction.key)


@transaction.atomic
def _store(correction: Correction, reading: Reading, sent: CorrectionInput) -> Correction:
    hold(reading)
    if first := _already_stored(reading, sent):
        return first
    require_latest(reading, sent.revision, sent.previous_key)
    if not sittings.may_read(reading.reader):
        raise Refused("The study is no longer open to you.")
    if not sittings.awaits_outline(reading):
        unrated = not (reading.revision or reading.from_scratch)
        raise Refused("Rate it first." if unrated else "It is not open for correction.")
    correction.created_at = timezone.now()
    if reading.from_scratch:
        reading.revision, reading.answered_at = 1, correction.created_at
        correction.submission = Submission.objects.create(
            reading=reading,
            revision=1,
            key=sent.key,
            active_seconds=sent.active_seconds,
            created_at=correction.created_at,
        )
    else:
        correction.submission = reading.submissions.get(revision=reading.revision)
    correction.save()
    reading.correction_due = False
    reading.save(update_fields=["revision", "answered_at", "correction_due"])
    reader = reading.reader
    audit.record(reader.study, reader.user, Action.CORRECTION_SUBMITTED, position=reading.position)
    return correction


def _already_stored(reading: Reading, sent: CorrectionInput) -> Correction | None:
    stored = correction_of(reading)
    if stored and stored.request_key != sent.key:
        raise Conflict(
            "Its outline has been saved in another window or on another computer, and that stands."
        )
    return stored


def _unpacked(sent: CorrectionInput, grid: Grid) -> BoxMask:
    if tuple(sent.shape) != grid.shape:
        found, wanted = (" × ".join(map(str, shape)) for shape in (sent.shape, grid.shape))
        raise Refused(f"The outline is for an image of {found} voxels, and this one has {wanted}.")
    sides = zip(sent.box, grid.shape, strict=True)
    if not all(0 <= start <= stop <= size for (start, stop), size in sides):
        raise Refused("The outline's box does not lie within the image.")
    shape = [stop - start for start, stop in sent.box]
    length = (math.prod(shape) + 7) // 8
    inflater = zlib.decompressobj()
    try:
        packed = inflater.decompress(sent.bits, length + 1)
    except zlib.error as error:
        raise Refused("The outline's bits are not in zlib's format.") from error
    if len(packed) != length or not inflater.eof or inflater.unused_data:
        raise Refused(f"The outline's bits do not fit its box, which takes {length:,} bytes.")
    bits = np.unpackbits(np.frombuffer(packed, np.uint8), count=math.prod(shape), bitorder="little")
    starts = [start for start, _ in sent.box]
    return BoxMask.of(bits.view(bool).reshape(shape, order="F"), grid, starts)
