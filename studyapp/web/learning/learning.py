"""Train models, compare them, and segment cases with them."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST, require_safe

from analysis.report.html import fragment
from segmentation.manifest import MAX_NAME_LENGTH
from segmentation.models import install
from segmentation.models.recipes import DEFAULT_MINUTES, DEVICES, FUSIONS, LOSSES, METHODS, RECIPES
from studyapp.models import Study
from studyapp.queries.access import Permission
from studyapp.queries.learning import learning as queries
from studyapp.queries.learning.outside import Outside
from studyapp.services.learning import learning, model_files, outside
from studyapp.web.form_pages import offer, posted
from studyapp.web.views import StudyRequest, page_of, refusals_on, study_view

MODELS_TO_A_PAGE = 20
# Enough for the generated lesions. Steps end it, so that a slow computer gets the same model.
DEMO_SETTINGS = {"steps": 120, "samples": 4}
_BECOMES_A_SOURCE = "Its segmentations become a source of this name."


def _acceptable_dice() -> forms.FloatField:
    return forms.FloatField(
        label="Acceptable Dice",
        required=False,
        help_text="Cases likely to be worse are flagged; 0.8 by default.",
    )


def _override(label: str, choices: dict[str, str]) -> forms.TypedChoiceField:
    options = [("", "As in the recipe"), *choices.items()]
    return forms.TypedChoiceField(label=label, choices=options, required=False, empty_value=None)


class TrainingForm(forms.Form):
    USUAL = ("name", "source", "structures", "sequences", "recipe", "minutes", "then_segment")

    name = forms.CharField(max_length=MAX_NAME_LENGTH, help_text=_BECOMES_A_SOURCE)
    source = forms.ChoiceField(label="Learn from", help_text="Whose outlines it should imitate.")
    structures = forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple)
    sequences = forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple)
    recipe = forms.ChoiceField(
        choices=[(name, f"{recipe.summary} ({name})") for name, recipe in RECIPES.items()],
        widget=forms.RadioSelect,
    )
    minutes = forms.FloatField(
        label="Minutes of training",
        help_text="Preparing the images and scoring the model are included.",
    )
    then_segment = forms.BooleanField(
        label="Then segment the cases of patients that it has not seen", required=False
    )
    method = _override("Method", METHODS)
    loss = _override("Loss", LOSSES)
    fusion = _override("Fuse the samples by", FUSIONS)
    samples = forms.IntegerField(label="Dropout samples", required=False)
    members = forms.IntegerField(label="Networks in an ensemble", required=False)
    acceptable_dice = _acceptable_dice()
    brain_mask = forms.ChoiceField(required=False, help_text="A structure that outlines the brain.")
    steps = forms.IntegerField(label="Stop early after this many steps", required=False)
    seed = forms.IntegerField()
    device = forms.ChoiceField(label="Train and segment on", choices=list(DEVICES.items()))

    def __init__(self, study: Study, data: Any) -> None:
        sequences = queries.sequences_in(study)
        structures = [structure.name for structure in study.structures.all()]
        initial = {
            "name": f"U-Net {study.trained_models.count() + 1}",
            "source": study.reference.name if study.reference else None,
            "structures": structures,
            "sequences": sequences,
            "recipe": "default",
            "minutes": round(DEFAULT_MINUTES),
            "then_segment": True,
            "seed": 0,
        }
        super().__init__(data, initial=initial | (DEMO_SETTINGS if study.synthetic else {}))
        offer(self, "source", [source.name for source in study.sources.all()])
        offer(self, "structures", structures)
        offer(self, "sequences", sequences)
        offer(self, "brain_mask", structures, "None")


class OutsideForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME_LENGTH, help_text=_BECOMES_A_SOURCE)
    samples = forms.MultipleChoiceField(
        label="Folds or samples", widget=forms.CheckboxSelectMultiple
    )
    acceptable_dice = _acceptable_dice()

    def __init__(self, study: Study, data: Any) -> None:
        super().__init__(data)
        offer(self, "samples", [one.name for one in study.sources.all() if one != study.reference])


@require_safe
@study_view(Permission.CURATE)
def model_list(request: StudyRequest, study: Study) -> HttpResponse:
    page = page_of(request, queries.models_of(study), MODELS_TO_A_PAGE)
    scores = queries.scores_of(study, list(page))
    context = {
        "study": study,
        "page": page,
        "rows": [(model, scores.get(model.pk)) for model in page],
        "trained": list(scores),
        "has_outlines": study.structures.exists(),
        # With a broker, the workers are other installations.
        "install_hint": "" if settings.BROKER_URL or install.installed() else install.INSTALL_HINT,
    }
    return render(request, "learning/list.html", context)


@study_view(Permission.CURATE)
def train(request: StudyRequest, study: Study) -> HttpResponse:
    form = TrainingForm(study, posted(request))
    if form.is_valid():
        with refusals_on(form):
            name = form.cleaned_data.pop("name")
            training = queries.Training(**form.cleaned_data)
            model = learning.start_training(study, name, training, by=request.user)
            return redirect("model", study.pk, model.pk)
    return render(request, "learning/train.html", {"study": study, "form": form})


@study_view(Permission.CURATE)
def add_outside(request: StudyRequest, study: Study) -> HttpResponse:
    form = OutsideForm(study, posted(request))
    if form.is_valid():
        with refusals_on(form):
            name = form.cleaned_data.pop("name")
            model = outside.combine_sources(
                study, name, Outside(**form.cleaned_data), by=request.user
            )
            return redirect("model", study.pk, model.pk)
    return render(request, "learning/outside.html", {"study": study, "form": form})


@require_POST
@study_view(Permission.CURATE)
def assess(request: StudyRequest, study: Study, model_id: int) -> HttpResponse:
    outside.start_assessing(queries.model_in(study, model_id), by=request.user)
    return redirect("model", study.pk, model_id)


@require_safe
@study_view(Permission.CURATE)
def model_page(request: StudyRequest, study: Study, model_id: int) -> HttpResponse:
    model = queries.model_in(study, model_id)
    context: dict[str, Any] = {"study": study, "model": model}
    if model.trained:
        context["scores"] = queries.scores_of(study, [model])[model.pk]
    if model.key:
        context["pending"] = queries.pending_cases(model)
        context["warnings"] = model_files.warnings_of(model)
    return render(request, "learning/model.html", context)


@require_POST
@study_view(Permission.CURATE)
def segment(request: StudyRequest, study: Study, model_id: int) -> HttpResponse:
    model = queries.model_in(study, model_id)
    learning.start_segmenting(model, include_seen="include_seen" in request.POST, by=request.user)
    return redirect("model", study.pk, model.pk)


@require_POST
@study_view(Permission.CURATE)
def remove(request: StudyRequest, study: Study, model_id: int) -> HttpResponse:
    model = queries.model_in(study, model_id)
    learning.remove_model(model, by=request.user)
    messages.success(request, f'The model "{model.name}" was removed.')
    return redirect("models", study.pk)


@require_POST
@study_view(Permission.CURATE)
def download(request: StudyRequest, study: Study, model_id: int) -> HttpResponse:
    archive = learning.export_model(queries.model_in(study, model_id), by=request.user)
    disposition = content_disposition_header(True, f"model-{model_id}.zip")
    return HttpResponse(archive, "application/zip", headers={"Content-Disposition": disposition})


@require_safe
@study_view(Permission.INSPECT)
def report(request: StudyRequest, study: Study) -> HttpResponse:
    """Of the models named by `?model=ID`, once or more."""
    wanted = request.GET.getlist("model")[:MODELS_TO_A_PAGE]
    trained = study.trained_models.exclude(evaluation="")
    ids = [pk for pk in trained.values_list("pk", flat=True) if str(pk) in wanted]
    if not ids:
        raise Http404
    content = fragment(queries.report_of(study, list(trained.filter(pk__in=ids))))
    return render(request, "learning/report.html", {"study": study, "content": content})


_MODELS = "studies/<int:study_id>/models/"
urlpatterns = [
    path(_MODELS, model_list, name="models"),
    path(f"{_MODELS}new/", train, name="model-train"),
    path(f"{_MODELS}outside/", add_outside, name="model-outside"),
    path(f"{_MODELS}<int:model_id>/assess/", assess, name="model-assess"),
    path(f"{_MODELS}report/", report, name="model-report"),
    path(f"{_MODELS}<int:model_id>/", model_page, name="model"),
    path(f"{_MODELS}<int:model_id>/segment/", segment, name="model-segment"),
    path(f"{_MODELS}<int:model_id>/download/", download, name="model-download"),
    path(f"{_MODELS}<int:model_id>/remove/", remove, name="model-remove"),
]
