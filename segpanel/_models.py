"""`segpanel.compare`, under its command's name."""

from studyapp.standalone.learning import compare_models

compare = compare_models
