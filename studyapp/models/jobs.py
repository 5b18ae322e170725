import hashlib

from django.db import models

from studyapp.models.accounts import User
from studyapp.models.studies import Study


class Job(models.Model):
    """The record of a piece of background work. A broker only ever carries its id."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    class Queue(models.TextChoices):
        CPU = "cpu"
        GPU = "gpu"
        # Run by the command that made it, on files that no worker may be able to read.
        LOCAL = "local"

    ACTIVE = (State.QUEUED, State.RUNNING)

    study = models.ForeignKey(Study, models.CASCADE, null=True, blank=True, related_name="jobs")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="jobs")
    # Set on the parts into which a job splits itself. They last until that job ends.
    parent = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="parts")
    # The name of a module in studyapp.job_handlers, or "part".
    kind = models.CharField(max_length=40)
    queue = models.CharField(max_length=10, choices=Queue, default=Queue.CPU)
    parameters = models.JSONField(default=dict)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    # Rises with every claim, so that a worker can tell that the job is no longer its own.
    attempt = models.PositiveSmallIntegerField(default=0)
    # Attempts that ended without a word from their worker, since a user last started the job.
    interruptions = models.PositiveSmallIntegerField(default=0)
    worker = models.CharField(max_length=100, blank=True)
    lease_until = models.DateTimeField(null=True, blank=True)
    done = models.PositiveBigIntegerField(default=0)
    total = models.PositiveBigIntegerField(default=0)
    message = models.TextField(blank=True)
    result = models.JSONField(default=dict, blank=True)
    error = models.TextField(blank=True)
    # Whether the files that a broken attempt left behind have been looked for.
    cleared = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.kind} job {self.pk}"

    @property
    def active(self) -> bool:
        return self.state in self.ACTIVE

    @property
    def file_tag(self) -> str:
        """Marks the files that it writes. Another database's job of this number has another."""
        return hashlib.sha256(f"{self.pk} {self.created_at.timestamp()}".encode()).hexdigest()[:12]


class Worker(models.Model):
    """A worker's sign of life on one queue, so that a waiting job can say why it waits."""

    name = models.CharField(max_length=100)
    queue = models.CharField(max_length=10, choices=Job.Queue)
    seen_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "queue"], name="one_worker")]

    def __str__(self) -> str:
        return self.name
