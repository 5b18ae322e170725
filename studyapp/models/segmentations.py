from django.db import models

from studyapp.models.cases import Case
from studyapp.models.studies import Study


class Structure(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="structures")
    name = models.CharField(max_length=200)
    colour = models.CharField(max_length=7, default="#ffd60a")
    # The CT window that it opens in, a key of stacks.CT_WINDOWS; empty to choose it by the image.
    window = models.CharField(max_length=20, blank=True, default="")
    tolerance_mm = models.FloatField(default=1.0)
    # For a tube such as the cord, whose ends are a matter of habit.
    reference_slices_only = models.BooleanField(default=False)
    # The label values that it has been imported from, such as "1 4"; "" is all but zero.
    labels = models.JSONField(default=list, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_structure")]

    def __str__(self) -> str:
        return self.name


class Source(models.Model):
    class Kind(models.TextChoices):
        UNSTATED = "unstated", "Not stated"
        PERSON = "person"
        MODEL = "model"
        CONSENSUS = "consensus"

    study = models.ForeignKey(Study, models.CASCADE, related_name="sources")
    name = models.CharField(max_length=200)
    kind = models.CharField(max_length=20, choices=Kind, default=Kind.UNSTATED)
    provenance = models.JSONField(default=dict, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_source")]

    def __str__(self) -> str:
        return self.name


class Segmentation(models.Model):
    """Never changes once stored: ratings and metrics refer to these very voxels."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="segmentations")
    source = models.ForeignKey(Source, models.PROTECT, related_name="segmentations")
    structure = models.ForeignKey(Structure, models.PROTECT, related_name="segmentations")
    key = models.CharField(max_length=100)
    digest = models.CharField(max_length=64)
    uncertainty_key = models.CharField(max_length=100, blank=True)
    # What its metrics rest on: the digests of the reference and the dose, if it had them, and
    # its structure's settings. They are out of date when any of these differs from the study's,
    # and absent while the tolerance is null.
    scored_against = models.CharField(max_length=64, blank=True)
    scored_with_dose = models.CharField(max_length=64, blank=True, default="")
    scored_at_mm = models.FloatField(null=True, blank=True)
    scored_on_reference_slices = models.BooleanField(default=False)
    # The dose in Gy that 0%, 1%, ... 100% of it reaches; empty where that is not known.
    dose_curve = models.JSONField(default=list, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["case", "source", "structure"], name="one_segmentation")
        ]

    def __str__(self) -> str:
        return f"{self.case} {self.structure} by {self.source}"


class MetricValue(models.Model):
    class Origin(models.TextChoices):
        # Computed from the masks, and again when the reference or the tolerance changes.
        MASKS = "masks"
        # Reported by the model that made the segmentation, such as its uncertainty.
        MODEL = "model"

    segmentation = models.ForeignKey(
        Segmentation, models.CASCADE, related_name="metrics", db_index=False
    )
    origin = models.CharField(max_length=10, choices=Origin, default=Origin.MASKS)
    name = models.CharField(max_length=60)
    # Null where undefined, with the reason in `note`. May be infinite.
    value = models.FloatField(null=True)
    note = models.CharField(max_length=200, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["segmentation", "name"], name="one_metric")]

    def __str__(self) -> str:
        return f"{self.name} = {self.value}"
