"""Write segmentations to a zip file: NIfTI with a manifest, or a DICOM SEG per case and source."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from zipfile import ZIP_DEFLATED, ZipFile

from studyapp import __version__, storage
from studyapp.errors import Refused
from studyapp.jobs.work import Work
from studyapp.models import Case, Export, Image, Segmentation, Source
from studyapp.queries.manifests import manifest_csv
from studyapp.services import exports
from studyapp.services.unpacking import unpack
from studyapp.services.uploads import require_room
from studyapp.wording import listed

Cases = Iterator[tuple[Case, list[Segmentation]]]


def run(work: Work) -> None:
    export = Export.objects.filter(pk=work.job.parameters["export"]).first()
    if export is None:
        raise Refused("This export has expired. Start another.")
    archive, left_out = work.scratch / "export.zip", []
    with ZipFile(archive, "w") as zipped:
        if export.format == Export.Format.SEG:
            left_out = _write_seg(work, export, zipped)
        else:
            _write_nifti(_cases(work, export), _images(export), zipped)
        if export.study.synthetic:
            zipped.writestr("README.txt", "These images and segmentations are synthetic.\n")
    key = exports.store_zip(export, archive)
    with work.finishing() as result:
        exports.finish_export(export, key)
        result["left_out"] = left_out


def _cases(work: Work, export: Export) -> Cases:
    rows = exports.contents_of(export).select_related("case__patient")
    ordered = list(rows.order_by("case", "source", "structure"))
    total = len({row.case_id for row in ordered})
    for done, (case, group) in enumerate(groupby(ordered, lambda row: row.case)):
        work.progress(done, total, "Writing the files")
        yield case, list(group)


def _images(export: Export) -> dict[int, list[Image]]:
    by_case = defaultdict(list)
    for image in Image.objects.filter(case__study=export.study) if export.with_images else []:
        by_case[image.case_id].append(image)
    return by_case


def _write_nifti(cases: Cases, images: dict[int, list[Image]], zipped: ZipFile) -> None:
    rows, names = [], _Names()
    for case, segmentations in cases:
        patient = "" if case.patient.assumed else case.patient.name
        cells = {"patient": patient, "case": case.name, "split": case.patient.split}
        files = [({"sequence": image.sequence}, image.key) for image in images[case.pk]] + [
            ({"source": one.source.name, "structure": one.structure.name}, one.key)
            for one in segmentations
        ]
        for what, key in files:
            file = f"{names.path(case.name, *what.values())}.nii.gz"
            require_room(len(content := storage.get_nifti(key)))
            zipped.writestr(file, content)
            rows.append(case.attributes | cells | what | {"file": file})
    zipped.writestr("manifest.csv", manifest_csv(list(enumerate(rows))), ZIP_DEFLATED)


def _write_seg(work: Work, export: Export, zipped: ZipFile) -> list[str]:
    """Returns the cases whose series is not among the originals."""
    from segmentation.io.dicom.export import original_series, seg_bytes
    from segmentation.io.dicom.series import find_series

    assert export.upload is not None
    files = unpack(export.upload, work.scratch, work.progress)
    work.progress(0, 0, "Reading the original files")
    candidates = find_series(files.folder, files.roots)
    left_out, names = [], _Names()
    for case, segmentations in _cases(work, export):
        series = original_series(candidates, storage.get_image(case.images.all()[0].key))
        if series is None:
            left_out.append(case.name)
            continue
        for source, group in groupby(segmentations, lambda row: row.source):
            masks = {one.structure.name: storage.get_mask(one.key) for one in group}
            automatic = source.kind in (Source.Kind.MODEL, Source.Kind.CONSENSUS)
            data = seg_bytes(
                masks, series, source=source.name, automatic=automatic, version=__version__
            )
            zipped.writestr(f"{names.path(case.name, source.name)}.dcm", data, ZIP_DEFLATED)
    if not zipped.namelist():
        raise Refused(
            f"These files hold no series with the voxels of {listed(left_out)}. "
            "Give the DICOM files from which the cases were imported."
        )
    return left_out


class _Names:
    """Paths that are safe, and distinct, on every file system."""

    def __init__(self) -> None:
        self._given: dict[tuple[str, ...], str] = {}
        self._taken: set[str] = set()

    def path(self, *names: str) -> str:
        if names not in self._given:
            parent = f"{self.path(*names[:-1])}/" if len(names) > 1 else ""
            plain = re.sub(r"[^\w-]+", "_", names[-1])[:60].strip("_") or "unnamed"
            path, count = parent + plain, 1
            while path.casefold() in self._taken:
                count += 1
                path = f"{parent}{plain}_{count}"
            self._taken.add(path.casefold())
            self._given[names] = path
        return self._given[names]
