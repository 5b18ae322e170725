"""Ways in: the set-up link, a password link from an operator, and single sign-on."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import INTERNAL_RESET_SESSION_TOKEN, PasswordResetConfirmView
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from studyapp.services.accounts import accounts
from studyapp.web.accounts.forms import FirstRunForm
from studyapp.web.form_pages import posted
from studyapp.web.views import SignedInRequest, refusals_on


@login_not_required
@never_cache
def first_run(request: HttpRequest, token: str) -> HttpResponse:
    if not accounts.opens_setup(token):
        return render(request, "account/dead_link.html", status=404)
    form = FirstRunForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            login(request, accounts.set_up(**form.cleaned_data))
            return redirect("home")
    return render(request, "account/first_run.html", {"form": form})


class ChoosePassword(PasswordResetConfirmView):
    """Opening the link changes nothing, so a mail scanner cannot use it up."""

    template_name = "account/choose_password.html"
    token_generator = accounts.PasswordTokens()

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        form.fields["new_password1"].help_text = accounts.PASSWORD_ADVICE
        form.fields["new_password2"].help_text = ""
        return form

    def render_to_response(self, context: dict[str, Any], **options: Any) -> HttpResponse:
        if not self.validlink:
            return render(self.request, "account/dead_link.html", status=404)
        return super().render_to_response(context, **options)

    def form_valid(self, form: Any) -> HttpResponse:
        accounts.set_password(form.user, form.cleaned_data["new_password1"], by=form.user)
        del self.request.session[INTERNAL_RESET_SESSION_TOKEN]
        # No sign-in here: the link must not be a way past a second factor.
        messages.success(self.request, f"Your password is set. Sign in as {form.user.username}.")
        return redirect("account_login")


@login_not_required
def single_sign_on(request: HttpRequest, provider_id: str) -> HttpResponse:
    """allauth's own view answers 500 when the provider cannot be reached."""
    from allauth.socialaccount.providers.openid_connect import views

    try:
        response: HttpResponse = views.login(request, provider_id)
    except OSError:
        return render(request, "socialaccount/authentication_error.html", status=502)
    return response


def with_password(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Whoever holds a reader's link must not turn it into access that outlasts the link."""

    @wraps(view)
    def checked(request: SignedInRequest) -> HttpResponse:
        if not (request.user.is_authenticated and request.user.has_usable_password()):
            raise PermissionDenied("This page is for accounts that sign in with a password.")
        return view(request)

    return checked
