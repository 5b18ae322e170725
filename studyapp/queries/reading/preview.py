"""Screens as a coordinator tries them out."""

from studyapp.models import Stimulus, Study
from studyapp.queries.design.case_sets import practice_stimuli, studied_stimuli
from studyapp.queries.design.items import items_of, turned_stimuli
from studyapp.queries.reading import blinded
from studyapp.queries.reading.screens import Screen

PREVIEWED = 10


def previewed_screens(study: Study, *, practice: bool = False) -> list[tuple[int, ...]]:
    """The stimuli of a few screens from the case sets, or of all practice screens."""
    stimuli = practice_stimuli(study) if practice else studied_stimuli(study)
    # Storage keys are random. As stored, the sources take turns, which would give them away.
    keys = dict(stimuli.values_list("pk", "segmentation__key"))
    items = sorted(items_of(study, stimuli), key=lambda item: keys[item.id])
    return [item.rated for item in items[: None if practice else PREVIEWED]]


def previewed_sides(study: Study, first: Stimulus) -> list[tuple[Stimulus, bool]]:
    """What is on the screen that begins with this stimulus, and whether each is swapped."""
    studied = first.case_sets.exists()
    alike = studied_stimuli(study) if studied else study.stimuli.all()
    alike = alike.filter(segmentation__case=first.segmentation.case_id)
    rated = next(item.rated for item in items_of(study, alike) if first.pk in item.rated)
    stimuli = alike.select_related("segmentation__structure", "other").in_bulk(rated)
    turned = turned_stimuli(study)
    return [(stimuli[pk], (first.pk % 2 == 0) != (pk in turned)) for pk in rated]


def previewed_screen(study: Study, first: Stimulus) -> Screen:
    return blinded.screen_of(previewed_sides(study, first), study.protocol)
