from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from studyapp.models import Study
from studyapp.queries.access import Permission
from studyapp.queries.design.readiness import check_readiness
from studyapp.services.design.launch import launch_study
from studyapp.web.views import StudyRequest, page_of, study_view


@study_view(Permission.CURATE)
def launch(request: StudyRequest, study: Study) -> HttpResponse:
    # A second click on the button finds the study launched.
    if study.state != Study.State.DRAFT:
        return redirect("study", study.pk)
    if request.method == "POST":
        launch_study(study, by=request.user)
        messages.success(request, "The study is launched, and each reader's order is stored.")
        graded = study.protocol.practice_feedback and study.protocol.practice_count
        # A coordinator who reads has now lost sight of the cases.
        graded = graded and not study.readers.filter(user=request.user).exists()
        return redirect("practice" if graded else "invitations", study.pk)
    readiness = check_readiness(study)
    context = {
        "study": study,
        "readiness": readiness,
        "proposals": "&".join(each.proposal for each in readiness.problems if each.proposal),
        "page": page_of(request, readiness.workloads),
    }
    return render(request, "design/launch.html", context)


urlpatterns = [path("studies/<int:study_id>/launch/", launch, name="launch")]
