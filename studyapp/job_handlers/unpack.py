"""Open an import's files, and read or propose its manifest."""

from studyapp import addresses
from studyapp.jobs.context import JobContext
from studyapp.services.importing import imports
from studyapp.services.importing.opening import read_files
from studyapp.services.importing.unpacking import unpack


def run(context: JobContext) -> None:
    import_, upload = imports.of_job(context.job)
    read_files(import_, unpack(upload, context.scratch, context.progress), context.progress)
    with context.finishing() as result:
        imports.finish_opening(import_)
        result["url"] = addresses.import_page(import_.study_id, import_.pk)
