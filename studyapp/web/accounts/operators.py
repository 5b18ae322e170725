"""The operator's pages: who has an account, and what each may do."""

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache

from studyapp.addresses import site_url
from studyapp.models import User
from studyapp.queries.accounts.accounts import people
from studyapp.services.accounts import accounts as service
from studyapp.web.accounts.forms import AccountForm, NewAccountForm
from studyapp.web.form_pages import posted
from studyapp.web.views import SignedInRequest, page_of, refusals_on


def _require_operator(request: SignedInRequest) -> None:
    if not request.user.is_staff:
        raise PermissionDenied("Only an operator can manage accounts.")


def _show_link(request: SignedInRequest, person: User) -> HttpResponse:
    link = site_url(request) + service.password_link(person, by=request.user)
    update_session_auth_hash(request, person)  # An operator who resets their own stays signed in.
    return render(request, "account/link.html", {"person": person, "password_link": link})


@never_cache
def accounts(request: SignedInRequest) -> HttpResponse:
    _require_operator(request)
    form = NewAccountForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            return _show_link(request, service.add_account(by=request.user, **form.cleaned_data))
    context = {"form": form, "page": page_of(request, people())}
    return render(request, "account/accounts.html", context)


@never_cache
def account(request: SignedInRequest, user_id: int) -> HttpResponse:
    _require_operator(request)
    person = get_object_or_404(people(), pk=user_id)
    if "link" in request.POST:
        return _show_link(request, person)
    if "remove_second_factor" in request.POST:
        service.remove_second_factor(person, by=request.user)
        messages.success(request, f"{person} now signs in with a password alone.")
        return redirect("accounts")
    initial = {
        "name": person.get_full_name(),
        "email": person.email,
        "can_create_studies": person.can_create_studies,
        "operator": person.is_staff,
        "active": person.is_active,
    }
    form = AccountForm(posted(request), initial=initial)
    if form.is_valid():
        rights = dict(form.cleaned_data)
        details = {field: rights.pop(field) for field in ("name", "email")}
        with refusals_on(form), transaction.atomic():
            service.correct_account(person, by=request.user, **details)
            service.change_account(person, by=request.user, **rights)
            messages.success(request, f"The account of {person} was changed.")
            return redirect("accounts")
        person.refresh_from_db()
    return render(request, "account/account.html", {"person": person, "form": form})
