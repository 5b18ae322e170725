"""Pausing, closing, reopening and unblinding."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path

from studyapp.models import Study
from studyapp.queries.access import Permission
from studyapp.queries.running.progress import reader_progress
from studyapp.services.studies.studies import (
    close_study,
    pause_study,
    reopen_study,
    resume_study,
    unblind_study,
)
from studyapp.web.form_pages import ReasonForm, form_page, posted
from studyapp.web.views import StudyRequest, refusals_on, study_view
from studyapp.wording import counted


class PauseForm(ReasonForm):
    note = forms.CharField(
        label="Message to readers",
        required=False,
        max_length=Study._meta.get_field("pause_note").max_length,
        widget=forms.Textarea({"rows": 3}),
        help_text="Such as when to come back. Name no case and no source.",
    )
    field_order = ["note", "reason"]


@study_view(Permission.MANAGE)
def pause(request: StudyRequest, study: Study) -> HttpResponse:
    form = PauseForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            pause_study(study, **form.cleaned_data, by=request.user)
            return redirect("study", study.pk)
    intro = (
        "Readers are told that the study is paused, and get no further case until you resume it. "
        "A rating that someone is giving now is still saved. The report lists this as an amendment."
    )
    return form_page(
        request, form, title="Pause this study", intro=intro, button="Pause", back="study"
    )


@study_view(Permission.MANAGE)
def resume(request: StudyRequest, study: Study) -> HttpResponse:
    form = ReasonForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            resume_study(study, **form.cleaned_data, by=request.user)
            messages.success(request, "The study is running again. You can tell the readers here.")
            return redirect("invitations", study.pk)
    intro = "Readers can go on where they stopped."
    return form_page(
        request, form, title="Resume this study", intro=intro, button="Resume", back="study"
    )


@study_view(Permission.MANAGE)
def close(request: StudyRequest, study: Study) -> HttpResponse:
    form = forms.Form(posted(request))
    if form.is_valid():
        with refusals_on(form):
            close_study(study, by=request.user)
            return redirect("study", study.pk)
    left = sum(each.total - each.done for each in reader_progress(study))
    state = f"Readers still have {counted(left, 'reading')} to do." if left else "Everyone is done."
    return form_page(
        request,
        form,
        title="Close this study",
        intro=f"{state} Once it is closed, no rating can be given or changed.",
        button="Close the study",
        back="study",
        danger=left > 0,
    )


@study_view(Permission.MANAGE)
def reopen(request: StudyRequest, study: Study) -> HttpResponse:
    form = ReasonForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            reopen_study(study, **form.cleaned_data, by=request.user)
            return redirect("study", study.pk)
    intro = "Readers can go on where they stopped. The report lists this as an amendment."
    return form_page(
        request, form, title="Reopen this study", intro=intro, button="Reopen", back="study"
    )


@study_view(Permission.CURATE)
def unblind(request: StudyRequest, study: Study) -> HttpResponse:
    form = ReasonForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            unblind_study(study, **form.cleaned_data, by=request.user)
            return redirect("report", study.pk)
    early = study.state == Study.State.RUNNING
    intro = "The report and the exports will show results by source. This cannot be undone."
    if early:
        intro += " The study is still running, so the report will list it as an amendment."
    return form_page(
        request,
        form,
        title="Unblind the sources",
        intro=intro,
        button="Unblind",
        back="study",
        danger=early,
    )


ROOT = "studies/<int:study_id>/"
urlpatterns = [
    path(f"{ROOT}pause/", pause, name="pause"),
    path(f"{ROOT}resume/", resume, name="resume"),
    path(f"{ROOT}close/", close, name="close"),
    path(f"{ROOT}reopen/", reopen, name="reopen"),
    path(f"{ROOT}unblind/", unblind, name="unblind"),
]
