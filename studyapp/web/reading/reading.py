"""The reader's page, and the coordinator's preview of it."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import redirect
from django.urls import path, reverse
from django.views.decorators.cache import never_cache

from studyapp.models import Study
from studyapp.queries.access import Permission
from studyapp.queries.reading import blinded
from studyapp.queries.reading.preview import previewed_screen, previewed_screens
from studyapp.queries.reading.screens import Screen
from studyapp.web.reading.screens import pixel_paths, render_screen, stimulus_in
from studyapp.web.views import SignedInRequest, StudyRequest, study_view


@never_cache
def read(request: SignedInRequest, study_id: int) -> HttpResponse:
    reader = blinded.reader_in(study_id, request.user)
    return _page(
        request,
        blinded.protocol_of(reader.study),
        {**blinded.state_of(reader), "csrf": get_token(request)},
        readings_url=reverse("api-opening", args=["token"]).removesuffix("token/opening/"),
        state_url=reverse("api-sitting", args=[study_id]),
        exit_url=reverse("home"),
        preview=False,
    )


@study_view(Permission.CURATE)
def preview(request: StudyRequest, study: Study) -> HttpResponse:
    """The same page on a few of the cases. It has nowhere to send an answer."""
    state = blinded.preview_state(previewed_screens(study, practice="practice" in request.GET))
    if not state["readings"]:
        messages.info(request, "Make a case set first: the preview shows its cases.")
        return redirect("case-sets", study.pk)
    return _page(
        request,
        blinded.protocol_of(study),
        state,
        readings_url=request.path,
        exit_url=reverse("study", args=[study.pk]),
        preview=True,
    )


def _previewed(study: Study, stimulus_id: int) -> Screen:
    return previewed_screen(study, stimulus_in(study, stimulus_id))


def _page(
    request: HttpRequest, protocol: dict[str, Any], state: dict[str, Any], **settings: Any
) -> HttpResponse:
    first = next((each["screen"] for each in state["readings"] if not each["revision"]), None)
    context = {
        "protocol": protocol,
        "state": state,
        "settings": {**protocol["rules"], **settings},
        "opening_url": first and f"{settings['readings_url']}{first}/opening/",
        "marking": True,
    }
    return render_screen(request, "reading/read.html", context)


urlpatterns = [
    path("studies/<int:study_id>/read/", read, name="read"),
    path("studies/<int:study_id>/preview/", preview, name="preview"),
    *pixel_paths(
        "studies/<int:study_id>/preview/<int:stimulus_id>/", Permission.CURATE, _previewed
    ),
]
