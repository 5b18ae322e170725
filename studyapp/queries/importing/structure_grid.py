"""An import's structures by its sources: what each source calls them, and where it has none."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from segmentation.anatomy.names import is_target
from segmentation.anatomy.sides import WRONG_SIDE
from segmentation.io.layouts.matches import match_structures
from studyapp.models import Import, Membership, Study, User
from studyapp.queries.importing.manifests import names_in


@dataclass(frozen=True)
class Cell:
    """`missing` counts the cases in which the source lacks what the reference outlines."""

    source: str
    names: list[str]
    cases: int
    missing: int
    wrong_side: int


@dataclass(frozen=True)
class GridRow:
    """`found` are its names in the files. With none, it is a structure that only the study has."""

    name: str
    standard: str
    included: bool
    found: list[str]
    cells: list[Cell]


@dataclass(frozen=True)
class Grid:
    sources: list[str]
    cases: int
    structures: list[GridRow]


@dataclass
class _Outlines:
    names: dict[str, None] = field(default_factory=dict)
    cases: set[str] = field(default_factory=set)
    wrong_side: int = 0


def structure_grid(import_: Import) -> Grid:
    """The reference comes first, and what is left out last. With none, any source makes a gap."""
    masks = [(n, cells) for n, cells in import_.rows if cells.get("structure")]
    reference, names = import_.reference, import_.suggested.get("structure", {})
    sources = sorted(names_in(masks, "source"), key=lambda name: (name != reference, name.lower()))
    warned = {note["row"] for note in side_warnings(import_)}
    matches = match_structures([cells for _, cells in masks], reference)
    match_of = {found: match for match in matches for found in match.found}
    groups: dict[tuple[bool, str], dict[str, _Outlines]] = defaultdict(dict)
    for number, cells in sorted(masks, key=lambda row: row[1].get("source") != reference):
        found, source = cells["structure"], cells.get("source", "")
        name = names.get(found, found)
        key = bool(name), name.casefold() or match_of[found].key
        outlines = groups[key].setdefault(source, _Outlines())
        outlines.names[found] = None
        outlines.cases.add(cells.get("case", ""))
        outlines.wrong_side += number in warned
    cases = set(names_in(masks, "case"))
    rows = []
    for (included, _), outlined in groups.items():
        found_names = list(dict.fromkeys(name for one in outlined.values() for name in one.names))
        first, standards = found_names[0], {match_of[name].standard for name in found_names}
        standard = max(standards) if len(standards - {""}) == 1 else ""
        # Under the name of another row, a tick would unite the two.
        free = "" if (True, standard.casefold()) in groups else standard
        name = names.get(first, first) or free or first
        # Products draw organs. A target that only the clinic has is no gap of theirs.
        compared = included and (len(outlined) > 1 or not is_target(name))
        expected = _expected(outlined, reference) if compared else set()
        cells_of_row = [_cell(source, outlined.get(source), expected) for source in sources]
        rows.append(GridRow(name, standard, included, found_names, cells_of_row))
    rows += _absent(import_, rows, sources, cases)
    rows.sort(key=lambda row: (not row.included, row.name.casefold()))
    return Grid(sources, len(cases), rows)


def mapped_studies(user: User, beside: Study) -> list[Study]:
    """The other studies with structures that this user runs."""
    own = user.memberships.filter(role=Membership.Role.COORDINATOR).values("study")
    return list(Study.objects.filter(pk__in=own).exclude(pk=beside.pk).exclude(structures=None))


def side_warnings(import_: Import) -> list[dict[str, object]]:
    return [note for note in import_.report.get("notes", []) if WRONG_SIDE in note["text"]]


def _expected(outlined: Mapping[str, _Outlines], reference: str) -> set[str]:
    deciding = [one for source, one in outlined.items() if source == reference or not reference]
    return {case for one in deciding for case in one.cases}


def _cell(source: str, outlines: _Outlines | None, expected: set[str]) -> Cell:
    own = outlines or _Outlines()
    return Cell(source, list(own.names), len(own.cases), len(expected - own.cases), own.wrong_side)


def _absent(
    import_: Import, rows: list[GridRow], sources: list[str], cases: set[str]
) -> list[GridRow]:
    """What the study has for these cases, and none of these files."""
    present = {row.name.casefold() for row in rows}
    stored = import_.study.structures.values_list("name", "segmentations__case__name").distinct()
    expected = defaultdict(set)
    for name, case in stored if sources else ():
        if case in cases and name.casefold() not in present:
            expected[name].add(case)
    return [
        GridRow(name, "", True, [], [_cell(source, None, own) for source in sources])
        for name, own in expected.items()
    ]
