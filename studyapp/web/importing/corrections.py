"""Importing corrections, and making a source of them."""

from collections import Counter
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from segmentation.manifest import MAX_NAME_LENGTH
from studyapp.models import Job, Study
from studyapp.queries.access import Permission
from studyapp.queries.importing.reader_outlines import ReaderOutline, reader_outlines
from studyapp.services.importing import corrections
from studyapp.web.form_pages import posted
from studyapp.web.importing.forms import FilesForm
from studyapp.web.views import StudyRequest, refusals_on, study_view


class SourceForm(forms.Form):
    def __init__(self, data: Any, study: Study, stored: list[ReaderOutline]) -> None:
        super().__init__(data)
        readers = sorted({one.reader for one in stored})
        corrected = {one.source_id for one in stored if one.source_id}
        self.fields = {
            "name": forms.CharField(initial="Corrected", max_length=MAX_NAME_LENGTH),
            "readers": forms.MultipleChoiceField(
                choices=[(name, name) for name in readers],
                initial=readers,
                widget=forms.CheckboxSelectMultiple,
            ),
            "original": forms.ModelChoiceField(
                study.sources.filter(pk__in=corrected),
                label="Corrections of",
                required=False,
                empty_label="Every source, and outlines from scratch",
            ),
            "as_reference": forms.BooleanField(label="Make it the reference", required=False),
        }


@study_view(Permission.CURATE)
def index(request: StudyRequest, study: Study) -> HttpResponse:
    stored = reader_outlines(study)
    form = SourceForm(posted(request), study, stored)
    if form.is_valid():
        with refusals_on(form):
            job = corrections.start_source(study, **form.cleaned_data, by=request.user)
            return redirect("job", job.pk)
    counts = Counter((one.reader, one.how) for one in stored)
    imports = study.jobs.filter(kind="corrections", state=Job.State.DONE, result__has_key="added")
    context = {
        "study": study,
        "form": form,
        "readers": [(*key, count) for key, count in sorted(counts.items())],
        "imported_readers": sorted(name for name, how in counts if how == "imported"),
        "running": study.state == Study.State.RUNNING,
        "last_import": imports.values_list("result", flat=True).first(),
    }
    return render(request, "importing/corrections.html", context)


@study_view(Permission.CURATE)
def start_import(request: StudyRequest, study: Study) -> HttpResponse:
    form = FilesForm(posted(request), study)
    if form.is_valid():
        with refusals_on(form):
            return redirect("job", corrections.start_import(form.files_given(), by=request.user).pk)
    return render(request, "importing/corrections_import.html", {"study": study, "form": form})


@require_POST
@study_view(Permission.CURATE)
def remove(request: StudyRequest, study: Study) -> HttpResponse:
    corrections.remove_imported(study, request.POST.get("reader", ""), by=request.user)
    messages.success(request, "That reader's imported corrections were removed.")
    return redirect("corrections", study.pk)
