"""Signing in by a reader's link. The session lasts no longer than the link does."""

import json

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from studyapp.credentials import digest_of
from studyapp.queries.running.invitations import Ending, ending_of, invitation_by, why_not_opened
from studyapp.services.running.invitations import accept_invitation
from studyapp.web.middleware import Handler

# In the session: the digest of the link that opened it.
LINK = "invitation"


@login_not_required
@never_cache
def invitation(request: HttpRequest, secret: str) -> HttpResponse:
    """Only the button signs in: mail scanners and link previews open links, and press nothing."""
    found = invitation_by(digest_of(secret))
    ending = why_not_opened(found) if found else None
    if ending or not found:
        return render(request, "account/invitation_ended.html", {"ending": ending}, status=404)
    if request.method != "POST":
        return render(request, "running/invitation.html", {"reader": found.reader})
    accept_invitation(found)
    login(request, found.reader.user, settings.AUTHENTICATION_BACKENDS[0])
    request.session[LINK] = found.digest
    return redirect("read", found.reader.study_id)


def ended_links(get_response: Handler) -> Handler:
    """A session whose link has ended signs nobody in. It stays, so that each reply can say why."""

    def answer(request: HttpRequest) -> HttpResponse:
        if LINK not in request.session:
            return get_response(request)
        found = invitation_by(request.session[LINK])
        ending = ending_of(found) if found else Ending.DELETED
        if ending is None:
            return get_response(request)
        request.user = AnonymousUser()
        request.link_ending = ending  # type: ignore[attr-defined]  # for the sign-in page
        response = get_response(request)
        if response.status_code == 401:
            reason = {"detail": ending.label, "ended": ending.value}
            response.content = json.dumps(reason)
        return response

    return answer
