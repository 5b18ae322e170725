"""A running study that has a row of every kind that a URL can name."""

from studyapp import storage
from studyapp.models import Job, Report
from studyapp.queries.reports.reports import PAGE
from studyapp.services.design.questions import add_question
from tests import factories as f


def full_study():
    """The study, its coordinator, and a value for each URL parameter."""
    study = f.make_study()
    coordinator = f.make_member(study, "coordinator")
    f.make_member(study, "analyst")
    question = add_question(study, "text", by=None)
    segmentation = f.make_segmentation(f.make_case(study, "case"))
    study.cases.get().segmentations.update(scored_at_mm=1)
    stimulus, reader = f.make_stimulus(segmentation), f.make_reader(study)
    case_set = study.case_sets.create(name="Set A")
    case_set.stimuli.add(stimulus)
    reader.case_sets.add(case_set)
    reading = f.make_reading(reader, stimulus)
    job = Job.objects.create(study=study, kind="measure", state="failed")
    analysis = Report.objects.create(created_by=coordinator, key=f"analyses/{study.pk:032x}")
    storage.put(f"{analysis.key}/{PAGE}", b"")
    rows = {
        "study_id": study,
        "membership_id": study.memberships.get(role="analyst"),
        "question_id": question,
        "case_id": segmentation.case,
        "segmentation_id": segmentation,
        "source_id": segmentation.source,
        "structure_id": segmentation.structure,
        "stimulus_id": stimulus,
        "case_set_id": case_set,
        "reader_id": reader,
        "upload_id": study.uploads.create(kind="zip", name="cases.zip", size=10),
        "import_id": study.imports.create(name="cases.zip", job=job),
        "export_id": study.exports.create(format="nifti", job=job),
        "model_id": study.trained_models.create(name="net", training={}, job=job),
        "job_id": job,
        "report_id": analysis,
        "api_token_id": coordinator.api_tokens.create(name="script", digest=str(study.pk)),
        "user_id": coordinator,
    }
    texts = {"token": reading.token, "name": "ratings.csv", "secret": "x", "uidb64": "x"}
    return study, coordinator, {name: row.pk for name, row in rows.items()} | texts
