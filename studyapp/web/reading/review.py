"""The screen on which a researcher opens a rated case."""

from django.http import Http404, HttpResponse
from django.urls import path

from segmentation.outlines import PLANE_AXES
from studyapp.models import Study
from studyapp.queries.access import Permission
from studyapp.queries.reading import review
from studyapp.queries.reading.blinded import sides_of
from studyapp.queries.reading.screens import Screen
from studyapp.queries.reports.pseudonyms import item_pseudonym
from studyapp.web.reading.screens import pixel_paths, render_screen, stimulus_in
from studyapp.web.views import StudyRequest, study_view

ROUTE = "studies/<int:study_id>/review/<int:stimulus_id>/"


def _reviewed(study: Study, stimulus_id: int) -> Screen:
    # A draft has no results to guard, so `Need.RESULTS` lets in members who are going to read.
    if study.state == Study.State.DRAFT:
        raise Http404
    return review.screen_of(study, stimulus_in(study, stimulus_id))


@study_view(Permission.RESULTS)
def review_page(request: StudyRequest, study: Study, stimulus_id: int) -> HttpResponse:
    stimulus = stimulus_in(study, stimulus_id)
    sides = sides_of(stimulus)
    drawn = _reviewed(study, stimulus_id)
    opinions = review.opinions_on(study, stimulus)
    all_planes = "all-planes" in request.GET
    settings = {
        "url": request.path,
        "planes": list(reversed(PLANE_AXES)) if all_planes else study.protocol.planes,
        "maps": any(drawn.maps),
        "smooth": study.protocol.smooth_outlines,
        "marks": [mark for opinion in opinions for mark in opinion.marks],
    }
    context = {
        "study": study,
        "item": item_pseudonym(stimulus.pk),
        "case_name": stimulus.segmentation.case.name if request.access.curate else "",
        "structure": stimulus.segmentation.structure.name,
        "paired": len(sides) > 1,
        "sources": [side.source.name for side in sides] if study.unblinded_at else [],
        "hides_sources": review.hides_sources(study),
        "has_reference": len(drawn.structures[0].masks[0]) > 1,
        "opinions": opinions,
        "all_planes": all_planes,
        "settings": settings,
        "opening_url": f"{request.path}opening/",
    }
    return render_screen(request, "reading/review.html", context)


urlpatterns = [
    path(ROUTE, review_page, name="review"),
    *pixel_paths(ROUTE, Permission.RESULTS, _reviewed),
]
