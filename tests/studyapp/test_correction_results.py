import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.report.bundle import bundle_files
from analysis.statistics.analyse import analyse
from analysis.statistics.corrections import correction_results
from analysis.statistics.inputs import CORRECTION_COLUMNS, Corrections, Dataset
from segmentation.box_mask import boxed
from segmentation.edit_maps import edited_cells
from segmentation.volume import Volume
from studyapp.jobs.runner import run_now
from studyapp.services.importing import scores
from studyapp.services.reports.reports import dataset_for_results
from studyapp.services.running.withdrawals import withdraw_reader
from studyapp.services.studies.studies import unblind_study
from tests import factories as f
from tests.studyapp.test_corrections import correct, packed, rate


def simulated(rng, patients=20, readers=4):
    """Mending takes 60 s and outlining 300 s on average. Readers and patients differ."""

    def factors(count, spread):
        return rng.lognormal(-(spread**2) / 2, spread, count)

    speed, size, rows = factors(readers, 0.25), factors(patients, 0.3), []
    for reader, patient in np.ndindex(readers, patients):
        scratch = (reader + patient) % 4 == 0
        seconds = (300 if scratch else 60) * speed[reader] * size[patient] * factors(1, 0.4)[0]
        outcome, source = ("from scratch", "") if scratch else ("corrected", "model")
        known = {"reader": f"R{reader}", "patient": f"P{patient}", "structure": "liver"}
        rows.append(known | {"outcome": outcome, "source": source, "seconds": seconds})
    return pd.DataFrame(rows).reindex(columns=list(CORRECTION_COLUMNS))


def results_of(table):
    return correction_results(Dataset(corrections=Corrections(table)))


def test_intervals_cover_the_times_of_new_readers_and_patients():
    rng = np.random.default_rng(0)
    costs = [results_of(simulated(rng)).costs[0] for _ in range(200)]
    assert np.mean([c.seconds.low <= 60 <= c.seconds.high for c in costs]) >= 0.9
    assert np.mean([c.seconds_saved.low <= 240 <= c.seconds_saved.high for c in costs]) >= 0.9
    assert not costs[0].seconds_saved.for_these_readers


def test_time_saved_and_tau_equal_plain_arithmetic():
    rng = np.random.default_rng(1)
    table = simulated(rng)
    table["added_path_length_mm"] = table["seconds"] + rng.normal(0, 20, len(table))
    found = results_of(table)
    mended, scratch = (table[table["source"] == source] for source in ("model", ""))
    saved = scratch["seconds"].mean() - mended["seconds"].mean()
    assert found.costs[0].seconds_saved.value == pytest.approx(saved)
    tau = stats.kendalltau(mended["added_path_length_mm"], mended["seconds"]).statistic
    assert [one.tau.value for one in found.predictors] == pytest.approx([tau])


@pytest.mark.parametrize("sign", [1, -1])
def test_an_edit_at_the_patients_upper_right_is_at_the_maps_top_left(sign):
    original = np.zeros((20, 20, 20), bool)
    original[3:15, 3:15, 3:15] = True
    mended = original.copy()
    mended[14, 14, 14] = False  # with RAS axes: right, anterior, superior
    masks = (boxed(Volume(one[::sign], np.diag([sign, 1.0, 3, 1]))) for one in (original, mended))
    # The original's box begins at 2.5 of the 15 cells, and each of its voxels takes 10/12 of one.
    assert np.argwhere(edited_cells(*masks)).tolist() == [[view, 2, 2] for view in range(3)]


@pytest.mark.django_db
def test_a_studys_report_counts_accepted_outlines_at_no_time():
    study = f.make_study(correcting="below", correct_below=3)
    stimulus = f.make_stimulus(f.make_segmentation(f.make_case(study), "net"))
    readings = [f.make_reading(f.make_reader(study), stimulus) for _ in range(4)]
    for reading, grade in zip(readings, (1, 2, 4, 1), strict=True):
        rate(reading, grade)
    correct(readings[0], active_seconds=30)
    correct(readings[1], active_seconds=90, bits=packed(b"\x01"))  # one of the other's two voxels
    run_now(scores.refresh(study, by=None))

    blind = analyse(dataset_for_results(study))
    assert [cost.source for cost in blind.corrections.costs] == [None]
    assert b"net" not in bundle_files(blind)["data/corrections.csv"]

    unblind_study(study, by=None, reason="Done.")
    results = analyse(dataset_for_results(study))
    (cost,) = results.corrections.costs
    assert (cost.source, cost.outlines, cost.corrected) == ("net", 3, 2)
    assert cost.seconds.value == pytest.approx(40)
    assert cost.dice_between_readers.median == pytest.approx(2 / 3)
    assert {g: t.value for g, t in results.corrections.seconds_by_grade.items()} == {
        "1": 30,
        "2": 90,
    }
    assert results.as_json()["corrections"]["owed"] == 1
    files = bundle_files(results)
    assert b"Where readers edited" in files["report.html"]
    assert sorted(pd.read_csv(io.BytesIO(files["data/corrections.csv"]))["seconds"]) == [0, 30, 90]


@pytest.mark.django_db
def test_a_correction_that_a_dropout_never_saved_is_counted_as_left_out():
    study = f.make_study(correcting="always")
    stimulus = f.make_stimulus(f.make_segmentation(f.make_case(study)))
    done, owing = (f.make_reading(f.make_reader(study), stimulus) for _ in range(2))
    rate(done, 1)
    rate(owing, 1)
    correct(done)
    withdraw_reader(owing.reader, by=None)
    run_now(scores.refresh(study, by=None))
    assert dataset_for_results(study).corrections.owed == 1
