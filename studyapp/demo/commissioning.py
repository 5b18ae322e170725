"""The second sample study: two auto-contouring products beside the clinical structure sets."""

from datetime import timedelta

import numpy as np
from django.db import transaction
from django.utils import timezone

from segmentation.chest_phantoms import ORGANS, chest, outline
from segmentation.progress import Progress
from studyapp.demo import readers
from studyapp.models import Source, Study, User
from studyapp.queries.design.selection import Selection
from studyapp.services.design.assignments import balance_readers
from studyapp.services.design.case_sets import draw_case_sets
from studyapp.services.design.launch import launch_study
from studyapp.services.design.readers import add_readers
from studyapp.services.importing import sources
from studyapp.services.importing.cases import add_staged
from studyapp.services.importing.staging import NewSegmentation, StagedCase, stage_case
from studyapp.services.studies.studies import create_study, unblind_study

NAME = "Synthetic commissioning study"
SEED = 2025
PATIENTS = 10  # and one more for practice
CLINICAL, PRODUCT_A, PRODUCT_B = "simulated clinical", "simulated product A", "simulated product B"
# How flawed each source's outlines usually are. Product B is poor at the esophagus.
_SEVERITY = {CLINICAL: 0.0, PRODUCT_A: 0.25, PRODUCT_B: 0.45}
_WEAK_SPOT = (PRODUCT_B, "Esophagus")


# One transaction, so that an interrupted start leaves no half-made study behind.
@transaction.atomic
def build_commissioning(by: User | None, progress: Progress) -> Study:
    """Unblinded, so that its scorecard and report name the sources."""
    rng = np.random.default_rng(SEED)
    study = create_study(NAME, by=by, preset="commissioning", seed=SEED, synthetic=True)
    sources.set_reference(study, sources.ensure_source(study, CLINICAL, Source.Kind.PERSON), by=by)
    for product in (PRODUCT_A, PRODUCT_B):
        sources.ensure_source(study, product, Source.Kind.MODEL)
    staged = []
    for done in range(PATIENTS + 1):
        progress(done, PATIENTS + 1, "Generating chests")
        staged.append(_stage_patient(study, done + 1, rng))
    add_staged(study, staged, by=by)
    draw_case_sets(study, Selection(), sets=1, size=PATIENTS, by=by)
    add_readers(study, readers.oncologists(), by=by)
    balance_readers(study, by=by)
    launch_study(study, by=by)
    study.launched_at = timezone.now() - timedelta(days=10)
    study.save(update_fields=["launched_at"])
    readers.simulate_set_ratings(study, rng)
    unblind_study(study, by=by, reason="So that the demonstration shows results by source.")
    return study


def _stage_patient(study: Study, number: int, rng: np.random.Generator) -> StagedCase:
    phantom, name, drawn = chest(number), f"synthetic-chest-{number:02}", []
    for source, usual in _SEVERITY.items():
        for organ in ORGANS:
            severity = (1.1 if (source, organ) == _WEAK_SPOT else usual) * rng.uniform(0.5, 1.5)
            mask = outline(phantom, organ, severity, int(rng.integers(2**31)))
            drawn.append(NewSegmentation(source, organ, mask))
    return stage_case(study, name, {"CT": phantom.image}, drawn, patient=name, dose=phantom.dose)
