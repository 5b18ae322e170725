"""Times `segpanel agreement` and its Python call on tables of many sizes and shapes.

    python -m benchmarks.statistics_command [SHAPE ...]

All ratings are simulated, and every table comes with eight metrics. Times are on the clock.
"""

import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import pandas as pd

from analysis.intake.grades import declare_scale
from studyapp.standalone.agreement import agreement
from tests.analysis.simulated_ratings import SPREAD, grades, metrics_for


@dataclass(frozen=True)
class Shape:
    cases: int
    readers: int = 8
    per_item: int = 4
    grades: int = 4
    structures: int = 1
    sources: int = 1
    wide: bool = False


SHAPES = {
    "paper": Shape(60),
    "paper-10x": Shape(600),
    "paper-100x": Shape(6000),
    "ten-grades": Shape(6000, grades=10),
    "wide": Shape(20_000, 50, 5, wide=True),
    "sparse": Shape(5000, 200, 3),
    "organs": Shape(100, 10, 3, structures=100, sources=5),
    "two-readers": Shape(250_000, 2, 2),
}
LEFT_OUT = ["prediction_volume_ml", "surface_area_mm2", "sphericity"]


def tables(shape):
    generator = np.random.default_rng(0)
    sizes = {"case": shape.cases, "structure": shape.structures, "source": shape.sources}
    names = {role: [f"{role} {n}" for n in range(size)] for role, size in sizes.items() if size > 1}
    items = pd.MultiIndex.from_product(names.values(), names=list(names)).to_frame(index=False)
    items["patient"] = [f"patient {n // 3}" for n in pd.factorize(items["case"])[0]]
    quality = SPREAD * generator.normal(size=len(items))
    item = np.repeat(np.arange(len(items)), shape.per_item)
    reader = generator.random((len(items), shape.readers)).argsort()[:, : shape.per_item].ravel()
    cuts = np.linspace(-3, 3, shape.grades - 1) + generator.normal(0, 0.6, (shape.readers, 1))
    ratings = items.iloc[item].assign(
        reader=[f"Reader {n}" for n in reader],
        rating=grades(generator, quality[item], cuts[reader]),
    )
    if shape.wide:
        ratings = ratings.pivot(index=list(items), columns="reader", values="rating")
        ratings = ratings.astype("Int64").reset_index()
    metrics = items.assign(**metrics_for(generator, quality)).drop(columns=LEFT_OUT)
    return ratings, metrics.round(6)


def command(*arguments):
    start = time.perf_counter()
    segpanel = Path(sys.executable).with_name("segpanel")
    subprocess.run([segpanel, "agreement", *arguments], capture_output=True, check=True)
    return time.perf_counter() - start


@click.command()
@click.argument("shapes", nargs=-1, type=click.Choice(list(SHAPES)))
def main(shapes):
    print("shape          ratings  call s  command s  with bundle s")
    for name in shapes or SHAPES:
        shape = SHAPES[name]
        ratings, metrics = tables(shape)
        scale = f"1-{shape.grades}"
        start = time.perf_counter()
        results = agreement(ratings, declare_scale(scale, acceptable_from=3), metrics)
        call = time.perf_counter() - start
        with TemporaryDirectory() as folder:
            files = [Path(folder, file) for file in ("ratings.csv", "metrics.csv")]
            for table, file in zip((ratings, metrics), files, strict=True):
                table.to_csv(file, index=False)
            given = [files[0], "--metrics", files[1], "--scale", scale, "--acceptable-from", "3"]
            plain, bundled = command(*given), command(*given, "-o", Path(folder, "bundle"))
        print(f"{name:12} {results.conduct.readings:9,} {call:7.2f} {plain:10.2f} {bundled:14.2f}")


if __name__ == "__main__":
    main()
