"""The readers, and which sets they read."""

from django.contrib import messages
from django.forms.models import model_to_dict
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from studyapp.models import Study
from studyapp.queries.access import Permission
from studyapp.queries.design.balance import reader_groups
from studyapp.queries.design.readers import active_readers, needs_exception
from studyapp.queries.running.invitations import live_invitations
from studyapp.services.design import readers as service
from studyapp.services.design.assignments import assign, balance_readers
from studyapp.services.design.exceptions import make_exception
from studyapp.services.design.reader_tables import add_readers_from_table, reader_table
from studyapp.web.design.reader_forms import ExceptionForm, NewReaderForm, ReaderForm, TableForm
from studyapp.web.form_pages import ReasonForm, confirmation_page, form_page, posted
from studyapp.web.studies.checklist import next_step
from studyapp.web.views import StudyRequest, page_of, refusals_on, study_view
from studyapp.wording import counted, listed


@study_view(Permission.MANAGE)
def readers(request: StudyRequest, study: Study) -> HttpResponse:
    """The form stays beside the list, so that a panel is typed in without leaving the page."""
    own = {"name": str(request.user), "account": request.user.username}
    form = NewReaderForm(study, posted(request), initial=own if "myself" in request.GET else None)
    if form.is_valid():
        with refusals_on(form):
            service.add_readers(study, [service.NewReader(**form.cleaned_data)], by=request.user)
            return redirect(f"{request.path}?another")
    form.fields["name"].widget.attrs["autofocus"] = form.is_bound or "another" in request.GET
    context = {
        "study": study,
        "form": form,
        "page": page_of(request, study.readers.prefetch_related("case_sets", "exceptions")),
        "next_step": next_step(request.access, "readers"),
        "unassigned": active_readers(study).filter(case_sets=None, readings=None).exists(),
    }
    return render(request, "design/readers.html", context)


@study_view(Permission.MANAGE)
def upload(request: StudyRequest, study: Study) -> HttpResponse:
    form = TableForm(posted(request), request.FILES or None)
    if form.is_valid():
        with refusals_on(form):
            table = reader_table(form.cleaned_data["table"], form.cleaned_data["text"])
            added, unused = add_readers_from_table(study, table, by=request.user)
            messages.success(request, f"Added {counted(len(added), 'reader')}.")
            if unused:
                messages.warning(request, f"These columns were not used: {listed(unused)}.")
            for note in table.notes:
                messages.warning(request, note)
            return redirect("readers", study.pk)
    return form_page(request, form, title="Add several readers", button="Add", back="readers")


@study_view(Permission.MANAGE)
def edit(request: StudyRequest, study: Study, reader_id: int) -> HttpResponse:
    reader = get_object_or_404(study.readers, pk=reader_id)
    form = ReaderForm(posted(request), initial=model_to_dict(reader, list(service.EDITABLE)))
    if reader.readings.exists():
        del form.fields["double_reads"]
    if form.is_valid():
        with refusals_on(form):
            emailed = reader.emailed_at
            service.update_reader(reader, **form.cleaned_data, by=request.user)
            if emailed and not reader.emailed_at:
                messages.warning(
                    request,
                    f"No link that went to the old address works now. Invite {reader.name} again.",
                )
            return redirect("readers", study.pk)
    context = {
        "study": study,
        "reader": reader,
        "form": form,
        "invitation": live_invitations().filter(reader=reader).order_by("-expires_at").first(),
        "needs_exception": needs_exception(reader),
    }
    return render(request, "design/reader.html", context)


@study_view(Permission.MANAGE)
def exception(request: StudyRequest, study: Study, reader_id: int) -> HttpResponse:
    reader = get_object_or_404(study.readers, pk=reader_id)
    form = ExceptionForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            make_exception(reader, **form.cleaned_data, by=request.user)
            return redirect("reader", study.pk, reader.pk)
    return form_page(
        request,
        form,
        title=f"Let {reader.name} read by exception",
        intro="The report will say that this reader was not blind. That cannot be taken back.",
        button="Make the exception",
        back="readers",
    )


@study_view(Permission.MANAGE)
def remove(request: StudyRequest, study: Study, reader_id: int) -> HttpResponse:
    reader = get_object_or_404(study.readers, pk=reader_id)
    if request.method == "POST":
        service.remove_reader(reader, by=request.user)
        return redirect("readers", study.pk)
    return confirmation_page(
        request,
        title=f"Remove {reader.name}",
        intro="Their details and their case sets are forgotten. You can add them again.",
        button="Remove",
        back=reverse("reader", args=[study.pk, reader.pk]),
    )


@study_view(Permission.MANAGE)
def assignment(request: StudyRequest, study: Study) -> HttpResponse:
    sets = list(study.case_sets.all())
    page = page_of(request, active_readers(study).prefetch_related("case_sets"))
    form = ReasonForm(posted(request))
    if form.is_valid():
        # Only the readers who were on the form: another may have been added since.
        shown = request.POST.getlist("shown")
        chosen = {
            reader: [s for s in sets if str(s.pk) in request.POST.getlist(f"reader-{reader.pk}")]
            for reader in page
            if str(reader.pk) in shown
        }
        changed = assign(study, chosen, **form.cleaned_data, by=request.user)
        if changed and study.state == Study.State.RUNNING:
            messages.success(request, "Saved. Now tell the readers who have new cases.")
            query = {"reader": [reader.pk for reader in changed]}
            return redirect(reverse("invitations", args=[study.pk], query=query))
        messages.success(request, "Saved.")
        return redirect(request.get_full_path())
    groups = reader_groups(study)
    context = {
        "study": study,
        "form": form,
        "sets": sets,
        "page": page,
        "groups": groups if any(group.readers for group in groups) else [],
        "next_step": next_step(request.access, "assignment"),
    }
    return render(request, "design/assignment.html", context)


@study_view(Permission.MANAGE)
@require_POST
def balance(request: StudyRequest, study: Study) -> HttpResponse:
    balance_readers(study, by=request.user)
    # With one set there is no balance to look at.
    return redirect("assignment" if study.case_sets.count() > 1 else "launch", study.pk)


ROOT = "studies/<int:study_id>/readers/"
urlpatterns = [
    path(ROOT, readers, name="readers"),
    path(f"{ROOT}table/", upload, name="readers-upload"),
    path(f"{ROOT}assignment/", assignment, name="assignment"),
    path(f"{ROOT}assignment/balance/", balance, name="balance"),
    path(f"{ROOT}<int:reader_id>/", edit, name="reader"),
    path(f"{ROOT}<int:reader_id>/remove/", remove, name="reader-remove"),
    path(f"{ROOT}<int:reader_id>/exception/", exception, name="reader-exception"),
]
