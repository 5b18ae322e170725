"""Files on their way into and out of a study."""

from django.db import models

from studyapp.models.jobs import Job
from studyapp.models.studies import Study


class Upload(models.Model):
    """Files as a user brought them, patient headers and all. They are kept only while needed."""

    class Kind(models.TextChoices):
        ZIP = "zip"
        # A line of JSON that lists each file's path and size, and then the files' bytes.
        FOLDER = "folder"
        # Read where they lie, and never removed.
        SERVER = "server"

    study = models.ForeignKey(Study, models.CASCADE, related_name="uploads")
    kind = models.CharField(max_length=10, choices=Kind)
    name = models.CharField(max_length=200)
    size = models.PositiveBigIntegerField(default=0)
    received = models.PositiveBigIntegerField(default=0)
    # Set once it is unpacked. The folder keeps its name, since a case may be named after it.
    top = models.CharField(max_length=100, blank=True)
    # A folder, a manifest or a zip file on the server.
    path = models.TextField(blank=True)
    # False only for the command, whose user may read any of their own files.
    confined = models.BooleanField(default=True)
    touched_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.name


class Import(models.Model):
    class Stage(models.TextChoices):
        OPENING = "opening"
        REVIEW = "review", "To be checked"
        CHECKED = "checked", "Ready to import"
        DONE = "done"
        DISCARDED = "discarded"

    study = models.ForeignKey(Study, models.CASCADE, related_name="imports")
    upload = models.OneToOneField(Upload, models.SET_NULL, null=True, blank=True)
    name = models.CharField(max_length=200)
    stage = models.CharField(max_length=20, choices=Stage, default=Stage.OPENING)
    # The manifest, as pairs of a row number and that row's cells.
    rows = models.JSONField(default=list, blank=True)
    # Its file's name, or else the layout from which it was proposed, with remarks on the proposal.
    manifest_name = models.CharField(max_length=255, blank=True)
    layout = models.CharField(max_length=200, blank=True)
    remarks = models.JSONField(default=list, blank=True)
    # Null for all of them. "" stands for the patients with no split.
    splits = models.JSONField(null=True, blank=True)
    # The source that becomes the study's reference; empty leaves that as it is.
    reference = models.CharField(max_length=200, blank=True)
    # By column, new names for those in `rows`; "" leaves one out. The structures' wait here to the
    # end, so that each source's own name is still known.
    suggested = models.JSONField(default=dict, blank=True)
    # By column, what has become of each name that the files gave; "" if it was left out.
    renamed = models.JSONField(default=dict, blank=True)
    # What is known beside the manifest: an export's `file`, or the `kinds` of the sources, and the
    # settings of another study's `structures`. See `services.importing.study_description`.
    description = models.JSONField(default=dict, blank=True)
    # The last check's counts, problems and notes.
    report = models.JSONField(default=dict, blank=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    @property
    def over(self) -> bool:
        return self.stage in (self.Stage.DONE, self.Stage.DISCARDED)

    @property
    def busy(self) -> bool:
        return self.job is not None and self.job.active


class ChosenName(models.Model):
    """What the user made of a name that an import found, so that later imports do the same."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="chosen_names")
    # structure, source or sequence
    column = models.CharField(max_length=20)
    found = models.CharField(max_length=200)
    # Empty if it was left out.
    name = models.CharField(max_length=200, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "column", "found"], name="one_chosen_name")
        ]

    def __str__(self) -> str:
        return f"{self.found} as {self.name}"


class Export(models.Model):
    class Format(models.TextChoices):
        NIFTI = "nifti", "NIfTI"
        SEG = "seg", "DICOM SEG"
        RTSTRUCT = "rtstruct", "DICOM RTSTRUCT"

    study = models.ForeignKey(Study, models.CASCADE, related_name="exports")
    format = models.CharField(max_length=10, choices=Format)
    # Names; empty for all.
    sources = models.JSONField(default=list, blank=True)
    with_images = models.BooleanField(default=False)
    # The original DICOM files, which a SEG or RTSTRUCT must cite.
    upload = models.OneToOneField(Upload, models.SET_NULL, null=True, blank=True)
    # The zip file, once it is written.
    key = models.CharField(max_length=100, blank=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.get_format_display()} export {self.pk}"
