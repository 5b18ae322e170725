from django.urls import include, path

from studyapp.api.importing import cases, corrections, exports, imports, uploads

_in_study = [
    path("uploads/", uploads.Uploads.as_view(), name="api-uploads"),
    path("uploads/zip/", uploads.WholeZip.as_view(), name="api-upload-zip"),
    path("uploads/<int:upload_id>/", uploads.UploadDetail.as_view(), name="api-upload"),
    path("uploads/<int:upload_id>/pieces/", uploads.Pieces.as_view(), name="api-upload-pieces"),
    path("imports/", imports.Imports.as_view(), name="api-imports"),
    path("imports/<int:import_id>/", imports.ImportDetail.as_view(), name="api-import"),
    path("imports/<int:import_id>/manifest/", imports.Manifest.as_view(), name="api-manifest"),
    path(
        "imports/<int:import_id>/structures/",
        imports.StructureGrid.as_view(),
        name="api-import-structures",
    ),
    path("imports/<int:import_id>/file/", imports.File.as_view(), name="api-import-file"),
    path("imports/<int:import_id>/leave-out/", imports.LeaveOut.as_view(), name="api-leave-out"),
    path("imports/<int:import_id>/check/", imports.Check.as_view(), name="api-import-check"),
    path("imports/<int:import_id>/store/", imports.Store.as_view(), name="api-import-store"),
    path("cases/", cases.Cases.as_view(), name="api-cases"),
    path("cases/<int:case_id>/", cases.CaseDetail.as_view(), name="api-case"),
    path("segmentations/", cases.Segmentations.as_view(), name="api-segmentations"),
    path(
        "segmentations/<int:segmentation_id>/nifti/",
        exports.SegmentationFile.as_view(),
        name="api-segmentation-file",
    ),
    path("sources/", cases.Sources.as_view(), name="api-sources"),
    path("sources/<int:source_id>/", cases.SourceDetail.as_view(), name="api-source"),
    path("consensus/", cases.Consensus.as_view(), name="api-consensus"),
    path(
        "corrections/import/",
        corrections.CorrectionImports.as_view(),
        name="api-corrections-import",
    ),
    path(
        "corrections/remove/",
        corrections.CorrectionRemoval.as_view(),
        name="api-corrections-remove",
    ),
    path(
        "corrections/source/", corrections.CorrectedSource.as_view(), name="api-corrections-source"
    ),
    path("reference/", cases.Reference.as_view(), name="api-reference"),
    path("structures/", cases.Structures.as_view(), name="api-structures"),
    path("structures/<int:structure_id>/", cases.StructureDetail.as_view(), name="api-structure"),
    path("segmentation-exports/", exports.Exports.as_view(), name="api-segmentation-exports"),
    path(
        "segmentation-exports/<int:export_id>/file/",
        exports.ExportFile.as_view(),
        name="api-segmentation-export-file",
    ),
]
urlpatterns = [path("studies/<int:study_id>/", include(_in_study))]
