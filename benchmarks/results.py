"""Times a study's report and exports through the pages, the API and the command.

python -m benchmarks.results [CASES ...]

Each study has the paper's design (8 readers in two sets), simulated ratings and every metric.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.studies import timed
from studyapp.cli.site import open_separate_site
from tests.faults.servers import Site


def rated_study(cases):
    from django.db import transaction
    from django.utils import timezone

    from segmentation.metrics.catalogue import METRICS
    from studyapp.models import Answer, MetricValue, Submission
    from tests import designs

    rng, now = np.random.default_rng(cases), timezone.now()
    with transaction.atomic():
        study = designs.launched(
            cases + 15, preset="hoebel-2024", visits=5, size=cases // 2, readers=8
        )
        quality = {pk: rng.normal() for pk in study.stimuli.values_list("segmentation", flat=True)}
        MetricValue.objects.filter(segmentation__case__study=study).delete()
        MetricValue.objects.bulk_create(
            MetricValue(segmentation_id=pk, name=name, value=1 / (1 + np.exp(rng.normal() - value)))
            for pk, value in quality.items()
            for name in METRICS
        )
        question = study.questions.get()
        options = list(question.options.all())
        shown = dict(designs.readings(study).values_list("id", "stimulus__segmentation"))
        submissions = Submission.objects.bulk_create(
            Submission(reading_id=pk, revision=1, key="simulated", created_at=now) for pk in shown
        )
        Answer.objects.bulk_create(
            Answer(
                submission=submission,
                question=question,
                option=options[np.searchsorted([-1, 0, 1], quality[pk] + rng.normal())],
            )
            for submission, pk in zip(submissions, shown.values(), strict=True)
        )
        designs.readings(study).update(revision=1, answered_at=now)
    return study, len(shown)


def give_files(study, slices):
    """Every image and mask gets files of its own, with the middle slices of one generated head."""
    from django.core.files.storage import default_storage
    from django.db import transaction

    from segmentation import phantoms
    from segmentation.volume import Volume
    from studyapp import storage
    from studyapp.models import Image, Segmentation

    head = phantoms.head(seed=0)
    first = (head.image.array.shape[2] - slices) // 2
    image, mask = (
        Volume(volume.array[:, :, first : first + slices], volume.affine)
        for volume in (head.image, head.lesion)
    )
    for model, key in (
        (Image, storage.put_image(study.pk, image, image.grid)),
        (Segmentation, storage.put_mask(study.pk, mask)),
    ):
        contents = [storage.get(name) for name in storage.volume_files(key)]
        storage.remove_volume(key)
        with transaction.atomic():
            for row in model.objects.filter(case__study=study):
                row.key = storage.new_key(study.pk, storage.kind_of(key))
                row.save(update_fields=["key"])
                for name, content in zip(storage.volume_files(row.key), contents, strict=True):
                    Path(default_storage.path(name)).write_bytes(content)


def run(cases, folder):
    from django.test import Client

    from studyapp.jobs.runner import run_now
    from studyapp.services.importing.exports import start_export
    from studyapp.services.reports.reports import request_report
    from studyapp.services.studies.copies import copy_study
    from tests import designs

    study, readings = rated_study(cases)
    give_files(study, slices=2)
    print(f"\n{cases:,} cases, {readings:,} readings")
    client = Client(headers={"host": "localhost"})
    client.force_login(designs.coordinator(study))
    for title, start_job in {
        "job: report": lambda: request_report(study, by=None),
        "job: report and bundle": lambda: request_report(study, by=None, bundle=True),
        "job: NIfTI export": lambda: start_export(study, "nifti", with_images=True, by=None).job,
        "job: copy the study": lambda: copy_study(study, "Copy", by=None)[1],
    }.items():
        with timed(title):
            job = run_now(start_job())
        assert job.state == "done", job.error
    for title, url in {
        "page: dashboard": "/studies/{}/",
        "page: report": "/studies/{}/report/",
        "page: rated cases": "/studies/{}/report/items/?reader=R1",
        "page: cases": "/studies/{}/cases/",
        "page: contact sheet, by Dice": "/studies/{}/cases/sheet/?order=dice",
        "API: segmentations, with metrics": "/api/studies/{}/segmentations/",
        "API: ratings.csv": "/api/studies/{}/files/ratings.csv",
        "API: metrics.csv": "/api/studies/{}/files/metrics.csv",
        "API: report.pdf": "/api/studies/{}/files/report.pdf",
    }.items():
        with timed(title):
            assert client.get(url.format(study.pk)).status_code == 200
    start = time.perf_counter()
    command = [sys.executable, "-m", "studyapp", "report", str(study.pk), "-o", folder / "bundle"]
    subprocess.run(command, check=True, capture_output=True)
    print(f"{'command: segpanel report':<36}{time.perf_counter() - start:8.3f} s")
    start = time.perf_counter()
    with Site():
        print(f"{'command: segpanel serve, to ready':<36}{time.perf_counter() - start:8.3f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        open_separate_site(Path(scratch))
        for cases in map(int, sys.argv[1:] or [60, 60, 600, 6000]):
            run(cases, Path(scratch))
