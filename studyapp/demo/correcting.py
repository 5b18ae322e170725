"""The third sample study: readers rate a model's outline, and then correct it."""

import numpy as np
from django.db import transaction

from segmentation.progress import Progress
from studyapp.demo import cases, readers
from studyapp.models import Protocol, Source, Study, User
from studyapp.queries.design.selection import Selection
from studyapp.services.design.assignments import balance_readers
from studyapp.services.design.case_sets import add_case_set
from studyapp.services.design.launch import launch_study
from studyapp.services.design.protocols import update_protocol
from studyapp.services.design.readers import NewReader, add_readers
from studyapp.services.importing import sources
from studyapp.services.importing.cases import add_staged
from studyapp.services.studies.studies import create_study

NAME = "Synthetic correction study"
# With it, the visitor begins with an outline to correct rather than one to draw.
SEED = 2027
PATIENTS = 10


# One transaction, so that an interrupted start leaves no half-made study behind.
@transaction.atomic
def build_correcting(by: User | None, progress: Progress) -> Study:
    study = create_study(NAME, by=by, preset="", seed=SEED, synthetic=True)
    update_protocol(
        study,
        by=by,
        planes=["axial", "coronal", "sagittal"],
        correcting=Protocol.Correcting.ALWAYS,
        scratch_percent=30,
    )
    sources.set_reference(study, sources.ensure_source(study, cases.REFERENCE), by=by)
    sources.ensure_source(study, cases.MODEL, Source.Kind.MODEL)
    staged = []
    for done, severity in enumerate(np.linspace(0.2, 0.9, PATIENTS).tolist()):
        progress(done, PATIENTS, "Generating heads to correct")
        staged.append(cases.stage_visit(study, cases.Visit(done + 1, 1, "test", severity)))
    add_staged(study, staged, by=by)
    add_case_set(study, Selection(), by=by)
    add_readers(study, [NewReader(readers.VISITOR)], by=by)
    balance_readers(study, by=by)
    launch_study(study, by=by)
    return study
