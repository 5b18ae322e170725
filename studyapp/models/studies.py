import secrets

from django.db import models

from studyapp.models.accounts import User

MAX_SEED = 2**31 - 1


def new_seed() -> int:
    return secrets.randbelow(MAX_SEED + 1)


class Study(models.Model):
    class Kind(models.TextChoices):
        RATING = "rating", "Rate one segmentation at a time"
        COMPARISON = "comparison", "Compare two sources side by side"

    class State(models.TextChoices):
        DRAFT = "draft"
        RUNNING = "running"
        CLOSED = "closed"

    name = models.CharField(max_length=200)
    kind = models.CharField(max_length=20, choices=Kind, default=Kind.RATING)
    state = models.CharField(max_length=20, choices=State, default=State.DRAFT)
    seed = models.PositiveIntegerField(default=new_seed)
    # Images are generated and ratings simulated; every page and export says so.
    synthetic = models.BooleanField(default=False)
    reference = models.ForeignKey(
        "Source", models.SET_NULL, null=True, blank=True, related_name="+"
    )
    created_at = models.DateTimeField(auto_now_add=True)
    launched_at = models.DateTimeField(null=True, blank=True)
    # A paused study is still running: it hands out no case, but stores answers that are under way.
    paused_at = models.DateTimeField(null=True, blank=True)
    # What readers are told about the pause.
    pause_note = models.CharField(max_length=500, blank=True, default="")
    closed_at = models.DateTimeField(null=True, blank=True)
    unblinded_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return self.name


class Membership(models.Model):
    """One role of one user in one study. A user may hold several."""

    class Role(models.TextChoices):
        COORDINATOR = "coordinator"
        ANALYST = "analyst"
        READER = "reader"

    study = models.ForeignKey(Study, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    role = models.CharField(max_length=20, choices=Role)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["study", "user", "role"], name="one_membership")
        ]

    def __str__(self) -> str:
        return f"{self.user} ({self.role})"
