import io
import re

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from PIL import Image

from segmentation.thumbnails import OUTLINE, SIDE
from segmentation.volume import Volume
from tests.factories import make_case, make_member, make_segmentation, make_study
from tests.imports import (
    finish,
    imported,
    metrics,
    opened,
    run_jobs,
    write_case,
    write_cases,
    write_manifest,
)

pytestmark = pytest.mark.usefixtures("coordinator")


def field_named(response, label):
    tag = re.search(f'<input[^>]*aria-label="{label}"[^>]*>', response.text)[0]
    return re.search('name="([^"]+)"', tag)[1]


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 0, 1)])
@pytest.mark.parametrize("signs", [(1, 1, 1), (-1, -1, 1), (1, -1, -1)])
def test_a_picture_is_radiological_however_the_file_is_stored(client, study, axes, signs):
    # In RAS, 40 mm square in plane: a bright block at the patient's left (low x) and front.
    block = np.zeros((40, 20, 6), bool)
    block[4:12, 14:18, 1] = True
    flips = tuple(slice(None, None, sign) for sign in signs)
    affine = np.diag([*(np.array([1.0, 2.0, 5.0]) * signs), 1])[:, [*axes, 3]]
    stored = block[flips].transpose(axes)
    case = make_case(study, image=Volume(stored * np.int16(900), affine))
    mask = make_segmentation(case, mask=Volume(stored, affine))
    response = client.get(
        reverse("case-picture", args=[study.pk, case.pk]), {"segmentation": mask.pk}
    )
    pixels = np.asarray(Image.open(io.BytesIO(response.content)))
    for drawn in ((pixels == OUTLINE).all(axis=2), (pixels > 128).all(axis=2)):
        rows, columns = (index * 40 / SIDE for index in np.nonzero(drawn))
        box_mm = [columns.min(), columns.max(), rows.min(), rows.max()]
        assert box_mm == pytest.approx([28, 36, 4, 12], abs=0.4)


def test_lists_take_as_many_queries_for_many_cases_as_for_one(client, study):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            for name in ("cases", "contact-sheet", "sources", "api-cases", "api-segmentations"):
                assert client.get(reverse(name, args=[study.pk])).status_code == 200
        return len(captured)

    make_segmentation(make_case(study))
    queries()  # the first request also notes the session's activity
    few = queries()
    for number in range(6):
        make_segmentation(make_case(study), source=f"source {number}")
    assert queries() == few


def test_a_case_page_shows_metrics_and_names_as_text(client, study, tmp_path):
    rows = [row.replace(",a,", ",<b>a,") for row in write_case(tmp_path, "a")]
    imported(study, write_manifest(tmp_path, rows))
    text = client.get(reverse("case", args=[study.pk, study.cases.get().pk])).text
    assert "0.8000" in text and "&lt;b&gt;a" in text and "<b>a" not in text


def test_another_studys_rows_and_other_roles_are_kept_out(client, study):
    mine, foreign = make_case(study), make_segmentation(make_case(make_study()))
    for url in (
        reverse("case", args=[study.pk, foreign.case_id]),
        reverse("segmentation-file", args=[study.pk, foreign.pk]),
        reverse("case-picture", args=[study.pk, mine.pk]) + f"?segmentation={foreign.pk}",
        reverse("case-picture", args=[study.pk, mine.pk])
        + f"?image={foreign.case.images.get().pk}",
    ):
        assert client.get(url).status_code == 404
    for role in ("analyst", "reader"):
        client.force_login(make_member(study, role))
        assert client.get(reverse("case-picture", args=[study.pk, mine.pk])).status_code == 403


def test_the_reference_kinds_and_tolerances_are_saved_together(client, study, tmp_path):
    imported(study, write_cases(tmp_path, 1))
    first, model = study.sources.all()
    form = {"reference": model.pk, f"kind-{first.pk}": "person", f"kind-{model.pk}": "model"}
    form[f"tolerance-{study.structures.get().pk}"] = "2"
    page = client.post(reverse("sources", args=[study.pk]), form, follow=True)
    assert "not up to date" in page.text and study.jobs.filter(kind="measure").count() == 1
    run_jobs(study)
    assert metrics(study, "c0", "reference")["surface_dice"] == 1
    assert [source.kind for source in study.sources.all()] == ["person", "model"]


def test_rows_are_edited_added_and_removed_in_the_page(client, study, tmp_path):
    import_ = opened(study, write_cases(tmp_path, 1))
    url = reverse("import-rows", args=[study.pk, import_.pk])
    page = client.get(url)
    typed = {"source in row 3": "expert", "case in row 5": "c0", "sequence in row 5": "T2"}
    client.post(
        url, {field_named(page, label): v for label, v in typed.items()} | {"remove-4": "on"}
    )
    import_.refresh_from_db()
    shown = [(row, cells.get("sequence") or cells["source"]) for row, cells in import_.rows]
    assert shown == [(2, "FLAIR"), (3, "expert"), (5, "T2")]


def test_the_manifest_is_downloaded_edited_and_replaced(client, study, tmp_path):
    import_ = opened(study, write_cases(tmp_path, 1))
    at = [study.pk, import_.pk]
    table = client.get(reverse("import-manifest", args=at)).getvalue()
    edited = SimpleUploadedFile("mine.csv", table.replace(b"tumour", b"core").replace(b",", b";"))
    client.post(reverse("import-replace", args=at), {"manifest": edited})
    client.post(reverse("import-review", args=at), {"store": ""})
    import_.refresh_from_db()
    assert finish(import_).stage == "done" and study.structures.get().name == "core"
    again = client.post(reverse("import-review", args=at), {"store": ""}, follow=True)
    assert "This import is done" in again.text


def test_the_rows_page_shows_the_problems_that_the_check_found(client, study, tmp_path):
    import_ = opened(study, write_cases(tmp_path, 1))
    (tmp_path / import_.rows[1][1]["file"]).unlink()
    url = reverse("import-review", args=[study.pk, import_.pk])
    untouched = {field.name: field.value() for field in client.get(url).context["form"]}
    client.post(url, untouched)
    import_.refresh_from_db()
    finish(import_)
    assert "does not exist" in client.post(url, untouched | {"rows": ""}, follow=True).text
