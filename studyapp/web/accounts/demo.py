from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path

from studyapp.queries.accounts.demo import demo_coordinator, study_linked_by


@login_not_required
def enter(request: HttpRequest, secret: str) -> HttpResponse:
    coordinator, study_id = demo_coordinator(), study_linked_by(secret)
    if coordinator is None or study_id is None:
        raise PermissionDenied("This link no longer works. Start the demo again for a new one.")
    login(request, coordinator)
    return redirect("study", study_id)


urlpatterns = [path("demo/<secret>/", enter, name="demo")]
