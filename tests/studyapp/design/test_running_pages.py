"""What a coordinator does to a running study, through its pages and the API."""

import pytest

from studyapp.models import MetricValue, Study
from studyapp.queries.design.case_sets import practice_stimuli
from studyapp.services.design.launch import launch_study
from studyapp.services.design.readers import update_reader
from tests import designs as d
from tests.factories import make_member
from tests.pages import Visitor, words

pytestmark = pytest.mark.django_db

SELECTION = {"sources": "model", "structures": "tumour"}


def cases_of(case_set):
    return set(case_set.stimuli.values_list("segmentation__case__name", flat=True))


def flag(stimuli):
    for stimulus in stimuli:
        MetricValue.objects.create(segmentation=stimulus.segmentation, name="flagged", value=1)


def test_a_set_whose_readers_have_withdrawn_shows_none_and_a_warning():
    study = d.launched(readers=6)
    user, left = Visitor(study), study.case_sets.first()
    *first, last = left.readers.all()
    assert "reads Set" not in user.read("case-sets")
    for reader in first:
        user.send("reader-withdraw", reader.pk)
    assert "Only one reader reads Set A" in user.read("case-sets")
    user.send("reader-withdraw", last.pk)
    page = user.read("case-sets")
    assert "Set A 6 6 6 0 (3 withdrawn) Add cases Set B 6 6 6 3 Add cases" in page
    assert "Nobody reads Set A." in page and "Nobody reads Set A." in user.read("study")
    assert [row["readers"] for row in user.api("get", "case-sets/").json()["results"]] == [0, 3]


@pytest.mark.parametrize("withdrawn_before", [False, True])
def test_a_replacement_gets_the_routed_cases_too_and_only_one_is_made(withdrawn_before):
    study = d.launched(practice_count=2, repeat_count=1)
    user, (ours, theirs) = Visitor(study), study.case_sets.all()
    flag(ours.stimuli.all()[:2])
    user.send("route", rule="flagged", readers=2)
    dropout = theirs.readers.first()
    d.rate_all(dropout, position__lte=4)
    if withdrawn_before:
        user.send("reader-withdraw", dropout.pk)
    assert user.url("reader-replace", dropout.pk) in user.get("reader", dropout.pk).text

    reply = user.send("reader-replace", dropout.pk, name="Newcomer")
    newcomer = study.readers.get(name="Newcomer")
    assert reply.context["ticked"] == {newcomer.pk}
    first_reads = {"repeat": False}
    assert sorted(
        newcomer.readings.filter(**first_reads).values_list("phase", "stimulus")
    ) == sorted(dropout.readings.filter(**first_reads).values_list("phase", "stimulus"))
    assert "by R5, who also got their 2 routed cases" in user.read("study")
    assert "Replaced by Newcomer" in user.read("reader", dropout.pk)
    again = user.api("post", f"readers/{dropout.pk}/replace/", person={"name": "Another"})
    assert again.status_code == 409 and "already been replaced by Newcomer" in again.text


def test_a_member_does_not_inherit_routed_cases():
    study = d.launched()
    user, (ours, theirs) = Visitor(study), study.case_sets.all()
    flag(ours.stimuli.all()[:1])
    user.send("route", rule="flagged", readers=2)
    member = make_member(study, "analyst")
    reply = user.send(
        "reader-replace", theirs.readers.first().pk, name="M", account=member.username
    )
    assert "Choose someone who only reads" in words(reply)
    assert study.readers.filter(withdrawn_at=None).count() == study.readers.count() == 4


def test_routing_makes_up_for_an_excluded_reader_and_says_when_it_cannot():
    study = d.launched(readers=6)
    user = Visitor(study)
    flag(study.case_sets.first().stimuli.all()[:1])
    assert "too few" not in words(user.send("route", rule="flagged", readers=2))
    extra = d.readings(study).filter(phase="extra")
    leaver = extra.first().reader
    d.rate_all(leaver)
    user.send("reader-withdraw", leaver.pk, exclude_ratings="on")

    page = words(user.send("route", rule="flagged", readers=4))
    assert extra.filter(reader__ratings_excluded=False).count() == 2
    assert "Added 1 extra reading." in page
    assert "too few readers for 1 case, so 2 extra readings could not be given out. Add" in page
    d.add_panel(study, 1)
    reply = user.api("post", "route/", rule="flagged", readers=4).json()
    assert reply == {"readings": 1, "cases_short": 1, "readings_short": 1}


@pytest.mark.parametrize("launched", [False, True])
def test_a_copy_keeps_who_may_be_given_double_reads(launched):
    study = d.designed(repeat_count=1, repeat_readers=1)
    update_reader(study.readers.first(), double_reads=False, by=None)
    if launched:
        launch_study(study, by=None)
    Visitor(study).send("study-copy", name="Second", readers="on")
    copied = Study.objects.get(name="Second").readers
    assert list(copied.values_list("double_reads", flat=True)) == [False, True, True, True]


def test_everyone_with_cases_to_rate_is_proposed_for_a_reminder():
    study = d.launched(readers=6)
    user, (extended, other) = Visitor(study), study.case_sets.all()
    user.send("invitations", readers=[reader.pk for reader in study.readers.all()], days=30)
    (finished, halfway, idle), (done, *others) = extended.readers.all(), other.readers.all()
    d.rate_all(finished)
    d.rate_all(done)
    d.rate_all(halfway, position__lte=3)
    user.send("case-set-add", extended.pk, **SELECTION, everything="on")
    ticked = user.get("invitations").context["ticked"]
    assert ticked == {reader.pk for reader in [finished, halfway, idle, *others]}


def test_add_cases_marks_the_free_ones_and_takes_another_sets_only_when_asked():
    study = d.launched(practice_count=2)
    user, (ours, theirs) = Visitor(study), study.case_sets.all()
    taken, practised = min(cases_of(theirs)), practice_stimuli(study).first().segmentation.case
    page = user.read("case-set-add", ours.pk)
    assert [page.count(mark) for mark in ("(free)", "(in Set A)", "(in Set B)")] == [6, 6, 6]
    assert f"{taken} (in Set B)" in page and practised.name not in page

    refusal = words(user.send("case-set-add", ours.pk, **SELECTION, cases=taken))
    assert f"These cases are in another set: {taken} (Set B)" in refusal
    assert "selects 6 cases" in user.send("case-set-matches", ours.pk, **SELECTION).text
    user.send("case-set-add", ours.pk, **SELECTION, everything="on")
    assert len(cases_of(ours)) == 12 and not cases_of(ours) & cases_of(theirs)
    user.send("case-set-add", ours.pk, **SELECTION, cases=taken, from_other_sets="on")
    assert cases_of(ours) & cases_of(theirs) == {taken}


def test_the_api_takes_another_sets_cases_by_name_and_never_by_a_filter():
    study = d.launched()
    user, (ours, theirs) = Visitor(study), study.case_sets.all()
    url, taken = f"case-sets/{ours.pk}/cases/", min(cases_of(theirs))
    assert user.api("post", url, select={}).json()["cases"] == 14
    assert user.api("post", url, select={}).status_code == 400
    assert user.api("post", url, select={"cases": [taken]}).json()["cases"] == 15
    assert user.api("post", url, select={}, from_other_sets=True).json()["cases"] == 20


def test_with_too_many_cases_to_tick_the_free_ones_are_listed():
    study = d.designed(303, size=150)
    free = {f"c{n:04}" for n in range(303)}.difference(*map(cases_of, study.case_sets.all()))
    page = Visitor(study).read("case-set-add", study.case_sets.first().pk)
    assert "in no set: {}, {} and {}.".format(*sorted(free)) in page


def test_a_pause_is_shown_to_all_holds_mail_and_is_an_amendment(settings):
    settings.MAIL_ENABLED = True
    study = d.launched()
    user, reader = (
        Visitor(study),
        Visitor(study, make_member(study, "analyst", study.readers.first().user)),
    )
    page = words(user.send("pause", note="Back on <b>Monday</b>", reason="Scanner audit"))
    assert "Study Paused" in page and "The study was paused." in page
    home = reader.get("/")
    assert "Back on &lt;b&gt;Monday" in home.text and "Open my cases" not in home.text
    assert reader.get("report").status_code == 403
    assert user.api("post", "invitations/email/").status_code == 409
    assert user.api("post", "pause/").status_code == 409

    user.send("resume")
    assert "Open my cases" in reader.read("/") and "paused" not in reader.read("/")
    assert user.api("post", "pause/", note="Soon").json()["pause_note"] == "Soon"
    assert user.api("post", "close/").json()["paused_at"] is None
    assert user.api("post", "resume/").status_code == 409


def test_a_members_role_is_changed_and_a_study_keeps_a_coordinator():
    study = d.launched()
    user, colleague = Visitor(study), Visitor(study, make_member(study, "analyst"))
    own, theirs = (study.memberships.get(user=each.user).pk for each in (user, colleague))
    assert "needs a coordinator" in words(user.send("member-role", own, role="analyst"))
    user.send("member-role", theirs, role="coordinator")
    assert "Before: analyst" in colleague.read("audit")
    assert "is now analyst" in words(user.send("member-role", own, role="analyst"))
    assert user.get("audit").status_code == 403
    assert colleague.api("patch", f"members/{own}/", role="coordinator").json()["id"] == own
    reads = study.memberships.filter(role="reader").first().pk
    assert user.api("patch", f"members/{reads}/", role="analyst").status_code == 400


def test_a_member_with_both_roles_ends_up_with_one():
    study = d.draft(0)
    user, both = Visitor(study), make_member(study, "analyst", make_member(study, "coordinator"))
    user.send("member-role", both.memberships.get(role="coordinator").pk, role="analyst")
    assert both.memberships.get().role == "analyst"


@pytest.mark.parametrize("page", ["member-remove", "reader-remove", "case-set-remove"])
def test_a_removal_asks_first(page):
    study = d.designed()
    make_member(study, "analyst")
    rows, source, *ids = {
        "member-remove": (study.memberships.filter(role="analyst"), "study-settings"),
        "reader-remove": (study.readers.all(), "reader", study.readers.first().pk),
        "case-set-remove": (study.case_sets.all(), "case-sets"),
    }[page]
    user, pk = Visitor(study), rows.first().pk
    assert f'href="{user.url(page, pk)}"' in user.get(source, *ids).text
    assert "Remove Cancel" in user.read(page, pk) and rows.filter(pk=pk).exists()
    user.send(page, pk)
    assert not rows.filter(pk=pk).exists()


def test_the_metric_menus_put_the_unusual_ones_last():
    study = d.draft()
    for name in ("jaccard", "hd95_mm", "own score"):
        study.cases.first().segmentations.last().metrics.create(name=name, value=1)
    form = Visitor(study).get("case-sets-draw").context["form"]
    *usual, (heading, others) = form.fields["stratify_by"].choices
    assert [name for name, _ in usual] == ["", "age", "site", "dice", "hd95_mm", "own score"]
    assert (heading, [name for name, _ in others]) == ("Other metrics", ["jaccard"])
