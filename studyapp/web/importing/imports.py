"""An import's pages: choose the files, review the manifest, check, import."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from segmentation.manifest import KNOWN_COLUMNS
from studyapp.errors import Refused
from studyapp.models import Import, Study
from studyapp.queries import manifests
from studyapp.queries.access import Need
from studyapp.services import import_replacements, imports
from studyapp.services.downloads import Download
from studyapp.services.import_names import rows_as_suggested
from studyapp.web.checklist import may_still_read, next_step
from studyapp.web.form_pages import posted
from studyapp.web.importing.forms import (
    FilesForm,
    ManifestForm,
    ReplacementForm,
    ReviewForm,
    RowsForm,
)
from studyapp.web.views import PAGE_SIZE, StudyRequest, page_of, refusals_on, study_view

FINDINGS_ON_A_PAGE = 200


def _import(study: Study, import_id: int) -> Import:
    return get_object_or_404(study.imports.select_related("job"), pk=import_id)


@study_view(Need.CURATE)
def start(request: StudyRequest, study: Study) -> HttpResponse:
    form = FilesForm(posted(request), study)
    if form.is_valid():
        with refusals_on(form):
            intake = imports.start_import(form.files_given(), by=request.user)
            return redirect("import-review", study.pk, intake.pk)
    return render(request, "importing/start.html", {"study": study, "form": form})


@study_view(Need.CURATE)
def review(request: StudyRequest, study: Study, import_id: int) -> HttpResponse:
    intake = _import(study, import_id)
    form = ReviewForm(posted(request), intake)
    if form.is_valid():
        with refusals_on(form), transaction.atomic():
            return _act(request, intake, form)
        intake.refresh_from_db()
    report = intake.report
    findings = report.get("problems") or report.get("notes") or []
    counts = report.get("counts", {})
    context = {
        "study": study,
        "intake": intake,
        "form": form,
        "case_count": form.splits.total(),
        "counts": counts,
        "may_still_read": may_still_read(request.access),
        "next_step": next_step(request.access, "cases"),
        "adds": any(count for kind, count in counts.items() if kind != "unchanged"),
        "page": page_of(request, findings, FINDINGS_ON_A_PAGE),
        "notes_too": report["notes"][:FINDINGS_ON_A_PAGE] if report.get("problems") else [],
        "faulty_count": len(manifests.cases_with_problems(intake.rows, report)),
        "replacement": ReplacementForm(None, None, intake),
    }
    return render(request, "importing/review.html", context)


def _act(request: StudyRequest, intake: Import, form: ReviewForm) -> HttpResponse:
    """Every button of the page belongs to one form, so that none drops what was typed."""
    if "leave_out" in request.POST:
        imports.leave_out_problems(intake)
    # Revising forgets the check, whose problems the rows' page shows.
    if form.has_changed():
        imports.revise(
            intake,
            splits=form.chosen_splits(),
            reference=form.cleaned_data["reference"],
            renaming=form.renaming(),
        )
    if "rows" in request.POST:
        return redirect("import-rows", intake.study_id, intake.pk)
    (imports.store if "store" in request.POST else imports.check)(intake, by=request.user)
    return redirect("import-review", intake.study_id, intake.pk)


@study_view(Need.CURATE)
def rows(request: StudyRequest, study: Study, import_id: int) -> HttpResponse:
    intake = _import(study, import_id)
    if not intake.rows:
        return redirect("import-review", study.pk, intake.pk)
    numbers = [number for number, _ in intake.rows]
    if (row := request.GET.get("row")) in (texts := list(map(str, numbers))):
        return redirect(f"{request.path}?page={texts.index(row) // PAGE_SIZE + 1}#row-{row}")
    page = page_of(request, rows_as_suggested(intake))
    columns = [column for column in manifests.columns_of(intake.rows) if column in KNOWN_COLUMNS]
    form = RowsForm(posted(request), list(page), columns, max(numbers) + 1)
    if form.is_valid():
        with refusals_on(form):
            imports.edit_rows(intake, form.edited())
            messages.success(request, "The manifest was saved.")
            if not page.has_other_pages():
                return redirect("import-review", study.pk, intake.pk)
            return redirect(request.get_full_path())
    context = {
        "study": study,
        "intake": intake,
        "form": form,
        "page": page,
        "problems": [
            each for each in intake.report.get("problems", []) if each["row"] in form.rows
        ],
        "replacement": ManifestForm(),
    }
    return render(request, "importing/rows.html", context)


@study_view(Need.CURATE)
def download_manifest(request: StudyRequest, study: Study, import_id: int) -> HttpResponseBase:
    return Download(
        "manifest.csv", manifests.manifest_csv(rows_as_suggested(_import(study, import_id)))
    ).response()


@require_POST
@study_view(Need.CURATE)
def replace_manifest(request: StudyRequest, study: Study, import_id: int) -> HttpResponse:
    intake = _import(study, import_id)
    form = ManifestForm(request.POST, request.FILES)
    if not form.is_valid():
        raise Refused("Choose a table that is not empty.")
    file = form.cleaned_data["manifest"]
    imports.replace_manifest(intake, file.name, file)
    messages.success(request, "The manifest was replaced.")
    return redirect("import-review", study.pk, intake.pk)


@require_POST
@study_view(Need.CURATE)
def replace_file(request: StudyRequest, study: Study, import_id: int) -> HttpResponse:
    intake = _import(study, import_id)
    form = ReplacementForm(request.POST, request.FILES, intake)
    if not form.is_valid():
        raise Refused("Choose one of the files with a problem, and a new file that is not empty.")
    file = form.cleaned_data["file"]
    import_replacements.replace_file(intake, form.cleaned_data["row"], file.name, file)
    imports.check(intake, by=request.user)
    return redirect("import-review", study.pk, import_id)


@require_POST
@study_view(Need.CURATE)
def discard(request: StudyRequest, study: Study, import_id: int) -> HttpResponse:
    imports.discard(_import(study, import_id), by=request.user)
    messages.success(request, "The import was discarded.")
    return redirect("import" if "again" in request.POST else "cases", study.pk)
