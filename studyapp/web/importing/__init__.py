"""The Cases tab."""

from django.urls import URLPattern, URLResolver, include, path

from studyapp.web.importing import cases, corrections, exports, imports, sources

_one_import = [
    path("", imports.review, name="import-review"),
    path("rows/", imports.rows, name="import-rows"),
    path("manifest.csv", imports.download_manifest, name="import-manifest"),
    path("replace/", imports.replace_manifest, name="import-replace"),
    path("file/", imports.replace_file, name="import-file"),
    path("discard/", imports.discard, name="import-discard"),
]
_tab: list[URLPattern | URLResolver] = [
    path("sheet/", cases.sheet, name="contact-sheet"),
    path("<int:case_id>/", cases.detail, name="case"),
    path("<int:case_id>/picture.png", cases.picture, name="case-picture"),
    path("<int:case_id>/remove/", cases.remove, name="case-remove"),
    path("sources/", sources.index, name="sources"),
    path("sources/consensus/", sources.consensus, name="consensus"),
    path("sources/remove/", sources.remove_source, name="source-remove"),
    path("structures/remove/", sources.remove_structure, name="structure-remove"),
    path("corrections/", corrections.index, name="corrections"),
    path("corrections/import/", corrections.start_import, name="corrections-import"),
    path("corrections/remove/", corrections.remove, name="corrections-remove"),
    path("import/", imports.start, name="import"),
    path("import/<int:import_id>/", include(_one_import)),
    path("export/", exports.index, name="export-segmentations"),
    path("export/seg/", exports.seg, name="export-seg"),
    path("export/<int:export_id>/", exports.download, name="export-download"),
    path("segmentations/<int:segmentation_id>/", exports.segmentation, name="segmentation-file"),
]
urlpatterns = [path("studies/<int:study_id>/cases/", include(_tab))]
