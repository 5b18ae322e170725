"""Simulated readers, who see an outline's quality through noise and thresholds of their own."""

from datetime import timedelta

import numpy as np

from studyapp import audit
from studyapp.models import Answer, MetricValue, Reader, Reading, Study, Submission
from studyapp.models.audit import Action
from studyapp.services.design.readers import NewReader

SPECIALTIES = ["Neuro-oncology", "Neuroradiology", "Radiation oncology", "Neurosurgery"] * 2
YEARS = [12, 4, 18, 7, 3, 15, 6, 21]
VISITOR = "Visitor"
_THRESHOLDS = np.array([-1.1, -0.2, 0.9])


def panel() -> list[NewReader]:
    """The visitor comes last, and has no double reads, which would mean waiting for the washout."""
    names = [*(f"Simulated reader {number}" for number in range(1, 8)), VISITOR]
    return [
        NewReader(name, specialty=specialty, years=years, double_reads=name != VISITOR)
        for name, specialty, years in zip(names, SPECIALTIES, YEARS, strict=True)
    ]


def simulate_ratings(study: Study, rng: np.random.Generator) -> None:
    """Fill in every reading but the visitor's, dated as if the washout had been kept."""
    quality = _quality(study)
    for reader in study.readers.exclude(name=VISITOR):
        _read(study, reader, quality, rng)
    audit.record(study, None, Action.RATING_SIMULATED, summary="Generated for the demonstration.")


def _quality(study: Study) -> dict[int, float]:
    """By segmentation, in standard units. As in the paper, distance matters more than overlap."""
    values = MetricValue.objects.filter(segmentation__case__study=study).order_by("segmentation")
    hd95 = dict(values.filter(name="hd95_mm").values_list("segmentation", "value"))
    dice = np.array(values.filter(name="dice").values_list("value", flat=True))
    distance = np.log1p(np.minimum(np.array(list(hd95.values()), float), 100))
    quality = (
        0.4 * (dice - dice.mean()) / dice.std()
        - 0.7 * (distance - distance.mean()) / distance.std()
    )
    return dict(zip(hd95, quality, strict=True))


def _read(
    study: Study, reader: Reader, quality: dict[int, float], rng: np.random.Generator
) -> None:
    assert study.launched_at is not None
    question = study.questions.get(position=0)
    options = list(question.options.all())
    thresholds = np.sort(_THRESHOLDS + rng.normal(0, 0.5) + rng.normal(0, 0.15, 3))
    # A reader's own view of a case lasts into its double read; a little noise does not.
    seen = {pk: value + rng.normal(0, 0.6) for pk, value in quality.items()}
    pause = timedelta(hours=study.protocol.washout_hours + 24)
    readings = list(reader.readings.select_related("stimulus").order_by("position"))
    answers = []
    for reading in readings:
        reading.revision = 1
        reading.answered_at = (
            study.launched_at
            + (reading.sitting - 1) * pause
            + timedelta(minutes=2 * reading.position)
        )
        submission = Submission(
            reading=reading,
            revision=1,
            key="simulated",
            active_seconds=round(rng.lognormal(3.6, 0.4), 1),
            created_at=reading.answered_at,
        )
        level = np.searchsorted(
            thresholds, seen[reading.stimulus.segmentation_id] + rng.normal(0, 0.25)
        )
        answers.append(Answer(submission=submission, question=question, option=options[level]))
    Submission.objects.bulk_create(answer.submission for answer in answers)
    Answer.objects.bulk_create(answers)
    Reading.objects.bulk_update(readings, ["revision", "answered_at"])
