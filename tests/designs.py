"""Studies made by the design services, on cases that have rows and no files."""

from studyapp import models as m
from studyapp.queries.design.selection import Selection
from studyapp.services.design.assignments import balance_readers
from studyapp.services.design.case_sets import draw_case_sets
from studyapp.services.design.launch import launch_study
from studyapp.services.design.protocols import update_protocol
from studyapp.services.design.readers import NewReader, add_readers
from studyapp.services.studies.studies import create_study
from tests.factories import make_rating, make_user


def add_cases(study, count, visits=1, sources=("reference", "model"), split="test"):
    """Case n is "cNNNN", of site A if n is a multiple of 3, and its Dice is n % 100 / 100."""
    numbers = range(study.cases.count(), study.cases.count() + count)
    patients = {
        number: study.patients.get_or_create(name=f"p{number}", split=split)[0]
        for number in sorted({n // visits * visits for n in numbers})
    }
    cases = m.Case.objects.bulk_create(
        m.Case(
            study=study,
            name=f"c{n:04}",
            patient=patients[n // visits * visits],
            attributes={"site": "B" if n % 3 else "A", "age": str(20 + n)},
            shape=[1, 1, 1],
            affine=[],
        )
        for n in numbers
    )
    m.Image.objects.bulk_create(m.Image(case=case, sequence="FLAIR") for case in cases)
    structure = study.structures.get_or_create(name="tumour")[0]
    for name in sources:
        source = study.sources.get_or_create(name=name)[0]
        made = m.Segmentation.objects.bulk_create(
            m.Segmentation(case=case, source=source, structure=structure, scored_at_mm=1)
            for case in cases
        )
        if name == "reference":
            m.Study.objects.filter(pk=study.pk).update(reference=source)
            study.reference = source
        else:
            m.MetricValue.objects.bulk_create(
                m.MetricValue(segmentation=each, name="dice", value=n % 100 / 100)
                for n, each in zip(numbers, made, strict=True)
            )
    return cases


def draft(cases=20, *, preset="", kind="rating", seed=7, visits=1, sources=None, **protocol):
    study = create_study("Study", by=make_user(), preset=preset, kind=kind, seed=seed)
    update_protocol(study, by=None, **protocol)
    add_cases(study, cases, visits, sources or ("reference", "model"))
    return study


def coordinator(study):
    return study.memberships.filter(role="coordinator").first().user


def add_panel(study, count):
    first = study.readers.count() + 1
    people = [
        NewReader(
            f"Reader {n}",
            email=f"reader{n}@example.org",
            specialty=["Radiology", "Oncology"][n % 2],
            years=n % 30,
        )
        for n in range(first, first + count)
    ]
    return add_readers(study, people, by=None)


def designed(cases=20, *, sets=2, size=6, readers=4, selection=None, **options):
    study = draft(cases, **options)
    draw_case_sets(study, selection or Selection(), sets=sets, size=size, by=None)
    add_panel(study, readers)
    balance_readers(study, by=None)
    return study


def launched(*args, **options):
    study = designed(*args, **options)
    launch_study(study, by=None)
    return study


def readings(study):
    return m.Reading.objects.filter(reader__study=study).order_by("reader", "position")


def orders(study):
    """Everything about the schedule that does not depend on a row's id."""
    return list(
        readings(study).values_list(
            "reader__pseudonym",
            "position",
            "stimulus__segmentation__case__name",
            "stimulus__segmentation__source__name",
            "phase",
            "repeat",
            "sitting",
            "swapped",
        )
    )


def rate_all(reader, value=3, **filters):
    for reading in reader.readings.filter(revision=0, **filters).order_by("position"):
        make_rating(reading, value, active_seconds=20)
