"""Write segmentations to a zip file: NIfTI with a manifest, or a DICOM file per case and source."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from zipfile import ZIP_DEFLATED, ZipFile

from segmentation.io.dicom.export import original_series, seg_bytes
from segmentation.io.dicom.rtstruct_export import rtstruct_bytes
from segmentation.io.dicom.series import find_series
from segmentation.io.nifti import for_export, nifti_bytes
from segmentation.manifest import DOSE
from studyapp import __version__, storage
from studyapp.errors import Refused
from studyapp.jobs.context import JobContext
from studyapp.models import Case, Export, Image, MetricValue, Segmentation, Source
from studyapp.queries.importing.manifests import manifest_csv
from studyapp.services.importing import exports
from studyapp.services.importing.known_patients import Recogniser
from studyapp.services.importing.study_description import FILE_NAME, ModelOutput, describe
from studyapp.services.importing.unpacking import unpack
from studyapp.services.importing.uploads import require_room
from studyapp.wording import listed

Cases = Iterator[tuple[Case, list[Segmentation]]]


def run(context: JobContext) -> None:
    export = Export.objects.filter(pk=context.job.parameters["export"]).first()
    if export is None:
        raise Refused("This export has expired. Start another.")
    archive, left_out = context.scratch / "export.zip", []
    with ZipFile(archive, "w") as zipped:
        if export.format != Export.Format.NIFTI:
            left_out = _write_dicom(context, export, zipped)
        else:
            _write_nifti(export, _cases(context, export), zipped)
        if export.study.synthetic:
            zipped.writestr("README.txt", "These images and segmentations are synthetic.\n")
    key = exports.store_zip(export, archive)
    with context.finishing() as result:
        exports.finish_export(export, key)
        result["left_out"] = left_out


def _cases(context: JobContext, export: Export) -> Cases:
    by_case = defaultdict(list)
    for row in exports.contents_of(export).order_by("source", "structure"):
        by_case[row.case_id].append(row)
    cases = list(exports.cases_of(export).select_related("patient"))
    for done, case in enumerate(cases):
        context.progress(done, len(cases), "Writing the files")
        yield case, by_case[case.pk]


def _images(export: Export) -> dict[int, list[Image]]:
    by_case = defaultdict(list)
    for image in Image.objects.filter(case__study=export.study) if export.with_images else []:
        by_case[image.case_id].append(image)
    return by_case


def _write_nifti(export: Export, cases: Cases, zipped: ZipFile) -> None:
    rows, names, images = [], _Names(), _images(export)
    measures = _model_measures(export)
    outputs: dict[str, ModelOutput] = {}

    def write(content: bytes, *path: str) -> str:
        file = f"{names.path(*path)}.nii.gz"
        require_room(len(content))
        zipped.writestr(file, content)
        return file

    for case, segmentations in cases:
        patient = "" if case.patient.assumed else case.patient.name
        cells = case.attributes | {
            "patient": patient,
            "case": case.name,
            "split": case.patient.split,
        }
        for image in images[case.pk]:
            file = write(_stored_nifti(image.key), case.name, image.sequence)
            rows.append(cells | {"sequence": image.sequence, "file": file})
        if export.with_images and case.dose_key:
            file = write(_stored_nifti(case.dose_key), case.name, DOSE)
            rows.append(cells | {"sequence": DOSE, "file": file})
        for one in segmentations:
            path = case.name, one.source.name, one.structure.name
            file = write(nifti_bytes(storage.get_mask(one.key, case.grid)), *path)
            rows.append(cells | {"source": path[1], "structure": path[2], "file": file})
            if export.with_images and (measures[one.pk] or one.uncertainty_key):
                outputs[file] = ModelOutput(
                    {measure.name: measure.value for measure in measures[one.pk]},
                    {measure.name: measure.note for measure in measures[one.pk] if measure.note},
                    one.uncertainty_key
                    and write(_stored_nifti(one.uncertainty_key), *path, "uncertainty"),
                )
    zipped.writestr("manifest.csv", manifest_csv(list(enumerate(rows))), ZIP_DEFLATED)
    if export.with_images:
        description = describe(export.study, outputs, list(dict.fromkeys(r["case"] for r in rows)))
        zipped.writestr(FILE_NAME, description.to_json(), ZIP_DEFLATED)


def _stored_nifti(key: str) -> bytes:
    return for_export(storage.get_nifti(key))


def _model_measures(export: Export) -> dict[int, list[MetricValue]]:
    by_segmentation = defaultdict(list)
    values = MetricValue.objects.filter(segmentation__case__study=export.study)
    for value in values.filter(origin=MetricValue.Origin.MODEL) if export.with_images else []:
        by_segmentation[value.segmentation_id].append(value)
    return by_segmentation


def _write_dicom(context: JobContext, export: Export, zipped: ZipFile) -> list[str]:
    """Returns the cases whose series is not among the originals."""
    assert export.upload is not None
    files = unpack(export.upload, context.scratch, context.progress)
    context.progress(0, 0, "Reading the original files")
    candidates = find_series(files.folder, files.roots)
    left_out, names, recogniser = [], _Names(), Recogniser(export.study)
    owners = {series: recogniser.patient_digest(series.headers[0]) for series in candidates}
    colours = dict(export.study.structures.values_list("name", "colour"))
    as_rtstruct = partial(rtstruct_bytes, colours=colours)
    for case, segmentations in _cases(context, export):
        # Their own first: a phantom's scan, say, may have been filed under several patients.
        candidates.sort(key=lambda series: owners[series] not in case.patient.digests)
        series = original_series(candidates, storage.get_image(case.images.all()[0].key))
        if series is None:
            left_out.append(case.name)
            continue
        for source, group in groupby(segmentations, lambda row: row.source):
            masks = {one.structure.name: storage.get_mask(one.key, case.grid) for one in group}
            write = seg_bytes if export.format == Export.Format.SEG else as_rtstruct
            automatic = source.kind in (Source.Kind.MODEL, Source.Kind.CONSENSUS)
            data = write(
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
