"""Where a screen's list of structures could give its source away."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from studyapp.models import Membership, Study
from studyapp.queries.design.case_sets import studied_stimuli
from studyapp.wording import counted, listed

_MOST_NAMED = 6
_REMEDY = "To prevent that, make the case sets of structures that every source has."


def telling_structures(study: Study) -> Iterator[str]:
    """A sentence on each source that lacks structures which another has on the same case.

    A comparison shows only what both of its sides have.
    """
    if not study.protocol.structure_sets or study.kind != Study.Kind.RATING:
        return
    drawn: dict[int, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for case, source, structure in studied_stimuli(study).values_list(
        "segmentation__case", "segmentation__source__name", "segmentation__structure__name"
    ):
        drawn[case][source].add(structure)
    cases = Counter(source for sources in drawn.values() for source in sources)
    lacking: dict[str, Counter[str]] = defaultdict(Counter)
    for sources in drawn.values():
        everything = set().union(*sources.values())
        for source, structures in sources.items():
            lacking[source].update(sorted(everything - structures))
    coordinators = study.memberships.filter(role=Membership.Role.COORDINATOR).values("user")
    if any(lacking.values()) and study.readers.filter(user__in=coordinators).exists():
        yield (
            "Readers may recognise a source by what its structure sets lack, above all a "
            "coordinator who reads and has seen the import. For their sake it is not named here. "
            + _REMEDY
        )
        return
    for source, lacked in sorted(lacking.items()):
        gaps = [
            f"{structure} in {count} of {counted(cases[source], 'case')}"
            for structure, count in lacked.most_common()
        ]
        if gaps:
            yield (
                f"Readers may recognise {source} by what its structure sets lack: "
                f"{listed(gaps, _MOST_NAMED)}. {_REMEDY}"
            )
