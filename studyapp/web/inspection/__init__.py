"""Looking at outlines by source: the list of cases and the case viewer."""

from studyapp.web.inspection import case_list, case_viewer

urlpatterns = [*case_list.urlpatterns, *case_viewer.urlpatterns]
