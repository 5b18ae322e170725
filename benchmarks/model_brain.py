"""The 2024 paper's recipe beside the default one, on six gliomas of which three train.

python benchmarks/model_brain.py DATA --steps 400
"""

import argparse
import tempfile
from pathlib import Path

import segpanel


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--keep", type=Path, help="a folder for the models")
    arguments = parser.parse_args()
    manifest = arguments.data / "brain" / "manifest.csv"
    with tempfile.TemporaryDirectory() as scratch:
        for recipe in ("brain-mri-2024", "default"):
            folder = (arguments.keep or Path(scratch)) / recipe
            options = {"source": "reference", "recipe": recipe, "steps": arguments.steps}
            model = segpanel.train(manifest, folder, **options)
            cases = segpanel.predict(folder, manifest, Path(scratch, "results"), split="test")
            test = cases["dice"].round(2).tolist()
            print(f"{recipe}: validation Dice {model.validation_dice:.2f}, test {test}", flush=True)


if __name__ == "__main__":
    main()
