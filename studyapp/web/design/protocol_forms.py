from math import ceil
from typing import Any

from django import forms
from django.forms.models import model_to_dict
from django.http import QueryDict

from segmentation.stacks import CT_WINDOWS
from studyapp.models import Image, Study
from studyapp.services.design.protocols import EDITABLE, LIMITS, PLANES
from studyapp.web.form_pages import LinesField, offer


def _count(name: str, label: str, help_text: str) -> forms.IntegerField:
    return forms.IntegerField(label=label, help_text=help_text, min_value=0, max_value=LIMITS[name])


class ProtocolForm(forms.Form):
    practice_count = _count(
        "practice_count", "Practice cases", "They come first, and do not count."
    )
    sitting_length = _count("sitting_length", "Cases per sitting", "0 for no limit.")
    repeat_count = _count("repeat_count", "Double reads per reader", "Cases shown a second time.")
    repeat_readers = _count(
        "repeat_readers", "Readers who double-read", "Drawn evenly over the sets. 0 for all."
    )
    washout_days = forms.FloatField(
        label="Washout, in days",
        min_value=0,
        max_value=LIMITS["washout_hours"] // 24,
        help_text="No repeat opens sooner than this.",
    )
    instructions = forms.CharField(required=False, widget=forms.Textarea({"rows": 5}))
    planes = forms.MultipleChoiceField(
        choices=[(plane, plane.capitalize()) for plane in PLANES],
        widget=forms.CheckboxSelectMultiple,
    )
    sequences = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Side by side. With none ticked, each case's first image.",
    )
    window = forms.ChoiceField(
        label="Window at the start",
        required=False,
        choices=[("", "To suit each image"), *((name, f"CT {name}") for name in CT_WINDOWS)],
    )
    allow_revision = forms.BooleanField(label="Readers may go back and correct", required=False)
    require_all_slices = forms.BooleanField(
        label="Every outlined slice must be seen before rating", required=False
    )
    show_uncertainty = forms.BooleanField(label="Show the model's uncertainty map", required=False)
    margin_percent = forms.FloatField(
        label="Non-inferiority margin, in percentage points",
        min_value=0.1,
        max_value=99,
        help_text="How far a source's share of acceptable ratings may lie below the reference's.",
    )

    def __init__(self, study: Study, data: QueryDict | None) -> None:
        protocol = study.protocol
        initial = model_to_dict(protocol, list(EDITABLE)) | {
            "washout_days": f"{protocol.washout_hours / 24:.5g}",
            "margin_percent": f"{100 * protocol.noninferiority_margin:g}",
        }
        super().__init__(data, initial=initial)
        stored = Image.objects.filter(case__study=study).order_by("sequence")
        # Those already chosen come first, so that saving keeps their order.
        names = dict.fromkeys(
            [*protocol.sequences, *stored.values_list("sequence", flat=True).distinct()]
        )
        offer(self, "sequences", names)

    def settings(self) -> dict[str, Any]:
        fields = dict(self.cleaned_data)
        fields["washout_hours"] = ceil(round(24 * fields.pop("washout_days"), 1))
        fields["noninferiority_margin"] = fields.pop("margin_percent") / 100
        fields["instructions"] = fields["instructions"].replace("\r\n", "\n")
        return fields


class ScaleForm(forms.Form):
    prompt = forms.CharField(label="Question", max_length=300)
    labels = LinesField(label="Grades", help_text="One to a line, from the lowest number up.")
    first_value = forms.TypedChoiceField(
        label="Numbered from", choices=[(1, "1"), (0, "0")], coerce=int
    )
    higher_is_better = forms.TypedChoiceField(
        label="The best grade is",
        choices=[(True, "The last"), (False, "The first")],
        coerce=lambda text: text == "True",
    )
    acceptable_from = forms.IntegerField(
        label="Acceptable from",
        required=False,
        help_text="The number of the worst grade that is acceptable.",
    )


class QuestionForm(forms.Form):
    prompt = forms.CharField(label="Question", max_length=300)
    options = LinesField(help_text="One to a line.")
    required = forms.BooleanField(label="Readers must answer it", required=False)
