"""Taking segmentations out of a study."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from studyapp.errors import Conflict
from studyapp.models import Export, Study
from studyapp.queries.access import Permission
from studyapp.queries.importing.cases import segmentations_of
from studyapp.services.importing import exports
from studyapp.web.form_pages import posted
from studyapp.web.importing.forms import FilesForm
from studyapp.web.views import StudyRequest, refusals_on, study_view

RECENT = 10
DICOM_FORMATS = {
    Export.Format.SEG: "SEG, for a PACS or a viewer",
    Export.Format.RTSTRUCT: "RTSTRUCT, for a planning system",
}


def _sources_field(study: Study) -> forms.Field:
    sources = study.sources.all()
    return forms.ModelMultipleChoiceField(
        sources, initial=sources, required=sources.exists(), widget=forms.CheckboxSelectMultiple
    )


class NiftiForm(forms.Form):
    def __init__(self, data: Any, study: Study) -> None:
        super().__init__(data)
        self.fields["sources"] = _sources_field(study)
        self.fields["with_images"] = forms.BooleanField(
            label="Include the images",
            required=False,
            help_text="Then it imports as the same study, with its reference and tolerances.",
        )


@study_view(Permission.CURATE)
def index(request: StudyRequest, study: Study) -> HttpResponse:
    form = NiftiForm(posted(request), study)
    if form.is_valid():
        with refusals_on(form):
            exports.start_export(study, Export.Format.NIFTI, **form.cleaned_data, by=request.user)
            return redirect("export-segmentations", study.pk)
    context = {
        "study": study,
        "form": form,
        "exports": study.exports.select_related("job")[:RECENT],
        "has_dicom": study.cases.filter(from_dicom=True).exists(),
    }
    return render(request, "importing/export.html", context)


@study_view(Permission.CURATE)
def seg(request: StudyRequest, study: Study) -> HttpResponse:
    form = FilesForm(posted(request), study)
    form.fields["sources"] = _sources_field(study)
    form.fields["format"] = forms.ChoiceField(
        choices=DICOM_FORMATS, initial=Export.Format.SEG, widget=forms.RadioSelect
    )
    if form.is_valid():
        with refusals_on(form):
            exports.start_export(
                study,
                form.cleaned_data["format"],
                sources=form.cleaned_data["sources"],
                originals=form.files_given(),
                by=request.user,
            )
            return redirect("export-segmentations", study.pk)
    return render(request, "importing/export_seg.html", {"study": study, "form": form})


@study_view(Permission.INSPECT)
def download(request: StudyRequest, study: Study, export_id: int) -> HttpResponseBase:
    try:
        return exports.download_export(
            get_object_or_404(study.exports, pk=export_id), by=request.user
        )
    except Conflict as error:
        messages.error(request, str(error))
        return redirect("export-segmentations", study.pk)


@study_view(Permission.INSPECT)
def segmentation(request: StudyRequest, study: Study, segmentation_id: int) -> HttpResponseBase:
    row = get_object_or_404(segmentations_of(study), pk=segmentation_id)
    return exports.download_segmentation(row, by=request.user)
