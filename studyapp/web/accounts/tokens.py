from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from studyapp.services.accounts.tokens import create_token, revoke_token
from studyapp.web.form_pages import posted
from studyapp.web.views import SignedInRequest, page_of, refusals_on


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, label="What is it for?")


@never_cache
def tokens(request: SignedInRequest) -> HttpResponse:
    form, secret = TokenForm(posted(request)), None
    if form.is_valid():
        with refusals_on(form):
            secret = create_token(request.user, form.cleaned_data["name"])
            form = TokenForm()
    page = page_of(request, request.user.api_tokens.all())
    return render(request, "site/tokens.html", {"form": form, "secret": secret, "page": page})


@require_POST
def revoke(request: SignedInRequest, api_token_id: int) -> HttpResponse:
    revoke_token(get_object_or_404(request.user.api_tokens, pk=api_token_id))
    messages.success(request, "The token no longer works.")
    return redirect("tokens")


urlpatterns = [
    path("tokens/", tokens, name="tokens"),
    path("tokens/<int:api_token_id>/revoke/", revoke, name="token-revoke"),
]
