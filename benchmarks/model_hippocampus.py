"""One model for the hippocampus's two parts: its validation Dice, and the speed of prediction.

    python benchmarks/model_hippocampus.py DATA --minutes 15
    python benchmarks/model_hippocampus.py DATA --minutes 5

Two separate models of the first release reached 0.876 and 0.859 on validation, in 15 minutes each.
"""

import argparse
import tempfile
import time
from pathlib import Path

import segpanel


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--steps", type=int, help="in place of minutes")
    parser.add_argument("--split", default="validation", choices=["validation", "test"])
    arguments = parser.parse_args()
    manifest = arguments.data / "hippocampus" / "manifest.csv"
    budget = {"steps": arguments.steps} if arguments.steps else {"minutes": arguments.minutes}
    with tempfile.TemporaryDirectory() as scratch:
        model, results, start = (
            Path(scratch, "model"),
            Path(scratch, "results"),
            time.perf_counter(),
        )
        description = segpanel.train(manifest, model, source="reference", **budget)
        trained = time.perf_counter()
        cases = segpanel.predict(model, manifest, results, split=arguments.split)
        seconds = (time.perf_counter() - trained) / cases["case"].nunique()
    print(
        f"{description.histories[0].steps} steps on {description.device}; trained in "
        f"{(trained - start) / 60:.1f} min; {seconds:.2f} s a case, from file to file"
    )
    for structure, rows in cases.groupby("structure"):
        evidence = description.qualities[structure].evidence
        print(f"{structure}: Dice {rows['dice'].mean():.3f}. Predicted Dice: {evidence}")
    print(f"Unfamiliar: {cases['unfamiliar'].mean():.0%} of the cases")


if __name__ == "__main__":
    main()
