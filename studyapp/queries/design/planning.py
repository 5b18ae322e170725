"""The planner's starting point."""

from typing import Any

from django.db.models import Count

from studyapp.models import Study
from studyapp.presets import PRESETS
from studyapp.queries.design.case_sets import sets_by_case, studied_stimuli
from studyapp.queries.design.readers import active_readers


def plan_so_far(study: Study) -> dict[str, Any]:
    """Arguments for `planner.Plan`: the study as designed, and its preset where it is not yet."""
    protocol = study.protocol
    preset = PRESETS[protocol.preset]
    held = studied_stimuli(study).aggregate(
        outlines=Count("id"),
        cases=Count("segmentation__case", distinct=True),
        patients=Count("segmentation__case__patient", distinct=True),
    )
    sets = study.case_sets.count() or preset.sets
    readers = active_readers(study).count()
    plan: dict[str, Any] = {
        "readers": readers if readers >= 2 * sets else 4 * sets,
        "sets": sets,
        "cases": max(sets, held["cases"]) if held["cases"] else sets * preset.cases_per_set,
        "grades": study.questions.get(position=0).options.count(),
        "further_readings": protocol.practice_count + protocol.repeat_count,
    }
    if study.kind == Study.Kind.RATING:
        plan["margin"] = protocol.noninferiority_margin
    if not held["cases"]:
        return plan
    structures = studied_stimuli(study).values("segmentation__case", "segmentation__structure")
    # An anchor case is in every set. Cases that only some sets share count as a part of one.
    shared = sum(len(names) - 1 for names in sets_by_case(study).values())
    anchors = round(shared / max(1, sets - 1))
    if protocol.readers_per_screen:
        # To the planner, that is as many small sets, each with readers of its own.
        shares = max(sets, plan["readers"] // protocol.readers_per_screen)
        plan["sets"] = min(shares, plan["cases"])
    if protocol.budget_hours:
        plan["seconds_per_reading"] = protocol.seconds_per_rating
    return plan | {
        "anchors": anchors,
        "structures": round(structures.order_by().distinct().count() / held["cases"]),
        "cases_per_patient": round(held["cases"] / held["patients"], 1),
        "outlines_per_case": round(held["outlines"] / held["cases"]),
    }
