from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from studyapp import audit
from studyapp.queries.running.progress import reader_progress
from studyapp.services.design.readers import NewReader
from studyapp.services.running.invitations import invite
from studyapp.services.running.withdrawals import replace_reader
from tests import designs as d
from tests.factories import make_member, make_rating

pytestmark = pytest.mark.django_db

PAGES = ["study", "protocol", "case-sets", "case-sets-draw", "case-set-new", "readers"]
PAGES += ["assignment", "audit", "study-settings", "invitations", "route", "close", "launch"]


class Coordinator:
    def __init__(self, client, study):
        self.client, self.study = client, study
        client.force_login(d.coordinator(study))

    def get(self, name, *ids, **query):
        return self.client.get(reverse(name, args=[self.study.pk, *ids]), query)

    def post(self, name, *ids, **data):
        return self.client.post(reverse(name, args=[self.study.pk, *ids]), data)


def queries(client, study):
    user = Coordinator(client, study)
    user.get("study")
    counts = {}
    for name, *ids in [*zip(PAGES), ("case-set", study.case_sets.first().pk)]:
        with CaptureQueriesContext(connection) as captured:
            response = user.get(name, *ids)
        assert response.status_code == 200 or name == "launch"
        counts[name] = len(captured)
        assert response.content.count(b"<tr>") <= 60 or name == "invitations"
    return counts


@pytest.mark.parametrize("make", [d.designed, d.launched])
def test_pages_are_paged_and_use_a_constant_number_of_queries(client, make):
    protocol = {"practice_count": 2, "repeat_count": 2}
    small, large = make(**protocol), make(400, sets=5, size=70, readers=65, **protocol)
    for study in (small, large):
        for reader in study.readers.all()[:3]:
            d.rate_all(reader, position__lte=3)
    assert queries(client, large) == queries(client, small)


def test_the_checklist_points_at_the_first_step_not_done(client):
    for study, title in [
        (d.draft(0), "Import cases"),
        (d.draft(), "Check the protocol"),
        (d.draft(practice_count=1), "Make case sets"),
        (d.designed(), "Review and launch"),
    ]:
        assert Coordinator(client, study).get("study").context["next_step"].title == title


def test_each_page_of_a_draft_leads_on_to_the_first_step_left(client):
    def leads(study):
        user = Coordinator(client, study)
        pages = ("cases", "protocol", "case-sets", "readers")
        return [(step := user.get(name).context["next_step"]) and step.page for name in pages]

    assert leads(d.draft()) == ["protocol", "case-sets-draw", None, "case-sets-draw"]
    assert leads(d.designed()) == ["launch"] * 4
    assert leads(d.launched()) == [None] * 4


def test_the_next_step_balances_outright_unless_that_would_undo_an_assignment(client):
    study = d.designed()
    d.add_panel(study, 1)
    user = Coordinator(client, study)
    assert reverse("balance", args=[study.pk]) not in user.get("readers").text
    for reader in study.readers.all():
        reader.case_sets.clear()
    assert reverse("balance", args=[study.pk]) in user.get("readers").text


def test_a_set_takes_the_test_split_unless_its_cases_are_named(client):
    study = d.draft(3)
    d.add_cases(study, 2, split="train")
    user = Coordinator(client, study)
    typed = user.get("case-set-new").context["form"].initial
    user.post("case-set-new", **typed)
    user.post("case-set-new", **typed, cases=["c0004"])
    assert [each.stimuli.count() for each in study.case_sets.all()] == [3, 1]


def test_after_launch_an_untouched_form_adds_no_cases(client):
    study = d.launched()
    user, case_set = Coordinator(client, study), study.case_sets.first()
    typed = {"sources": "model", "structures": "tumour"}
    assert "Already in a set: 12 cases" in user.post("case-set-matches", **typed).text
    assert "Choose the cases to add" in user.post("case-set-add", case_set.pk, **typed).text
    assert case_set.stimuli.count() == 6
    user.post("case-set-add", case_set.pk, **typed, everything="on")
    assert case_set.stimuli.count() == 6 + 8


def test_a_withdrawn_patient_is_erased_only_if_that_is_ticked(client):
    study = d.launched()
    user = Coordinator(client, study)
    user.post("withdraw-patient", patient="p3")
    assert study.cases.filter(patient__name="p3", patient__withdrawn_at__isnull=False).exists()
    user.post("withdraw-patient", patient="p3", erase="on")
    assert not study.cases.filter(patient__name="p3").exists() and study.cases.count() == 19


def test_the_proposed_draw_leaves_out_cases_that_are_in_a_set_or_lack_the_source(client):
    study = d.designed()
    d.add_cases(study, 5, sources=["reference"])
    assert Coordinator(client, study).get("case-sets-draw").context["form"].initial["size"] == 8


def test_the_dashboard_counts_quick_reads_cannot_assess_and_repeats_due():
    study = d.launched(practice_count=1, repeat_count=1, washout_hours=24)
    hasty, due, waiting, idle = study.readers.all()
    practice, quick, declined, corrected = hasty.readings.order_by("position")[:4]
    make_rating(practice, None, active_seconds=1)
    make_rating(quick, 4, active_seconds=1)
    make_rating(declined, None, active_seconds=30)
    make_rating(corrected, None, active_seconds=30)
    last = make_rating(corrected, 2, active_seconds=1)
    d.rate_all(due, sitting=1)
    d.rate_all(waiting, sitting=1)
    due.readings.filter(sitting=1).update(answered_at=timezone.now() - timedelta(hours=25))
    invite(study, [idle], by=None)

    rows = reader_progress(study)
    assert [(r.done, r.total, r.quick, r.unassessed) for r in rows] == [
        (4, 8, 1, 1),
        (6, 8, 0, 0),
        (6, 8, 0, 0),
        (0, 8, 0, 0),
    ]
    assert [r.repeats_due for r in rows] == [False, True, False, False]
    assert [r.needs_link for r in rows] == [True, True, True, False]
    assert (rows[0].last_active, rows[3].last_active) == (last.created_at, None)


def test_an_analyst_sees_pseudonyms_only(client):
    study = d.launched()
    client.force_login(make_member(study, "analyst"))
    page = client.get(reverse("study", args=[study.pk])).text
    assert "R1" in page and "Reader 1" not in page


def test_a_coordinator_who_still_reads_sees_no_case_source_or_seed(client):
    study = d.launched(seed=123456789, sources=["reference", "secret-net"])
    person = NewReader("Member", account=d.coordinator(study).username)
    reader = replace_reader(study.readers.first(), person, by=None)
    user = Coordinator(client, study)
    for name in PAGES:
        page = user.get(name).text
        assert not any(marker in page for marker in ("secret-net", "c000", "123456789"))
    assert "Open my cases" in client.get("/").text
    d.rate_all(reader)
    assert "123456789" in user.get("study-settings").text


def test_a_member_who_reads_cannot_watch_their_repeats_count_down(client):
    study = d.launched(repeat_count=2, washout_hours=0)
    member = study.readers.first()
    d.rate_all(member, sitting=1)
    for user, told in [(d.coordinator(study), 2), (member.user, 0)]:
        client.force_login(make_member(study, "coordinator", user))
        row = client.get(f"/api/studies/{study.pk}/progress/").json()[0]
        assert (row["repeats_left"], row["repeats_due"]) == (told, bool(told))
        for name in ("study", "invitations"):
            page = client.get(reverse(name, args=[study.pk])).text
            assert ('warn">2 repeats due' in page, 'warn">0' in page) == (bool(told), False)


def test_the_protocol_form_takes_days_and_percentages(client):
    study = d.draft()
    user = Coordinator(client, study)
    shown = user.get("protocol-edit").context["form"].initial
    typed = {name: "" if value is None else value for name, value in shown.items()}
    user.post("protocol-edit", **typed | {"washout_days": "1.5", "margin_percent": "5"})
    study.refresh_from_db()
    assert (study.protocol.washout_hours, study.protocol.noninferiority_margin) == (36, 0.05)
    assert set(study.events.first().details) == {"washout_hours", "noninferiority_margin"}


def test_a_refusal_keeps_what_was_typed(client):
    user = Coordinator(client, d.draft())
    typed = {"sources": "model", "structures": "tumour", "sets": 2, "size": 77, "anchors": 0}
    page = user.post("case-sets-draw", **typed).text
    assert "needs 154 cases, but 20" in page and 'value="77"' in page
    assert (
        "7 cases of 7 patients" in user.post("case-set-matches", **typed, attribute="site: A").text
    )


def test_a_table_upload_names_the_columns_that_it_left(client):
    user = Coordinator(client, d.draft(0))
    user.post("readers-upload", table=SimpleUploadedFile("r.csv", b"name,phone\n<b>A</b>,1\n"))
    page = user.get("readers").text
    assert "not used: phone" in page and "&lt;b&gt;A" in page


def test_saving_the_assignment_leaves_alone_a_reader_who_was_not_on_the_form(client):
    study = d.designed()
    first, second = study.readers.all()[:2]
    both = [case_set.pk for case_set in study.case_sets.all()]
    Coordinator(client, study).post("assignment", shown=first.pk, **{f"reader-{first.pk}": both})
    assert (first.case_sets.count(), second.case_sets.count()) == (2, 1)


def test_the_planner_starts_from_the_study_and_explains_an_impossible_plan(client):
    user = Coordinator(client, d.designed(visits=2, size=10))
    plan = user.get("planner").context["forecast"].plan
    assert (plan.readers, plan.cases, plan.sets, plan.patients) == (4, 20, 2, 10)
    assert "two readers for each case set" in user.get("planner", sets=3).text


def test_the_audit_page_lists_exports_and_keeps_ratings_apart(client):
    study = d.launched()
    audit.record(study, d.coordinator(study), "export.ratings", file="ratings.csv")
    audit.record(study, study.readers.first().user, "rating.submitted")
    user = Coordinator(client, study)
    usual, ratings = user.get("audit").text, user.get("audit", show="ratings").text
    assert "Export: ratings" in usual and "Study launched" in usual
    assert "Rating submitted" in ratings and "Rating submitted" not in usual


@pytest.mark.parametrize(
    ("test", "train", "proposed"),
    [(117, 0, (2, 30)), (65, 0, (2, 25)), (60, 15, (2, 30)), (2, 4, (1, 2))],
)
def test_the_proposed_draw_fits_the_test_split_and_leaves_practice(client, test, train, proposed):
    study = d.draft(test, preset="hoebel-2024")
    d.add_cases(study, train, split="train")
    initial = Coordinator(client, study).get("case-sets-draw").context["form"].initial
    assert (initial["split"], initial["sets"], initial["size"]) == ("test", *proposed)
