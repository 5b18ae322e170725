"""Making, sending and revoking links."""

from urllib.parse import urlsplit

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from studyapp.addresses import site_url
from studyapp.errors import Refused
from studyapp.models import EmailFailure, Study
from studyapp.queries.access import Permission
from studyapp.queries.design.readers import active_readers
from studyapp.queries.running.progress import ReaderProgress, progress_shown
from studyapp.services.running import invitations as service
from studyapp.services.running.mail import email_readers, sending_emails
from studyapp.web.form_pages import posted
from studyapp.web.views import StudyRequest, refusals_on, study_view
from studyapp.wording import listed


class InviteForm(forms.Form):
    days = forms.IntegerField(
        label="Days for which a link works", min_value=1, max_value=service.MAX_DAYS
    )


@study_view(Permission.MANAGE)
def invitations(request: StudyRequest, study: Study) -> HttpResponse:
    # Long enough for the first sitting, the washout and the repeats.
    days = min(service.DAYS + study.protocol.washout_hours // 24, service.MAX_DAYS)
    form = InviteForm(posted(request), initial={"days": days})
    if form.is_valid():
        with refusals_on(form):
            return _invite(request, study, form.cleaned_data["days"])
    rows = [each for each in progress_shown(request.access) if not each.reader.withdrawn_at]
    context = {
        "study": study,
        "form": form,
        "rows": rows,
        "ticked": _ticked(request, rows),
        "sending": sending_emails(study),
        "failures": _failures(rows),
        "mail": settings.MAIL_ENABLED,
    }
    return render(request, "running/invitations.html", context)


def _ticked(request: StudyRequest, rows: list[ReaderProgress]) -> set[int]:
    """Those who were asked for, or else everyone who has cases to rate now or lacks a link."""
    if named := request.POST.getlist("readers") or request.GET.getlist("reader"):
        return {each.reader.pk for each in rows if str(each.reader.pk) in named}
    return {each.reader.pk for each in rows if each.can_read or each.needs_link}


def _failures(rows: list[ReaderProgress]) -> list[dict[str, object]]:
    """One notice for all the emails that failed alike."""
    alike: dict[tuple[str, bool], list[EmailFailure]] = {}
    for failure in filter(None, (each.email_failure for each in rows)):
        alike.setdefault((failure.reason, bool(failure.retry_at)), []).append(failure)
    return [
        {
            "names": listed(each.reader.name for each in group),
            "first": group[0],
            "readers": [each.reader_id for each in group],
        }
        for group in alike.values()
    ]


def _invite(request: StudyRequest, study: Study, days: int) -> HttpResponse:
    ticked = request.POST.getlist("readers")
    readers = [reader for reader in active_readers(study) if str(reader.pk) in ticked]
    if not readers:
        raise Refused("Tick at least one reader.")
    site = site_url(request)
    if "email" not in request.POST:
        links = service.invite(study, readers, days=days, by=request.user)
        local = urlsplit(site).hostname in ("localhost", "127.0.0.1", "::1")
        context = {"study": study, "links": links, "site": site, "local": local}
        return render(request, "running/links.html", context)
    job = email_readers(study, readers, site_url=site, days=days, by=request.user)
    if skipped := [r.name for r in readers if r.pk not in job.parameters["readers"]]:
        messages.warning(
            request, f"No email goes to {listed(skipped)}: no address, or nothing to rate now."
        )
    if request.access.curate:
        return redirect("job", job.pk)
    # A job's page is closed to a coordinator who still has cases to rate.
    return redirect("invitations", study.pk)


@study_view(Permission.MANAGE)
def sending(request: StudyRequest, study: Study) -> HttpResponse:
    """Asked while emails are being sent, so that the page then shows how that went."""
    return HttpResponse(status=204, headers={} if sending_emails(study) else {"HX-Refresh": "true"})


@study_view(Permission.MANAGE)
@require_POST
def revoke(request: StudyRequest, study: Study, reader_id: int) -> HttpResponse:
    reader = get_object_or_404(study.readers, pk=reader_id)
    service.revoke_invitations(reader, by=request.user)
    messages.success(request, f"{reader.name} is signed out, and their links no longer work.")
    return redirect("reader", study.pk, reader.pk)


ROOT = "studies/<int:study_id>/readers/"
urlpatterns = [
    path(f"{ROOT}invitations/", invitations, name="invitations"),
    path(f"{ROOT}invitations/sending/", sending, name="invitations-sending"),
    path(f"{ROOT}<int:reader_id>/revoke/", revoke, name="revoke"),
]
