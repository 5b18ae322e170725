"""`restore --replace` gives back nothing that was erased, withdrawn or revoked since the backup."""

import pytest
from django.core.management import call_command
from django.test import Client

from studyapp import models as m
from studyapp import storage
from studyapp.maintenance import backup, revocations, schema
from studyapp.services.accounts import accounts
from studyapp.services.accounts.tokens import create_token, revoke_token
from studyapp.services.design.readers import NewReader, add_readers
from studyapp.services.importing.erasure import erase_patient
from studyapp.services.running.invitations import invite, revoke_invitations
from studyapp.services.running.withdrawals import withdraw_patient, withdraw_reader
from studyapp.services.studies.deletion import delete_study
from tests import factories as make
from tests.studyapp.test_accounts import NEW, sign_in, signed_in
from tests.studyapp.test_backup import everything, no_workers, run  # noqa: F401

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def study():
    """Patients a, b and c. Each of two readers has rated a and b."""
    storage.remove_folder("studies")
    study = make.make_study()
    readers = add_readers(study, [NewReader("Rita"), NewReader("Rolf")], by=None)
    for name in "abc":
        stimulus = make.make_stimulus(make.make_segmentation(make.make_case(study, name)))
        for reader in readers:
            reading = make.make_reading(reader, stimulus)
            if name != "c":
                make.make_rating(reading, 3, comment=f"about {name}")
    return study


@pytest.fixture
def save(tmp_path):
    def save(name="site.zip"):
        backup.write_backup(tmp_path / name)
        return tmp_path / name

    return save


def replace_with(archive):
    result = run("restore", archive, "--replace")
    assert result.exit_code == 0, result.output


def names(rows):
    return sorted(rows.values_list("name", flat=True))


def assert_a_is_erased():
    assert names(m.Case.objects) == ["b", "c"]
    assert set(m.Submission.objects.values_list("comment", flat=True)) == {"about b"}
    assert m.Patient.objects.get(name="a").withdrawn_at
    assert len(list(storage.files_in("studies"))) == 2 * 3


def test_an_erased_patient_stays_erased_however_often_the_backup_is_restored(study, save, client):
    coordinator = make.make_member(study, "coordinator")
    m.Job.objects.create(study=study, kind="scripted", queue="unpolled")
    archive = save()
    m.Job.objects.all().delete()
    erase_patient(study.patients.get(name="a"), by=coordinator)
    for _ in range(2):
        replace_with(archive)
        assert_a_is_erased()
    client.force_login(coordinator)
    assert "after a backup was restored" in client.get(f"/studies/{study.pk}/audit/").text


def test_withdrawals_are_applied_again_with_their_dates(study, save):
    archive = save()
    withdraw_patient(study.patients.get(name="c"), by=None)
    withdraw_reader(study.readers.get(name="Rita"), by=None, exclude_ratings=True)

    def state():
        return [
            list(m.Patient.objects.values_list("name", "withdrawn_at")),
            list(m.Reader.objects.values_list("name", "withdrawn_at", "ratings_excluded")),
            list(m.Reading.objects.order_by("pk").values_list("cancelled", "revision")),
        ]

    before = state()
    replace_with(archive)
    assert state() == before
    assert names(m.Case.objects) == ["a", "b", "c"]


def test_a_reader_who_has_left_is_not_in_the_draft_that_is_restored(save):
    draft = make.make_study("Draft")
    gone, _ = add_readers(draft, [NewReader("Gone"), NewReader("Stays")], by=None)
    archive = save()
    make.make_reading(gone, make.make_stimulus(make.make_segmentation(make.make_case(draft))))
    withdraw_reader(gone, by=None)
    replace_with(archive)
    assert names(draft.readers) == ["Stays"]


def test_a_patient_who_came_and_was_erased_after_the_backup_stays_barred(study, save):
    archive = save()
    patient = make.make_case(study, "late").patient
    patient.digests = ["of their DICOM id"]
    patient.save()
    key = m.DigestKey.objects.create(pk=1).value
    erase_patient(patient, by=None)
    replace_with(archive)
    patient = m.Patient.objects.get(name="late")
    assert patient.withdrawn_at and "of their DICOM id" in patient.digests
    assert m.DigestKey.objects.get().value == key


def test_a_deleted_study_comes_back_without_its_erased_patient_or_revoked_link(study, save):
    revoked, sound = invite(study, by=None)
    archive = save()
    erase_patient(study.patients.get(name="a"), by=None)
    revoke_invitations(revoked.reader, by=None)
    delete_study(study, by=None, confirmation="Study")
    replace_with(archive)
    assert_a_is_erased()
    assert [Client().get(link.path).status_code for link in (revoked, sound)] == [404, 200]


def test_an_erasure_outlasts_the_restore_of_a_backup_that_lacks_its_study(request, save):
    make.make_user()
    empty = save("empty.zip")
    study = request.getfixturevalue("study")
    full = save()
    erase_patient(study.patients.get(name="a"), by=None)
    replace_with(empty)
    replace_with(full)
    assert_a_is_erased()


def test_a_namesake_in_another_study_is_not_erased(study, save):
    other = make.make_study("Other")
    make.make_case(other, "a")
    archive = save()
    erase_patient(other.patients.get(), by=None)
    replace_with(archive)
    assert (names(study.cases), names(other.cases)) == (["a", "b", "c"], [])


def test_a_backup_of_an_earlier_schema_is_treated_alike(study, save):
    call_command("migrate", "studyapp", "0002", verbosity=0)
    try:
        archive = save()
    finally:
        schema.migrate()
    erase_patient(study.patients.get(name="a"), by=None)
    replace_with(archive)
    assert_a_is_erased()


def test_a_site_that_has_not_been_upgraded_yet_is_treated_alike(study, save):
    archive = save()
    erase_patient(study.patients.get(name="a"), by=None)
    call_command("migrate", "studyapp", "0002", verbosity=0)
    try:
        replace_with(archive)
    finally:
        schema.migrate()
    assert_a_is_erased()


@pytest.mark.parametrize("earlier_schema", [False, True])
def test_a_restore_that_stops_before_the_erasure_changes_no_row(
    study, save, monkeypatch, earlier_schema
):
    if earlier_schema:
        call_command("migrate", "mfa", "zero", verbosity=0)
    archive = save()
    schema.migrate()
    erase_patient(study.patients.get(name="a"), by=None)
    before = everything()

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(revocations, "erase_rows", interrupt)
        assert run("restore", archive, "--replace").exit_code == 1
    assert everything() == before
    replace_with(archive)
    assert_a_is_erased()


def test_a_reset_password_a_wrong_address_and_their_tokens_do_not_come_back(save):
    ada = accounts.add_account("ada", email="wrong@example.org", by=None)
    accounts.set_password(ada, make.PASSWORD, by=None)
    link, ben = accounts.password_link(ada, by=None), make.make_user()
    for user, name in [(ada, "before the reset"), (ben, "leaked"), (ben, "sound")]:
        create_token(user, name)
    archive = save()
    accounts.set_password(ada, NEW, by=None)
    accounts.correct_account(ada, by=None, name="", email="ada@example.org")
    revoke_token(ben.api_tokens.get(name="leaked"))
    for _ in range(2):
        replace_with(archive)
        assert names(m.ApiToken.objects) == ["sound"]
    assert Client().get(link, follow=True).status_code == 404
    tries = [("ada", make.PASSWORD), ("wrong@example.org", NEW), ("ada@example.org", NEW)]
    assert [signed_in(sign_in(*each)[0]) for each in tries] == [False, False, True]
