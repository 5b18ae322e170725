"""Small folders of cases, and the steps that import them."""

import io
import itertools
import json
import zipfile

import numpy as np

from studyapp import storage
from studyapp.jobs.runner import run_now
from studyapp.services.importing import imports, uploads
from tests.segmentation.io.samples import save

HEADER = "patient,case,split,sequence,source,structure,label,file"


def cube(shift=0, value=1):
    """Ten voxels a side. Against the unshifted one, Dice is 1 - shift / 10 and HD95 is shift."""
    array = np.zeros((30, 24, 22), np.uint8)
    array[10 + shift : 20 + shift, 10:20, 10:20] = value
    return array


def write_case(folder, name, split="test", patient="", **masks):
    """Returns its manifest rows. Each keyword is a source's mask of the tumour."""
    noise = np.random.default_rng(list(name.encode())).integers(0, 200, cube().shape)
    save(folder / name / "flair.nii.gz", (noise + 500 * cube().astype(int)).astype(np.int16))
    start = f"{patient or name},{name},{split}"
    rows = [f"{start},FLAIR,,,,{name}/flair.nii.gz"]
    for source, mask in (masks or {"reference": cube(), "model": cube(2)}).items():
        save(folder / name / f"{source}.nii.gz", mask)
        rows.append(f"{start},,{source},tumour,,{name}/{source}.nii.gz")
    return rows


def write_manifest(folder, rows, header=HEADER):
    (folder / "manifest.csv").write_text("\n".join([header, *rows]))
    return folder


def write_cases(folder, count=2):
    return write_manifest(folder, [r for n in range(count) for r in write_case(folder, f"c{n}")])


def files_of(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, content in files.items():
            writer.writestr(name, content)
    return archive.getvalue()


def upload(study, content, kind="zip", name="cases"):
    started = uploads.start_upload(study, kind, name, len(content))
    for offset in range(0, len(content), uploads.PIECE_BYTES):
        uploads.add_piece(started, offset, content[offset : offset + uploads.PIECE_BYTES])
    return started


def upload_folder(study, files, name="cases"):
    listing = json.dumps([[path, len(content)] for path, content in files.items()])
    return upload(study, b"".join([listing.encode(), b"\n", *files.values()]), "folder", name)


def finish(import_):
    run_now(import_.job)
    import_.refresh_from_db()
    return import_


def opened(study, files):
    """`files` is an upload, or a folder to read in place."""
    if not hasattr(files, "pk"):
        files = uploads.server_files(study, str(files), confined=False)
    return finish(imports.start_import(files, by=None))


def stored(import_):
    imports.store(import_, by=None)
    return finish(import_)


def imported(study, files):
    import_ = stored(opened(study, files))
    assert import_.stage == "done", (import_.job.error, import_.report)
    study.refresh_from_db()
    return import_


def problems(import_):
    return [(problem["row"], problem["text"]) for problem in import_.report["problems"]]


def run_jobs(study):
    while job := study.jobs.filter(state__in=["queued", "running"], parent=None).last():
        assert run_now(job).state == "done", job.error


def metrics(study, case, source):
    segmentation = study.cases.get(name=case).segmentations.get(source__name=source)
    return dict(segmentation.metrics.values_list("name", "value"))


def kept_files(study, below=""):
    return sorted(f.name for f in storage.files_in(f"{storage.study_folder(study.pk)}/{below}"))


def interrupt(monkeypatch, module, name, call, action):
    """Do something else just before the function's nth call."""
    function, calls = getattr(module, name), itertools.count(1)

    def interrupted(*arguments):
        if next(calls) == call:
            action()
        return function(*arguments)

    monkeypatch.setattr(module, name, interrupted)
