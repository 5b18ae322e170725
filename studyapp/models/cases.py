import secrets

import numpy as np
from django.db import models

from segmentation.volume import Grid
from studyapp.models.studies import Study


def new_digest_key() -> str:
    return secrets.token_hex(32)


class DigestKey(models.Model):
    """One row: the key of all digests of DICOM identifiers. Backups hold it, unlike SECRET_KEY."""

    value = models.CharField(max_length=64, default=new_digest_key)

    def __str__(self) -> str:
        return "The key of the DICOM digests"


class Patient(models.Model):
    """Holds the split, so that one patient's visits cannot leak between training and test."""

    class Split(models.TextChoices):
        TRAIN = "train"
        VALIDATION = "validation"
        TEST = "test"

    study = models.ForeignKey(Study, models.CASCADE, related_name="patients")
    name = models.CharField(max_length=200)
    # No patient was given for its one case, which stands for one and lends it its name.
    assumed = models.BooleanField(default=False)
    split = models.CharField(max_length=20, choices=Split, blank=True)
    # A withdrawn patient is shown to no reader and enters no result.
    withdrawn_at = models.DateTimeField(null=True, blank=True)
    # Keyed digests by which their DICOM files are recognised under any name, even after erasure.
    digests = models.JSONField(default=list, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_patient")]

    def __str__(self) -> str:
        return self.name


class Case(models.Model):
    """One visit or lesion. Its grid is its first image's, and all its masks lie on it."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="cases")
    patient = models.ForeignKey(Patient, models.PROTECT, related_name="cases")
    name = models.CharField(max_length=200)
    # The manifest's further columns, as text, for filters and strata.
    attributes = models.JSONField(default=dict, blank=True)
    shape = models.JSONField()
    affine = models.JSONField()
    from_dicom = models.BooleanField(default=False)
    # The planned dose, in Gy on its own grid; both are empty without one. No reader receives it.
    dose_key = models.CharField(max_length=100, blank=True, default="")
    dose_digest = models.CharField(max_length=64, blank=True, default="")

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_case")]

    def __str__(self) -> str:
        return self.name

    @property
    def grid(self) -> "Grid":
        return Grid(tuple(self.shape), np.array(self.affine))


class Image(models.Model):
    case = models.ForeignKey(Case, models.CASCADE, related_name="images")
    sequence = models.CharField(max_length=100)
    key = models.CharField(max_length=100)
    # Of pixels and geometry: tells a second import of the same image from a changed one.
    digest = models.CharField(max_length=64)
    # Keyed digests of its series', frame of reference's and slices' UIDs, which masks cite.
    uid_digests = models.JSONField(default=list, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["case", "sequence"], name="one_image")]

    def __str__(self) -> str:
        return f"{self.case} {self.sequence}"
