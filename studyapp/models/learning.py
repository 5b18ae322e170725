from django.db import models

from studyapp.models.jobs import Job
from studyapp.models.segmentations import Source
from studyapp.models.studies import Study


class TrainedModel(models.Model):
    """A model, trained in the study or elsewhere. Its segmentations are a source of its name."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="trained_models")
    name = models.CharField(max_length=100)
    # The fields of queries.learning's Training or, for an outside model, its Outside.
    training = models.JSONField()
    # The latest job that trained it, segmented with it or assessed it.
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, related_name="+")
    # While it trains: the stored file of each checkpoint, by its path in the model's folder.
    checkpoints = models.JSONField(default=dict, blank=True)
    # The rest is set when training has finished. The model's folder is the stored file KEY.zip.
    key = models.CharField(max_length=100, blank=True)
    sequences = models.JSONField(default=list, blank=True)
    # What each patient was to the training: "train", "validation" or "test".
    splits = models.JSONField(default=dict, blank=True)
    # What the model report is drawn from, as segmentation.models.evaluation writes it.
    evaluation = models.TextField(blank=True)
    source = models.OneToOneField(Source, models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_model")]

    def __str__(self) -> str:
        return self.name

    @property
    def trained(self) -> bool:
        return bool(self.key or self.evaluation)

    @property
    def outside(self) -> bool:
        return "source" not in self.training

    @property
    def structures(self) -> list[str]:
        """Those that it learns, by their present names. Older models have no list."""
        return (
            [] if self.outside else self.training.get("structures") or [self.training["structure"]]
        )
