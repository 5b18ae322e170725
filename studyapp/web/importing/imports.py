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
from studyapp.queries.access import Permission
from studyapp.queries.importing import manifests
from studyapp.queries.importing.structure_grid import mapped_studies, side_warnings
from studyapp.services.importing import imports, replacements
from studyapp.services.importing.chosen_names import rows_as_suggested
from studyapp.services.reports.downloads import Download
from studyapp.web.form_pages import posted
from studyapp.web.importing.forms import (
    FilesForm,
    ManifestForm,
    ReplacementForm,
    ReviewForm,
    RowsForm,
)
from studyapp.web.studies.checklist import may_still_read, next_step
from studyapp.web.views import PAGE_SIZE, StudyRequest, page_of, refusals_on, study_view

FINDINGS_ON_A_PAGE = 200


def _import(study: Study, import_id: int) -> Import:
    return get_object_or_404(study.imports.select_related("job"), pk=import_id)


@study_view(Permission.CURATE)
def start(request: StudyRequest, study: Study) -> HttpResponse:
    form = FilesForm(posted(request), study)
    if form.is_valid():
        with refusals_on(form):
            import_ = imports.start_import(form.files_given(), by=request.user)
            return redirect("import-review", study.pk, import_.pk)
    return render(request, "importing/start.html", {"study": study, "form": form})


@study_view(Permission.CURATE)
def review(request: StudyRequest, study: Study, import_id: int) -> HttpResponse:
    import_ = _import(study, import_id)
    form = ReviewForm(posted(request), import_, mapped_studies(request.user, study))
    if form.is_valid():
        with refusals_on(form), transaction.atomic():
            return _act(request, import_, form)
        import_.refresh_from_db()
    report = import_.report
    warnings = side_warnings(import_)
    findings = report.get("problems") or [n for n in report.get("notes", []) if n not in warnings]
    counts = report.get("counts", {})
    context = {
        "study": study,
        "import_": import_,
        "form": form,
        "case_count": form.splits.total(),
        "counts": counts,
        "scored": study.reference_id and study.sources.count() > 1,
        "warnings": warnings[:FINDINGS_ON_A_PAGE],
        "may_still_read": may_still_read(request.access),
        "next_step": next_step(request.access, "cases"),
        "adds": any(count for kind, count in counts.items() if kind != "unchanged"),
        "page": page_of(request, findings, FINDINGS_ON_A_PAGE),
        "notes_too": report["notes"][:FINDINGS_ON_A_PAGE] if report.get("problems") else [],
        "faulty_count": len(manifests.cases_with_problems(import_.rows, report)),
        "replacement": ReplacementForm(None, None, import_),
    }
    return render(request, "importing/review.html", context)


def _act(request: StudyRequest, import_: Import, form: ReviewForm) -> HttpResponse:
    """Every button of the page belongs to one form, so that none drops what was typed."""
    if "leave_out" in request.POST:
        imports.leave_out_problems(import_)
    # Revising forgets the check, whose problems the rows' page shows.
    if form.has_changed():
        imports.revise(
            import_,
            splits=form.chosen_splits(),
            reference=form.cleaned_data["reference"],
            renaming=form.renaming(),
        )
    if "rows" in request.POST:
        return redirect("import-rows", import_.study_id, import_.pk)
    if "propose" in request.POST or form.cleaned_data["naming"]:
        standard = form.cleaned_data["naming"] != "reference"
        imports.match_again(import_, standard=standard, like=form.other_study())
    elif "separate" in request.POST:
        if separated := form.separated():
            source, found = separated
            imports.separate(import_, form.renaming().name("source", source), found)
    elif "store" in request.POST:
        unseen = import_.stage != Import.Stage.CHECKED
        imports.store(import_, by=request.user, unless_warned=unseen)
    else:
        imports.check(import_, by=request.user)
    return redirect("import-review", import_.study_id, import_.pk)


@study_view(Permission.CURATE)
def rows(request: StudyRequest, study: Study, import_id: int) -> HttpResponse:
    import_ = _import(study, import_id)
    if not import_.rows:
        return redirect("import-review", study.pk, import_.pk)
    numbers = [number for number, _ in import_.rows]
    if (row := request.GET.get("row")) in (texts := list(map(str, numbers))):
        return redirect(f"{request.path}?page={texts.index(row) // PAGE_SIZE + 1}#row-{row}")
    page = page_of(request, rows_as_suggested(import_))
    columns = [column for column in manifests.columns_of(import_.rows) if column in KNOWN_COLUMNS]
    form = RowsForm(posted(request), list(page), columns, max(numbers) + 1)
    if form.is_valid():
        with refusals_on(form):
            imports.edit_rows(import_, form.edited())
            messages.success(request, "The manifest was saved.")
            if not page.has_other_pages():
                return redirect("import-review", study.pk, import_.pk)
            return redirect(request.get_full_path())
    context = {
        "study": study,
        "import_": import_,
        "form": form,
        "page": page,
        "problems": [
            each for each in import_.report.get("problems", []) if each["row"] in form.rows
        ],
        "replacement": ManifestForm(),
    }
    return render(request, "importing/rows.html", context)


@study_view(Permission.CURATE)
def download_manifest(request: StudyRequest, study: Study, import_id: int) -> HttpResponseBase:
    return Download(
        "manifest.csv", manifests.manifest_csv(rows_as_suggested(_import(study, import_id)))
    ).response()


@require_POST
@study_view(Permission.CURATE)
def replace_manifest(request: StudyRequest, study: Study, import_id: int) -> HttpResponse:
    import_ = _import(study, import_id)
    form = ManifestForm(request.POST, request.FILES)
    if not form.is_valid():
        raise Refused("Choose a table that is not empty.")
    file = form.cleaned_data["manifest"]
    imports.replace_manifest(import_, file.name, file)
    messages.success(request, "The manifest was replaced.")
    return redirect("import-review", study.pk, import_.pk)


@require_POST
@study_view(Permission.CURATE)
def replace_file(request: StudyRequest, study: Study, import_id: int) -> HttpResponse:
    import_ = _import(study, import_id)
    form = ReplacementForm(request.POST, request.FILES, import_)
    if not form.is_valid():
        raise Refused("Choose one of the files with a problem, and a new file that is not empty.")
    file = form.cleaned_data["file"]
    replacements.replace_file(import_, form.cleaned_data["row"], file.name, file)
    imports.check(import_, by=request.user)
    return redirect("import-review", study.pk, import_id)


@require_POST
@study_view(Permission.CURATE)
def discard(request: StudyRequest, study: Study, import_id: int) -> HttpResponse:
    imports.discard(_import(study, import_id), by=request.user)
    messages.success(request, "The import was discarded.")
    return redirect("import" if "again" in request.POST else "cases", study.pk)
