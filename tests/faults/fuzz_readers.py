"""Feed damaged files to the readers, under a memory and a time cap.

    python -m tests.faults.fuzz_readers --inputs 5000 --seed 1

Each input must be read, or refused with a message. Any other exception, a warning, running into
either cap, or a file written or accepted outside its folder is a fault. Linux only.
"""

import argparse
import gzip
import io
import random
import re
import resource
import shutil
import signal
import sys
import tempfile
import time
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import SimpleITK as sitk
import xlsxwriter

from analysis.errors import AnalysisError
from analysis.tables import read_table
from segmentation.errors import SegmentationError
from segmentation.io.archives import extract_zip
from segmentation.io.manifest_rows import build_manifest
from segmentation.io.read import read_image, read_mask
from segmentation.manifest import ManifestError
from segmentation.volume import Grid
from studyapp.standalone.manifests import read_rows
from tests.segmentation.io import samples

MEMORY_CAP_BYTES = 2 * 2**30
TIME_CAP_SECONDS = 5  # of processor time, so that a busy machine makes no faults

GRID = Grid((32, 32, 6), np.diag([-1.0, -1, 1, 1]))
TABLE = 'Round 1\n\ncase;reader;dice\n007;Müller;0,5\n8;"Lee; Jo";1,234\n9;;NA\n'.encode()
MANIFEST = (
    b"patient,case,split,sequence,source,structure,label,file,threshold,channel\n"
    b"p,a,train,CT,,,,a.nii,,0\np,a,train,,me,lesion,1 2,a.mha,,\np,b,,,me,lesion,,a.nrrd,0.5,\n"
)
NUMBERS = [
    b"0",
    b"-1",
    b"9",
    b"999",
    b"16000",
    b"65535",
    b"1048576",
    b"9" * 30,
    b"1e9",
    b"nan",
    b"inf",
]
TOKENS = [
    *NUMBERS,
    b'"',
    b",",
    b";",
    b"\t",
    b"\n",
    b"\r",
    b"\0",
    b"\\",
    b"/",
    b"..",
    b"../",
    b"\xff",
]


class TooSlow(BaseException):
    """Not an Exception, so that no reader can take it for damage in the file."""


def mutate(data, rng, *, keep_length=False):
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 1, 2, 4))):
        if not data:
            break
        at = rng.randrange(len(data))
        numbers = list(re.finditer(rb"[0-9.]+", data))
        move = rng.randrange(4 if keep_length else 8)
        if move == 0:
            data[at] ^= 1 << rng.randrange(8)
        elif move == 1:
            data[at : at + 2] = rng.choice((b"\0\0", b"\xff\xff", b"\xff\x7f", b"\0\x20"))
        elif move in (2, 3) and numbers:
            start, stop = rng.choice(numbers).span()
            new = rng.choice(NUMBERS)
            data[start:stop] = new[: stop - start].ljust(stop - start) if keep_length else new
        elif move == 4:
            data[at:at] = rng.choice(TOKENS)
        elif move == 5:
            del data[at : at + rng.randrange(1, 20)]
        elif move == 6:
            data[at:at] = data[at : at + rng.randrange(1, 60)] * rng.choice((1, 2, 500))
        elif move == 7:
            del data[at:]
    return bytes(data)


def mutate_binary(data, rng):
    """Mostly in place, since a shifted length field ends the parse before it gets far."""
    return mutate(data, rng, keep_length=rng.random() < 0.8)


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


class Readers:
    """A method for each reader: it damages a sound file, and reads it."""

    NAMES = (
        *("table", "workbook", "manifest", "archive", "contours"),
        *("seg", "series", "nifti", "nrrd", "metaimage", "labels"),
    )

    def __init__(self, top):
        self.top, self.folder = top, top / "set"
        self.folder.mkdir()
        image = sitk.GetImageFromArray(np.arange(24, dtype=np.int16).reshape(2, 3, 4) % 3)
        for name in ("a.nii", "a.nrrd", "a.mha", "../a.nii"):
            sitk.WriteImage(image, self.folder / name, True)
        rings = [samples.rectangle(a, 30 - a, a, 28 - a, z) for a in (4.25, 9.75) for z in (1, 2)]
        samples.rtstruct(self.folder / "rs.dcm", {"GTV": rings, "Point": [[(1, 2, 3)]]})
        samples.seg(self.folder / "seg.dcm", {1: np.eye(7), 4: np.eye(7)}, SliceThickness=1)
        samples.series(self.folder / "ct", range(3), rows=4, columns=4)
        ramp = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
        samples.save(self.folder / "labels.nii", ramp % 6)
        self.sound = {p.name: p.read_bytes() for p in self.folder.rglob("*") if p.is_file()}
        with xlsxwriter.Workbook(file := io.BytesIO()) as book:
            sheet = book.add_worksheet()
            for row, cells in enumerate([["case", "dice"], ["007", 0.5], [8, "=1+1"]]):
                sheet.write_row(row, 0, cells)
        with zipfile.ZipFile(file) as book:
            self.book = {name: book.read(name) for name in book.namelist() if "Props" not in name}

    def write(self, name, data):
        (path := self.folder / name).write_bytes(data)
        return path

    def numbers(self, data):
        table = read_table(data, name="table", expect=["case", "dice"])
        table.numbers(table.columns[-1])

    def table(self, rng):
        self.numbers(mutate(TABLE, rng))

    def workbook(self, rng):
        part = rng.choice([*self.book, *["xl/worksheets/sheet1.xml"] * 10, None])
        if part is None:
            self.numbers(mutate_binary(zipped(self.book), rng))
        else:
            self.numbers(zipped(self.book | {part: mutate(self.book[part], rng)}))

    def manifest(self, rng):
        rows = read_rows(mutate(MANIFEST, rng), name="manifest")
        manifest = build_manifest(rows, self.folder, name="manifest", roots=[self.folder])
        for case in manifest.cases:
            for entry in case.images + case.masks:
                assert self.folder in entry.path.resolve().parents, "accepted an outside file"
        if manifest.problems:
            raise ManifestError(manifest.name, manifest.problems)

    def archive(self, rng):
        name = mutate(b"a/b/c.nii", rng).decode("latin-1")[:2000] or "d"
        # Were the guard to fail, these would still land in the scratch folder.
        name = name.lstrip("/\\") if name.count("..") < 3 else "../../escaped"
        data = zipped({"a/manifest.csv": MANIFEST, name or "d": TABLE})
        path = self.write("up.zip", mutate_binary(data, rng) if rng.random() < 0.6 else data)
        moat = self.top / "moat"
        target = moat / "1/2/3"
        try:
            extract_zip(path, target)
            contents = {p.read_bytes() for p in target.rglob("*") if p.is_file()}
            assert contents <= {MANIFEST, TABLE}, "unpacked damaged bytes"
        finally:
            strays = [p for p in moat.rglob("*") if p.is_file() and target not in p.parents]
            shutil.rmtree(moat)
            assert not strays, "wrote outside the folder"

    def mask(self, name, data):
        mask = read_mask(self.write(name, data), grid=GRID)
        assert (mask.array.shape, mask.array.dtype) == (GRID.shape, bool)

    def image(self, name, data):
        image = read_image(self.write(name, data))
        assert image.array.ndim == 3
        assert np.isfinite(image.array).all()
        assert image.grid.voxel_ml > 0

    def contours(self, rng):
        self.mask("rs.dcm", mutate_binary(self.sound["rs.dcm"], rng))

    def seg(self, rng):
        self.mask("seg.dcm", mutate_binary(self.sound["seg.dcm"], rng))

    def series(self, rng):
        self.image("ct/1.dcm", mutate_binary(self.sound["1.dcm"], rng))

    def nifti(self, rng):
        data = mutate_binary(self.sound["a.nii"], rng)
        self.image("b.nii.gz", rng.choice((data, gzip.compress(data, mtime=0))))

    def nrrd(self, rng):
        self.image("b.nrrd", mutate(self.sound["a.nrrd"], rng))

    def metaimage(self, rng):
        self.image("b.mha", mutate(self.sound["a.mha"], rng))

    def labels(self, rng):
        path = self.write("b.nii", mutate_binary(self.sound["labels.nii"], rng))
        choice = rng.choice(({}, {"label": "1 2"}, {"threshold": 0.5}, {"threshold": 3}))
        assert read_mask(path, **choice).array.dtype == bool


def outcome(reader, rng):
    signal.setitimer(signal.ITIMER_PROF, TIME_CAP_SECONDS)
    try:
        reader(rng)
    except (SegmentationError, AnalysisError) as refusal:
        causes = [refusal]
        while causes[-1].__cause__:
            causes.append(causes[-1].__cause__)
        if isinstance(causes[-1], MemoryError | Warning):
            raise causes[-1] from None
        return "refused as damaged" if "is damaged" in str(refusal) else "refused with a cause"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return "read"


def too_slow(*_):
    raise TooSlow


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--inputs", type=int, default=5000, help="for each reader")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--reader", action="append", choices=Readers.NAMES)
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))
    signal.signal(signal.SIGPROF, too_slow)
    warnings.simplefilter("error", RuntimeWarning)

    kinds = ("read", "refused with a cause", "refused as damaged", "faults")
    print(f"| reader | {' | '.join(kinds)} | slowest, ms |\n|---|---|---|---|---|---|")
    faults = 0
    with tempfile.TemporaryDirectory() as scratch:
        readers = Readers(Path(scratch).resolve())
        for name in options.reader or Readers.NAMES:
            counts, slowest = Counter(), 0.0
            for number in range(options.inputs):
                rng, start = random.Random(f"{options.seed} {name} {number}"), time.process_time()
                try:
                    counts[outcome(getattr(readers, name), rng)] += 1
                except (Exception, TooSlow) as error:
                    counts["faults"] += 1
                    print(f"{name} input {number}: {error!r:.200}", file=sys.stderr)
                slowest = max(slowest, time.process_time() - start)
            figures = " | ".join(f"{counts[kind]:,}" for kind in kinds)
            print(f"| {name} | {figures} | {1000 * slowest:,.0f} |", flush=True)
            faults += counts["faults"]
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
