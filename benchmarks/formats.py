"""Time the readers beside the libraries that people use for each format, on one core.

python benchmarks/formats.py DATA_FOLDER
"""

import argparse
import io
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import highdicom as hd
import nibabel as nib
import numpy as np
import pandas as pd
import pydicom
import SimpleITK as sitk

from analysis.tables import read_table
from segmentation.io.dicom import headers
from segmentation.io.dicom.export import seg_bytes
from segmentation.io.dicom.series import find_series
from segmentation.io.nifti import write_nifti
from segmentation.io.read import read_image, read_mask
from segmentation.volume import Volume

Job = Callable[[], Any]
Race = tuple[str, Job, dict[str, Job]]


def best_ms(job: Job) -> float:
    times = []
    for _ in range(5):
        headers._read_header.cache_clear()
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return 1000 * min(times)


def itk(path: Any) -> Any:
    return sitk.GetArrayFromImage(sitk.ReadImage(path))


def voxel_races(data: Path, scratch: Path) -> Iterator[Race]:
    flair = next(data.glob("brain/*/flair.nii.gz"))
    nodules = sorted(data.glob("lung/images/*"))[:100]
    for name, paths, read in (
        ("NIfTI image, 240x240x155", [flair], read_image),
        ("NIfTI mask, 240x240x155", [flair.with_name("reference.nii.gz")], read_mask),
        ("100 NIfTI nodule crops", nodules, read_image),
    ):
        peers = {
            "nibabel": lambda paths=paths: [np.asarray(nib.load(p).dataobj) for p in paths],
            "SimpleITK": lambda paths=paths: [itk(p) for p in paths],
        }
        yield name, lambda paths=paths, read=read: [read(p) for p in paths], peers
    image, theirs = read_image(flair), sitk.ReadImage(flair)
    for name, path in (("NRRD", scratch / "a.nrrd"), ("MetaImage", scratch / "a.mha")):
        sitk.WriteImage(theirs, path, True)
        peers = {"SimpleITK": lambda path=path: itk(path)}
        yield f"{name} image, 240x240x155", lambda path=path: read_image(path), peers
    out = scratch / "out.nii.gz"
    peers = {
        "nibabel": lambda: nib.save(nib.Nifti1Image(image.array, image.affine), out),
        "SimpleITK": lambda: sitk.WriteImage(theirs, out),
    }
    yield "Writing a NIfTI image", lambda: write_nifti(image, out), peers


def ct_races(image: Volume, data: Path, scratch: Path) -> Iterator[Race]:
    """The scan in each voxel format, and a real glioma's labels placed in a grid of its size."""
    labels = np.zeros(image.array.shape, np.uint8)
    labels[:240, :240, :155] = nib.load(next(data.glob("brain/*/reference.nii.gz"))).dataobj
    for name, array, read in (("CT", image.array, read_image), ("mask", labels, read_mask)):
        for kind, suffix in (("NIfTI", "nii.gz"), ("NRRD", "nrrd"), ("MetaImage", "mha")):
            path = scratch / f"{name}.{suffix}"
            sitk.WriteImage(sitk.GetImageFromArray(array.T), path, True)
            yield (
                f"{kind} {name}, 512x512x200",
                partial(read, path),
                {"SimpleITK": partial(itk, path)},
            )


def dicom_races(data: Path, scratch: Path) -> Iterator[Race]:
    """A real CT slice, repeated to the length of a real scan."""
    (folder := scratch / "ct").mkdir()
    dataset = pydicom.dcmread(data / "formats/dicom_seg_dcmqi/ct-3slice/01.dcm")
    for k in range(200):
        dataset.ImagePositionPatient[2] = k
        dataset.SOPInstanceUID = pydicom.uid.generate_uid()
        dataset.save_as(folder / f"{k}.dcm")
    peers = {
        "SimpleITK": lambda: itk(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))),
        "highdicom": lambda: hd.get_volume_from_series(
            list(map(pydicom.dcmread, folder.iterdir()))
        ),
    }
    yield "DICOM series, 512x512x200", lambda: read_image(folder), peers

    image = read_image(folder)
    yield from ct_races(image, data, scratch)
    masks = {"bone": Volume(image.array > 200, image.affine)}
    series, seg = find_series(folder)[0], scratch / "seg.dcm"
    seg.write_bytes(seg_bytes(masks, series, source="a", automatic=False, version="0"))
    peers = {"highdicom": lambda: hd.seg.segread(seg).get_volume(combine_segments=True)}
    yield "DICOM SEG, 200 frames", lambda: read_mask(seg, grid=image.grid), peers


def table_races() -> Iterator[Race]:
    for count in (50_000, 1_000_000):
        rows = (f"case-{n // 8},reader {n % 8},{n % 4 + 1}\n" for n in range(count))
        table = "".join(["case,reader,rating\n", *rows]).encode()
        peers = {"pandas": lambda table=table: pd.read_csv(io.BytesIO(table), dtype=str)}
        yield f"CSV, {count:,} rows", partial(read_table, table, name="ratings"), peers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    print("| Job | SegPanel, ms | Peers, ms | Times the best peer's speed |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for races in (
            voxel_races(data, Path(scratch)),
            dicom_races(data, Path(scratch)),
            table_races(),
        ):
            for name, job, peers in races:
                ours, theirs = best_ms(job), {peer: best_ms(run) for peer, run in peers.items()}
                others = ", ".join(f"{peer} {ms:.1f}" for peer, ms in theirs.items())
                print(f"| {name} | {ours:.1f} | {others} | {min(theirs.values()) / ours:.2f} |")


if __name__ == "__main__":
    main()
