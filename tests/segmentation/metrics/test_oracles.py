"""Our values beside pymia's, scipy's, and those recorded for real masks."""

import csv
import inspect

import numpy as np
import pytest
import SimpleITK as sitk
from pymia.evaluation import evaluator, metric
from scipy.spatial import KDTree

from segmentation.io.read import read_mask
from segmentation.metrics.compare import compare
from segmentation.metrics.nearest import nearest_mm
from tests.segmentation.metrics.shapes import blobs

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

PYMIA = {
    "accuracy": metric.Accuracy(),
    "adjusted_rand_index": metric.AdjustedRandIndex(),
    "auc": metric.AreaUnderCurve(),
    "average_distance_mm": metric.AverageDistance(),
    "kappa": metric.CohenKappaCoefficient(),
    "dice": metric.DiceCoefficient(),
    "false_negatives": metric.FalseNegative(),
    "false_positives": metric.FalsePositive(),
    "fallout": metric.Fallout(),
    "false_negative_rate": metric.FalseNegativeRate(),
    "f_measure": metric.FMeasure(),
    "global_consistency_error": metric.GlobalConsistencyError(),
    "hd_mm": metric.HausdorffDistance(),
    "hd95_mm": metric.HausdorffDistance(95),
    "interclass_correlation": metric.InterclassCorrelation(),
    "jaccard": metric.JaccardCoefficient(),
    "mahalanobis_distance": metric.MahalanobisDistance(),
    "mutual_information": metric.MutualInformation(),
    "precision": metric.Precision(),
    "prediction_area_mm2": metric.PredictionArea(),
    "prediction_volume_ml": metric.PredictionVolume(),
    "probabilistic_distance": metric.ProbabilisticDistance(),
    "rand_index": metric.RandIndex(),
    "reference_area_mm2": metric.ReferenceArea(),
    "reference_volume_ml": metric.ReferenceVolume(),
    "sensitivity": metric.Sensitivity(),
    "specificity": metric.Specificity(),
    "surface_dice": metric.SurfaceDiceOverlap(1.5),
    "surface_dice_5mm": metric.SurfaceDiceOverlap(5),
    "surface_precision": metric.SurfaceOverlap(1.5),
    "surface_recall": metric.SurfaceOverlap(1.5, prediction_to_reference=False),
    "true_negatives": metric.TrueNegative(),
    "true_positives": metric.TruePositive(),
    "variation_of_information": metric.VariationOfInformation(),
    "volume_similarity": metric.VolumeSimilarity(),
}


def itk_image(mask):
    image = sitk.GetImageFromArray(mask.array.T.astype(np.uint8))
    image.SetSpacing(mask.grid.spacing_mm.tolist())
    return image


def test_every_categorical_metric_of_pymia_is_compared():
    theirs = {
        kind
        for _, kind in inspect.getmembers(metric.categorical, inspect.isclass)
        if kind.__module__ == metric.categorical.__name__ and not inspect.isabstract(kind)
    }
    assert theirs == {type(each) for each in PYMIA.values()}


@pytest.mark.parametrize("seed", range(10))
def test_values_equal_pymias(seed, monkeypatch):
    monkeypatch.setattr(np, "in1d", np.isin, raising=False)  # NumPy 2.4 removed it
    monkeypatch.setattr("segmentation.metrics.voxels._SLAB_POINTS", 5000)  # as in a large image
    monkeypatch.setattr("segmentation.metrics.voxels._DENSE_SHARE", seed % 2)  # both ways
    reference, prediction = blobs(seed)
    peer = evaluator.SegmentationEvaluator(list(PYMIA.values()), {1: "foreground"})
    peer.evaluate(itk_image(prediction), itk_image(reference), "case")
    expected = {
        name: result.value / (1000 if name.endswith("_ml") else 1)
        for name, result in zip(PYMIA, peer.results, strict=True)
    }
    elements = PYMIA["hd_mm"].distances
    expected["assd_mm"] = np.average(
        np.concatenate([elements.distances_gt_to_pred, elements.distances_pred_to_gt]),
        weights=np.concatenate([elements.surfel_areas_gt, elements.surfel_areas_pred]),
    )
    expected["surface_area_mm2"] = elements.surfel_areas_pred.sum()
    expected["boundary_f1"] = 2 / (
        1 / expected["surface_precision"] + 1 / expected["surface_recall"]
    )

    found = compare(reference, prediction, tolerance_mm=1.5, names=expected).values
    assert found == pytest.approx(expected, abs=1e-6, rel=0)


def test_values_equal_those_recorded_for_real_masks(real_data):
    with (real_data / "expected" / "metrics.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 124
    for row in rows:
        paths = [real_data / row.pop(side) for side in ("reference", "prediction")]
        expected = {name: float(value) for name, value in row.items()}
        found = compare(*map(read_mask, paths), names=expected).values
        assert found == pytest.approx(expected, abs=1e-6, rel=0), paths


@pytest.mark.parametrize("seed", range(12))
def test_nearest_distances_equal_a_kd_trees(seed):
    rng = np.random.default_rng(seed)
    basis = np.diag(rng.uniform(0.3, 4, 3)) + seed % 2 * rng.uniform(-0.2, 0.2, (3, 3))
    points = rng.integers(0, 60, (3, 4000))
    targets = rng.integers(0, rng.integers(10, 90), (3, 1500)) + rng.integers(0, 30)
    expected, _ = KDTree((basis @ targets).T).query((basis @ points).T)
    np.testing.assert_allclose(nearest_mm(points, targets, basis), expected, atol=1e-9)
