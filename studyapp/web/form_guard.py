"""A form that is sent twice, by a double click or a reload, is carried out once.

Django masks the CSRF token afresh for every page, so the same token with the same address and
values is the same form sent again. No template has to take part.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.utils.crypto import salted_hmac

from studyapp.models import AuditEvent
from studyapp.web.views import previous_page

# A tab may be reloaded long after its form was sent.
REMEMBER_SECONDS = 30 * 24 * 3600
WAIT_SECONDS = 30
_UNFINISHED = "unfinished"
_REPEATED = "This form had already been sent, so nothing was done a second time."
_STILL_WORKING = (
    "This form had already been sent, and the site has not finished with it. "
    "Check whether it has taken effect before you fill it in again."
)


@dataclass(frozen=True)
class _Claim:
    key: str
    # The id of the latest audit event before the view ran.
    last_event: int


class RepeatedFormMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        if claim := getattr(request, "form_claim", None):
            if destination := _destination(request, response, claim):
                cache.set(claim.key, destination, REMEMBER_SECONDS)
            else:
                cache.delete(claim.key)
        return response

    def process_view(
        self, request: HttpRequest, view: Callable[..., Any], *_: Any
    ) -> HttpResponseBase | None:
        if not _is_form(request, view):
            return None
        key, deadline = _key(request), time.monotonic() + WAIT_SECONDS
        # A browser shows the reply to its last request, so a repeat waits for the first to end.
        while True:
            outcome = cache.get(key)
            if outcome is None and cache.add(key, _UNFINISHED, REMEMBER_SECONDS):
                last_event = AuditEvent.objects.values_list("id", flat=True).first() or 0
                request.form_claim = _Claim(key, last_event)  # type: ignore[attr-defined]
                return None
            if outcome not in (None, _UNFINISHED):
                return _turn_away(request, outcome, _REPEATED)
            if time.monotonic() > deadline:
                return _turn_away(request, previous_page(request) or "/", _STILL_WORKING)
            time.sleep(0.1)


def _is_form(request: HttpRequest, view: Callable[..., Any]) -> bool:
    """The REST API, which takes the readers' saves too, is exempt. So is signing in."""
    if request.method != "POST" or getattr(view, "csrf_exempt", False):
        return False
    # The cookie's own value is the same on every page, so it tells no form from another.
    unmasked = ("", request.COOKIES.get(settings.CSRF_COOKIE_NAME))
    token = request.POST.get("csrfmiddlewaretoken", "")
    return token not in unmasked and request.user.is_authenticated


def _key(request: HttpRequest) -> str:
    files = [(field, file.name, file.size) for field, own in request.FILES.lists() for file in own]
    sent = repr((request.user.pk, request.get_full_path(), sorted(request.POST.lists()), files))
    # Keyed, since a form may hold a password.
    return "form:" + salted_hmac(__name__, sent, algorithm="sha256").hexdigest()


def _destination(request: HttpRequest, response: HttpResponseBase, claim: _Claim) -> str | None:
    """Where a repeat is led. None if it may run again: a download, a count, or a refusal."""
    if location := response.get("Location") or response.get("HX-Redirect"):
        return location
    if response.get("Content-Disposition", "").startswith("attachment"):
        return None
    # A page that shows a new token or link, as against one that shows what is wrong with the form.
    acted = AuditEvent.objects.filter(pk__gt=claim.last_event, user=request.user.pk).exists()
    return (previous_page(request) or request.get_full_path()) if acted else None


def _turn_away(request: HttpRequest, destination: str, message: str) -> HttpResponse:
    messages.info(request, message)
    if "HX-Request" in request.headers:
        return HttpResponse(headers={"HX-Redirect": destination})
    return redirect(destination)
