"""The form for a table of ratings, and the user's corrections to how it is read."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from django import forms

from analysis.intake.corrections import (
    IGNORED,
    LAYOUTS,
    LONG,
    METRIC,
    RATINGS,
    READER_COLUMNS,
    READER_ROWS,
    UNUSED,
)
from analysis.intake.headings import USUAL_NAMES

if TYPE_CHECKING:
    from studyapp.standalone.table_preview import Column, Preview, TablePreview

TABLE_FILES = forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx"})
MAX_SHOWN = 300  # columns of each table; Django takes 1,000 fields

_ROLES = {role: role.replace("_", " ").capitalize() for role in USUAL_NAMES}
_ABOUT_ROWS = {role: label for role, label in _ROLES.items() if role not in ("reader", "rating")}
_USES = {
    LONG: _ROLES,
    READER_COLUMNS: {RATINGS: "A reader’s ratings"} | _ABOUT_ROWS,
    READER_ROWS: {RATINGS: "A case’s ratings", "reader": "Reader"}
    | {role: label for role, label in _ABOUT_ROWS.items() if role not in ("case", "item")},
}
_AS_SHOWN = "="  # before the choice that a list opened with


class AnalysisForm(forms.Form):
    """The preview adds fields of its own: `layout`, `shown`, `step`, and a `use` for each column.

    A `use` is "USE:HEADING". `further_uses` has a line for each column that is not shown.
    """

    ratings = forms.FileField(
        widget=TABLE_FILES,
        help_text="CSV, TSV or xlsx: your own table, or the export of Google Forms, "
        "Microsoft Forms, Qualtrics or REDCap as it comes.",
    )
    scale = forms.CharField(
        help_text="Every grade, used or not, from worst to best: 1,2,3,4 or poor,fair,good. "
        "If 1 is best, write 4,3,2,1."
    )
    acceptable_from = forms.CharField(required=False, label="Worst acceptable grade (optional)")
    metrics = forms.FileField(
        required=False,
        widget=TABLE_FILES,
        label="Metrics (optional)",
        help_text="One row for each case, with a column for each metric.",
    )
    title = forms.CharField(required=False, max_length=200, label="Title (optional)")
    cannot_assess = forms.CharField(required=False, label="Value that means “cannot assess”")
    reference = forms.CharField(required=False, label="Source that is the reference")
    margin = forms.FloatField(
        required=False,
        label="Non-inferiority margin",
        help_text="A share of acceptable ratings, such as 0.1.",
    )
    absent_by_design = forms.BooleanField(
        required=False, label="A segmentation that the table lacks is no failure of its source"
    )

    USUAL = ("ratings", "scale", "acceptable_from", "metrics", "title")

    @cached_property
    def digest(self) -> str:
        """Of what the reading rests on. Corrections to one table must not reach another."""
        digest = hashlib.sha256(self.cleaned_data["scale"].encode())
        for file in filter(None, (self.cleaned_data["ratings"], self.cleaned_data["metrics"])):
            for chunk in file.chunks():
                digest.update(chunk)
        return digest.hexdigest()

    @property
    def wants_preview(self) -> bool:
        """Also if the files, the scale or the layout have changed since the last one."""
        return self.data.get("step") == "read" or ("shown" in self.data and not self._is_as_shown)

    @property
    def _layout(self) -> str:
        same_files = self.data.get("shown", "").startswith(self.digest)
        return str(self.data.get("layout", "")) if same_files else ""

    @property
    def _is_as_shown(self) -> bool:
        return self._layout in LAYOUTS and self.data["shown"] == f"{self.digest} {self._layout}"

    def arguments(self) -> tuple[dict[str, Any], list[str]]:
        """For the service, and the headings whose use is still to be chosen."""
        given = self.cleaned_data | {"layout": self._layout}
        given["cannot_assess"] = list(filter(None, [given["cannot_assess"]]))
        if not self._is_as_shown:
            return given, []
        data: Any = self.data
        posted = [*data.getlist("use"), *data.get("further_uses", "").splitlines()]
        columns, headings = dict.fromkeys(_ROLES, ""), dict[str, list[str]]()
        # What the user has changed comes last, and takes a role from the column that had it.
        for text in sorted(posted, key=lambda text: not text.startswith(_AS_SHOWN)):
            use, _, heading = text.removeprefix(_AS_SHOWN).partition(":")
            headings.setdefault(use, []).append(heading)
            if use in columns:
                columns[use] = heading
        given["cases" if self._layout == READER_ROWS else "readers"] = headings.get(RATINGS, [])
        return given | {"columns": columns, "ignore": headings.get(IGNORED, [])}, headings.get(
            "", []
        )


@dataclass(frozen=True)
class ShownTable:
    table: "TablePreview"
    columns: list[tuple["Column", list[tuple[str, str, bool]]]]  # with value, label, selected
    rows: list[tuple[str, ...]]  # the number, then the cells


def shown(form: AnalysisForm, preview: "Preview") -> dict[str, Any]:
    """For the template. Until the layout is known, no column has a choice."""
    tables = [_shown(preview.ratings, _USES.get(preview.layout, {}))]
    further = preview.ratings.columns[MAX_SHOWN:]
    if preview.metrics:
        tables.append(_shown(preview.metrics, {METRIC: "Metric"}))
    return {
        "preview": preview,
        "tables": tables,
        "layouts": LAYOUTS,
        "shown": f"{form.digest} {preview.layout}",
        "further_uses": "\n".join(f"{_AS_SHOWN}{c.use}:{c.heading}" for c in further),
    }


def _shown(table: "TablePreview", uses: dict[str, str]) -> ShownTable:
    columns = table.columns[:MAX_SHOWN]
    rows = list(zip(table.first_rows, *(column.cells for column in columns), strict=True))
    return ShownTable(table, [(column, _choices(column, uses)) for column in columns], rows)


def _choices(column: "Column", uses: dict[str, str]) -> list[tuple[str, str, bool]]:
    if not uses or (METRIC in uses and column.use == UNUSED):
        return []
    labels = uses | {UNUSED if column.use == UNUSED else IGNORED: "Not used"}
    labels = {column.use: _ROLES.get(column.use, "Choose…")} | labels
    return [
        (f"{_AS_SHOWN * (use == column.use)}{use}:{column.heading}", label, use == column.use)
        for use, label in labels.items()
    ]
