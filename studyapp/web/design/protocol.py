"""The protocol, the scale and the further questions."""

from dataclasses import asdict

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse

from studyapp.models import Question, Study
from studyapp.presets import QUESTIONS, SCALE_TITLES, SCALES, RatingScale
from studyapp.queries.access import Permission
from studyapp.queries.reading.corrections import grades_to_correct
from studyapp.services.design import questions
from studyapp.services.design.protocols import update_protocol
from studyapp.web.design.protocol_forms import ProtocolForm, QuestionForm, ScaleForm
from studyapp.web.form_pages import confirmation_page, form_page, posted
from studyapp.web.studies.checklist import next_step
from studyapp.web.views import StudyRequest, refusals_on, study_view


@study_view(Permission.OVERVIEW)
def protocol(request: StudyRequest, study: Study) -> HttpResponse:
    main, *further = study.questions.prefetch_related("options")
    offered = {kind: question.title for kind, question in QUESTIONS.items()}
    if study.kind == Study.Kind.COMPARISON:
        del offered[Question.Kind.ORIGIN]
    context = {
        "study": study,
        "protocol": study.protocol,
        "washout_days": study.protocol.washout_hours / 24,
        "margin_percent": 100 * study.protocol.noninferiority_margin,
        "main": main,
        "grades": [(option, _acceptable(main, option.value)) for option in main.options.all()],
        "corrected_grades": grades_to_correct(study.protocol),
        "further": further,
        "offered": offered,
        "next_step": next_step(request.access, "protocol"),
        "editable": request.access.curate and study.state == Study.State.DRAFT,
    }
    return render(request, "design/protocol.html", context)


def _acceptable(scale: Question, value: int) -> bool:
    line = scale.acceptable_from
    return line is not None and (value >= line if scale.higher_is_better else value <= line)


@study_view(Permission.CURATE)
def edit(request: StudyRequest, study: Study) -> HttpResponse:
    form = ProtocolForm(study, posted(request))
    # The launch page proposes numbers that fit the case sets.
    proposed = [form[name].label for name in request.GET if name in form.fields]
    form.initial.update(request.GET.dict())
    if form.is_valid():
        with refusals_on(form):
            update_protocol(study, **form.settings(), by=request.user)
            return redirect("launch" if proposed else "protocol", study.pk)
    context = {"study": study, "form": form, "proposed": proposed}
    return render(request, "design/protocol_edit.html", context)


@study_view(Permission.CURATE)
def scale(request: StudyRequest, study: Study) -> HttpResponse:
    main = study.questions.get(position=0)
    options = list(main.options.all())
    current = RatingScale(
        [option.label for option in options],
        main.acceptable_from,
        main.higher_is_better,
        options[0].value,
        main.prompt,
    )
    initial = SCALES.get(request.GET.get("from", ""), current)
    form = ScaleForm(posted(request), initial=asdict(initial))
    if form.is_valid():
        with refusals_on(form):
            questions.set_scale(study, RatingScale(**form.cleaned_data), by=request.user)
            return redirect("protocol", study.pk)
    context = {"study": study, "form": form, "scales": SCALE_TITLES}
    return render(request, "design/scale.html", context)


@study_view(Permission.CURATE)
def add_question(request: StudyRequest, study: Study) -> HttpResponse:
    kind = request.GET.get("kind", Question.Kind.CHOICE)
    if kind not in QUESTIONS:
        raise Http404
    form = QuestionForm(posted(request), initial=asdict(QUESTIONS[kind]))
    if (study.kind, kind) == (Study.Kind.COMPARISON, Question.Kind.TAGS):
        form.initial["prompt"] = "What is wrong with the worse one?"
    if kind in questions.FIXED_OPTIONS:
        del form.fields["options"]
    if kind != Question.Kind.NUMBER:
        del form.fields["minimum"], form.fields["maximum"]
    if not study.protocol.structure_sets:
        del form.fields["per_screen"]
    if form.is_valid():
        with refusals_on(form):
            questions.add_question(study, kind, **form.cleaned_data, by=request.user)
            return redirect("protocol", study.pk)
    title = f"Add a question: {QUESTIONS[kind].title.lower()}"
    return form_page(request, form, title=title, button="Add", back="protocol")


@study_view(Permission.CURATE)
def remove_question(request: StudyRequest, study: Study, question_id: int) -> HttpResponse:
    question = get_object_or_404(study.questions, pk=question_id)
    if request.method == "POST":
        questions.remove_question(question, by=request.user)
        return redirect("protocol", study.pk)
    return confirmation_page(
        request,
        title="Remove this question",
        intro=f"Readers will not be asked “{question.prompt}”.",
        button="Remove",
        back=reverse("protocol", args=[study.pk]),
    )


ROOT = "studies/<int:study_id>/protocol/"
urlpatterns = [
    path(ROOT, protocol, name="protocol"),
    path(f"{ROOT}edit/", edit, name="protocol-edit"),
    path(f"{ROOT}scale/", scale, name="scale"),
    path(f"{ROOT}questions/new/", add_question, name="question-new"),
    path(f"{ROOT}questions/<int:question_id>/remove/", remove_question, name="question-remove"),
]
