"""Times the paper's seven metrics from files, beside pymia, on one core; and checks the values.

    python benchmarks/metrics.py DATA [brain] [nodules] [ct] [failures] [command]

DATA holds expected/metrics.csv and the pairs that it lists. The CT pairs and the gross failures
are generated. pymia has no relative volume error, so it computes six.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
from metrics_peer import theirs
from scipy import ndimage

from analysis.statistics.paper import CORRELATED
from segmentation.io.nifti import write_nifti
from segmentation.io.read import read_mask
from segmentation.volume import Volume
from studyapp.standalone.scoring import metrics


def ours(reference, prediction):
    return metrics(reference, prediction, names=CORRELATED)[0]


def timed(function, *arguments, clock=time.process_time):
    start = clock()
    result = function(*arguments)
    return clock() - start, result


def race(title, pairs, repeats):
    """Each pair's best processor time, with the two tools taking turns."""
    seconds, difference = [], 0.0
    for pair in pairs:
        runs = [(timed(theirs, *pair), timed(ours, *pair)) for _ in range(repeats)]
        seconds.append(np.min([[a[0], b[0]] for a, b in runs], axis=0))
        (_, expected), (_, found) = runs[0]
        difference = max(difference, *(abs(found[k] - v) for k, v in expected.items()))
    pymia_ms, our_ms = np.mean(seconds, axis=0) * 1000
    print(
        f"| {title} | {len(pairs)} | {pymia_ms:,.1f} | {our_ms:,.1f} | {pymia_ms / our_ms:.1f} | "
        f"{min(a / b for a, b in seconds):.1f} | {difference:.0e} |",
        flush=True,
    )


def real_pairs(data, kind):
    with (data / "expected" / "metrics.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["reference"].startswith(kind)]
    return [(data / row["reference"], data / row["prediction"]) for row in rows]


def saved(folder, name, masks, affine):
    paths = [folder / f"{name}-{role}.nii.gz" for role in ("reference", "prediction")]
    for mask, path in zip(masks, paths, strict=True):
        write_nifti(Volume(mask, affine), path)
    return paths


def organ(radii_mm, seed):
    """A lobed body in a 512x512x200 CT. Seeds differ by about 2 mm, as two outlines would."""
    spacing = (0.75, 0.75, 1.5)
    axes = np.ogrid[-64:64, -64:64, -25:25]
    radius = np.sqrt(
        sum((a * 4 * s / r) ** 2 for a, s, r in zip(axes, spacing, radii_mm, strict=True))
    )
    for noise_seed, scale, size in ((0, 8, 0.1), (seed, 2, 2 / min(radii_mm))):
        noise = np.random.default_rng(noise_seed).normal(size=radius.shape)
        noise = ndimage.gaussian_filter(noise, scale)
        radius = radius + size * noise / noise.std()
    mask = np.zeros((512, 512, 200), bool)
    (box,) = ndimage.find_objects((radius < 1.3).view(np.uint8))
    fine = tuple(slice(side.start * 4, side.stop * 4) for side in box)
    mask[fine] = ndimage.zoom(radius[box], 4, order=1) < 1
    return mask


def failures(data):
    """Against a real glioma: wrong side, whole brain, whole image, noise, and a hollow ball."""
    path = real_pairs(data, "brain")[0][0]
    reference = read_mask(path)
    truth = reference.array
    brain = read_mask(path.with_name("flair.nii.gz"), threshold=1).array
    rng = np.random.default_rng(0)
    axes = np.ogrid[-120:120, -120:120, -77:78]
    radius = np.sqrt(sum(axis**2 for axis in axes))
    return reference.affine, {
        "wrong side": (truth, truth[::-1]),
        "whole brain": (truth, brain),
        "whole image": (truth, np.ones_like(truth)),
        "speckle": (truth, brain & (rng.random(truth.shape) < 0.02)),
        "one ball inside another": (radius < 25, radius < 75),
    }


def command(data, folder):
    """Wall-clock times, start-up included."""

    def run(title, *arguments, repeats=3):
        start = partial(
            subprocess.run, [sys.executable, *arguments], check=True, capture_output=True
        )
        seconds = min(timed(start, clock=time.perf_counter)[0] for _ in range(repeats))
        print(f"| {title} | {seconds:.2f} |", flush=True)

    print("| Command | s |")
    score = ["-m", "studyapp", "metrics"]
    brains = real_pairs(data, "brain")
    liver = [organ((95, 70, 60), seed) for seed in (1, 2)]
    pairs = {
        "nodule": real_pairs(data, "lung")[0],
        "glioma": brains[0],
        "liver": saved(folder, "liver", liver, np.diag([0.75, 0.75, 1.5, 1])),
    }
    for name, pair in pairs.items():
        run(f"metrics, one {name}", *score, *pair)
        run(f"pymia, one {name}", Path(__file__).with_name("metrics_peer.py"), *pair)
        run(f"fuse, one {name}", "-m", "studyapp", "fuse", *pair, "-o", folder / "fused.nii.gz")
    run("metrics --all, one glioma", *score, *brains[0], "--all")
    for count in (24, 240):
        sides = [folder / f"{role}-{count}" for role in ("references", "predictions")]
        for column, side in enumerate(sides):
            side.mkdir()
            for number in range(count):
                (side / f"{number}.nii.gz").symlink_to(
                    brains[number % len(brains)][column].resolve()
                )
        run(f"metrics, {count} gliomas, one core", *score, *sides, "--workers", "1", repeats=2)
        run(f"metrics, {count} gliomas, all cores", *score, *sides, repeats=2)


def main(data, parts, folder):
    print("| Pairs | n | pymia, ms | SegPanel, ms | Ratio | Lowest ratio | Largest difference |")
    if "brain" in parts:
        race("Gliomas, 240x240x155", real_pairs(data, "brain"), 2)
    if "nodules" in parts:
        race("Lung nodules", real_pairs(data, "lung"), 3)
    if "ct" in parts:
        for name, radii in {"tumour": (25, 20, 22), "liver": (95, 70, 60)}.items():
            masks = [organ(radii, seed) for seed in (1, 2)]
            pair = saved(folder, name, masks, np.diag([0.75, 0.75, 1.5, 1]))
            race(f"CT, 512x512x200, size of a {name}", [pair], 2)
    if "failures" in parts:
        affine, made = failures(data)
        for name, masks in made.items():
            race(f"Failure: {name}", [saved(folder, name, masks, affine)], 1)
    if "command" in parts:
        command(data, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        chosen = sys.argv[2:] or ["brain", "nodules", "ct", "failures", "command"]
        main(Path(sys.argv[1]), chosen, Path(scratch))
