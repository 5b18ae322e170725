"""Peak memory and time of predicting a 512x512x300 volume of noise.

    python benchmarks/model_memory.py MODEL

MODEL is any dropout model of one sequence. Two samples are drawn; each further one adds 10 MB.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np

from segmentation.models.cases import Case, CaseData
from segmentation.models.prediction import Predictor
from segmentation.volume import Volume


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    predictor = Predictor(parser.parse_args().model, samples=2)
    plan = predictor.description.plan
    array = np.random.default_rng(0).integers(-1000, -600, (300, 512, 512), np.int16).T
    data = CaseData({plan.sequences[0]: Volume(array, np.diag([*plan.spacing_mm, 1]))})
    start = time.perf_counter()
    list(predictor.predict_case(Case("noise", "noise", "", lambda: data)))
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{time.perf_counter() - start:.0f} s on {predictor.device}; peak {peak_gb:.1f} GB")


if __name__ == "__main__":
    main()
