"""The page on which a coordinator grades the practice cases."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import path

from studyapp.models import Stimulus, Study
from studyapp.queries.access import Permission
from studyapp.queries.reading.preview import previewed_screens, previewed_sides
from studyapp.services.design.practice import PracticeGrade, grade_practice
from studyapp.web.form_pages import posted
from studyapp.web.views import StudyRequest, page_of, refusals_on, study_view

# Django takes 1,000 fields in a request, and a screen may hold 200 structures.
_STRUCTURES_A_PAGE = 400


class GradesForm(forms.Form):
    """A comparison's grades are about left and right as the preview shows them."""

    def __init__(self, study: Study, screens: list[tuple[int, ...]], data: QueryDict | None):
        super().__init__(data)
        options = study.questions.get(position=0).options.all()
        paired = study.kind == Study.Kind.COMPARISON
        choices = [(o.value, o.label if paired else f"{o.value} · {o.label}") for o in options]
        firsts = Stimulus.objects.select_related("segmentation").in_bulk([s[0] for s in screens])
        self._screens = [previewed_sides(study, firsts[screen[0]]) for screen in screens]
        self._signs = {
            stimulus: -1 if paired and swapped else 1
            for screen in self._screens
            for stimulus, swapped in screen
        }
        for stimulus, sign in self._signs.items():
            name, grade = stimulus.segmentation.structure.name, stimulus.practice_grade
            self.fields[f"grade-{stimulus.pk}"] = forms.TypedChoiceField(
                label=name,
                required=False,
                choices=[("", "No grade"), *choices],
                coerce=int,
                empty_value=None,
                initial=None if grade is None else sign * grade,
            )
            self.fields[f"note-{stimulus.pk}"] = forms.CharField(
                required=False,
                max_length=500,
                initial=stimulus.practice_note,
                widget=forms.TextInput({"aria-label": f"Note on {name}"}),
            )

    def screens(self) -> list[list[tuple[forms.BoundField, forms.BoundField]]]:
        return [
            [(self[f"grade-{each.pk}"], self[f"note-{each.pk}"]) for each, _ in screen]
            for screen in self._screens
        ]

    def grades(self) -> dict[int, PracticeGrade]:
        return {
            each.pk: PracticeGrade(grade and sign * grade, self.cleaned_data[f"note-{each.pk}"])
            for each, sign in self._signs.items()
            for grade in [self.cleaned_data[f"grade-{each.pk}"]]
        }


@study_view(Permission.CURATE)
def practice(request: StudyRequest, study: Study) -> HttpResponse:
    screens = previewed_screens(study, practice=True)
    page = page_of(request, screens, _STRUCTURES_A_PAGE // max(map(len, screens), default=1))
    form = GradesForm(study, list(page), posted(request))
    if form.is_valid():
        with refusals_on(form):
            grade_practice(study, form.grades(), by=request.user)
            messages.success(request, "Saved. Readers see each grade after giving their own.")
            if page.has_next():
                return redirect(f"{request.path}?page={page.next_page_number()}")
            return redirect("invitations", study.pk)
    return render(request, "design/practice.html", {"study": study, "form": form, "page": page})


urlpatterns = [path("studies/<int:study_id>/practice/", practice, name="practice")]
