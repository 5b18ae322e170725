"""Changes to a launched study."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import path, reverse

from studyapp.errors import Refused
from studyapp.models import Study
from studyapp.queries.access import Permission
from studyapp.queries.running.routing import disputed_stimuli, flagged_stimuli
from studyapp.services.design.readers import NewReader
from studyapp.services.importing.erasure import erase_patient
from studyapp.services.running import withdrawals
from studyapp.services.running.routing import route_cases
from studyapp.web.design.reader_forms import NewReaderForm
from studyapp.web.form_pages import ReasonForm, form_page, offer, posted
from studyapp.web.views import StudyRequest, refusals_on, study_view
from studyapp.wording import counted


class WithdrawReaderForm(ReasonForm):
    exclude_ratings = forms.BooleanField(
        label="Leave their ratings out of all results",
        required=False,
        help_text="For a reader who withdraws consent. It is final, and the report says so.",
    )


class ReplacementForm(NewReaderForm, ReasonForm):
    pass


class WithdrawPatientForm(ReasonForm):
    patient = forms.CharField(help_text="As named on the Cases page.")
    erase = forms.BooleanField(
        label="Also erase their images and ratings",
        required=False,
        help_text="For a patient who withdraws consent, now or earlier. Backups, copies of this "
        "study and the weights of trained models are not changed.",
    )
    field_order = ["patient", "reason"]


class RouteForm(forms.Form):
    rule = forms.ChoiceField(label="Cases", widget=forms.RadioSelect)
    readers = forms.IntegerField(label="Extra readers for each", min_value=1, initial=2)


@study_view(Permission.MANAGE)
def withdraw_reader(request: StudyRequest, study: Study, reader_id: int) -> HttpResponse:
    reader = get_object_or_404(study.readers, pk=reader_id)
    form = WithdrawReaderForm(
        posted(request), initial={"exclude_ratings": bool(reader.withdrawn_at)}
    )
    if form.is_valid():
        with refusals_on(form):
            withdrawals.withdraw_reader(reader, **form.cleaned_data, by=request.user)
            messages.success(request, f"{reader.name} has been withdrawn.")
            return redirect("study", study.pk)
    return form_page(
        request,
        form,
        title=f"Withdraw {reader.name}",
        intro="Their remaining cases are cancelled and their links stop working. Their ratings so "
        "far still count, unless you leave them out.",
        button="Withdraw",
        back="readers",
        danger=True,
    )


@study_view(Permission.MANAGE)
def replace_reader(request: StudyRequest, study: Study, reader_id: int) -> HttpResponse:
    reader = get_object_or_404(study.readers, pk=reader_id)
    form = ReplacementForm(study, posted(request), initial={"specialty": reader.specialty})
    form.fields["name"].label = "Name of the new reader"
    del form.fields["double_reads"]
    if form.is_valid():
        with refusals_on(form):
            fields = dict(form.cleaned_data)
            reason = fields.pop("reason")
            new = withdrawals.replace_reader(
                reader, NewReader(**fields), reason=reason, by=request.user
            )
            messages.success(request, f"{reader.name} is replaced. Now invite {new.name}.")
            return redirect(reverse("invitations", args=[study.pk], query={"reader": new.pk}))
    intro = (
        "The new reader gets the same case sets and routed cases from the start, in an order of "
        "their own."
    )
    if not reader.withdrawn_at:
        intro = f"{reader.name} will be withdrawn, and their ratings so far still count. {intro}"
    return form_page(
        request,
        form,
        title=f"Replace {reader.name}",
        intro=intro,
        button="Replace",
        back="readers",
    )


@study_view(Permission.CURATE)
def withdraw_patient(request: StudyRequest, study: Study) -> HttpResponse:
    form = WithdrawPatientForm(posted(request), initial={"patient": request.GET.get("patient")})
    if form.is_valid():
        with refusals_on(form):
            name, reason = form.cleaned_data["patient"], form.cleaned_data["reason"]
            patient = study.patients.filter(name=name).first()
            if patient is None:
                raise Refused(f'This study has no patient "{name}".')
            if form.cleaned_data["erase"]:
                erase_patient(patient, reason=reason, by=request.user)
                messages.success(request, f"The images and ratings of {patient} have been erased.")
            else:
                withdrawals.withdraw_patient(patient, reason=reason, by=request.user)
                messages.success(request, f"{patient} has been withdrawn.")
            return redirect("study", study.pk)
    return form_page(
        request,
        form,
        title="Withdraw a patient",
        intro="No reader sees this patient's cases again, and their ratings leave all results. "
        "This cannot be undone.",
        button="Withdraw",
        back="study",
        danger=True,
    )


@study_view(Permission.CURATE)
def route(request: StudyRequest, study: Study) -> HttpResponse:
    flagged, disputed = flagged_stimuli(study).count(), disputed_stimuli(study).count()
    rating = study.kind == Study.Kind.RATING
    dispute = "disagree clearly" if rating else "prefer opposite sources"
    rules = {
        "flagged": f"Those that the model flagged as uncertain ({flagged:,})",
        "disputed": f"Those on which readers {dispute} ({disputed:,} so far)",
    }
    form = RouteForm(posted(request), initial={"rule": "flagged" if flagged else "disputed"})
    offer(form, "rule", rules, label=rules.__getitem__)
    if form.is_valid():
        with refusals_on(form):
            result = route_cases(study, **form.cleaned_data, by=request.user)
            messages.success(
                request,
                f"Added {counted(result.readings, 'extra reading')}. Readers who had finished "
                "will not know until you remind them.",
            )
            if result.shortfall:
                messages.warning(
                    request, f"{result.shortfall} Add a reader with no case set, and route again."
                )
            return redirect("study", study.pk)
    return form_page(
        request,
        form,
        title="Route cases to more readers",
        intro="Each case goes to readers who do not have it yet, mixed with as many other cases, "
        "so that they cannot tell which are hard. These readings stay out of the primary "
        "agreement figures, which they would bias.",
        button="Route",
        back="study",
    )


ROOT = "studies/<int:study_id>/"
urlpatterns = [
    path(f"{ROOT}readers/<int:reader_id>/withdraw/", withdraw_reader, name="reader-withdraw"),
    path(f"{ROOT}readers/<int:reader_id>/replace/", replace_reader, name="reader-replace"),
    path(f"{ROOT}withdraw-patient/", withdraw_patient, name="withdraw-patient"),
    path(f"{ROOT}route/", route, name="route"),
]
