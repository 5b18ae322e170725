"""The site's pages, for links that are printed, mailed or stored. Paths start at its root."""

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse


def site_url(request: HttpRequest) -> str:
    """What a link that leaves the site starts with. It has no slash at the end."""
    return str(settings.PUBLIC_URL or request.build_absolute_uri("/")).rstrip("/")


def first_run(secret: str) -> str:
    return reverse("first-run", args=[secret])


def choose_password(identity: str, secret: str) -> str:
    return reverse("choose-password", args=[identity, secret])


def invitation(secret: str) -> str:
    return reverse("invitation", args=[secret])


def reading_page(study_id: int) -> str:
    return reverse("read", args=[study_id])


def rated_items(study_id: int) -> str:
    return reverse("report-items", args=[study_id])


def import_page(study_id: int, import_id: int) -> str:
    # Spelt out, since `reverse` would make the import command load every view.
    return f"/studies/{study_id}/cases/import/{import_id}/"
