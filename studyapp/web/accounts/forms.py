from typing import Any

from django import forms

from studyapp.services.accounts.accounts import PASSWORD_ADVICE


class DetailsForm(forms.Form):
    name = forms.CharField(label="Full name", max_length=150, required=False)
    email = forms.EmailField(required=False, help_text="Optional. It also works for signing in.")


class PersonForm(DetailsForm):
    field_order = ["username"]

    username = forms.CharField(max_length=150)


class RightsForm(forms.Form):
    can_create_studies = forms.BooleanField(required=False, initial=True)
    operator = forms.BooleanField(
        required=False, help_text="An operator adds accounts and resets their passwords."
    )


class NewAccountForm(RightsForm, PersonForm):
    pass


class AccountForm(RightsForm, DetailsForm):
    active = forms.BooleanField(
        label="Can sign in",
        required=False,
        help_text="Turning this off ends their sessions and API tokens for good.",
    )


def _new_password(label: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(label=label, help_text=help_text, strip=False, widget=widget)


class FirstRunForm(PersonForm):
    password = _new_password("Password", PASSWORD_ADVICE)
    again = _new_password("Password again")

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.pop("again", None) != self.cleaned_data.get("password"):
            self.add_error("again", "The two passwords differ.")
        return self.cleaned_data
