"""Models that were trained elsewhere, and a user's own measures, in a study."""

import numpy as np
import pytest
from django.urls import reverse

from studyapp import storage
from studyapp.models import MetricValue
from studyapp.services.importing.renames import rename_source
from tests.factories import make_member, make_study, stored_voxels
from tests.imports import (
    HEADER,
    cube,
    imported,
    opened,
    run_jobs,
    stored,
    write_case,
    write_manifest,
)
from tests.segmentation.io.samples import save

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def study(client):
    study = make_study()
    client.force_login(make_member(study, "coordinator"))
    return study


def values(name, source):
    rows = MetricValue.objects.filter(name=name, segmentation__source__name=source)
    return dict(rows.values_list("segmentation__case__name", "value"))


def test_imported_samples_become_a_model_with_maps_a_flag_and_a_report(study, client, tmp_path):
    rows = []
    for case, shifts in (("sure", (0, 0)), ("unsure", (-4, 4))):
        rows += write_case(tmp_path, case, reference=cube())
        for fold, shift in enumerate(shifts):
            save(tmp_path / f"{fold}/{case}.nii.gz", cube(shift))
            softmax = np.array([1 - 0.95 * cube(shift).T, 0.95 * cube(shift).T], np.float32)
            np.savez(tmp_path / f"{fold}/{case}.npz", probabilities=softmax)
            rows.append(f"{case},{case},test,,net,tumour,,{fold}/{case}.npz")
    imported(study, write_manifest(tmp_path, rows))
    run_jobs(study)
    model = study.trained_models.get()
    assert (model.name, model.outside, model.source.kind) == ("net", True, "model")
    assert values("pairwise_dice", "net") == pytest.approx({"sure": 1, "unsure": 0.2})
    assert values("dice", "net") == pytest.approx({"sure": 1, "unsure": 1 / 3})
    assert values("flagged", "net")["unsure"] == 1
    one = model.source.segmentations.get(case__name="sure")
    assert storage.get_image(one.uncertainty_key).array.max() == pytest.approx(0.0487, abs=1e-3)
    assert "Assess again" in client.get(reverse("model", args=[study.pk, model.pk])).text
    report = client.get(reverse("model-report", args=[study.pk]), {"model": model.pk})
    assert "The worst cases" in report.text
    assert client.get(reverse("api-model-folder", args=[study.pk, model.pk])).status_code == 409


def test_sources_that_are_folds_are_combined_and_later_cases_join(study, client, tmp_path):
    folds = {"reference": cube(), "one": cube(0), "two": cube(1), "three": cube(2)}
    imported(study, write_manifest(tmp_path, write_case(tmp_path, "a", **folds)))
    url = reverse("model-outside", args=[study.pk])
    assert "two or more" in client.post(url, {"name": "net", "samples": ["one"]}).text
    assert client.post(url, {"name": "net", "samples": ["one", "two", "three"]}).status_code == 302
    run_jobs(study)
    model = study.trained_models.get()
    np.testing.assert_array_equal(stored_voxels(model.source.segmentations.get()), cube(1))
    assert values("pairwise_dice", "net") == pytest.approx({"a": (0.9 + 0.9 + 0.8) / 3})

    rename_source(study.sources.get(name="one"), "first", by=None)
    folds["first"] = folds.pop("one")
    imported(study, write_manifest(tmp_path, write_case(tmp_path, "b", **folds)))
    assert client.post(reverse("api-model-assess", args=[study.pk, model.pk])).status_code == 202
    run_jobs(study)
    assert set(values("predicted_dice", "net")) == {"a", "b"}
    assert "Outside model" in client.get(reverse("models", args=[study.pk])).text
    assert client.delete(reverse("api-model", args=[study.pk, model.pk])).status_code == 204


def test_a_bad_sample_is_blamed_on_its_own_row(study, tmp_path):
    rows = write_case(tmp_path, "a", one=cube(), two=np.float32(6.5) * cube() - 3.2)
    rows[1:] = [f"a,a,test,,net,tumour,,a/{fold}.nii.gz,{fold}" for fold in ("one", "two")]
    import_ = stored(opened(study, write_manifest(tmp_path, rows, f"{HEADER},model_sample")))
    [problem] = import_.report["problems"]
    assert problem["row"] == 4 and "logits" in problem["text"]


def test_numbers_on_mask_rows_become_measures(study, tmp_path):
    image, reference, model = write_case(tmp_path, "a")
    rows = [f"{image},,,61", f"{reference},,,61", f'{model},"0,25",0.5,61']
    imported(study, write_manifest(tmp_path, rows, f"{HEADER},confidence,dice,age"))
    assert values("confidence", "model") == {"a": 0.25}
    assert (values("dice (manifest)", "model"), values("dice", "model")) == ({"a": 0.5}, {"a": 0.8})
    assert values("age", "model") == {} and study.cases.get().attributes["age"] == "61"
