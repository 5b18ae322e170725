"""The reference, each source's kind, each structure's tolerance, and making a consensus."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from segmentation.manifest import MAX_NAME_LENGTH
from studyapp.errors import Refused
from studyapp.models import Source, Study
from studyapp.queries import cases, scores
from studyapp.queries.access import Need
from studyapp.services import sources
from studyapp.services.cases import remove_source
from studyapp.web.form_pages import posted
from studyapp.web.views import StudyRequest, refusals_on, study_view


class SourcesForm(forms.Form):
    def __init__(self, data: Any, study: Study) -> None:
        super().__init__(data)
        self.sources = list(cases.sources_of(study))
        self.structures = list(cases.structures_of(study))
        self.fields["reference"] = forms.ModelChoiceField(
            study.sources.all(),
            initial=study.reference_id,
            required=False,
            empty_label="None",
            help_text="Every other source is measured against it.",
        )
        for source in self.sources:
            self.fields[f"kind-{source.pk}"] = forms.ChoiceField(
                choices=Source.Kind.choices,
                initial=source.kind,
                disabled=bool(source.provenance),
                widget=forms.Select({"aria-label": f"Kind of {source}"}),
            )
        for structure in self.structures:
            self.fields[f"tolerance-{structure.pk}"] = forms.FloatField(
                initial=structure.tolerance_mm,
                min_value=0,
                max_value=sources.MAX_TOLERANCE_MM,
                widget=forms.NumberInput({"aria-label": f"Tolerance of {structure} in mm"}),
            )


class ConsensusForm(forms.Form):
    def __init__(self, data: Any, study: Study) -> None:
        super().__init__(data)
        self.fields = {
            "sources": forms.ModelMultipleChoiceField(
                study.sources.exclude(pk__in=scores.fused_sources(study)),
                widget=forms.CheckboxSelectMultiple,
                help_text="A case gets a consensus where two or more of these outline a structure.",
            ),
            "method": forms.ChoiceField(
                choices=sources.CONSENSUS_METHODS.items(),
                help_text="STAPLE weighs each source by how well it agrees with the others. "
                "A majority needs more than half of the votes.",
            ),
            "name": forms.CharField(
                required=False, max_length=MAX_NAME_LENGTH, help_text="Optional."
            ),
            "as_reference": forms.BooleanField(
                label="Make it the reference", required=False, initial=True
            ),
        }


class RemovalForm(forms.Form):
    def __init__(self, data: Any, study: Study) -> None:
        super().__init__(data)
        self.fields["source"] = forms.ModelChoiceField(
            study.sources.all(), label="Source to remove"
        )


@study_view(Need.CURATE)
def index(request: StudyRequest, study: Study) -> HttpResponse:
    form = SourcesForm(posted(request), study)
    if form.is_valid():
        given = form.cleaned_data
        with refusals_on(form):
            sources.update_all(
                study,
                given["reference"],
                {source: given[f"kind-{source.pk}"] for source in form.sources},
                {one: given[f"tolerance-{one.pk}"] for one in form.structures},
                by=request.user,
            )
            messages.success(request, "Saved.")
            return redirect("sources", study.pk)
    context = {
        "study": study,
        "form": form,
        "sources": [(source, form[f"kind-{source.pk}"]) for source in form.sources],
        "structures": [(one, form[f"tolerance-{one.pk}"]) for one in form.structures],
        "removal": RemovalForm(None, study),
        "without_reference": scores.without_reference(study),
        "measuring": scores.unfinished_measuring(study),
    }
    return render(request, "importing/sources.html", context)


@study_view(Need.CURATE)
def consensus(request: StudyRequest, study: Study) -> HttpResponse:
    form = ConsensusForm(posted(request), study)
    if form.is_valid():
        with refusals_on(form):
            sources.add_consensus(study, **form.cleaned_data, by=request.user)
            return redirect("sources", study.pk)
    return render(request, "importing/consensus.html", {"study": study, "form": form})


@require_POST
@study_view(Need.CURATE)
def remove(request: StudyRequest, study: Study) -> HttpResponse:
    form = RemovalForm(request.POST, study)
    if not form.is_valid():
        raise Refused("Choose the source to remove.")
    remove_source(form.cleaned_data["source"], by=request.user)
    messages.success(request, f'"{form.cleaned_data["source"]}" was removed.')
    return redirect("sources", study.pk)
