"""Times `segpanel scorecard` beside a loop over SimpleITK and surface-distance; checks the values.

    pip install surface-distance
    python benchmarks/scorecard.py DATA

DATA/head_neck holds SOURCE/CASE/segmentations/STRUCTURE.nrrd. Each runs as one process with one
thread, from start-up to its JSON. The loop gives three metrics, and SegPanel its whole scorecard.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

REFERENCE, OTHER = "oncologist", "radiographer"
METRICS = ("dice", "hd95_mm", "surface_dice")


def loop(folder):
    import SimpleITK as sitk
    import surface_distance as sd

    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    for path in sorted((folder / REFERENCE).rglob("*.nrrd")):
        other = folder / OTHER / path.relative_to(folder / REFERENCE)
        images = [sitk.ReadImage(file) for file in (path, other)]
        masks = [sitk.GetArrayViewFromImage(image) > 0 for image in images]
        if not masks[0].any():
            continue  # a gland that was removed: surface-distance fails on it under NumPy 2
        distances = sd.compute_surface_distances(*masks, images[0].GetSpacing()[::-1])
        yield {
            "case": path.parents[1].name,
            "structure": path.stem,
            "dice": float(sd.compute_dice_coefficient(*masks)),
            "hd95_mm": float(sd.compute_robust_hausdorff(distances, 95)),
            "surface_dice": float(sd.compute_surface_dice_at_tolerance(distances, 1)),
        }


def timed(*arguments):
    """Processor seconds, wall seconds, and the rows by case and structure."""
    before, start = os.times(), time.perf_counter()
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    output = subprocess.check_output([sys.executable, *arguments], env=environment)
    wall, after = time.perf_counter() - start, os.times()
    rows = {(row["case"], row["structure"]): row for row in json.loads(output)["cases"]}
    return sum(after[2:4]) - sum(before[2:4]), wall, rows


def main(folder):
    options = ["--reference", REFERENCE, "--format", "json", "--workers", "1"]
    cpu, wall, found = timed("-m", "segpanel", "scorecard", folder, *options)
    peer_cpu, peer_wall, expected = timed("-W", "ignore", __file__, "--loop", folder)
    assert {key for key, row in found.items() if row["counted"]} == expected.keys()
    gap = max(abs(found[key][name] - expected[key][name]) for key in expected for name in METRICS)
    print(f"{len(expected)} pairs; the largest difference is {gap:.0e}.")
    print("| | Loop (s) | SegPanel (s) | Times as fast |\n|---|---|---|---|")
    for name, theirs, ours in (("Processor", peer_cpu, cpu), ("Wall", peer_wall, wall)):
        print(f"| {name} | {theirs:.1f} | {ours:.1f} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    if sys.argv[1] == "--loop":
        print(json.dumps({"cases": list(loop(Path(sys.argv[2])))}))
    else:
        main(Path(sys.argv[1]) / "head_neck")
