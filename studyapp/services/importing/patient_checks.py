"""Setting a case's DICOM headers against the patients that its study already has."""

from dataclasses import dataclass, field

from segmentation.io.dicom.headers import Header, read_header
from segmentation.io.dicom.read import series_of
from segmentation.io.dicom.series import Series
from segmentation.io.errors import FileError, file_errors
from segmentation.io.formats import Format, format_of
from segmentation.manifest import CaseEntry, Finding, ImageEntry, MaskEntry
from studyapp.models import Case
from studyapp.services.importing.digests import has_id
from studyapp.services.importing.known_patients import Recogniser
from studyapp.services.importing.plans import first_row


@dataclass
class Identity:
    patient_digests: list[str] = field(default_factory=list)
    uid_digests: dict[str, list[str]] = field(default_factory=dict)
    problems: list[Finding] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)


def identify(
    recogniser: Recogniser, entry: CaseEntry, stored: Case | None, unchanged: set[int]
) -> Identity:
    """`unchanged` are the rows whose voxels the `stored` case already has."""
    series = {image: found for image in entry.images if (found := _series(image))}
    identity = Identity(
        sorted({recogniser.patient_digest(one.headers[0]) for one in series.values()}),
        {image.sequence: sorted(recogniser.uid_digests(one)) for image, one in series.items()},
    )
    if stored is None:
        _check_new_case(recogniser, entry, list(series.values()), identity)
    elif has_id(stored.patient):
        headers: dict[ImageEntry | MaskEntry, Header | None] = {
            image: one.headers[0] for image, one in series.items()
        }
        headers |= {mask: _header(mask) for mask in {m.path: m for m in entry.masks}.values()}
        headers |= {entry.dose: _header(entry.dose)} if entry.dose else {}
        # The same voxels under another ID were anonymised anew.
        known = {*stored.patient.digests}
        known |= {
            recogniser.patient_digest(s.headers[0]) for i, s in series.items() if i.row in unchanged
        }
        uids = {digest for image in stored.images.all() for digest in image.uid_digests}
        identity.problems = [
            Finding(
                row.row,
                f'{row.file} belongs to another patient than the study\'s case "{stored}", by '
                "their DICOM headers. Give it another case and patient, or remove it.",
            )
            for row, header in headers.items()
            if header and header.patient and row.row not in unchanged
            if recogniser.patient_digest(header) not in known
            if uids.isdisjoint(recogniser.digests.of_uids([header.frame_of_reference]))
        ]
    if stored and entry.dose and not identity.problems and entry.dose.row not in unchanged:
        identity.problems += _check_dose(recogniser, entry.dose, stored, bool(series))
    return identity


def _check_dose(
    recogniser: Recogniser, dose: ImageEntry, stored: Case, with_image: bool
) -> list[Finding]:
    """Without its image, only the digests can tell that a dose is of this scan."""
    first, header = stored.images.first(), _header(dose)
    if with_image or not (header and header.frame_of_reference and first and first.uid_digests):
        return []
    if recogniser.digests.of_uids([header.frame_of_reference]) & set(first.uid_digests):
        return []
    cause = f'was calculated on another scan than the study\'s case "{stored}". Leave it out.'
    return [Finding(dose.row, f"{dose.file} {cause}")]


def _check_new_case(
    recogniser: Recogniser, entry: CaseEntry, series: list[Series], identity: Identity
) -> None:
    name, row = entry.patient or entry.name, first_row(entry)
    patients = recogniser.patients_of(series)
    if not patients:
        if series and (namesake := recogniser.patient_named(name)) and has_id(namesake):
            note = f'The study\'s "{name}" has another DICOM ID. Check that this is one patient.'
            identity.notes.append(Finding(row, note))
        return
    known = patients[0]
    said = f'By its DICOM headers, case "{entry.name}" is of the study\'s patient "{known}"'
    if known.withdrawn_at:
        if known.name.casefold() != name.casefold():  # else the manifest's check has said so
            identity.problems.append(
                Finding(row, f"{said}, who has been withdrawn. Remove their rows.")
            )
    elif name not in [patient.name for patient in patients]:
        if entry.patient and recogniser.images_of(series[0]):
            cause = f'{said}, whose image it repeats. Write "{known}" in the patient column.'
            identity.problems.append(Finding(row, cause))
        else:
            note = f'{said}. If that is so, write "{known}" in the patient column.'
            identity.notes.append(Finding(row, note))


def _series(image: ImageEntry) -> Series | None:
    try:
        with file_errors(image.path):
            return series_of(image.path) if format_of(image.path) is Format.DICOM else None
    except FileError:
        return None  # loading it says what is wrong


def _header(entry: ImageEntry | MaskEntry) -> Header | None:
    try:
        with file_errors(entry.path):
            is_dicom = entry.path.is_file() and format_of(entry.path) is Format.DICOM
            return read_header(entry.path) if is_dicom else None
    except FileError:
        return None
