"""Stimuli as the screens that a schedule puts in order."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from django.db.models import F, QuerySet

from analysis.design.schedule import Item
from studyapp.models import Stimulus, Study


def list_order(structure: str) -> tuple[str, str]:
    """Structures are listed by name, so that their order says nothing of a source."""
    return structure.casefold(), structure


def items_of(study: Study, stimuli: QuerySet[Stimulus]) -> list[Item]:
    """Ordered and numbered by name, so that a schedule depends on its seed and on no row's id."""
    rows = sorted(
        (case, structure, tuple(sorted([source, other or ""])), patient, pk)
        for case, structure, source, other, patient, pk in stimuli.values_list(
            "segmentation__case__name",
            "segmentation__structure__name",
            "segmentation__source__name",
            "other__source__name",
            "segmentation__case__patient",
            "id",
        )
    )
    cases: dict[str, int] = {}
    patients: dict[int, int] = {}

    def item(pk: int, case: str, patient: int, structures: tuple[int, ...] = ()) -> Item:
        numbers = cases.setdefault(case, len(cases)), patients.setdefault(patient, len(patients))
        return Item(pk, *numbers, structures)

    if not study.protocol.structure_sets:
        return [item(pk, case, patient) for case, _, _, patient, pk in rows]
    screens = defaultdict(list)
    for case, _, sources, patient, pk in sorted(rows, key=lambda row: list_order(row[1])):
        screens[case, sources, patient].append(pk)
    return [
        item(ids[0], case, patient, tuple(ids))
        for (case, _, patient), ids in sorted(screens.items())
    ]


def narrowed(items: Iterable[Item], wanted: Callable[[int], bool]) -> list[Item]:
    """These screens with only the wanted stimuli on them. A screen with none is left out."""
    kept = []
    for item in items:
        ids = tuple(filter(wanted, item.rated))
        if len(ids) == item.size:
            kept.append(item)
        elif ids:
            kept.append(item._replace(id=ids[0], structures=ids))
    return kept


def turned_stimuli(study: Study) -> set[int]:
    """The pairs to turn round, so that each source keeps to one side of a structure set."""
    if not (study.protocol.structure_sets and study.kind == Study.Kind.COMPARISON):
        return set()
    turned = study.stimuli.filter(segmentation__source__gt=F("other__source"))
    return set(turned.values_list("pk", flat=True))
