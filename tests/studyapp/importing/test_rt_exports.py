"""From a planning system's export to a study's structures, with the dose."""

import csv
from importlib import import_module
from itertools import product

import pytest
from django.apps import apps

from studyapp.errors import Refused
from studyapp.jobs.runner import run_now
from studyapp.models import Segmentation, Structure, Study
from studyapp.queries.importing.structure_grid import side_warnings, structure_grid
from studyapp.services.importing import imports
from studyapp.services.importing.chosen_names import Renaming
from studyapp.services.importing.erasure import erase_patient
from studyapp.services.importing.removals import remove_case
from studyapp.services.importing.structures import settings_of, update_structure
from studyapp.services.studies.copies import copy_study
from tests.factories import make_member, make_study
from tests.imports import finish, imported, kept_files, opened, problems, run_jobs, stored
from tests.rt_exports import LEFT, MIDDLE, RIGHT, write_export, write_set
from tests.segmentation.io.test_dicom_dose import rtdose
from tests.segmentation.io.test_layout_sources import ids
from tests.studyapp.importing.test_command import command  # noqa: F401
from tests.studyapp.importing.test_export import exported

ORGANS = {"Parotid_L", "Parotid_R", "SpinalCord"}
# The samples' dose is 10 + x + 0.1 y + 2 z Gy, so its mean is that at a box's centre.
LEFT_GY = 10 + 26.5 + 1.25 + 4


def structures(study, **filters):
    return set(study.structures.filter(**filters).values_list("name", flat=True))


def values(study, source, structure, case="p1"):
    of_case = study.cases.get(name=case).segmentations
    one = of_case.get(source__name=source, structure__name=structure)
    return dict(one.metrics.values_list("name", "value"))


def revise(import_, **renaming):
    imports.revise(import_, splits=None, reference=import_.reference, renaming=Renaming(**renaming))


def test_the_grid_matches_unticks_and_shows_the_gaps(study, tmp_path):
    grid = structure_grid(opened(study, write_export(tmp_path)))
    assert grid.sources == ["Clinic", "Acme", "Zenith"]
    assert [
        (row.name, row.included, [", ".join(cell.names) or cell.missing for cell in row.cells])
        for row in grid.structures
    ] == [
        ("Parotid_L", True, ["Parotis li", "L_Parotid_AI", "Lt Parotid"]),
        ("Parotid_R", True, ["Parotis re", "R_Parotid_AI", 2]),
        ("PTV63", True, [0, 0, "PTV63"]),
        ("PTV70", True, ["PTV70", 0, 0]),
        ("SpinalCord", True, ["Myelon", "Cord_AI", "cord"]),
        ("BODY", False, ["BODY", 0, 0]),
    ]


def test_an_export_is_stored_with_its_kinds_colours_and_doses(study, tmp_path):
    assert imported(study, write_export(tmp_path)).report["counts"]["doses"] == 2
    assert structures(study) == {*ORGANS, "PTV63", "PTV70"} and study.reference.name == "Clinic"
    kinds = dict(study.sources.values_list("name", "kind"))
    assert kinds == {"Clinic": "person", "Acme": "model", "Zenith": "model"}
    assert len({one["colour"] for one in settings_of(study).values()}) == 5
    assert [image.sequence for image in study.cases.first().images.all()] == ["CT"]
    assert values(study, "Clinic", "Parotid_L")["mean_dose_gy"] == pytest.approx(LEFT_GY, abs=1e-3)
    acme = values(study, "Acme", "Parotid_L")
    assert (acme["dice"], acme["mean_dose_change_gy"]) == pytest.approx((5 / 6, -1), abs=1e-3)
    counts = imported(study, tmp_path).report["counts"]
    assert counts.pop("unchanged") == 24 and not any(counts.values())


def test_a_tube_is_scored_again_on_the_references_slices(study, tmp_path):
    imported(study, write_export(tmp_path))
    assert values(study, "Acme", "SpinalCord")["dice"] == pytest.approx(2 * 3 / (3 + 6))
    cord = study.structures.get(name="SpinalCord")
    run_now(update_structure(cord, {"reference_slices_only": True}, by=None))
    again = values(study, "Acme", "SpinalCord")
    assert (again["dice"], again["mean_dose_change_gy"]) == (1, 0)
    assert update_structure(cord, {"colour": "#AABB00", "window": "bone"}, by=None) is None
    for wrong in ({"colour": "red;"}, {"window": "fat"}, {"tolerance_mm": -1}):
        with pytest.raises(Refused):
            update_structure(cord, wrong, by=None)


def test_choices_can_be_undone_after_the_check_and_hold_for_later_imports(study, tmp_path):
    import_ = opened(study, write_export(tmp_path / "first"))
    imports.check(import_, by=None)
    revise(finish(import_), names={"structure": {"Parotid_L": "left gland", "PTV63": ""}})
    revise(import_, matches={"BODY": "BODY"})
    imports.separate(import_, "Zenith", "cord")
    assert stored(import_).stage == "done"
    expected = {"left gland", "Parotid_R", "SpinalCord", "cord (Zenith)", "PTV70", "BODY"}
    assert structures(study) == expected

    imported(study, write_export(tmp_path / "second", ("p3", "p4")))
    assert structures(study) == expected
    later = {"segmentations__case__name": "p3", "segmentations__source__name": "Zenith"}
    assert structures(study, **later) == {"left gland", "cord (Zenith)"}

    new = {"Parotide G": LEFT, "Moelle": MIDDLE, "ptv 63": LEFT}
    write_set(tmp_path / "third/RS.dcm", "p1", new, "Nova")
    import_ = opened(study, tmp_path / "third")
    gaps = [row.name for row in structure_grid(import_).structures if row.cells[0].missing]
    assert "Parotid_R" in gaps and "SpinalCord" not in gaps
    stored(import_)
    assert structures(study, segmentations__source__name="Nova") == {"left gland", "SpinalCord"}


def test_another_study_lends_its_mapping_and_settings_only_to_its_coordinator(
    study, coordinator, client, tmp_path
):
    first = make_study("First")
    import_ = opened(first, write_export(tmp_path))
    revise(import_, names={"structure": {"SpinalCord": "Cord", "PTV70": ""}})
    stored(import_)
    settings = {"colour": "#123456", "tolerance_mm": 3.0, "reference_slices_only": True}
    update_structure(first.structures.get(name="Cord"), settings, by=None)

    import_ = opened(study, tmp_path)
    url = f"/api/studies/{study.pk}/imports/{import_.pk}/structures/"
    assert client.post(url, {"names_from": first.pk}, "application/json").status_code == 400
    make_member(first, "coordinator", coordinator)
    grid = client.post(url, {"names_from": first.pk}, "application/json").json()
    assert grid == client.get(url).json()
    assert [row["name"] for row in grid["structures"] if not row["included"]] == ["BODY", "PTV70"]
    stored(import_)
    assert settings_of(study) == settings_of(first)
    assert values(study, "Acme", "Cord")["dice"] == 1


def test_a_naming_that_was_chosen_is_shown_before_it_is_imported(
    study, coordinator, client, tmp_path
):
    import_ = opened(study, write_export(tmp_path))
    url = f"/studies/{study.pk}/cases/import/{import_.pk}/"
    page = client.post(
        url, {"naming": "reference", "reference": "Clinic", "store": ""}, follow=True
    )
    assert 'value="Parotis li"' in page.text and not study.jobs.filter(kind="importing")


def test_the_command_takes_the_same_proposal(command, study, tmp_path):  # noqa: F811
    told = command(study.pk, write_export(tmp_path), "--rename", "BODY=Body").stderr
    assert 'Parotid_R: from "Parotis re" and "R_Parotid_AI"; missing for Zenith (2 cases)' in told
    assert structures(study) == {*ORGANS, "PTV63", "PTV70", "Body"}
    kept, like = make_study("Kept"), make_study("Like")
    command("Kept", tmp_path, "--keep-names")
    command("Like", tmp_path, "--names-from", "Kept")
    expected = {"Parotis li", "Parotis re", "Myelon", "PTV63", "PTV70"}
    assert structures(kept) == structures(like) == expected
    assert "no study" in command("Like", tmp_path, "--names-from", "None").stderr


def test_an_outline_on_the_wrong_side_is_shown_before_anything_is_stored(study, tmp_path):
    import_ = opened(study, write_export(tmp_path, Acme={"Parotid_L": RIGHT, "Parotid_R": LEFT}))
    imports.store(import_, by=None, unless_warned=True)
    assert finish(import_).stage == "checked" and not study.cases.exists() and not kept_files(study)
    assert '"Parotid_L" by Acme, which lies on the wrong side' in side_warnings(import_)[0]["text"]
    assert [cell.wrong_side for cell in structure_grid(import_).structures[0].cells] == [0, 2]
    assert stored(import_).stage == "done" and values(study, "Acme", "Parotid_L")["dice"] == 0


def test_a_dose_may_come_later_but_never_changes(study, tmp_path):
    imported(study, write_export(tmp_path / "in", dose=False))
    rtdose(tmp_path / "dose/RD.dcm", **ids("p1"))
    imported(study, tmp_path / "dose")
    run_jobs(study)
    assert values(study, "Zenith", "Parotid_L")["mean_dose_gy"] == pytest.approx(LEFT_GY, abs=1e-3)
    assert "mean_dose_gy" not in values(study, "Zenith", "Parotid_L", "p2")

    rtdose(tmp_path / "other/a.dcm", **ids("p1"), DoseGridScaling=2e-4)
    rtdose(tmp_path / "other/b.dcm", **ids("p2") | {"FrameOfReferenceUID": "9.9"})
    rows = "case,sequence,file\np1,RTDOSE,a.dcm\np2,rtdose,b.dcm"
    (tmp_path / "other/manifest.csv").write_text(rows)
    changed, foreign = problems(stored(opened(study, tmp_path / "other")))
    assert "A case has one dose" in changed[1] and "another scan" in foreign[1]


def test_dose_and_settings_survive_a_copy_and_an_export_and_leave_with_the_case(study, tmp_path):
    imported(study, write_export(tmp_path / "in"))
    cord = study.structures.get(name="SpinalCord")
    run_now(update_structure(cord, {"colour": "#123456", "reference_slices_only": True}, by=None))
    exported(study, with_images=True).extractall(tmp_path / "out")
    assert imported(study, tmp_path / "out").report["counts"]["doses"] == 0
    again, (copy, job) = make_study("Again"), copy_study(study, "Copy", by=None)
    imported(again, tmp_path / "out")
    run_now(job)
    for other in (again, copy):
        assert settings_of(other) == settings_of(study)
        assert values(other, "Acme", "SpinalCord") == values(study, "Acme", "SpinalCord")
        assert any(other.cases.first().dose_key in file for file in kept_files(other))

    run_jobs(study)
    erase_patient(study.patients.get(name="p1"), by=None)
    remove_case(study.cases.get(), by=None)
    assert kept_files(study) == []


def test_stored_structures_get_colours_and_a_running_study_keeps_its_window(study):
    running = make_study("Running")
    Study.objects.filter(pk=running.pk).update(state="running")
    for one, name in product((study, running), ("left lung", "nodule")):
        one.structures.create(name=name)
    import_module("studyapp.migrations.0013_earlier_structures").give_defaults(apps, None)
    assert [one.window for one in Structure.objects.order_by("name", "pk")] == [
        "lung",
        "",
        "",
        "",
    ]
    assert len({one.colour for one in running.structures.all()}) == 2


def test_real_products_give_the_expected_dice_and_dose(study, real_data):
    import_ = imported(study, real_data / "commissioning")
    assert side_warnings(import_) == []
    with (real_data / "expected/commissioning.csv").open() as file:
        expected = [row for row in csv.DictReader(file) if row["dice"]]
    products = Segmentation.objects.filter(case__study=study).exclude(source=study.reference)
    assert products.count() == len(expected)
    for row in expected:
        found = values(study, row["source"], row["structure"], row["case"])
        assert found["dice"] == pytest.approx(float(row["dice"]), abs=1e-5), row
        assert found["mean_dose_gy"] == pytest.approx(float(row["mean_dose_gy"]), abs=0.01), row
