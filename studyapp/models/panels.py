"""Who reads what."""

from django.db import models

from studyapp.models.accounts import User
from studyapp.models.segmentations import Segmentation
from studyapp.models.studies import Study


class Stimulus(models.Model):
    """What one rating is about: a segmentation, or two of one case and structure to compare."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="stimuli")
    segmentation = models.ForeignKey(Segmentation, models.PROTECT, related_name="stimuli")
    other = models.ForeignKey(Segmentation, models.PROTECT, null=True, blank=True, related_name="+")
    # The coordinator's rating, for practice. In a comparison, `segmentation` is on the left.
    practice_grade = models.SmallIntegerField(null=True, blank=True)
    practice_note = models.CharField(max_length=500, blank=True, default="")

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "stimuli"
        # Two constraints, because NULLs in one unique key would admit duplicates.
        constraints = [
            models.UniqueConstraint(
                fields=["segmentation"], condition=models.Q(other=None), name="one_single_stimulus"
            ),
            models.UniqueConstraint(fields=["segmentation", "other"], name="one_paired_stimulus"),
        ]

    def __str__(self) -> str:
        return str(self.segmentation)


class CaseSet(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="case_sets")
    name = models.CharField(max_length=100)
    stimuli = models.ManyToManyField(Stimulus, related_name="case_sets")
    # How the cases were chosen, in words, for the methods paragraph.
    method = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_case_set")]

    def __str__(self) -> str:
        return self.name


class Reader(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="readers")
    user = models.ForeignKey(User, models.PROTECT, related_name="readers")
    # The account was made for this reader alone, and is entered by an invitation link.
    by_link = models.BooleanField(default=False)
    # The name is for the coordinator alone; results carry the pseudonym.
    name = models.CharField(max_length=200)
    email = models.EmailField(blank=True)
    pseudonym = models.CharField(max_length=20)
    specialty = models.CharField(max_length=100, blank=True)
    years = models.PositiveSmallIntegerField(null=True, blank=True)
    site = models.CharField(max_length=100, blank=True)
    case_sets = models.ManyToManyField(CaseSet, related_name="readers", blank=True)
    # Before launch, whether the reader may be drawn for double reads; after it, whether they were.
    double_reads = models.BooleanField(default=True)
    # Could have been given double reads, and was not drawn. A copy of the study draws again.
    double_reads_undrawn = models.BooleanField(default=False)
    emailed_at = models.DateTimeField(null=True, blank=True)
    # When the site last set out, by itself, to say that a washout was over.
    reminded_at = models.DateTimeField(null=True, blank=True)
    withdrawn_at = models.DateTimeField(null=True, blank=True)
    # A dropout's ratings count. Those of a reader who withdrew consent enter no result.
    ratings_excluded = models.BooleanField(default=False)
    replaced_by = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="+"
    )

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["study", "user"], name="one_reader_per_user"),
            models.UniqueConstraint(fields=["study", "pseudonym"], name="one_pseudonym"),
        ]

    def __str__(self) -> str:
        return self.pseudonym


class Invitation(models.Model):
    """A reader's sign-in link. It works on any computer until it expires or is revoked."""

    reader = models.ForeignKey(Reader, models.CASCADE, related_name="invitations")
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True, blank=True)
    # Sent by the site to the reader's address, rather than copied by a coordinator.
    mailed = models.BooleanField(default=False)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"Invitation of {self.reader}"


class EmailFailure(models.Model):
    """The last email to a reader did not go out. This holds what it takes to send it again."""

    reader = models.OneToOneField(Reader, models.CASCADE, related_name="email_failure")
    # Null for a reminder that the site sent by itself.
    sender = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    site_url = models.TextField()
    days = models.PositiveSmallIntegerField()
    reason = models.TextField()
    attempts = models.PositiveSmallIntegerField()
    failed_at = models.DateTimeField()
    # Null if the site will not try again by itself.
    retry_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Failed email to {self.reader}"
