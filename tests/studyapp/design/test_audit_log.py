import csv
import io

import pytest

from studyapp import audit
from tests import designs as d
from tests.pages import Visitor

pytestmark = pytest.mark.django_db


def rows_of(response):
    text = b"".join(response.streaming_content).decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_the_log_names_the_set_the_cases_and_the_patient_until_a_case_is_erased():
    study = d.launched()
    user, case_set = Visitor(study), study.case_sets.last()
    kept, erased = d.add_cases(study, 2)
    typed = {"sources": "model", "structures": "tumour", "cases": ["c0020", "c0021"]}
    user.send("case-set-add", case_set.pk, **typed)
    assert "Case set: Set B Cases: c0020 and c0021" in user.read("audit")
    assert "R1 reads Set" in user.read("audit")
    details = user.api("get", "audit/").json()["results"][0]["details"]
    assert (details["case_set"], details["cases"]) == ("Set B", ["c0020", "c0021"])
    # The report prints the summary.
    assert "c0020" not in details["summary"]

    user.send("withdraw-patient", patient="p21", erase="on")
    page = user.read("audit")
    assert f"Patient P{erased.patient_id}, with 1 case, was withdrawn" in page
    assert f"Cases: {kept.name} and C{erased.pk} (deleted)" in page
    assert not any(name in str(rows_of(user.send("audit-download"))) for name in ("c0021", "p21"))


def test_the_download_holds_every_event_in_order_and_no_formula():
    study = d.launched()
    user = Visitor(study)
    user.user.first_name = "=HYPERLINK(1)"
    user.user.save()
    audit.record(study, None, "rating.submitted", position=3)
    audit.record(study, user.user, "study.changed", summary="@SUM(1),\r\n=1+1 é")
    rows = rows_of(user.send("audit-download"))
    assert [int(row["event"]) for row in rows] == sorted(study.events.values_list("id", flat=True))
    assert [(row["action"], row["name"], row["details"]) for row in rows[-3:]] == [
        ("rating.submitted", "", "Position: 3"),
        ("study.changed", "'=HYPERLINK(1)", "'@SUM(1),  =1+1 é"),
        ("export.audit_log", "'=HYPERLINK(1)", ""),
    ]
    assert rows_of(user.api("get", "audit/download/"))[:-1] == rows


def test_details_too_long_for_a_spreadsheets_cell_go_on_in_further_rows():
    study = d.draft(0)
    names = [f"case-{n}" for n in range(5000)]
    event = audit.record(study, None, "cases.added", cases=names)
    rows = rows_of(Visitor(study).send("audit-download"))
    cells = [row["details"] for row in rows if row["event"] == str(event.pk)]
    assert len(cells) == 2 and max(map(len, cells)) < 32_767
    assert " ".join(cells) == f"Cases: {', '.join(names[:-1])} and case-4999"
