"""A structure's colour, window and scoring. Metrics follow every change."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from django.db import transaction

from segmentation.anatomy.appearance import default_colours, default_window
from segmentation.stacks import CT_WINDOWS
from studyapp import audit
from studyapp.errors import Refused
from studyapp.models import Job, Structure, Study, User
from studyapp.models.audit import Action
from studyapp.services.changes import DRAFT, lock, log
from studyapp.services.importing import scores
from studyapp.wording import listed

MAX_TOLERANCE_MM = 100
SETTINGS = ("colour", "window", "tolerance_mm", "reference_slices_only")

# Values of some of the SETTINGS.
Settings = Mapping[str, Any]


def settings_of(study: Study) -> dict[str, dict[str, Any]]:
    return {row.pop("name"): row for row in map(dict, study.structures.values("name", *SETTINGS))}


def check_settings(settings: Settings) -> None:
    if not re.fullmatch(r"#[0-9a-fA-F]{6}", settings.get("colour", "#000000")):
        raise Refused("A colour is # and six hexadecimal digits, such as #30d158.")
    if settings.get("window", "") not in ("", *CT_WINDOWS):
        raise Refused(f"The window is {listed(CT_WINDOWS)}, or empty to suit each image.")
    mm = settings.get("tolerance_mm", 0)
    if not (math.isfinite(mm) and 0 <= mm <= MAX_TOLERANCE_MM):
        raise Refused(f"The tolerance must be 0 to {MAX_TOLERANCE_MM} mm, not {mm:g}.")


def create_structures(
    study: Study, names: Iterable[str], settings: Mapping[str, Settings] | None = None
) -> dict[str, int]:
    """The id of each. A new one gets its `settings`, and otherwise what suits its organ."""
    stored = {structure.name: structure for structure in study.structures.all()}
    given = {name: (settings or {}).get(name, {}) for name in names if name not in stored}
    taken = [structure.colour for structure in stored.values()]
    taken += [one["colour"] for one in given.values() if "colour" in one]
    colours = default_colours([name for name in given if "colour" not in given[name]], taken)
    for name, own in given.items():
        usual = {"colour": colours.get(name), "window": default_window(name)}
        stored[name] = study.structures.get_or_create(name=name, defaults={**usual, **own})[0]
    return {name: structure.pk for name, structure in stored.items()}


@transaction.atomic
def update_structure(structure: Structure, settings: Settings, *, by: User | None) -> Job | None:
    """Returns the job that computes the metrics again, if any need it."""
    check_settings(settings)
    study = structure.study
    lock(study)
    given = {key: value.lower() if key == "colour" else value for key, value in settings.items()}
    changed = {key: value for key, value in given.items() if value != getattr(structure, key)}
    if not changed:
        return None
    for key, value in changed.items():
        setattr(structure, key, value)
    structure.save(update_fields=changed)
    if (mm := changed.pop("tolerance_mm", None)) is not None:
        audit.record(study, by, Action.TOLERANCE_CHANGED, structure=structure.name, mm=mm)
        amend(study, by, Action.TOLERANCE_CHANGED, f"A surface tolerance became {mm:g} mm.")
    if changed:
        audit.record(study, by, Action.STRUCTURE_CHANGED, structure=structure.name, **changed)
    if "window" in changed:
        window = f"the {structure.window} window" if structure.window else "each image's own window"
        amend(study, by, Action.STRUCTURE_CHANGED, f'"{structure}" now opens in {window}.')
    if "reference_slices_only" in changed:
        slices = "the reference's slices only" if structure.reference_slices_only else "all slices"
        amend(study, by, Action.STRUCTURE_CHANGED, f'"{structure}" is now scored on {slices}.')
    return scores.refresh(study, by=by)


def amend(study: Study, by: User | None, action: Action, summary: str) -> None:
    """The report must say that the yardstick moved once ratings could have been seen."""
    if study.state != DRAFT:
        log(study, by, action, summary)
