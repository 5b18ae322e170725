"""The rows of a list of rated items."""

from collections.abc import Sequence
from dataclasses import dataclass

from studyapp.models import Stimulus, Study
from studyapp.queries.reading.blinded import sides_of
from studyapp.queries.reading.review import Opinion, opinions_in
from studyapp.queries.reports.pseudonyms import case_pseudonym, item_pseudonym, patient_pseudonym
from studyapp.queries.reports.ratings import counted_readers, latest_submissions


@dataclass(frozen=True)
class ItemRow:
    stimulus: Stimulus
    item: str
    case: str
    patient: str
    # Empty until the study is unblinded.
    sources: list[str]
    opinions: list[Opinion]


def item_rows(study: Study, stimulus_ids: Sequence[int]) -> list[ItemRow]:
    stimuli = study.stimuli.filter(pk__in=stimulus_ids).select_related(
        "segmentation__case", "segmentation__structure", "segmentation__source", "other__source"
    )
    submissions = latest_submissions().filter(
        reading__stimulus__in=stimulus_ids, reading__reader__in=counted_readers(study)
    )
    opinions = opinions_in(study, submissions)
    return [
        ItemRow(
            stimulus,
            item_pseudonym(stimulus.pk),
            case_pseudonym(stimulus.segmentation.case_id),
            patient_pseudonym(stimulus.segmentation.case.patient_id),
            [side.source.name for side in sides_of(stimulus)] if study.unblinded_at else [],
            [opinion for opinion in opinions if opinion.reading.stimulus_id == stimulus.pk],
        )
        for stimulus in stimuli
    ]
