"""What the pages that show the viewer share."""

from collections.abc import Callable
from functools import cache
from typing import Any

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import URLPattern, path

from segmentation.stacks import CT_WINDOWS
from studyapp.config.paths import ASSETS
from studyapp.errors import Refused
from studyapp.models import Stimulus, Study
from studyapp.queries.access import Permission
from studyapp.queries.reading.screens import Screen
from studyapp.queries.reports.ratings import counted_stimuli
from studyapp.web.views import StudyRequest, study_view

_PARTS: dict[str, Callable[[Screen, HttpRequest], bytes]] = {
    "opening": lambda screen, _: screen.opening(),
    "outlines": lambda screen, _: screen.outlines(),
    "slices": lambda screen, request: screen.slices(request.GET.getlist("at")),
}


def render_screen(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    return render(request, template, {"modules": _modules(), "ct_windows": CT_WINDOWS, **context})


def stimulus_in(study: Study, stimulus_id: int) -> Stimulus:
    stimuli = counted_stimuli(study)
    related = ["segmentation__case", "segmentation__structure", "other"]
    return get_object_or_404(stimuli.select_related(*related), pk=stimulus_id)


def pixel_paths(
    route: str, permission: Permission, screen_of: Callable[..., Screen]
) -> list[URLPattern]:
    """The addresses from which the viewer loads a screen.

    `screen_of` takes the study, and the route's other arguments by name.
    """

    @study_view(permission)
    def pixels(request: StudyRequest, study: Study, part: str, **named: Any) -> HttpResponse:
        screen = screen_of(study, **named)
        try:
            data = _PARTS[part](screen, request)
        except Refused as error:
            raise BadRequest(error) from error
        return HttpResponse(data, content_type="application/octet-stream")

    return [path(f"{route}{part}/", pixels, {"part": part}) for part in _PARTS]


@cache
def _modules() -> list[str]:
    """Those that the pages share. Each needless one would hold up the first image."""
    files = (ASSETS / "static/viewer").glob("*.js")
    entry_points = {"reading", "review", "support", "unsent"}
    return sorted(f"viewer/{file.name}" for file in files if file.stem not in entry_points)
