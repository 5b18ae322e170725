"""The stored schedule, and the answers to it."""

import secrets

from django.db import models

from studyapp.models.panels import Reader, Stimulus
from studyapp.models.protocols import Option, Question

MOST_ON_SCREEN = 200
# Readings on which their reader has something left to do.
UNFINISHED = models.Q(revision=0, cancelled=False) | models.Q(correction_due=True)


def new_token() -> str:
    return secrets.token_hex(16)


class Reading(models.Model):
    """One reader rating one stimulus once, at a place in their order.

    A screen is a run of consecutive readings of one case and source. It goes by the position and
    the token of its first. In a study of one outline at a time, each reading is a screen.
    """

    class Phase(models.TextChoices):
        PRACTICE = "practice"
        MAIN = "main"
        # Routed to more readers after launch; kept out of the primary agreement figures.
        EXTRA = "extra"
        # Mixed among extra readings, so that their reader cannot tell which are the hard ones.
        FILLER = "filler"
        # Outlined from scratch, and not rated. Its stimulus only names the case and the structure.
        SCRATCH = "scratch"

    reader = models.ForeignKey(Reader, models.PROTECT, related_name="readings", db_index=False)
    stimulus = models.ForeignKey(Stimulus, models.PROTECT, related_name="readings")
    phase = models.CharField(max_length=10, choices=Phase)
    repeat = models.BooleanField(default=False)
    sitting = models.PositiveSmallIntegerField()
    position = models.PositiveIntegerField()
    # From 0, for the reading that begins a screen.
    index_on_screen = models.PositiveSmallIntegerField(default=0)
    # In a comparison, the stimulus's `other` segmentation is on the left.
    swapped = models.BooleanField(default=False)
    # Names the reading in URLs and grants nothing.
    token = models.CharField(max_length=32, unique=True, default=new_token)
    # The number of the latest submission, 0 while unanswered, and the time of the first.
    revision = models.PositiveSmallIntegerField(default=0)
    answered_at = models.DateTimeField(null=True, blank=True)
    # Unanswered when its reader or patient was withdrawn.
    cancelled = models.BooleanField(default=False)
    # Its rating asks for a correction, which has not come yet.
    correction_due = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["reader", "position"], name="one_position"),
            models.UniqueConstraint(
                fields=["reader", "stimulus", "phase", "repeat"], name="one_reading"
            ),
        ]

    def __str__(self) -> str:
        return f"Reading {self.position}"

    @property
    def screen(self) -> int:
        return self.position - self.index_on_screen

    @property
    def from_scratch(self) -> bool:
        return self.phase == self.Phase.SCRATCH


class Submission(models.Model):
    """Append-only: a changed rating is a further revision."""

    reading = models.ForeignKey(Reading, models.PROTECT, related_name="submissions", db_index=False)
    revision = models.PositiveSmallIntegerField()
    # Chosen by the browser, so that a retry is recognised.
    key = models.CharField(max_length=64)
    cannot_assess = models.BooleanField(default=False)
    # Given to all remaining structures of the screen at once.
    rest = models.BooleanField(default=False)
    # It also holds what was said of the whole screen: `missing`, and the answers to questions that
    # are asked once. Of a screen's submissions, the last such stands.
    about_screen = models.BooleanField(default=False)
    # The names of structures that the reader says should have been drawn.
    missing = models.JSONField(default=list, blank=True)
    comment = models.TextField(blank=True)
    # Places of errors: each has `ras_mm`, the display file's `voxel`, and the screen's `side`.
    marks = models.JSONField(default=list, blank=True)
    active_seconds = models.FloatField(default=0)
    # In the plane that was covered best: the outlined slices seen, and how many there are.
    slices_plane = models.CharField(max_length=10, default="axial")
    slices_seen = models.JSONField(default=list, blank=True)
    slices_outlined = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["reading", "revision"], name="one_revision"),
            models.UniqueConstraint(fields=["reading", "key"], name="one_submission_per_key"),
        ]

    def __str__(self) -> str:
        return f"Revision {self.revision}"


class Answer(models.Model):
    """A chosen option, a text or a number. A question of tags has one answer per tag."""

    submission = models.ForeignKey(Submission, models.PROTECT, related_name="answers")
    question = models.ForeignKey(Question, models.PROTECT, related_name="answers")
    option = models.ForeignKey(Option, models.PROTECT, null=True, blank=True, related_name="+")
    text = models.TextField(blank=True)
    number = models.FloatField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["submission", "option"], name="one_chosen_option"),
            models.UniqueConstraint(
                fields=["submission", "question"],
                condition=models.Q(option=None),
                name="one_text_answer",
            ),
        ]

    def __str__(self) -> str:
        return self.text or str(self.option) if self.number is None else f"{self.number:g}"
