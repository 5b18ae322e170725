from django import forms

from studyapp.services.readers import MAX_YEARS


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
    field_order = ["name", "email", "specialty", "years", "site", "account"]


class TableForm(forms.Form):
    table = forms.FileField(
        label="A table of readers",
        help_text="CSV or Excel, with a column called name. It may also have email, specialty, "
        "years, site, double reads (yes or no) and account.",
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx"}),
    )
