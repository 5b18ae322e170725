"""Choosing files, and editing the manifest that describes them."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from django import forms

from segmentation.manifest import MAX_NAME_LENGTH
from studyapp.models import Import, Study, Upload
from studyapp.queries.importing import manifests
from studyapp.queries.importing.structure_grid import GridRow, structure_grid
from studyapp.services.importing import uploads
from studyapp.services.importing.chosen_names import Renaming
from studyapp.wording import counted

# A form may have only so many fields. Longer lists are edited in the downloaded table.
MOST_NAMES = 200
MOST_SOURCES = 16


class FilesForm(forms.Form):
    """static/site/upload.js sends the files first, and then this form with their id."""

    def __init__(self, data: Any, study: Study) -> None:
        super().__init__(data)
        self.study = study
        self.roots = uploads.import_roots()
        self.piece_bytes = uploads.PIECE_BYTES
        self.fields["upload"] = forms.ModelChoiceField(
            study.uploads.all(), required=False, widget=forms.HiddenInput
        )
        self.fields["path"] = forms.CharField(
            label="Folder, manifest or zip file on the server",
            required=False,
            max_length=4096,
            help_text=f"Under {' or '.join(map(str, self.roots))}",
        )

    def files_given(self) -> Upload:
        return uploads.given_files(
            self.study, self.cleaned_data["upload"], self.cleaned_data["path"]
        )


class ReviewForm(forms.Form):
    """`others` are the studies whose mapping of structures the user may take."""

    def __init__(self, data: Any, import_: Import, others: Sequence[Study]) -> None:
        super().__init__(data)
        rows = import_.rows
        self.names = {column: manifests.names_in(rows, column) for column in ("source", "sequence")}
        self._add_grid(import_, others)
        self.labels = manifests.labels_in(rows)
        self.too_many = (
            max(map(len, (self.labels, self.grid.structures, *self.names.values()))) > MOST_NAMES
        )
        for column, names in self.names.items():
            for name, _ in _first(names):
                new = import_.suggested.get(column, {}).get(name, name)
                self._text(_key(column, name), new, f"New name of {column} {name}", MAX_NAME_LENGTH)
        for key, _ in _first(self.labels):
            self._text(_key("label", key), key[2], f"Label of {key[1]} by {key[0]}", 2000)
        self.splits = manifests.cases_by_split(rows)
        if len(splits := [s for s in ("train", "validation", "test", "") if s in self.splits]) > 1:
            self.fields["splits"] = forms.MultipleChoiceField(
                label="Splits to import",
                choices=[
                    (
                        s or "none",
                        f"{s.capitalize() or 'No split'} ({counted(self.splits[s], 'case')})",
                    )
                    for s in splits
                ],
                initial=[
                    s or "none" for s in (splits if import_.splits is None else import_.splits)
                ],
                widget=forms.CheckboxSelectMultiple,
            )
        current = import_.study.reference
        self.fields["reference"] = forms.ChoiceField(
            choices=[
                ("", f"Keep {current}" if current else "Choose later"),
                *((name, name) for name in self.names["source"]),
            ],
            initial=import_.reference,
            required=False,
            help_text="The source against which the others are measured.",
        )

    def _add_grid(self, import_: Import, others: Sequence[Study]) -> None:
        self.grid = structure_grid(import_)
        self.grid_sources = self.grid.sources[:MOST_SOURCES]
        self._rows = self.grid.structures[:MOST_NAMES]
        stored = import_.study.structures.values_list("name", flat=True)
        self.structure_names = sorted({*stored, *(row.name for row in self._rows if row.included)})
        for row in (row for row in self._rows if row.found):
            first = row.found[0]
            self._text(
                _key("structure", first),
                row.name,
                f"New name of structure {first}",
                MAX_NAME_LENGTH,
                list="structure-names",
            )
            self.fields[_key("tick", first)] = forms.BooleanField(
                initial=row.included,
                required=False,
                widget=forms.CheckboxInput({"aria-label": f"Import {row.name}"}),
            )
        self._matched = {
            _key("match", (cell.source, name)): (cell.source, name)
            for row in self._rows
            for cell in row.cells
            for name in cell.names
            if row.included and len(row.found) > 1
        }
        self._others = {str(study.pk): study for study in others}
        self.fields["naming"] = forms.ChoiceField(
            label="Name the structures",
            choices=[
                ("", "as TG-263 does"),
                ("reference", "as the reference does"),
                *(
                    (pk, f"as in “{study}”, with its settings")
                    for pk, study in self._others.items()
                ),
            ],
            initial="",
            required=False,
        )

    def grid_rows(self) -> Iterator[tuple[GridRow, Any, Any, list[Any]]]:
        """Each with its tick, its name and its cells. A name that can be taken out has a key."""
        for row in self._rows:
            cells = []
            for cell in row.cells[:MOST_SOURCES]:
                keys = (_key("match", (cell.source, name)) for name in cell.names)
                keys = (key if key in self._matched else "" for key in keys)
                cells.append((cell, list(zip(cell.names, keys, strict=True))))
            tick, name = (
                self[_key(kind, row.found[0])] if row.found else None
                for kind in ("tick", "structure")
            )
            yield row, tick, name, cells

    def has_matches(self) -> bool:
        return bool(self._matched)

    def separated(self) -> tuple[str, str] | None:
        """The source and the name that the user took out of a match."""
        return self._matched.get(self.data.get("separate", ""))

    def other_study(self) -> Study | None:
        return self._others.get(self.cleaned_data["naming"])

    def _text(self, key: str, initial: str, label: str, most: int, **attributes: str) -> None:
        widget = forms.TextInput({"aria-label": label, **attributes})
        self.fields[key] = forms.CharField(
            initial=initial, required=False, max_length=most, widget=widget
        )

    def name_tables(self) -> list[tuple[str, list[tuple[str, int, forms.BoundField]]]]:
        return [
            (column, [(name, count, self[_key(column, name)]) for name, count in _first(names)])
            for column, names in self.names.items()
            if names
        ]

    def label_table(self) -> list[tuple[tuple[str, str, str], int, forms.BoundField]]:
        return [(key, count, self[_key("label", key)]) for key, count in _first(self.labels)]

    def renaming(self) -> Renaming:
        names = {column: self._typed(column, names) for column, names in self.names.items()}
        matches: dict[str, str] = {}
        for row in self._rows:
            if row.found and (key := _key("structure", row.found[0])) in self.data:
                # A box that is not ticked is not sent, but the grid's select always is.
                ticked = self.cleaned_data[_key("tick", row.found[0])] or "naming" not in self.data
                matches |= dict.fromkeys(row.found, self.cleaned_data[key] if ticked else "")
        return Renaming(names, self._typed("label", self.labels), matches)

    def _typed(self, column: str, values: Counter[Any]) -> dict[Any, str]:
        """A name that the page did not show, as when it is out of date, stays as it is."""
        keys = {value: _key(column, value) for value, _ in _first(values)}
        return {value: self.cleaned_data[key] for value, key in keys.items() if key in self.data}

    def chosen_splits(self) -> list[str] | None:
        chosen = ["" if split == "none" else split for split in self.cleaned_data.get("splits", [])]
        return chosen if chosen and set(chosen) != set(self.splits) else None


class RowsForm(forms.Form):
    """A page of the manifest, and a blank row with which to add one."""

    def __init__(self, data: Any, rows: manifests.Rows, columns: list[str], next_row: int) -> None:
        super().__init__(data)
        self.columns = columns
        self.rows: dict[int, manifests.Cells] = dict(rows) | {next_row: {}}
        for number, cells in self.rows.items():
            self.fields[f"remove-{number}"] = forms.BooleanField(
                required=False, widget=forms.CheckboxInput({"aria-label": f"Remove row {number}"})
            )
            for column in columns:
                self.fields[_key(column, number)] = forms.CharField(
                    initial=cells.get(column, ""),
                    required=False,
                    widget=forms.TextInput({"aria-label": f"{column} in row {number}"}),
                )

    def table(
        self,
    ) -> list[tuple[int, list[tuple[str, forms.BoundField]], forms.BoundField | None]]:
        return [
            (
                number,
                [(column, self[_key(column, number)]) for column in self.columns],
                self[f"remove-{number}"] if cells else None,
            )
            for number, cells in self.rows.items()
        ]

    def edited(self) -> dict[int, manifests.Cells | None]:
        edited: dict[int, manifests.Cells | None] = {}
        for number, cells in self.rows.items():
            keys = {column: _key(column, number) for column in self.columns}
            new = cells | {c: self.cleaned_data[key] for c, key in keys.items() if key in self.data}
            keep = any(new.values()) and not self.cleaned_data[f"remove-{number}"]
            edited[number] = new if keep else None
        return edited


class ManifestForm(forms.Form):
    manifest = forms.FileField(
        label="Replace it with your own table",
        help_text="CSV, TSV or xlsx. Its paths start at the folder that you brought.",
    )


class ReplacementForm(forms.Form):
    def __init__(self, data: Any, files: Any, import_: Import) -> None:
        super().__init__(data, files)
        faulty = {problem["row"] for problem in import_.report.get("problems", [])}
        rows = {cells["file"]: n for n, cells in import_.rows if n in faulty and cells.get("file")}
        self.fields["row"] = forms.TypedChoiceField(
            label="File with a problem",
            choices=[(number, file) for file, number in rows.items()][:MOST_NAMES],
            coerce=int,
        )
        self.fields["file"] = forms.FileField(
            label="New file",
            help_text="A DICOM slice joins its series, and replaces any slice of the same name.",
        )


def _first(values: Counter[Any]) -> list[tuple[Any, int]]:
    return list(values.items())[:MOST_NAMES]


def _key(column: str, value: object) -> str:
    return "f" + hashlib.sha256(repr((column, value)).encode()).hexdigest()[:16]
