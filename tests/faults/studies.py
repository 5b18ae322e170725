"""Studies of generated heads, made through the product's own services. Import after Django."""

from django.conf import settings
from django.test import Client

from segmentation import phantoms
from segmentation.io.nifti import write_nifti
from studyapp.models import Job
from studyapp.queries.design.selection import Selection
from studyapp.services.design.assignments import assign
from studyapp.services.design.case_sets import add_case_set
from studyapp.services.design.launch import launch_study
from studyapp.services.design.protocols import update_protocol
from studyapp.services.design.questions import add_question
from studyapp.services.design.readers import NewReader, add_readers
from studyapp.services.importing import imports, uploads
from studyapp.services.importing.cases import add_staged
from studyapp.services.importing.sources import ensure_source, set_reference
from studyapp.services.importing.staging import NewSegmentation, stage_case
from studyapp.services.studies.studies import create_study
from tests.faults.waiting import until

VISITS = 5


def heads(count):
    for number in range(count):
        head = phantoms.head(seed=number // VISITS, visit=number % VISITS)
        flawed = phantoms.flawed(head, number % 10 / 10, seed=number)
        yield f"case{number}", head.image, {"reference": head.lesion, "model": flawed}


def running_study(readers, cases, structures=1):
    """Every reader has every case. Returns the study and each reader's session cookie.

    Several structures are on one screen, which also asks for a number.
    """
    study = create_study("Proof", by=None, synthetic=True)
    update_protocol(study, by=None, practice_count=0, repeat_count=0, sitting_length=0)
    set_reference(study, ensure_source(study, "reference", "person"), by=None)
    staged = [
        stage_case(study, name, {"FLAIR": image}, _segmentations(masks, structures))
        for name, image, masks in heads(cases)
    ]
    add_staged(study, staged, by=None)
    if structures > 1:
        update_protocol(study, by=None, structure_sets=True)
        add_question(study, "number", required=True, by=None)
    return study, launch_for(study, readers, Selection(sources=["model"]))


def launch_for(study, readers, selection):
    case_set = add_case_set(study, selection, by=None)
    panel = add_readers(study, [NewReader(f"Reader {n}") for n in range(readers)], by=None)
    assign(study, {reader: [case_set] for reader in panel}, by=None)
    launch_study(study, by=None)
    return [_cookie(reader.user) for reader in panel]


def _segmentations(masks, structures):
    names = ["lesion", *(f"lesion {number}" for number in range(1, structures))]
    return [NewSegmentation(source, name, masks[source]) for source in masks for name in names]


def _cookie(user):
    client = Client()
    client.force_login(user)
    return f"{settings.SESSION_COOKIE_NAME}={client.cookies[settings.SESSION_COOKIE_NAME].value}"


def write_dataset(folder, cases):
    """Cases beyond the first few share their files, which are still read and stored for each."""
    folder.mkdir()
    for name, image, masks in heads(VISITS):
        for kind, volume in {"image": image, **masks}.items():
            write_nifti(volume, folder / f"{name}-{kind}.nii.gz")
    rows = ["case,sequence,source,structure,file"]
    for number in range(cases):
        stem = f"case{number % VISITS}"
        rows.append(f"c{number},FLAIR,,,{stem}-image.nii.gz")
        rows += [f"c{number},,{s},lesion,{stem}-{s}.nii.gz" for s in ("reference", "model")]
    (folder / "manifest.csv").write_text("\n".join(rows))


def start_import(folder):
    """Into a new study, by the site's workers. Returns the job that stores the cases."""
    study = create_study("Imported", by=None, synthetic=True)
    import_ = imports.start_import(uploads.server_files(study, str(folder)), by=None)
    opened = ended(import_.job)
    assert opened.state == "done", opened.error
    return imports.store(import_, by=None)


def ended(job):
    over = Job.objects.filter(pk=job.pk).exclude(state__in=Job.ACTIVE)
    return until(over.first, f"the end of {job}", seconds=600, every=0.2)
