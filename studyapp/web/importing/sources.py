"""The reference, each source's kind, each structure's settings, and making a consensus."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from segmentation.manifest import MAX_NAME_LENGTH
from segmentation.stacks import CT_WINDOWS
from studyapp.errors import Refused
from studyapp.models import Source, Structure, Study
from studyapp.queries.access import Permission
from studyapp.queries.importing import cases, scores
from studyapp.services.importing import removals, renames, sources
from studyapp.services.importing.structures import MAX_TOLERANCE_MM, SETTINGS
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
        named: list[Source | Structure] = [*self.sources, *self.structures]
        for row in named:
            self.fields[_name_key(row)] = forms.CharField(
                initial=row.name,
                required=False,
                max_length=MAX_NAME_LENGTH,
                widget=forms.TextInput({"aria-label": f"Name of {row._meta.model_name} {row}"}),
            )
        for source in self.sources:
            self.fields[f"kind-{source.pk}"] = forms.ChoiceField(
                choices=Source.Kind.choices,
                initial=source.kind,
                disabled=bool(source.provenance),
                widget=forms.Select({"aria-label": f"Kind of {source}"}),
            )
        for structure in self.structures:
            for setting, field in _setting_fields(structure).items():
                field.initial = getattr(structure, setting)
                self.fields[_setting_key(setting, structure)] = field

    def settings(self, structure: Structure) -> dict[str, Any]:
        """A row that the page did not show in full changes only its tolerance."""
        shown = SETTINGS if _setting_key("colour", structure) in self.data else ["tolerance_mm"]
        return {key: self.cleaned_data[_setting_key(key, structure)] for key in shown}

    def new_name(self, row: Source | Structure) -> str:
        """One that the page did not show, as when it is out of date, stays as it is."""
        return self.cleaned_data[_name_key(row)] if _name_key(row) in self.data else row.name


def _setting_fields(structure: Structure) -> dict[str, forms.Field]:
    windows = [("", "To suit each image"), *((name, name.capitalize()) for name in CT_WINDOWS)]
    slices = f"Score {structure} on the reference's slices only"
    return {
        "colour": forms.CharField(
            required=False, widget=forms.ColorInput({"aria-label": f"Colour of {structure}"})
        ),
        "window": forms.ChoiceField(
            choices=windows,
            required=False,
            widget=forms.Select({"aria-label": f"CT window of {structure}"}),
        ),
        "tolerance_mm": forms.FloatField(
            min_value=0,
            max_value=MAX_TOLERANCE_MM,
            widget=forms.NumberInput({"aria-label": f"Tolerance of {structure} in mm"}),
        ),
        "reference_slices_only": forms.BooleanField(
            required=False, widget=forms.CheckboxInput({"aria-label": slices})
        ),
    }


def _setting_key(setting: str, structure: Structure) -> str:
    return f"{setting.removesuffix('_mm')}-{structure.pk}"


def _name_key(row: Source | Structure) -> str:
    return f"name-{row._meta.model_name}-{row.pk}"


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
    def __init__(self, data: Any, name: str, rows: QuerySet[Any]) -> None:
        super().__init__(data)
        self.name = name
        self.fields[name] = forms.ModelChoiceField(rows, label=f"{name.capitalize()} to remove")

    def chosen(self) -> Any:
        if not self.is_valid():
            raise Refused(f"Choose the {self.name} to remove.")
        return self.cleaned_data[self.name]


@study_view(Permission.CURATE)
def index(request: StudyRequest, study: Study) -> HttpResponse:
    form = SourcesForm(posted(request), study)
    if form.is_valid():
        given = form.cleaned_data
        with refusals_on(form), transaction.atomic():
            sources.update_all(
                study,
                given["reference"],
                {source: given[f"kind-{source.pk}"] for source in form.sources},
                {one: form.settings(one) for one in form.structures},
                by=request.user,
            )
            for source in form.sources:
                renames.rename_source(source, form.new_name(source), by=request.user)
            for one in form.structures:
                renames.rename_structure(one, form.new_name(one), by=request.user)
            messages.success(request, "Saved.")
            return redirect("sources", study.pk)
    context = {
        "study": study,
        "form": form,
        "sources": [(one, form[_name_key(one)], form[f"kind-{one.pk}"]) for one in form.sources],
        "structures": [
            (one, form[_name_key(one)], [form[_setting_key(key, one)] for key in SETTINGS])
            for one in form.structures
        ],
        "source_removal": RemovalForm(None, "source", study.sources.all()),
        "structure_removal": RemovalForm(None, "structure", study.structures.all()),
        "without_reference": scores.without_reference(study),
        "measuring": scores.unfinished_measuring(study),
    }
    return render(request, "importing/sources.html", context)


@study_view(Permission.CURATE)
def consensus(request: StudyRequest, study: Study) -> HttpResponse:
    form = ConsensusForm(posted(request), study)
    if form.is_valid():
        with refusals_on(form):
            sources.add_consensus(study, **form.cleaned_data, by=request.user)
            return redirect("sources", study.pk)
    return render(request, "importing/consensus.html", {"study": study, "form": form})


@require_POST
@study_view(Permission.CURATE)
def remove_source(request: StudyRequest, study: Study) -> HttpResponse:
    source = RemovalForm(request.POST, "source", study.sources.all()).chosen()
    removals.remove_source(source, by=request.user)
    messages.success(request, f'"{source}" was removed.')
    return redirect("sources", study.pk)


@require_POST
@study_view(Permission.CURATE)
def remove_structure(request: StudyRequest, study: Study) -> HttpResponse:
    structure = RemovalForm(request.POST, "structure", study.structures.all()).chosen()
    removals.remove_structure(structure, by=request.user)
    messages.success(request, f'"{structure}" was removed.')
    return redirect("sources", study.pk)
