"""Times designing, launching and watching a study, on a scratch site with simulated ratings.

python -m benchmarks.studies [--cases 5000] [--readers 50] [--baseline]
"""

import argparse
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from studyapp.cli.site import open_separate_site


@contextmanager
def timed(title):
    from django.db import connection

    queries = []

    def count(execute, *arguments):
        queries.append(None)
        return execute(*arguments)

    start, start_cpu = time.perf_counter(), time.process_time()
    with connection.execute_wrapper(count):
        yield
    wall, cpu = time.perf_counter() - start, time.process_time() - start_cpu
    print(f"{title:<36}{wall:8.3f} s{cpu:8.3f} s CPU{len(queries):6} queries", flush=True)


def visit(client, study, *pages):
    from django.urls import reverse

    from analysis.design.planner import forecast

    for page in pages:
        url = reverse(page, args=[study.pk])
        client.get(url)
        forecast.cache_clear()
        with timed(f"page: {page} ({study.state})"):
            assert client.get(url).status_code == 200


def answer_half(study):
    """In SQL, because only the pages that read the ratings are timed."""
    from django.db import connection
    from django.utils import timezone

    from tests.designs import readings

    now, half = timezone.now(), study.readers.first().readings.count() // 2
    readings(study).filter(position__lte=half).update(revision=1, answered_at=now)
    question = study.questions.get()
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO studyapp_submission (reading_id, revision, key, cannot_assess, comment, "
            "marks, active_seconds, slices_plane, slices_seen, slices_outlined, created_at, "
            "rest, about_screen, missing) "
            "SELECT id, 1, token, false, '', '[]', 20, 'axial', '[]', 0, answered_at, "
            "false, false, '[]' "
            "FROM studyapp_reading WHERE revision = 1"
        )
        cursor.execute(
            "INSERT INTO studyapp_answer (submission_id, question_id, option_id, text) "
            "SELECT id, %s, %s + id %% 3, '' FROM studyapp_submission",
            [question.pk, question.options.first().pk],
        )


def store_with_bulk_create(study):
    """What a plain Django script takes just to store a shuffled order of the same size."""
    import random

    from django.db import transaction

    from studyapp.models import Reading

    with transaction.atomic():
        with timed("baseline: shuffle and bulk_create"):
            for reader in study.readers.all():
                stimuli = list(reader.case_sets.values_list("stimuli", flat=True))
                random.shuffle(stimuli)
                Reading.objects.bulk_create(
                    Reading(reader=reader, stimulus_id=pk, phase="main", sitting=1, position=place)
                    for place, pk in enumerate(stimuli, 1)
                )
        transaction.set_rollback(True)


def run(cases, readers, sets, baseline):
    from django.db import connection
    from django.test import Client

    from studyapp.queries.design.selection import Selection
    from studyapp.services.design.assignments import balance_readers
    from studyapp.services.design.case_sets import add_cases, draw_case_sets
    from studyapp.services.design.launch import launch_study
    from studyapp.services.importing.erasure import erase_patient
    from studyapp.services.running.routing import route_cases
    from studyapp.services.studies.deletion import delete_study
    from tests import designs

    # An older study, so that the database's statistics know nothing of the one that is timed.
    designs.launched(200, size=90)
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")
    study = designs.draft(cases + 15, preset="hoebel-2024", visits=5)
    client = Client(headers={"host": "localhost"})
    client.force_login(designs.coordinator(study))
    with timed("draw, stratified by Dice"):
        draw_case_sets(
            study, Selection(), sets=sets, size=cases // sets, stratify_by="dice", by=None
        )
    with timed("add and balance the readers"):
        designs.add_panel(study, readers)
        balance_readers(study, by=None)
    visit(client, study, "study", "case-sets", "case-sets-draw", "assignment", "planner", "launch")
    if baseline:
        store_with_bulk_create(study)
    with timed("launch"):
        stored = launch_study(study, by=None)
    print(f"{stored:,} readings stored")
    answer_half(study)
    visit(client, study, "study", "readers", "route", "audit")
    late = Selection(cases=[case.name for case in designs.add_cases(study, 10)])
    with timed("amendment: add 10 cases"):
        add_cases(study.case_sets.first(), late, by=None)
    if sets > 1:
        with timed("amendment: route disputed cases"):
            route_cases(study, "disputed", by=None)
    patient = study.case_sets.first().stimuli.first().segmentation.case.patient
    with timed("amendment: erase a patient"):
        erase_patient(patient, by=None)
    with timed("delete the study"):
        delete_study(study, confirmation=study.name, by=None)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=5000)
    parser.add_argument("--readers", type=int, default=50)
    parser.add_argument("--sets", type=int, default=1)
    parser.add_argument("--baseline", action="store_true", help="also time plain bulk_create")
    parser.add_argument("--database", help="the URL of a scratch PostgreSQL database")
    arguments = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as folder:
        open_separate_site(Path(folder), DATABASE_URL=arguments.pop("database") or "")
        run(**arguments)
