from studyapp.web.design import case_sets, launch, planner, practice, protocol, readers

urlpatterns = [
    *protocol.urlpatterns,
    *planner.urlpatterns,
    *case_sets.urlpatterns,
    *readers.urlpatterns,
    *launch.urlpatterns,
    *practice.urlpatterns,
]
