"""What all pages share: the role check, refusals as messages, and paging."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, Concatenate, cast

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.forms import BaseForm
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache

from studyapp.errors import USER_ERRORS
from studyapp.models import Study, User
from studyapp.queries.access import Access, Permission, access_to
from studyapp.services.studies.members import record_unblinding

PAGE_SIZE = 50


class SignedInRequest(HttpRequest):
    """Every view needs a sign-in unless it is marked `login_not_required`."""

    user: User


class StudyRequest(SignedInRequest):
    access: Access


StudyView = Callable[Concatenate[StudyRequest, Study, ...], HttpResponseBase]


def study_view(permission: Permission) -> Callable[[StudyView], Callable[..., HttpResponseBase]]:
    """Turn the URL's `study_id` into a study in which the user has what the page needs."""

    def decorate(view: StudyView) -> Callable[..., HttpResponseBase]:
        @never_cache
        @wraps(view)
        def checked(request: HttpRequest, study_id: int, **kwargs: Any) -> HttpResponseBase:
            request = cast(StudyRequest, request)
            request.access = access_to(study_id, request.user, permission)
            record_unblinding(request.access, permission)
            try:
                return view(request, request.access.study, **kwargs)
            except USER_ERRORS as error:
                if request.method != "POST":
                    raise
                # A button with no form of its own: go back and say why nothing happened.
                messages.error(request, str(error))
                return redirect(previous_page(request) or f"/studies/{study_id}/")

        return checked

    return decorate


def previous_page(request: HttpRequest) -> str | None:
    referrer = request.headers.get("Referer", "")
    return referrer if referrer.startswith(request.build_absolute_uri("/")) else None


@contextmanager
def refusals_on(form: BaseForm) -> Iterator[None]:
    """Show a service's refusal on the form, which keeps what the user typed."""
    try:
        yield
    except USER_ERRORS as error:
        form.add_error(None, str(error))


def page_of(request: HttpRequest, rows: Any, size: int = PAGE_SIZE) -> Page[Any]:
    return Paginator(rows, size).get_page(request.GET.get("page"))
