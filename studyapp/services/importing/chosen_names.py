"""Renaming within an import, and giving a later import the names that were chosen before."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from segmentation.anatomy.names import spelling_key
from segmentation.io.layouts.names import UNDECIDED, UNNAMED
from segmentation.io.layouts.structures import map_structures
from segmentation.io.masks import label_values
from segmentation.manifest import MAX_NAME_LENGTH
from studyapp.errors import Refused
from studyapp.models import Image, Import, Study
from studyapp.queries.importing.manifests import (
    NAMED,
    Rows,
    in_splits,
    label_key,
    labels_in,
    names_in,
)

Names = Mapping[str, Mapping[str, str]]

# The next files that get one of these names may be anyone's.
_NOT_REMEMBERED = (UNDECIDED, UNNAMED, "automatic")


@dataclass(frozen=True)
class Renaming:
    """New names by column and old name; "" leaves those rows out. New labels, by `label_key`.

    `matches` gives the structure of single names in the files, whatever they were matched to.
    """

    names: Names = field(default_factory=dict)
    labels: Mapping[tuple[str, str, str], str] = field(default_factory=dict)
    matches: Mapping[str, str] = field(default_factory=dict)

    def after(self, suggested: Names) -> "Renaming":
        """With the suggestions that it leaves open. An old name may be the one suggested."""
        names = {c: _combined(suggested.get(c, {}), self.names.get(c, {})) for c in NAMED}
        names["structure"] |= self.matches
        return Renaming(names, self.labels)

    def name(self, column: str, old: str) -> str:
        return self.names.get(column, {}).get(old, old).strip()


def _combined(suggested: Mapping[str, str], given: Mapping[str, str]) -> dict[str, str]:
    """A name that was found stands for its other spellings too."""
    current = set(suggested.values())
    own = {old: new for old, new in given.items() if old not in current or old not in suggested}
    alike = {
        (spelling_key(old), suggested[old]): new for old, new in own.items() if suggested.get(old)
    }
    return {
        old: alike.get((spelling_key(old), new), given.get(new, new))
        for old, new in suggested.items()
    } | own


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


def rows_as_suggested(import_: Import) -> Rows:
    return renamed_rows(import_.rows, Renaming(import_.suggested))


def history_after(import_: Import, renaming: Renaming) -> dict[str, dict[str, str]]:
    """`Import.renamed`, once this renaming is done."""
    history = {}
    for column in NAMED:
        earlier = import_.renamed.get(column, {})
        untouched = names_in(import_.rows, column).keys() - earlier.values()
        every = {name: name for name in untouched} | earlier
        history[column] = {found: renaming.name(column, now) for found, now in every.items()}
    return history


def suggestions(study: Study, rows: Rows) -> dict[str, dict[str, str]]:
    """What each source and sequence became before or, else, how the study spells it."""
    present = {
        "source": study.sources.values_list("name", flat=True),
        "sequence": Image.objects.filter(case__study=study).values_list("sequence", flat=True),
    }
    suggested = {}
    for column, stored in present.items():
        names, found = set(stored.order_by().distinct()), names_in(rows, column)
        chosen = study.chosen_names.filter(column=column).values_list("found", "name")
        meanings = {name: name for name in names}
        meanings |= {old: name for old, name in chosen if name in names or not name}
        by_spelling = defaultdict(set)
        for old, name in meanings.items():
            by_spelling[spelling_key(old)].add(name)
        uses = Counter(map(spelling_key, found))
        new = {}
        for old in found:
            alike = by_spelling[key := spelling_key(old)]
            name = meanings.get(old, min(alike) if len(alike) == uses[key] == 1 else old)
            if name != old:
                new[old] = name
        if not all(new.get(name) == "" for name in found):
            suggested[column] = new
    return {column: new for column, new in suggested.items() if new}


def remember_names(import_: Import) -> None:
    study, rows = import_.study, in_splits(rows_as_suggested(import_), import_.splits)
    stored = {structure.name.casefold(): structure for structure in study.structures.all()}
    values, segments = defaultdict(set), defaultdict(set)
    for _, structure, label in labels_in(rows):
        if (numbers := label_values(label)) or not label:
            values[structure.casefold()].add(" ".join(map(str, sorted(set(numbers or ())))))
        elif structure.casefold() in stored and not structure.endswith(")"):  # set apart
            segments[label].add(stored[structure.casefold()].name)
    for key, known in stored.items():
        if not values[key] <= set(known.labels):
            known.labels = sorted({*known.labels, *values[key]})
            known.save(update_fields=["labels"])
    # A manifest chooses a name too, when it makes the segment GTV-1 the structure "tumour".
    by_segment = {label: min(names) for label, names in segments.items() if len(names) == 1}
    for column, names in history_after(import_, Renaming(import_.suggested)).items():
        for found, name in (names | by_segment if column == "structure" else names).items():
            if column != "source" or (name and not found.startswith(_NOT_REMEMBERED)):
                _remember(study, column, found, name)


def _remember(study: Study, column: str, found: str, name: str) -> None:
    if name == found:
        study.chosen_names.filter(column=column, found=found).delete()
    elif len(found) <= MAX_NAME_LENGTH:
        study.chosen_names.update_or_create(column=column, found=found, defaults={"name": name})
