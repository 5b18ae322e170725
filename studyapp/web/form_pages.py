"""A page that is one form, and the fields that several such forms share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, cast

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


def form_page(
    request: HttpRequest,
    form: forms.BaseForm,
    *,
    title: str,
    button: str,
    back: str,
    intro: str = "",
    danger: bool = False,
) -> HttpResponse:
    """`back` names the page of the study to which Cancel leads."""
    context = {"title": title, "button": button, "back": back, "intro": intro, "danger": danger}
    return render(request, "site/form_page.html", {"form": form, **context})


def confirmation_page(
    request: HttpRequest, *, title: str, intro: str, button: str, back: str
) -> HttpResponse:
    """Ask before something is removed. `back` is the address to which Cancel leads."""
    frame = "site/study.html" if hasattr(request, "access") else "base.html"
    context = {"frame": frame, "title": title, "intro": intro, "button": button, "back": back}
    return render(request, "site/confirmation.html", context)


def offer(
    form: forms.BaseForm,
    field: str,
    names: Iterable[str],
    blank: str = "",
    label: Callable[[str], str] = str,
    groups: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """A field's choices: an empty one if that is given a label, these names, then the groups."""
    choices: list[Any] = [("", blank)] * bool(blank) + [(name, label(name)) for name in names]
    for heading, own in (groups or {}).items():
        if own:
            choices.append((heading, [(name, label(name)) for name in own]))
    cast(forms.ChoiceField, form.fields[field]).choices = choices


class LinesField(forms.CharField):
    """A list, typed one entry to a line."""

    widget = forms.Textarea(attrs={"rows": 6})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list | tuple) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class ReasonForm(forms.Form):
    reason = forms.CharField(required=False, help_text="Kept in the audit log.")
