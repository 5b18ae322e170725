"""The paper's metrics by pymia, as its users would write it.

python benchmarks/metrics_peer.py REFERENCE PREDICTION
"""

import sys
import warnings

import numpy as np
import SimpleITK as sitk
from pymia.evaluation import evaluator, metric

sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
warnings.simplefilter("ignore")
np.in1d = np.isin  # noqa: NPY201 (pymia's evaluator needs it, and NumPy 2.4 removed it)

PYMIA = evaluator.SegmentationEvaluator(
    [
        metric.HausdorffDistance(95, "hd95_mm"),
        metric.SurfaceDiceOverlap(1, "surface_dice"),
        metric.DiceCoefficient("dice"),
        metric.VolumeSimilarity("volume_similarity"),
        metric.Sensitivity("sensitivity"),
        metric.Specificity("specificity"),
    ],
    {1: "foreground"},
)


def theirs(reference, prediction):
    PYMIA.clear()
    PYMIA.evaluate(sitk.ReadImage(prediction) != 0, sitk.ReadImage(reference) != 0, "case")
    return {result.metric: result.value for result in PYMIA.results}


if __name__ == "__main__":
    print(theirs(*sys.argv[1:]))
