"""Times the list of cases and the case viewer's page, on a study of rows without files.

python -m benchmarks.case_list [CASES [STRUCTURES]]

A reference and three sources outline each structure, and each outline has the default metrics.
"""

import random
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.studies import timed
from segmentation.metrics.catalogue import DEFAULT_METRICS
from studyapp.cli.site import open_separate_site


def scored_study(count, structures):
    from django.db import connection, transaction

    from studyapp.models import MetricValue, Segmentation
    from tests import designs

    rng = random.Random(count)
    with transaction.atomic():
        study = designs.draft(count, sources=["reference"])
        study.cases.update(shape=[512, 512, 250], affine=np.eye(4).tolist())
        sources = [study.reference, *(study.sources.create(name=f"product {n}") for n in "ABC")]
        organs = [study.structures.create(name=f"organ {n}") for n in range(structures)]
        made = Segmentation.objects.bulk_create(
            Segmentation(case=case, structure=organ, source=source, scored_at_mm=1)
            for case, organ, source in product(study.cases.all(), organs, sources)
            if rng.random() > 0.02
        )
        with connection.cursor() as cursor:
            cursor.executemany(
                f"INSERT INTO {MetricValue._meta.db_table} (segmentation_id, origin, name, value, "
                "note) VALUES (%s, 'masks', %s, %s, '')",
                [(each.pk, name, rng.random()) for each in made for name in DEFAULT_METRICS],
            )
    return study, len(made)


def run(cases=3000, structures=3):
    from django.test import Client

    from tests import designs

    study, outlines = scored_study(cases, structures)
    print(f"{cases:,} cases, {outlines:,} segmentations")
    client = Client(headers={"host": "localhost"})
    client.force_login(designs.coordinator(study))
    client.get(f"/studies/{study.pk}/cases/")
    for title, query in {
        "list: names alone": "",
        "list: pictures and metrics": "?pictures=1",
        "list: by Dice": "?sort=dice",
        "list: by missing outlines": "?sort=missing",
        "viewer: one cell": "viewer/?structure=organ+0&source=product+A&measure=dice",
        "viewer: all outlines": "viewer/?measure=hd95_mm",
    }.items():
        with timed(title):
            assert client.get(f"/studies/{study.pk}/cases/{query}").status_code == 200


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        open_separate_site(Path(scratch))
        run(*map(int, sys.argv[1:]))
