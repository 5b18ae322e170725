"""Giving each case its dose."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from segmentation.io.dicom.headers import Header
from segmentation.io.dicom.rtdose import choose_dose
from segmentation.io.layouts.draft import Draft
from segmentation.io.layouts.stored import Case
from segmentation.manifest import DOSE


def add_doses(draft: Draft, doses: Mapping[Header, Sequence[Case]]) -> None:
    """Each RTDOSE comes with the new cases in its frame of reference, or joins a stored one."""
    candidates: dict[tuple[Case, ...], list[Path]] = defaultdict(list)
    for dose, cases in doses.items():
        if not cases and len(stored := draft.stored.cases_under(dose)) == 1:
            cases = stored
        if cases:
            candidates[tuple(cases)].append(dose.path)
        else:
            draft.skip(dose.path, "it is the dose of a scan that is not among these files.")
    for sharing, paths in candidates.items():
        chosen, left_out = choose_dose(paths)
        for path, why in left_out.items():
            draft.skip(path, f"it {why}")
        if chosen:
            for case in sharing:
                draft.add(case, chosen, sequence=DOSE)
