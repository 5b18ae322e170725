from django.db import models


class Revocation(models.Model):
    """A revoked link or a withdrawal whose own row is gone, as with a deleted study.

    A backup may bring that row back, and the restore then applies this to it.
    """

    # A link's digest, or a keyed digest that stands for a patient or a reader of one study.
    key = models.CharField(max_length=64, primary_key=True)
    revoked_at = models.DateTimeField()
    # The patient was erased, or the reader's ratings were excluded.
    with_data = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.key
