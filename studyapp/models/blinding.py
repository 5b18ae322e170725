from django.db import models

from studyapp.models.panels import Reader


class BlindingException(models.Model):
    """Lets someone read who is no longer blind. It covers what they had seen when it was made."""

    reader = models.ForeignKey(Reader, models.CASCADE, related_name="exceptions")
    # Printed in the report's methods.
    reason = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Exception for {self.reader}"
