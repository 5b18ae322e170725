"""Renaming within an import, and giving a later import the names that were chosen before."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from segmentation.io.layouts.names import UNDECIDED, UNNAMED
from segmentation.io.layouts.structures import map_structures, spelling_key
from segmentation.io.masks import label_values
from segmentation.manifest import MAX_NAME_LENGTH
from studyapp.errors import Refused
from studyapp.models import Image, Import, Study
from studyapp.queries.manifests import NAMED, Rows, in_splits, label_key, names_in

Names = Mapping[str, Mapping[str, str]]

# The next files that get one of these names may be anyone's.
_NOT_REMEMBERED = (UNNAMED, "automatic")


@dataclass(frozen=True)
class Renaming:
    """New names by column and old name; "" leaves those rows out. New labels, by `label_key`."""

    names: Names = field(default_factory=dict)
    labels: Mapping[tuple[str, str, str], str] = field(default_factory=dict)

    def after(self, suggested: Names) -> "Renaming":
        """With the suggestions that it leaves open. An old name may be the one suggested."""
        names = {}
        for column in NAMED:
            given = self.names.get(column, {})
            kept = {old: given.get(new, new) for old, new in suggested.get(column, {}).items()}
            names[column] = kept | dict(given)
        return Renaming(names, self.labels)

    def name(self, column: str, old: str) -> str:
        return self.names.get(column, {}).get(old, old).strip()


def renamed_rows(rows: Rows, renaming: Renaming) -> Rows:
    """Labels of one file that come to share a structure are united."""
    if any(len(name) > MAX_NAME_LENGTH for new in renaming.names.values() for name in new.values()):
        raise Refused(f"A name may have up to {MAX_NAME_LENGTH} characters.")
    kept = []
    for number, cells in rows:
        new = {
            column: renaming.name(column, cells[column]) for column in NAMED if cells.get(column)
        }
        if all(new.values()):
            if (label := renaming.labels.get(label_key(cells))) is not None:
                new["label"] = label.strip()
            # The number travels under no column's name.
            kept.append(cells | new | {"": str(number)})
    if any(old != new for old, new in renaming.names.get("structure", {}).items()):
        kept = map_structures(kept, {})
    return [(int(cells.pop("")), cells) for cells in kept]


def rows_as_suggested(intake: Import) -> Rows:
    return renamed_rows(intake.rows, Renaming(intake.suggested))


def history_after(intake: Import, renaming: Renaming) -> dict[str, dict[str, str]]:
    """`Import.renamed`, once this renaming is done."""
    history = {}
    for column in NAMED:
        earlier = intake.renamed.get(column, {})
        untouched = names_in(intake.rows, column).keys() - earlier.values()
        every = {name: name for name in untouched} | earlier
        history[column] = {found: renaming.name(column, now) for found, now in every.items()}
    return history


def suggestions(study: Study, rows: Rows) -> dict[str, dict[str, str]]:
    """What each proposed name became before or, else, how the study spells it."""
    present = {
        "structure": study.structures.values_list("name", flat=True),
        "source": study.sources.values_list("name", flat=True),
        "sequence": Image.objects.filter(case__study=study).values_list("sequence", flat=True),
    }
    suggested = {}
    for column in NAMED:
        names, found = set(present[column].order_by().distinct()), names_in(rows, column)
        spellings = defaultdict(list)
        for name in names - found.keys():
            spellings[spelling_key(name)].append(name)
        keys = [spelling_key(name) for name in found]
        new = {
            name: spellings[key][0]
            for name, key in zip(found, keys, strict=True)
            if name not in names and len(spellings[key]) == 1 and keys.count(key) == 1
        }
        chosen = study.chosen_names.filter(column=column).values_list("found", "name")
        new |= {old: name for old, name in chosen if old in found and (name in names or not name)}
        if not all(new.get(name) == "" for name in found):
            suggested[column] = new
    return {column: new for column, new in suggested.items() if new}


def remember_names(intake: Import) -> None:
    study = intake.study
    for column, names in intake.renamed.items():
        for found, name in names.items():
            if column == "source" and (not name or found.startswith((UNDECIDED, *_NOT_REMEMBERED))):
                continue
            if name == found:
                study.chosen_names.filter(column=column, found=found).delete()
            elif len(found) <= MAX_NAME_LENGTH:
                study.chosen_names.update_or_create(
                    column=column, found=found, defaults={"name": name}
                )
    labels = defaultdict(set)
    for _, cells in in_splits(intake.rows, intake.splits):
        values = label_values(cells.get("label", ""))
        if values or not cells.get("label"):
            label = " ".join(map(str, sorted(set(values or ()))))
            labels[cells.get("structure", "").casefold()].add(label)
    for structure in study.structures.all():
        if not (used := labels[structure.name.casefold()]) <= set(structure.labels):
            structure.labels = sorted({*structure.labels, *used})
            structure.save(update_fields=["labels"])
