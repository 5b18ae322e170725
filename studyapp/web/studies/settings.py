"""A study's name and seed, its members, and copying and deleting it."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse

from studyapp.models import Study
from studyapp.queries.access import Permission, Role
from studyapp.services.studies import members
from studyapp.services.studies.copies import copy_study
from studyapp.services.studies.deletion import FilesLeft, delete_study
from studyapp.services.studies.studies import update_study
from studyapp.web.form_pages import confirmation_page, form_page, posted
from studyapp.web.views import StudyRequest, refusals_on, study_view
from studyapp.wording import counted


class DetailsForm(forms.Form):
    name = forms.CharField(max_length=200)
    seed = forms.IntegerField(
        help_text="The same seed and design give the same draws and orders. "
        "It is fixed once there is a case set."
    )


class RoleForm(forms.Form):
    role = forms.ChoiceField(
        choices=[
            (Role.ANALYST, "Analyst: sees progress, the protocol and results"),
            (Role.COORDINATOR, "Coordinator: can do everything that you can"),
        ],
        initial=Role.ANALYST,
        widget=forms.RadioSelect,
    )


class MemberForm(RoleForm):
    account = forms.CharField(
        label="Username or email", help_text="The site's operator makes accounts."
    )
    field_order = ["account", "role"]


class CopyForm(forms.Form):
    name = forms.CharField(label="Name of the copy", max_length=200)
    cases = forms.BooleanField(label="Copy the cases and case sets", required=False, initial=True)
    readers = forms.BooleanField(label="Copy the readers", required=False)


class DeleteForm(forms.Form):
    confirmation = forms.CharField(
        label="Type the study's name", widget=forms.TextInput({"autocomplete": "off"})
    )


@study_view(Permission.MANAGE)
def settings(request: StudyRequest, study: Study) -> HttpResponse:
    form = DetailsForm(posted(request), initial={"name": study.name, "seed": study.seed})
    form.fields["seed"].disabled = study.case_sets.exists()
    if not request.access.inspect:
        # With the seed, a coordinator who also reads could work out their own order.
        del form.fields["seed"]
    if form.is_valid():
        with refusals_on(form):
            update_study(study, **form.cleaned_data, by=request.user)
            messages.success(request, "Saved.")
            return redirect("study-settings", study.pk)
    memberships = study.memberships.exclude(role=Role.READER).select_related("user")
    context = {"study": study, "form": form, "memberships": memberships}
    return render(request, "studies/settings.html", context)


@study_view(Permission.CURATE)
def add_member(request: StudyRequest, study: Study) -> HttpResponse:
    form = MemberForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            members.add_member(study, **form.cleaned_data, by=request.user)
            return redirect("study-settings", study.pk)
    return form_page(request, form, title="Add a member", button="Add", back="study-settings")


@study_view(Permission.CURATE)
def change_role(request: StudyRequest, study: Study, membership_id: int) -> HttpResponse:
    membership = get_object_or_404(study.memberships, pk=membership_id)
    form = RoleForm(posted(request), initial={"role": membership.role})
    if form.is_valid():
        with refusals_on(form):
            changed = members.change_role(membership, **form.cleaned_data, by=request.user)
            messages.success(request, f"The role of {changed.user} is now {changed.role}.")
            return redirect("study" if changed.user == request.user else "study-settings", study.pk)
    title = f"Change the role of {membership.user}"
    return form_page(request, form, title=title, button="Save", back="study-settings")


@study_view(Permission.CURATE)
def remove_member(request: StudyRequest, study: Study, membership_id: int) -> HttpResponse:
    membership = get_object_or_404(study.memberships, pk=membership_id)
    own = membership.user == request.user
    if request.method == "POST":
        members.remove_member(membership, by=request.user)
        return redirect("home") if own else redirect("study-settings", study.pk)
    who = "You" if own else membership.user
    return confirmation_page(
        request,
        title=f"Remove {membership.user}",
        intro=f"{who} will lose the role of {membership.role} in this study at once. "
        "Only a coordinator can give it back.",
        button="Remove",
        back=reverse("study-settings", args=[study.pk]),
    )


@study_view(Permission.CURATE)
def copy(request: StudyRequest, study: Study) -> HttpResponse:
    form = CopyForm(posted(request), initial={"name": f"{study.name} (copy)"})
    if form.is_valid():
        with refusals_on(form):
            draft, _ = copy_study(study, **form.cleaned_data, by=request.user)
            return redirect("study", draft.pk)
    intro = (
        "The copy is a draft with the same protocol and a seed of its own. Ratings, members and "
        "trained models are not copied."
    )
    return form_page(
        request, form, title="Copy this study", intro=intro, button="Copy", back="study-settings"
    )


@study_view(Permission.CURATE)
def delete(request: StudyRequest, study: Study) -> HttpResponse:
    form = DeleteForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            try:
                delete_study(study, **form.cleaned_data, by=request.user)
            except FilesLeft as error:
                messages.error(request, str(error))
            else:
                messages.success(request, f"{study.name} has been deleted.")
            return redirect("home")
    intro = (
        f"This removes “{study.name}” for everyone: its {counted(study.cases.count(), 'case')} "
        "with their images, and every rating, model, report and audit entry. It cannot be undone."
    )
    return form_page(
        request,
        form,
        title="Delete this study",
        intro=intro,
        button="Delete for good",
        back="study-settings",
        danger=True,
    )


ROOT = "studies/<int:study_id>/settings/"
urlpatterns = [
    path(ROOT, settings, name="study-settings"),
    path(f"{ROOT}members/new/", add_member, name="member-new"),
    path(f"{ROOT}members/<int:membership_id>/remove/", remove_member, name="member-remove"),
    path(f"{ROOT}members/<int:membership_id>/role/", change_role, name="member-role"),
    path(f"{ROOT}copy/", copy, name="study-copy"),
    path(f"{ROOT}delete/", delete, name="study-delete"),
]
