"""Recognising DICOM patients and series that a study has seen, under whatever name they return.

Patients who were stored without digests are recognised by their voxels.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property

from segmentation.io.dicom.headers import Header
from segmentation.io.dicom.series import Series
from segmentation.io.errors import FileError
from segmentation.io.layouts import stored
from segmentation.io.layouts.dicom import patient_code, patient_identity
from segmentation.io.read import read_image
from studyapp import storage
from studyapp.models import Case, Image, Patient, Study
from studyapp.services.importing.digests import BY_VOXELS, Digests, has_id


class Recogniser(stored.Stored):
    def __init__(self, study: Study) -> None:
        super().__init__(
            [stored.Case(*names) for names in study.cases.values_list("name", "patient__name")],
            list(study.sources.values_list("name", flat=True)),
            dict(study.structures.values_list("name", "labels")),
        )
        self._study = study
        self.digests = Digests()
        self._voxels: dict[Series, str] = {}

    def patient_digest(self, header: Header) -> str:
        return self.digests.of_patient(patient_identity(header))

    def uid_digests(self, series: Series) -> set[str]:
        first = series.headers[0]
        return self.digests.of_uids([first.series, first.frame_of_reference, *series.instances])

    def patient_named(self, name: str) -> Patient | None:
        return self._by_name.get(name.casefold())

    def patient_of(self, series: Sequence[Series], folders: Collection[str]) -> str:
        if patients := self.patients_of(series):
            return patients[0].name
        for namesake in filter(None, map(self.patient_named, folders)):
            # Of one who was erased before there were digests, only the name is left.
            if _is_only_a_name(namesake):
                return namesake.name
            # The same images under another ID were anonymised anew.
            held = {image.digest for image in self._images([namesake])}
            if held and not held.isdisjoint(map(self._voxel_digest, series)):
                self._by_digest[self.patient_digest(series[0].headers[0])].append(namesake)
                return namesake.name
        return ""

    def is_name_taken(self, name: str) -> bool:
        """Not if that one was withdrawn: with a new ID they must not come back unnoticed."""
        namesake = self.patient_named(name)
        return bool(namesake and has_id(namesake) and not namesake.withdrawn_at)

    def patients_of(self, series: Sequence[Series]) -> list[Patient]:
        """The withdrawn first. There are several if a manifest gave one person several names."""
        found = {patient for one in series for patient in self._by_header(one.headers[0])}
        if not found and series:
            found = {patient for one in series for patient in self._by_voxels(one)}
            self._by_digest[self.patient_digest(series[0].headers[0])] += found
        return sorted(found, key=lambda patient: (not patient.withdrawn_at, patient.pk))

    def images_of(self, series: Series) -> dict[stored.Case, str]:
        images = self._images(self.patients_of([series]))
        own = self.uid_digests(series)
        same = [image for image in images if own == set(image.uid_digests)]
        if images and not same:
            same = [image for image in images if image.digest == self._voxel_digest(series)]
        same.sort(key=lambda image: image not in _leading(images))
        return {_named(image.case): image.sequence for image in same}

    def cases_under(self, mask: Header, *, cited: bool = False) -> list[stored.Case]:
        images = self._images(self._by_header(mask))
        frames = () if cited else (mask.frame_of_reference, *mask.frames_of_reference)
        for uids in (mask.cited_instances, mask.drawn_on, frames):
            wanted = self.digests.of_uids(uids)
            if under := [image for image in images if wanted.intersection(image.uid_digests)]:
                # A case also holds the other images of its study, which may each lead another.
                under = [image for image in under if image in _leading(images)] or under
                return list(dict.fromkeys(_named(image.case) for image in under))
        if cited:
            return []
        # Nothing is on record of these cases' series, so the patient is all there is to go by.
        namesake = self.patient_named(mask.patient)
        images = images or self._images([namesake] if namesake and not has_id(namesake) else [])
        return list(dict.fromkeys(_named(image.case) for image in images if not image.uid_digests))

    @cached_property
    def _by_name(self) -> dict[str, Patient]:
        return {patient.name.casefold(): patient for patient in self._study.patients.all()}

    @cached_property
    def _by_digest(self) -> dict[str, list[Patient]]:
        patients = defaultdict(list)
        for patient in self._by_name.values():
            for digest in patient.digests:
                patients[digest].append(patient)
        return patients

    def _by_header(self, header: Header) -> list[Patient]:
        coded = self._by_name.get(patient_code([header]))
        by_code = [coded] if coded and not has_id(coded) else []
        return self._by_digest.get(self.patient_digest(header)) or by_code

    @cached_property
    def _shapes_without_id(self) -> set[tuple[int, ...]]:
        patients = {patient.pk for patient in self._by_name.values() if not has_id(patient)}
        cases = self._study.cases.filter(from_dicom=True).values_list("patient", "shape")
        return {tuple(shape[:2]) for patient, shape in cases if patient in patients}

    @cached_property
    def _knows_erased_voxels(self) -> bool:
        return any(digest.startswith(BY_VOXELS) for digest in self._by_digest)

    def _by_voxels(self, series: Series) -> list[Patient]:
        if not (self._knows_erased_voxels or series.frames[0].shape in self._shapes_without_id):
            return []
        digest = self._voxel_digest(series)
        holding = self._study.patients.filter(cases__from_dicom=True, cases__images__digest=digest)
        erased = self._by_digest.get(self.digests.of_voxels(digest), [])
        return [*erased, *(patient for patient in holding if not has_id(patient))]

    def _voxel_digest(self, series: Series) -> str:
        if series not in self._voxels:
            try:
                self._voxels[series] = storage.digest_of(read_image(series.headers[0].path))
            except FileError:
                self._voxels[series] = ""  # the check says what is wrong with it
        return self._voxels[series]

    def _images(self, patients: Sequence[Patient]) -> list[Image]:
        return list(
            Image.objects.filter(case__patient__in=patients).select_related("case__patient")
        )


def _leading(images: Sequence[Image]) -> Collection[Image]:
    return {image.case_id: image for image in reversed(images)}.values()


def _named(case: Case) -> stored.Case:
    return stored.Case(case.name, case.patient.name)


def _is_only_a_name(patient: Patient) -> bool:
    return bool(patient.withdrawn_at) and not patient.digests and not patient.cases.exists()
