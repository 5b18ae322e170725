"""Open an import's files, and read or propose its manifest."""

from studyapp.jobs.work import Work
from studyapp.services import imports
from studyapp.services.import_opening import read_files
from studyapp.services.unpacking import unpack


def run(work: Work) -> None:
    intake, upload = imports.of_job(work.job)
    read_files(intake, unpack(upload, work.scratch, work.progress), work.progress)
    with work.finishing() as result:
        imports.finish_opening(intake)
        result["url"] = imports.page_of(intake)
