"""The names under which items, cases and patients appear in results. They never change."""

import re
from collections.abc import Iterable

from studyapp.models import Study

KEY_COLUMNS = [
    "item",
    "case",
    "patient",
    "case_name",
    "patient_name",
    "structure",
    "source",
    "other_source",
]


def item_pseudonym(stimulus_id: int) -> str:
    return f"I{stimulus_id}"


def case_pseudonym(case_id: int) -> str:
    return f"C{case_id}"


def patient_pseudonym(patient_id: int) -> str:
    return f"P{patient_id}"


def ids_of(pseudonyms: Iterable[str]) -> list[int]:
    return [int(name[1:]) for name in pseudonyms if re.fullmatch(r"[ICP][0-9]{1,18}", name)]


def key_rows(study: Study) -> list[list[str]]:
    """KEY_COLUMNS for each item, with the sources left empty until the study is unblinded."""
    rows = study.stimuli.values_list(
        "id",
        "segmentation__case",
        "segmentation__case__patient",
        "segmentation__case__name",
        "segmentation__case__patient__name",
        "segmentation__structure__name",
        "segmentation__source__name",
        "other__source__name",
    )
    return [
        [item_pseudonym(item), case_pseudonym(case), patient_pseudonym(patient), *names]
        + ([source, other or ""] if study.unblinded_at else ["", ""])
        for item, case, patient, *names, source, other in rows
    ]
