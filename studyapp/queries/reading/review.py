"""One rated stimulus as a researcher sees it: with the reference, the map and every answer.

Until unblinding, nothing here may tell one source from another. Only a model has a map, the
reference lies exactly on itself, and a stored pair has the same source on the left in every case.
"""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from analysis.statistics.inputs import SAID_MISSING
from studyapp.models import Answer, Reading, Stimulus, Study, Submission
from studyapp.queries.design.case_sets import shows_one_source
from studyapp.queries.reading import blinded
from studyapp.queries.reading.blinded import sides_of
from studyapp.queries.reading.screens import Screen, Shown, images_on_screen
from studyapp.queries.reports.ratings import counted_readers, latest_submissions


@dataclass(frozen=True)
class Opinion:
    """A reading's latest answer. Rating and marks are turned to the sides of the review."""

    reading: Reading
    submission: Submission
    # The reader had the sides the other way round.
    turned: bool
    # The rating in short, and with its wording.
    grade: str
    rating: str
    further: list[tuple[str, str]]
    marks: list[dict[str, Any]]


def hides_sources(study: Study) -> bool:
    return not (study.unblinded_at or shows_one_source(study))


def _swapped(study: Study, stimulus: Stimulus) -> bool:
    """Storage keys are random, so their order is a coin that falls the same way on every page."""
    other = stimulus.other
    return not study.unblinded_at and other is not None and other.key < stimulus.segmentation.key


def screen_of(study: Study, stimulus: Stimulus) -> Screen:
    if hides_sources(study):
        return blinded.screen_of([(stimulus, _swapped(study, stimulus))], study.protocol)
    rated = stimulus.segmentation
    reference = rated.case.segmentations.filter(
        source=study.reference_id, structure=rated.structure_id
    ).first()
    beside = [reference.key] if reference else []
    structure, masks = rated.structure, [[each.key, *beside] for each in sides_of(stimulus)]
    return Screen(
        structures=[Shown(structure.name, structure.colour, structure.window, masks)],
        images=[(each.sequence, each.key) for each in images_on_screen(rated.case, study.protocol)],
        maps=[each.uncertainty_key for each in sides_of(stimulus)],
        window=study.protocol.window,
    )


def opinions_on(study: Study, stimulus: Stimulus) -> list[Opinion]:
    submissions = latest_submissions().filter(
        reading__stimulus=stimulus, reading__reader__in=counted_readers(study)
    )
    return opinions_in(study, submissions)


def opinions_in(study: Study, submissions: QuerySet[Submission]) -> list[Opinion]:
    submissions = (
        submissions.select_related(
            "reading__reader", "reading__stimulus__segmentation", "reading__stimulus__other"
        )
        .prefetch_related("answers__question", "answers__option")
        .order_by("reading__reader_id", "reading__position")
    )
    labels = dict(study.questions.get(position=0).options.values_list("value", "label"))
    return [_opinion(study, each, labels) for each in submissions]


def _opinion(study: Study, submission: Submission, labels: dict[int, str]) -> Opinion:
    reading = submission.reading
    turned = reading.swapped != _swapped(study, reading.stimulus)
    grade = rating = "Cannot assess"
    further: dict[str, list[Answer]] = {}
    for answer in sorted(submission.answers.all(), key=lambda each: each.question.position):
        if answer.question.position or answer.option is None:
            further.setdefault(answer.question.prompt, []).append(answer)
        elif study.kind == Study.Kind.COMPARISON:
            value = answer.option.value
            grade = rating = labels[-value if turned else value]
        else:
            grade = str(answer.option.value)
            rating = f"{grade} · {answer.option.label}"
    if submission.rest:
        rating += " (given to the rest of the screen)"
    marks = [
        {
            "voxel": mark["voxel"],
            "side": 1 - mark["side"] if turned else mark["side"],
            "label": reading.reader.pseudonym,
        }
        for mark in submission.marks
    ]
    texts = [(prompt, ", ".join(map(str, answers))) for prompt, answers in further.items()]
    if submission.missing:
        texts.append((SAID_MISSING, ", ".join(submission.missing)))
    return Opinion(reading, submission, turned, grade, rating, texts, marks)
