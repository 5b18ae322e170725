"""Train on the lung crops, and score on their test split.

    python benchmarks/model_lung.py DATA                       # the default recipe
    python benchmarks/model_lung.py DATA --paper --minutes 1   # the 2020 paper's six models

Each model is scored twice: on the crops as they are, centred on the nodule, and with up to 12
voxels cut from one side of each.
"""

import argparse
import tempfile
import time
from itertools import product
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd

from segpanel import compare, predict, train
from studyapp.cli.progress import progress_bar

PAPER = {
    f"{method}-{loss}": {"recipe": "lung-ct-2020", "method": method, "loss": loss}
    for method, loss in product(("plain", "ensemble", "dropout"), ("dice", "weighted-ce"))
}


def off_centre(manifest, split, folder):
    """A manifest of the split's crops, each cut on one side in the plane. No nodule is cut."""
    rows, random = pd.read_csv(manifest), np.random.default_rng(0)
    rows = rows[(rows["split"] == split) & rows["source"].fillna("reference").eq("reference")]
    for _, files in rows.sort_values("source").groupby("case")["file"]:
        volumes = [nibabel.load(manifest.parent / file) for file in files]  # the mask first
        axis, end, box = random.integers(2), random.choice([1, -1]), [slice(None)] * 3
        room = np.argmax(np.asarray(volumes[0].dataobj).any(axis=(1 - axis, 2))[::end])
        voxels, length = min(random.integers(1, 13), room), volumes[0].shape[axis]
        box[axis] = slice(voxels, length) if end == 1 else slice(0, length - voxels)
        for file, volume in zip(files, volumes, strict=True):
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            nibabel.save(volume.slicer[tuple(box)], folder / file)
    rows.to_csv(folder / "manifest.csv", index=False)
    return folder / "manifest.csv"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=float, default=15, help="for each model")
    parser.add_argument("--steps", type=int, help="for each model, in place of minutes")
    parser.add_argument("--paper", action="store_true")
    parser.add_argument("--split", default="test", choices=["validation", "test"])
    parser.add_argument("--keep", type=Path, help="a folder for the models and their report")
    arguments = parser.parse_args()
    manifest = arguments.data / "lung" / "manifest.csv"
    budget = {"steps": arguments.steps} if arguments.steps else {"minutes": arguments.minutes}
    models = PAPER if arguments.paper else {"default": {}}
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        cut = off_centre(manifest, arguments.split, Path(scratch, "cut"))
        outputs = []
        for name, options in models.items():
            with progress_bar() as progress:
                start = time.perf_counter()
                model = train(
                    manifest,
                    folder / name,
                    source="reference",
                    progress=progress,
                    **budget,
                    **options,
                )
                trained = time.perf_counter()
                for kind, cases in (("centred", manifest), ("off centre", cut)):
                    outputs.append(output := folder / "predictions" / f"{name}, {kind}")
                    predict(folder / name, cases, output, split=arguments.split, progress=progress)
            print(
                f"{name}: {sum(history.steps for history in model.histories)} steps on "
                f"{model.device}; trained in {(trained - start) / 60:.1f} min, predicted in "
                f"{(time.perf_counter() - trained) / 2:.0f} s; "
                f"validation Dice {model.validation_dice:.3f}; "
                f"flag below {model.qualities['nodule'].flag_below:.3f}",
                flush=True,
            )
        table = compare(outputs, folder / "report.html")
    print(table.drop(columns=["method", "loss"]).set_index("model").round(3).T.to_string())


if __name__ == "__main__":
    main()
