from collections.abc import Collection
from contextlib import suppress
from typing import Any

from django import forms
from django.db.models import Count
from django.http import QueryDict

from segmentation.metrics.catalogue import METRICS, USUAL_METRICS
from studyapp.errors import Refused
from studyapp.models import Patient, Study
from studyapp.presets import PRESETS
from studyapp.queries.design.case_sets import practice_cases, sets_by_case, studied_cases
from studyapp.queries.design.selection import (
    Selection,
    attribute_values,
    candidates,
    label_of,
    metric_names,
    usual_sources,
    usual_split,
    usual_structures,
)
from studyapp.queries.importing.cases import kept_cases
from studyapp.web.form_pages import LinesField, ReasonForm, offer
from studyapp.wording import counted, listed

# Past these, a list to tick or pick from is harder to use than typing.
_MOST_TICKED = 300
_MOST_VALUES = 50
_AS_TYPED = ("sources", "structures", "metric", "at_least", "at_most")


class SelectionForm(forms.Form):
    """Which sources, structures and cases. A subclass adds what is to be done with them."""

    sources = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple, help_text="All are shown alike, without their names."
    )
    structures = forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple)
    split = forms.ChoiceField(label="Patients", required=False)
    attribute = forms.ChoiceField(label="Only cases with", required=False)
    metric = forms.ChoiceField(required=False, help_text="Its mean over the chosen sources.")
    at_least = forms.FloatField(required=False)
    at_most = forms.FloatField(required=False)

    def __init__(self, study: Study, data: QueryDict | None) -> None:
        structures = list(study.structures.values_list("name", flat=True))
        usual = {"sources": usual_sources(study), "split": usual_split(study)}
        super().__init__(data, initial={"structures": usual_structures(study), **usual})
        splits = dict(study.cases.order_by().values_list("patient__split").annotate(Count("id")))
        self.attributes, self.metrics = attribute_values(study), metric_names(study)
        self._pairs = {
            f"{name}: {value}": {name: value}
            for name, values in self.attributes.items()
            if len(values) <= _MOST_VALUES
            for value in values
        }
        offer(self, "sources", study.sources.values_list("name", flat=True))
        offer(self, "structures", structures)
        offer(
            self,
            "split",
            [split for split in Patient.Split.values if split in splits],
            f"All ({counted(sum(splits.values()), 'case')})",
            lambda split: f"The {split} split ({counted(splits[split], 'case')})",
        )
        offer(self, "attribute", self._pairs, "any attributes")
        self.offer_metrics("metric", self.metrics, "none")
        if not self._pairs:
            del self.fields["attribute"]

    def offer_metrics(self, field: str, names: Collection[str], blank: str) -> None:
        """The metrics that few people use come last, under a heading of their own."""
        rare = [name for name in names if name in METRICS and name not in USUAL_METRICS]
        usual = [name for name in names if name not in rare]
        offer(self, field, usual, blank, label_of, groups={"Other metrics": rare})

    def selection(self) -> Selection:
        data = self.cleaned_data
        return Selection(
            cases=data.get("cases", ()),
            split="" if data.get("cases") else data["split"],
            attributes=self._pairs.get(data.get("attribute", ""), {}),
            **{name: data[name] for name in _AS_TYPED},
        )


class DrawForm(SelectionForm):
    sets = forms.IntegerField(label="Sets", min_value=1)
    size = forms.IntegerField(label="Cases per set", min_value=1)
    anchors = forms.IntegerField(
        label="Anchor cases", min_value=0, initial=0, help_text="Further cases that all sets share."
    )
    stratify_by = forms.ChoiceField(
        required=False, help_text="Every set gets its share of each value, or of each quartile."
    )

    def __init__(self, study: Study, data: QueryDict | None) -> None:
        super().__init__(study, data)
        self.offer_metrics(
            "stratify_by", dict.fromkeys([*self.attributes, *self.metrics]), "nothing"
        )
        if not self.is_bound:
            # A comparison with one source has nothing to propose. The page's count says why.
            with suppress(Refused):
                self.initial.update(_usual_draw(study, self.initial["split"]))

    def draw(self) -> dict[str, Any]:
        return {
            name: self.cleaned_data[name] for name in ("sets", "size", "anchors", "stratify_by")
        }


def _usual_draw(study: Study, split: str) -> dict[str, int]:
    """The preset's draw, cut down to the cases of this split that are in no set yet."""
    taken = set(studied_cases(study).values_list("id", flat=True))

    def untaken(split: str) -> int:
        return sum(case.id not in taken for case in candidates(study, Selection(split=split)))

    cases = untaken("")
    pool = untaken(split) if split else cases
    preset = PRESETS[study.protocol.preset]
    unpractised = cases - study.protocol.practice_count
    # Leave cases for practice, unless there are too few for that anyway.
    free = min(pool, unpractised) if unpractised >= pool / 2 else pool
    sets = preset.sets if free >= preset.cases_per_set else 1
    return {"sets": sets, "size": min(preset.cases_per_set, free // sets)}


class PickForm(SelectionForm):
    cases = LinesField(
        label="Only these cases",
        required=False,
        help_text="One to a line, of any split. Empty for all that pass the filter.",
    )

    def __init__(self, study: Study, data: QueryDict | None) -> None:
        super().__init__(study, data)
        sets, practised = sets_by_case(study), practice_cases(study)
        rows = kept_cases(study).order_by("name").values_list("id", "name")
        cases = {name: sets.get(pk) for pk, name in rows if pk not in practised}
        free = [name for name, held_by in cases.items() if not held_by]
        if len(cases) > _MOST_TICKED:
            self.free_cases = f"Free, that is, in no set: {listed(free, _MOST_TICKED) or 'none'}."
            return
        taken = [(name, f"{name} (in {listed(own)})") for name, own in cases.items() if own]
        self.fields["cases"] = forms.MultipleChoiceField(
            label="Only these cases",
            required=False,
            choices=[(name, f"{name} (free)") for name in free] + taken,
            widget=forms.CheckboxSelectMultiple,
            help_text="Of any split. With none ticked, all that pass the filter.",
        )


class NewSetForm(PickForm):
    name = forms.CharField(
        label="Name of the set", required=False, max_length=100, help_text="Readers never see it."
    )


class AddCasesForm(PickForm):
    from_other_sets = forms.BooleanField(
        label="Also cases that are in another set",
        required=False,
        help_text="They stay there too, so the readers of both sets rate them.",
    )


class AmendmentForm(AddCasesForm, ReasonForm):
    """Cases added after launch cannot be taken back, so an untouched form must add none."""

    everything = forms.BooleanField(label="Every free case that passes the filter", required=False)

    def __init__(self, study: Study, data: QueryDict | None) -> None:
        super().__init__(study, data)
        self.fields["cases"].help_text = "Of any split."

    def clean(self) -> None:
        if not (self.cleaned_data.get("cases") or self.cleaned_data["everything"]):
            raise forms.ValidationError("Choose the cases to add, or tick that it is every case.")
