from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

TOPICS = [
    "studies.studies",
    "importing",
    "design.protocols",
    "design.case_sets",
    "design.readers",
    "running.running",
    "learning.learning",
    "jobs",
    "reports.reports",
    "reports.scorecard",
    "reports.analyses",
    "reading.reading",
    "reading.corrections",
]

urlpatterns = [
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path(
        "docs/",
        SpectacularSwaggerSplitView.as_view(template_name="site/api_docs.html"),
        name="api-docs",
    ),
    *(path("", include(f"studyapp.api.{topic}")) for topic in TOPICS),
]
