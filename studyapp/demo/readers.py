"""Simulated readers, who see an outline's quality through noise and thresholds of their own."""

from datetime import timedelta
from itertools import groupby

import numpy as np
from django.db.models import OuterRef, Subquery

from studyapp import audit
from studyapp.models import Answer, MetricValue, Reader, Reading, Segmentation, Study, Submission
from studyapp.models.audit import Action
from studyapp.services.design.readers import NewReader

SPECIALTIES = ["Neuro-oncology", "Neuroradiology", "Radiation oncology", "Neurosurgery"] * 2
YEARS = [12, 4, 18, 7, 3, 15, 6, 21]
VISITOR = "Visitor"
_THRESHOLDS = [-1.1, -0.2, 0.9]
_SET_THRESHOLDS = [-2.4, -1.4, -0.4, 0.7]


def panel() -> list[NewReader]:
    """The visitor comes last, and has no double reads, which would mean waiting for the washout."""
    names = [*(f"Simulated reader {number}" for number in range(1, 8)), VISITOR]
    return [
        NewReader(name, specialty=specialty, years=years, double_reads=name != VISITOR)
        for name, specialty, years in zip(names, SPECIALTIES, YEARS, strict=True)
    ]


def oncologists() -> list[NewReader]:
    names = [*(f"Simulated oncologist {number}" for number in range(1, 4)), VISITOR]
    return [NewReader(name, specialty="Radiation oncology") for name in names]


def simulate_ratings(study: Study, rng: np.random.Generator) -> None:
    """Fill in every reading but the visitor's, dated as if the washout had been kept."""
    quality = _quality(study)
    _store(study, [a for r in _simulated(study) for a in _read(r, quality, _THRESHOLDS, rng)])


def simulate_set_ratings(study: Study, rng: np.random.Generator) -> None:
    """The same for the commissioning preset, whose questions come with a screen's last rating."""
    drawn = Segmentation.objects.filter(case__study=study)
    scores = MetricValue.objects.filter(segmentation__in=drawn, name="dice")
    dice = dict(scores.values_list("segmentation", "value"))
    # The reference has no Dice, and is taken to be nearly perfect.
    quality = {each.pk: 1.6 - 14 * (1 - (dice.get(each.pk) or 0.96)) for each in drawn}
    origin, minutes = study.questions.filter(per_screen=True)
    person, model = origin.options.all()
    answers = []
    for reader in _simulated(study):
        ratings = _read(reader, quality, _SET_THRESHOLDS, rng)
        answers += ratings
        for _, own in groupby(ratings, lambda rating: rating.submission.reading.screen):
            screen = list(own)
            edits = sum(max(0, 4 - rating.option.value) for rating in screen if rating.option)
            last = screen[-1].submission
            last.about_screen = True
            guess = model if rng.random() < 0.35 + 0.1 * edits else person
            answers.append(Answer(submission=last, question=origin, option=guess))
            answers.append(Answer(submission=last, question=minutes, number=2 * edits))
    _store(study, answers)


def _simulated(study: Study) -> list[Reader]:
    return list(study.readers.exclude(name=VISITOR))


def _store(study: Study, answers: list[Answer]) -> None:
    submissions = [answer.submission for answer in answers if answer.question.position == 0]
    Submission.objects.bulk_create(submissions)
    Answer.objects.bulk_create(answers)
    given_at = Submission.objects.filter(reading=OuterRef("pk")).values("created_at")
    readings = Reading.objects.filter(reader__in=_simulated(study))
    readings.update(revision=1, answered_at=Subquery(given_at))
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
    reader: Reader, quality: dict[int, float], usual: list[float], rng: np.random.Generator
) -> list[Answer]:
    """The reader's ratings, not yet stored. `usual` are the thresholds between the grades."""
    study = reader.study
    assert study.launched_at is not None
    question = study.questions.get(position=0)
    options = list(question.options.all())
    thresholds = np.sort(np.add(usual, rng.normal(0, 0.5)) + rng.normal(0, 0.15, len(usual)))
    # A reader's own view of a case lasts into its double read; a little noise does not.
    seen = {pk: value + rng.normal(0, 0.6) for pk, value in quality.items()}
    pause = timedelta(hours=study.protocol.washout_hours + 24)
    readings = list(reader.readings.select_related("stimulus").order_by("position"))
    answers = []
    for reading in readings:
        given_at = (
            study.launched_at
            + (reading.sitting - 1) * pause
            + timedelta(minutes=2 * reading.position)
        )
        submission = Submission(
            reading=reading,
            revision=1,
            key="simulated",
            active_seconds=round(rng.lognormal(3.6, 0.4), 1),
            created_at=given_at,
        )
        level = np.searchsorted(
            thresholds, seen[reading.stimulus.segmentation_id] + rng.normal(0, 0.25)
        )
        answers.append(Answer(submission=submission, question=question, option=options[level]))
    return answers
