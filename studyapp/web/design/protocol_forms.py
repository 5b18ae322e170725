from math import ceil
from typing import Any

from django import forms
from django.forms.models import model_to_dict
from django.http import QueryDict

from segmentation.stacks import CT_WINDOWS
from studyapp.models import Image, Protocol, Study
from studyapp.services.design.protocols import EDITABLE, LIMITS, PLANES
from studyapp.web.form_pages import LinesField, offer

Correcting = Protocol.Correcting


def _count(name: str, label: str, help_text: str) -> forms.IntegerField:
    return forms.IntegerField(label=label, help_text=help_text, min_value=0, max_value=LIMITS[name])


def _correcting_choices(study: Study) -> list[tuple[str, str]]:
    scale = study.questions.get(position=0)
    _, *better = scale.options.order_by("value" if scale.higher_is_better else "-value")
    below = [
        (f"{Correcting.BELOW} {grade.value}", f"After a grade worse than “{grade.label}”")
        for grade in better
    ]
    return [(Correcting.NEVER, "Never"), *below, (Correcting.ALWAYS, "Always")]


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
    readers_per_screen = forms.IntegerField(
        label="Readers for each screen",
        required=False,
        min_value=0,
        max_value=LIMITS["readers_per_screen"],
        help_text="A set's readers share its screens evenly. 0 if each reads them all.",
    )
    budget_hours = forms.FloatField(
        label="Hours for each reader, at most",
        required=False,
        min_value=0,
        max_value=LIMITS["budget_hours"],
        help_text="Launch checks this, and proposes a number of readers that fits. 0 for no limit.",
    )
    seconds_per_rating = forms.IntegerField(
        label="Seconds to rate one outline",
        required=False,
        min_value=1,
        max_value=LIMITS["seconds_per_rating"],
        help_text="Your estimate, from which the hours follow.",
    )
    practice_feedback = forms.BooleanField(
        label="In practice, show your own grade after the reader's",
        required=False,
        help_text="You enter your grades after launch.",
    )
    structure_sets = forms.BooleanField(
        label="Show a whole structure set on each screen",
        required=False,
        help_text="All of one source's structures on a case, each with a rating of its own.",
    )
    smooth_outlines = forms.BooleanField(
        label="Draw outlines smooth, as planning systems do", required=False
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
    allow_revision = forms.BooleanField(label="Readers may go back to a rating", required=False)
    require_all_slices = forms.BooleanField(
        label="Every outlined slice must be seen before rating", required=False
    )
    show_uncertainty = forms.BooleanField(label="Show the model's uncertainty map", required=False)
    correcting = forms.ChoiceField(
        label="Readers correct the outline",
        required=False,
        help_text="They rate it first. The study measures how long correcting takes.",
    )
    scratch_percent = forms.IntegerField(
        label="Cases also outlined from scratch, in %",
        required=False,
        min_value=0,
        max_value=LIMITS["scratch_percent"],
        help_text="Mixed among the others, to give the time that an outline takes by hand.",
    )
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
            "budget_hours": f"{protocol.budget_hours:g}",
            "margin_percent": f"{100 * protocol.noninferiority_margin:g}",
        }
        if protocol.correcting == Correcting.BELOW:
            initial["correcting"] = f"{Correcting.BELOW} {protocol.correct_below}"
        super().__init__(data, initial=initial)
        self.fields["correcting"].choices = _correcting_choices(study)  # type: ignore[attr-defined]
        stored = Image.objects.filter(case__study=study).order_by("sequence")
        # Those already chosen come first, so that saving keeps their order.
        names = dict.fromkeys(
            [*protocol.sequences, *stored.values_list("sequence", flat=True).distinct()]
        )
        offer(self, "sequences", names)

    def settings(self) -> dict[str, Any]:
        fields = dict(self.cleaned_data)
        for name in [name for name, value in fields.items() if value is None]:
            fields[name] = Protocol._meta.get_field(name).get_default()  # type: ignore[union-attr]
        rule, _, grade = fields["correcting"].partition(" ")
        fields["correcting"] = rule or Correcting.NEVER.value
        fields["correct_below"] = int(grade) if grade else None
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
    minimum = forms.FloatField(label="Smallest answer", required=False, initial=0)
    maximum = forms.FloatField(label="Largest answer", required=False)
    required = forms.BooleanField(label="Readers must answer it", required=False)
    per_screen = forms.BooleanField(
        label="Ask once for the whole structure set",
        required=False,
        help_text="Otherwise it is asked for each structure.",
    )
