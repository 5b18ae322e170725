from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils.crypto import salted_hmac


class User(AbstractUser):
    """`is_staff` marks an operator, who manages accounts but has no role in anyone's study."""

    can_create_studies = models.BooleanField(default=False)
    # Sessions, API tokens and password links from before this moment no longer work.
    access_ended_at = models.DateTimeField(null=True, blank=True)
    # It was made for a reader's link, and that reader or their study is gone. The log may cite it.
    retired = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.get_full_name() or self.username

    def get_session_auth_hash(self) -> str:
        """Django ends every session that was opened under another value."""
        ended = self.access_ended_at and self.access_ended_at.timestamp()
        return salted_hmac("session", f"{self.password} {ended}", algorithm="sha256").hexdigest()
