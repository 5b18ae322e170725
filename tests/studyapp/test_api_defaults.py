"""What a script leaves out or misspells must not change a study unnoticed."""

import pytest

from tests import designs as d
from tests.full_study import full_study

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("select", "cases"),
    [({}, 4), ({"split": ""}, 10), ({"split": "train"}, 6), ({"cases": ["c0009"]}, 1)],
)
def test_a_case_set_holds_no_training_case_unless_asked_to(client, select, cases):
    study = d.draft(4)
    d.add_cases(study, 6, split="train")
    client.force_login(d.coordinator(study))
    url = f"/api/studies/{study.pk}/case-sets/"
    assert client.post(url, {"select": select}, "application/json").json()["cases"] == cases


@pytest.mark.parametrize(
    ("method", "path", "body", "named"),
    [
        ("patch", "imports/{import_id}/", {"split": ["test"]}, "split"),
        ("post", "segmentation-exports/", {"source": [1]}, "source"),
        ("patch", "structures/{structure_id}/", {"tolerance": 2}, "tolerance"),
        ("post", "models/", {"minute": 1}, "minute"),
        ("post", "case-sets/{case_set_id}/cases/", {}, "select"),
    ],
)
def test_a_misspelt_or_missing_field_is_named(client, method, path, body, named):
    study, coordinator, values = full_study()
    client.force_login(coordinator)
    url = f"/api/studies/{study.pk}/{path.format(**values)}"
    response = getattr(client, method)(url, body, "application/json")
    assert (response.status_code, list(response.json())) == (400, [named])
