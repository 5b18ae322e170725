from typing import Any

from django import forms

from studyapp.models import Study
from studyapp.queries.design.readers import unblindings
from studyapp.services.changes import MAX_REASON
from studyapp.services.design.readers import MAX_YEARS

IN_THE_REPORT = "It is logged, and the report's methods quote it, so name nobody."


class ReaderForm(forms.Form):
    name = forms.CharField(max_length=200, help_text="Results carry a pseudonym instead.")
    email = forms.EmailField(required=False)
    specialty = forms.CharField(required=False, max_length=100)
    years = forms.IntegerField(
        label="Years of experience", required=False, min_value=0, max_value=MAX_YEARS
    )
    site = forms.CharField(required=False, max_length=100)
    double_reads = forms.BooleanField(
        label="May be given double reads", required=False, initial=True
    )


class NewReaderForm(ReaderForm):
    account = forms.CharField(
        label="Username on this site",
        required=False,
        help_text="Only for someone who has one, such as you. Everyone else gets a link.",
    )
    exception = forms.CharField(
        label="Reason for an exception",
        required=False,
        max_length=MAX_REASON,
        help_text=f"Only for someone who has opened the outlines or the results. {IN_THE_REPORT}",
    )
    field_order = ["name", "email", "specialty", "years", "site", "account", "exception"]

    def __init__(self, study: Study, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not unblindings(study).exists():
            del self.fields["exception"]


class ExceptionForm(forms.Form):
    reason = forms.CharField(max_length=MAX_REASON, help_text=IN_THE_REPORT)


class TableForm(forms.Form):
    text = forms.CharField(
        label="Paste a list",
        required=False,
        strip=False,
        widget=forms.Textarea(
            {"rows": 8, "placeholder": "Reader One, one@example.org, Radiology, 12, North"}
        ),
        help_text="One reader to a line: name, email, specialty, years, site. Only the name is "
        "needed. Cells copied from a spreadsheet will do, and so will the recipients of an email.",
    )
    table = forms.FileField(
        label="Or choose a file",
        required=False,
        help_text="CSV or Excel, with a column called name. It may also have email, specialty, "
        "years, site, double reads (yes or no) and account.",
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx"}),
    )
