"""Finding a study from the command line, where there is no user."""

from studyapp.errors import Refused
from studyapp.models import Study
from studyapp.wording import listed


def find_study(name: str) -> Study | None:
    """By name in any letter case or, failing that, by number."""
    name = " ".join(name.split())
    studies = list(Study.objects.all())
    found = [study for study in studies if study.name.casefold() == name.casefold()]
    if len(found) > 1:
        numbers = listed(study.pk for study in found)
        raise Refused(f'Several studies are called "{name}". Give the number of one: {numbers}.')
    return next(iter(found or [study for study in studies if str(study.pk) == name]), None)


def study_named(name: str) -> Study:
    study = find_study(name)
    if study is None:
        names = listed(f'"{study}"' for study in Study.objects.all()) or "none"
        raise Refused(f'There is no study "{name}". This site has {names}.')
    return study
