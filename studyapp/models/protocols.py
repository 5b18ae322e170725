"""What readers are asked and shown. Launch freezes all of it."""

from django.db import models

from studyapp.models.studies import Study


def axial_only() -> list[str]:
    return ["axial"]


class Protocol(models.Model):
    class Correcting(models.TextChoices):
        NEVER = "never"
        BELOW = "below"
        ALWAYS = "always"

    study = models.OneToOneField(Study, models.CASCADE, related_name="protocol")
    preset = models.CharField(max_length=50, blank=True)
    instructions = models.TextField(blank=True, max_length=20_000)
    # A screen holds all of a source's structures on a case, rather than one outline.
    structure_sets = models.BooleanField(default=False)
    smooth_outlines = models.BooleanField(default=False)
    # Practice, double reads and sittings are counted in screens.
    practice_count = models.PositiveSmallIntegerField(default=0)
    # After each practice rating, the reader sees the coordinator's.
    practice_feedback = models.BooleanField(default=False)
    # How many of its case set's readers get each screen; 0 for all of them.
    readers_per_screen = models.PositiveSmallIntegerField(default=0)
    # The most that launch may ask of one reader, at `seconds_per_rating`; 0 for no limit.
    budget_hours = models.FloatField(default=0)
    seconds_per_rating = models.PositiveSmallIntegerField(default=30)
    repeat_count = models.PositiveSmallIntegerField(default=0)
    # How many of the readers who may double-read are drawn to do so; 0 for all of them.
    repeat_readers = models.PositiveSmallIntegerField(default=0)
    washout_hours = models.PositiveIntegerField(default=24 * 7)
    # Screens in one sitting; 0 for no limit.
    sitting_length = models.PositiveSmallIntegerField(default=0)
    # Any of axial, coronal and sagittal.
    planes = models.JSONField(default=axial_only)
    # Names of the sequences on screen, in order; empty for each case's first image alone.
    sequences = models.JSONField(default=list, blank=True)
    # The CT window that cases open in, a key of stacks.CT_WINDOWS; empty to choose it by the image.
    window = models.CharField(max_length=20, blank=True)
    show_uncertainty = models.BooleanField(default=False)
    allow_revision = models.BooleanField(default=True)
    require_all_slices = models.BooleanField(default=False)
    # When a reader corrects an outline after rating it. "Below" is worse than `correct_below`.
    correcting = models.CharField(max_length=10, choices=Correcting, default=Correcting.NEVER)
    correct_below = models.SmallIntegerField(null=True, blank=True)
    # The share of their cases that each reader also outlines from scratch.
    scratch_percent = models.PositiveSmallIntegerField(default=0)
    # The share of acceptable ratings that a source may lose against the reference.
    noninferiority_margin = models.FloatField(default=0.1)

    def __str__(self) -> str:
        return f"Protocol of {self.study}"

    @property
    def uses_editor(self) -> bool:
        return self.correcting != self.Correcting.NEVER or bool(self.scratch_percent)


class Question(models.Model):
    """Position 0 is the study's main question: its scale, or the preference of a comparison."""

    class Kind(models.TextChoices):
        SCALE = "scale"
        # Options: -1 the left side is better, 0 a tie, 1 the right side.
        PREFERENCE = "preference"
        CHOICE = "choice"
        TAGS = "tags"
        CONFIDENCE = "confidence"
        # Options: 0 drawn by a person, 1 by a model.
        ORIGIN = "origin"
        TEXT = "text"
        NUMBER = "number"

    study = models.ForeignKey(Study, models.CASCADE, related_name="questions")
    position = models.PositiveSmallIntegerField()
    kind = models.CharField(max_length=20, choices=Kind)
    prompt = models.CharField(max_length=300)
    required = models.BooleanField(default=True)
    # Asked once for a structure set, rather than for each structure.
    per_screen = models.BooleanField(default=False)
    # The range of a number.
    minimum = models.FloatField(null=True, blank=True)
    maximum = models.FloatField(null=True, blank=True)
    higher_is_better = models.BooleanField(default=True)
    # The worst value on a scale that still counts as acceptable.
    acceptable_from = models.SmallIntegerField(null=True, blank=True)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["study", "position"], name="one_question")]

    def __str__(self) -> str:
        return self.prompt

    @property
    def range_in_words(self) -> str:
        bounds = (("from", self.minimum), ("up to", self.maximum))
        return " ".join(["a number", *(f"{word} {at:g}" for word, at in bounds if at is not None)])


class Option(models.Model):
    question = models.ForeignKey(Question, models.CASCADE, related_name="options")
    value = models.SmallIntegerField()
    label = models.CharField(max_length=200)

    class Meta:
        ordering = ["value"]
        constraints = [models.UniqueConstraint(fields=["question", "value"], name="one_option")]

    def __str__(self) -> str:
        return self.label
