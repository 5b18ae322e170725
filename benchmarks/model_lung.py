"""Train on the lung crops, and score on their test split.

    python benchmarks/model_lung.py DATA                       # the default recipe
    python benchmarks/model_lung.py DATA --paper --minutes 1   # the 2020 paper's six models

Learning gets 13 minutes, so that the whole of training, with reading and calibration, ends in 15.
"""

import argparse
import tempfile
import time
from itertools import product
from pathlib import Path

from studyapp.cli.progress import progress_bar
from studyapp.standalone.learning import compare_models, predict, train

PAPER = {
    f"{method}-{loss}": {"recipe": "lung-ct-2020", "method": method, "loss": loss}
    for method, loss in product(("plain", "ensemble", "dropout"), ("dice", "weighted-ce"))
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=float, default=13, help="for each model")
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
                output = folder / "predictions" / name
                predict(folder / name, manifest, output, split=arguments.split, progress=progress)
            print(
                f"{name}: {sum(history.steps for history in model.histories)} steps on "
                f"{model.device}; trained in {(trained - start) / 60:.1f} min, predicted in "
                f"{time.perf_counter() - trained:.0f} s; "
                f"validation Dice {model.validation_dice:.3f}; "
                f"flag below {model.quality.flag_below:.3f}",
                flush=True,
            )
        table = compare_models([folder / "predictions" / n for n in models], folder / "report.html")
    print(table.drop(columns=["method", "loss"]).set_index("model").round(3).T.to_string())


if __name__ == "__main__":
    main()
