from django.db import models

from studyapp.models.accounts import User


class ApiToken(models.Model):
    """Lets a script act as its user. Only a digest is kept, so a backup holds no usable token."""

    user = models.ForeignKey(User, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name
