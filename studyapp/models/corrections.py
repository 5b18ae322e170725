from django.db import models
from django.db.models import Q
from django.utils import timezone

from studyapp.models.cases import Case
from studyapp.models.readings import Submission
from studyapp.models.segmentations import Segmentation, Structure


class Correction(models.Model):
    """A reader's version of an outline, and the time that it took. Never changes once stored.

    One made on the site has a submission. One that was imported has a reader's name instead.
    """

    case = models.ForeignKey(Case, models.PROTECT, related_name="corrections")
    structure = models.ForeignKey(Structure, models.PROTECT, related_name="corrections")
    # Null if it was outlined from scratch.
    original = models.ForeignKey(
        Segmentation, models.PROTECT, null=True, blank=True, related_name="corrections"
    )
    submission = models.OneToOneField(
        Submission, models.PROTECT, null=True, blank=True, related_name="correction"
    )
    # Chosen by the browser, so that a retry is recognised.
    request_key = models.CharField(max_length=64, blank=True)
    reader_name = models.CharField(max_length=200, blank=True)
    # Of the mask, which lies on the case's grid.
    key = models.CharField(max_length=100)
    digest = models.CharField(max_length=64)
    active_seconds = models.FloatField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.CheckConstraint(
                condition=Q(submission=None) ^ Q(reader_name=""), name="submitted_or_imported"
            ),
            # Two constraints, because NULLs in one unique key would admit duplicates.
            models.UniqueConstraint(
                fields=["original", "reader_name"],
                condition=Q(submission=None, original__isnull=False),
                name="one_imported_correction",
            ),
            models.UniqueConstraint(
                fields=["case", "structure", "reader_name"],
                condition=Q(submission=None, original=None),
                name="one_imported_outline_from_scratch",
            ),
        ]

    def __str__(self) -> str:
        return f"Correction of {self.case} {self.structure}"
