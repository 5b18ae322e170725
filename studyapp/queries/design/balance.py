"""How alike the groups of readers are."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from studyapp.models import CaseSet, Study
from studyapp.queries.design.readers import active_readers


@dataclass(frozen=True)
class Group:
    """The readers of one case set."""

    case_set: CaseSet
    readers: int
    specialties: dict[str, int]
    sites: dict[str, int]
    mean_years: float | None


def reader_groups(study: Study) -> list[Group]:
    readers = list(active_readers(study).prefetch_related("case_sets"))
    groups = []
    for case_set in study.case_sets.all():
        own = [reader for reader in readers if case_set in reader.case_sets.all()]
        years = [reader.years for reader in own if reader.years is not None]
        specialties, sites = _tally(r.specialty for r in own), _tally(r.site for r in own)
        groups.append(
            Group(case_set, len(own), specialties, sites, fmean(years) if years else None)
        )
    return groups


def _tally(names: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(filter(None, names)).items()))
