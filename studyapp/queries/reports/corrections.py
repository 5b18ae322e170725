"""A study's corrections as the analysis takes them, measured against their originals."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, groupby
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from django.db.models import Q

from analysis.statistics.corrections import ACCEPTED, CORRECTED, SCRATCH
from analysis.statistics.inputs import CORRECTION_COLUMNS, Corrections, Dataset
from segmentation.box_mask import BoxMask
from segmentation.edit_maps import edited_cells
from segmentation.metrics.compare import compare
from studyapp import storage
from studyapp.models import Correction, Reading, Study
from studyapp.queries.reading.corrections import grades_to_correct, mask_of
from studyapp.queries.reports.pseudonyms import case_pseudonym, item_pseudonym, patient_pseudonym
from studyapp.queries.reports.ratings import counted_readers, counted_readings, latest_submissions

_CHANGES = ("added_path_length_mm", "surface_dice")
Row = dict[str, Any]


def corrections_of(study: Study, data: Dataset) -> Corrections | None:
    """Of first reads. `data` has the study's ratings."""
    if not (stored := counted_corrections(study)):
        return None
    items = dict(study.stimuli.filter(other=None).values_list("segmentation", "id"))
    names = dict.fromkeys(one.reader_name for one in sorted(stored, key=lambda one: one.pk))
    outside = {name: f"E{n}" for n, name in enumerate(filter(None, names), 1)}
    rows, edited = [], defaultdict(list)
    for _, group in groupby(stored, lambda one: (one.case_id, one.structure_id, one.original_id)):
        alike = list(group)
        for one, row, cells in _measured(alike):
            reading = one.submission and one.submission.reading
            row["reader"] = reading.reader.pseudonym if reading else outside[one.reader_name]
            row["item"] = item_pseudonym(items[one.original_id]) if one.original_id in items else ""
            rows.append(row)
            if cells is not None:
                source = None if data.facts.sources_hidden else row["source"]
                edited[one.structure.name, source].append(cells)
    maps = {key: (len(cells), np.mean(cells, axis=0)) for key, cells in edited.items()}
    first_reads = counted_readings(study).filter(phase=Reading.Phase.MAIN, repeat=False)
    # By the grade: a withdrawn reader's corrections are no longer due, but are as much left out.
    asking = latest_submissions().filter(
        reading__in=first_reads.exclude(submissions__correction__isnull=False),
        answers__question__position=0,
        answers__option__value__in=grades_to_correct(study.protocol),
    )
    owed = asking.count()
    return Corrections(_with_ratings(study, pd.DataFrame(rows), data.ratings), owed, maps)


def counted_corrections(study: Study) -> list[Correction]:
    first_read = Q(
        submission__reading__reader__in=counted_readers(study),
        submission__reading__phase__in=[Reading.Phase.MAIN, Reading.Phase.SCRATCH],
        submission__reading__repeat=False,
    )
    rows = Correction.objects.filter(case__study=study, case__patient__withdrawn_at=None)
    related = ("case", "structure", "original__source", "submission__reading__reader")
    counted = rows.filter(first_read | Q(submission=None)).select_related(*related)
    return list(counted.order_by("case", "structure_id", "original_id", "id"))


def _measured(alike: list[Correction]) -> Iterator[tuple[Correction, Row, Any]]:
    """Corrections of one outline, or one structure's outlines from scratch."""
    first, masks = alike[0], [mask_of(one) for one in alike]
    original = first.original and storage.get_mask(first.original.key, first.case.grid)
    for one, mask, agreement in zip(alike, masks, _dice_with_others(masks), strict=True):
        row: Row = {
            "case": case_pseudonym(one.case_id),
            "patient": patient_pseudonym(one.case.patient_id),
            "structure": one.structure.name,
            "source": one.original.source.name if one.original else "",
            "outcome": CORRECTED if original else SCRATCH,
            "seconds": one.active_seconds,
            "dice_with_others": agreement,
        }
        if original:
            tolerance_mm = one.structure.tolerance_mm
            row |= compare(mask, original, tolerance_mm=tolerance_mm, names=_CHANGES).values
        yield one, row, edited_cells(original, mask) if original else None


def _dice_with_others(masks: list[BoxMask]) -> list[float | None]:
    found = defaultdict(list)
    for pair in combinations(range(len(masks)), 2):
        dice = compare(masks[pair[0]], masks[pair[1]], names=["dice"]).values["dice"]
        for index in pair:
            found[index].append(dice or 0.0)
    return [fmean(found[index]) if found[index] else None for index in range(len(masks))]


def _with_ratings(study: Study, made: pd.DataFrame, ratings: pd.DataFrame) -> pd.DataFrame:
    """Where only poor outlines are corrected, the others took no time, and a mean must say so."""
    tables, asked = [made], [str(grade) for grade in grades_to_correct(study.protocol)]
    if asked and len(ratings):
        graded = ratings[(ratings["kind"] == "main") & ratings["rating"].notna()]
        made = made.merge(graded[["item", "reader", "rating"]], how="left", on=["item", "reader"])
        accepted = graded[~graded["rating"].isin(asked)].assign(outcome=ACCEPTED, seconds=0.0)
        tables = [made, accepted]
    table = pd.concat([one.reindex(columns=list(CORRECTION_COLUMNS)) for one in tables])
    numbers = dict.fromkeys(["seconds", "dice_with_others", *_CHANGES], float)
    return table.astype(numbers).sort_values(
        ["case", "structure", "item", "reader"], ignore_index=True
    )
