"""The paper's design, built with the services that a coordinator's pages call."""

from datetime import timedelta

import numpy as np
from django.db import transaction
from django.utils import timezone

from segmentation.progress import Progress
from studyapp.demo import cases, readers
from studyapp.demo.commissioning import build_commissioning
from studyapp.demo.correcting import build_correcting
from studyapp.errors import Refused
from studyapp.jobs.runner import run_now
from studyapp.models import Protocol, Source, Study, User
from studyapp.queries.accounts.demo import COORDINATOR, demo_coordinator
from studyapp.queries.design.selection import Selection
from studyapp.services.design.assignments import balance_readers
from studyapp.services.design.case_sets import draw_case_sets
from studyapp.services.design.launch import launch_study
from studyapp.services.design.readers import add_readers
from studyapp.services.importing import sources
from studyapp.services.importing.cases import add_staged
from studyapp.services.reports.reports import request_report
from studyapp.services.running.invitations import invite
from studyapp.services.studies.studies import create_study

NAME = "Synthetic glioma study"
SEED = 2024


def open_demo(progress: Progress) -> Study:
    """Built on the first call. Later calls find it, with whatever the visitor has done."""
    coordinator = demo_coordinator()
    if coordinator is None and (User.objects.exists() or Study.objects.exists()):
        raise Refused("This folder holds a real site. Give the demo a folder of its own.")
    if (study := _built(structure_sets=False)) is None:
        study = _build(coordinator, progress)
        run_now(request_report(study, by=None, bundle=True), progress)
    return study


def open_commissioning_demo(progress: Progress) -> Study:
    """After `open_demo`. Its report is left to the site's workers, so that the demo opens soon."""
    if (study := _built(structure_sets=True)) is None:
        study = build_commissioning(demo_coordinator(), progress)
        request_report(study, by=None, bundle=True)
    return study


def open_correction_demo(progress: Progress) -> Study:
    """After `open_demo`."""
    built = _built(structure_sets=False, correcting=Protocol.Correcting.ALWAYS)
    return built or build_correcting(demo_coordinator(), progress)


def _built(*, structure_sets: bool, correcting: str = Protocol.Correcting.NEVER) -> Study | None:
    samples = Study.objects.filter(synthetic=True, readers__name=readers.VISITOR)
    return samples.filter(
        protocol__structure_sets=structure_sets, protocol__correcting=correcting
    ).last()


def visitor_link(study: Study) -> str:
    """The path at which the visitor rates; empty if the study is closed to them."""
    visitor = study.readers.filter(name=readers.VISITOR, withdrawn_at=None)
    if study.state != Study.State.RUNNING or not visitor:
        return ""
    return invite(study, visitor, by=None)[0].path


# One transaction, so that an interrupted start leaves no half-made study behind.
@transaction.atomic
def _build(coordinator: User | None, progress: Progress) -> Study:
    by = coordinator or User.objects.create_user(
        COORDINATOR, first_name="Demo coordinator", can_create_studies=True
    )
    rng = np.random.default_rng(SEED)
    study = create_study(NAME, by=by, seed=SEED, synthetic=True)
    sources.set_reference(study, sources.ensure_source(study, cases.REFERENCE), by=by)
    sources.ensure_source(study, cases.MODEL, Source.Kind.MODEL)
    visits, staged = cases.planned_visits(rng), []
    for done, visit in enumerate(visits):
        progress(done, len(visits), "Generating heads")
        staged.append(cases.stage_visit(study, visit))
    add_staged(study, staged, by=by)
    draw_case_sets(study, Selection(split="test"), by=by)
    add_readers(study, readers.panel(), by=by)
    balance_readers(study, by=by)
    launch_study(study, by=by)
    study.launched_at = timezone.now() - timedelta(days=10)
    study.save(update_fields=["launched_at"])
    readers.simulate_ratings(study, rng)
    return study
