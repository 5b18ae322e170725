"""What a protocol asks readers to draw."""

from collections.abc import Sequence
from math import ceil

from analysis.design.schedule import Item
from analysis.design.seeds import stream
from studyapp.models import Protocol, Reader, Reading, Study
from studyapp.queries.design.items import list_order
from studyapp.queries.reading.corrections import grades_to_correct


def correcting_problem(protocol: Protocol) -> str:
    """Empty if there is none."""
    if protocol.uses_editor and protocol.study.kind == Study.Kind.COMPARISON:
        return "A comparison shows two outlines at once, so its readers cannot correct or draw one."
    if protocol.correcting == Protocol.Correcting.BELOW and not grades_to_correct(protocol):
        return (
            "Readers are to correct an outline after a grade below a chosen one. "
            "Choose a grade of the scale other than its worst."
        )
    return ""


def scratch_items(study: Study, items: Sequence[Item], reader: Reader | None = None) -> list[Item]:
    """The screens that a reader of these items also outlines from scratch.

    Readers of the same items get the same ones, so that their times can be compared. A screen's
    stimuli only name its case and structures, and its id is that of the first, negated. What
    `reader` has been given to draw before is left out.
    """
    protocol = study.protocol
    if not protocol.scratch_percent:
        return []
    rows = study.stimuli.values_list("pk", "segmentation__case", "segmentation__structure__name")
    subjects = {pk: (case, name) for pk, case, name in rows}
    screens: dict[tuple[int, int, str], dict[str, int]] = {}
    for item in items:
        for stimulus in item.rated:
            name = subjects[stimulus][1]
            screen = item.case, item.patient, "" if protocol.structure_sets else name
            screens.setdefault(screen, {}).setdefault(name, stimulus)
    offered = sorted(screens)
    count = ceil(len(offered) * protocol.scratch_percent / 100)
    earlier = reader.readings.filter(phase=Reading.Phase.SCRATCH) if reader else []
    given = {subjects[reading.stimulus_id] for reading in earlier}
    drawn = []
    for at in stream(study.seed, "scratch").permutation(len(offered))[:count]:
        case, patient, _ = offered[at]
        stimuli = screens[offered[at]]
        listed = (stimuli[name] for name in sorted(stimuli, key=list_order))
        if ids := tuple(pk for pk in listed if subjects[pk] not in given):
            drawn.append(Item(-ids[0], case, patient, ids))
    return drawn
