"""A user's studies, and the start of a new one."""

from itertools import chain, count

from django import forms
from django.core.exceptions import PermissionDenied
from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils import timezone
from django.utils.formats import date_format
from django.views.decorators.cache import never_cache

from studyapp.models import Study
from studyapp.presets import PRESETS
from studyapp.queries.access import Role, studies_of
from studyapp.queries.running.progress import readings_left
from studyapp.services.studies.studies import create_study
from studyapp.web.form_pages import posted
from studyapp.web.views import SignedInRequest, page_of, refusals_on


class StudyForm(forms.Form):
    name = forms.CharField(
        max_length=200,
        help_text="Readers see it, so leave out the names of models.",
        widget=forms.TextInput({"autofocus": True}),
    )
    kind = forms.ChoiceField(
        label="Readers will",
        choices=Study.Kind.choices,
        initial=Study.Kind.RATING,
        widget=forms.RadioSelect,
    )
    preset = forms.ChoiceField(
        label="Start from",
        choices=[(key, preset.title) for key, preset in PRESETS.items()],
        initial="hoebel-2024",
        required=False,
        widget=forms.RadioSelect,
        help_text="The scale and every number can be changed until you launch.",
    )


@never_cache
def home(request: SignedInRequest) -> HttpResponse:
    mine = Prefetch("memberships", request.user.memberships.all(), to_attr="mine")
    page = page_of(request, studies_of(request.user).prefetch_related(mine))
    left = readings_left(request.user)
    unassigned = request.user.readers.filter(readings=None, withdrawn_at=None)
    waiting = set(
        unassigned.filter(study__state=Study.State.RUNNING).values_list("study", flat=True)
    )
    rows = [
        {
            "study": study,
            "roles": [membership.role for membership in study.mine],
            "overview": any(membership.role != Role.READER for membership in study.mine),
            "left": left.get(study.pk, 0),
            "unassigned": study.pk in waiting,
        }
        for study in page
    ]
    return render(request, "studies/home.html", {"page": page, "rows": rows})


def new_study(request: SignedInRequest) -> HttpResponse:
    _require_creator(request)
    form = StudyForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            return redirect("study", create_study(**form.cleaned_data, by=request.user).pk)
    return render(request, "studies/new.html", {"form": form})


def compare_contours(request: SignedInRequest) -> HttpResponse:
    """A scorecard needs no protocol, so this asks nothing and leads straight to the files."""
    _require_creator(request)
    if request.method != "POST":
        return redirect("home")
    taken = set(studies_of(request.user).values_list("name", flat=True))
    first = f"Contour comparison, {date_format(timezone.localdate(), 'j F Y')}"
    names = chain([first], (f"{first} ({number})" for number in count(2)))
    study = create_study(next(name for name in names if name not in taken), by=request.user)
    return redirect("import", study.pk)


def _require_creator(request: SignedInRequest) -> None:
    if not request.user.can_create_studies:
        raise PermissionDenied("Your account may not create studies. Ask the site's operator.")


urlpatterns = [
    path("", home, name="home"),
    path("studies/new/", new_study, name="study-new"),
    path("studies/compare/", compare_contours, name="study-compare"),
]
