from django.urls import include, path

TOPICS = [
    "accounts",
    "jobs",
    "studies",
    "importing",
    "inspection",
    "design",
    "running",
    "reading.reading",
    "reading.review",
    "learning.learning",
    "reports.reports",
    "reports.scorecard",
    "reports.analyses",
    "accounts.tokens",
    "accounts.demo",
]

urlpatterns = [path("", include(f"studyapp.web.{topic}")) for topic in TOPICS]
