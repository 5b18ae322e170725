import json
import math
import zipfile
from datetime import timedelta

import pytest
from click.testing import CliRunner
from django.apps import apps
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from studyapp import models as m
from studyapp import storage
from studyapp.cli.main import main
from studyapp.maintenance import backup, doctor, restore, schema, tables
from studyapp.services.accounts.tokens import create_token, revoke_token
from studyapp.services.learning.model_files import store_folder
from studyapp.services.running.invitations import revoke_invitations
from tests import factories as make
from tests.imports import interrupt

pytestmark = pytest.mark.django_db(transaction=True)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def everything():
    models = apps.get_app_config("studyapp").get_models(include_auto_created=True)
    rows = {
        model.__name__: list(model.objects.order_by("pk").values())
        for model in models
        if model is not m.Worker
    }
    rows["AuditEvent"] = [row for row in rows["AuditEvent"] if row["action"] != "site.restored"]
    return rows, {file.name: storage.get(file.name) for file in storage.site_files()}


def wipe():
    call_command("flush", interactive=False)
    storage.remove_folder("studies")


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    """Those of `make test-services` would stop a restore, and torch takes seconds to load."""
    monkeypatch.setattr(restore, "live_workers", lambda: m.Worker.objects.filter(name="ours"))
    monkeypatch.setattr(doctor, "_gpu", lambda: doctor.Finding("ok", "not asked"))


@pytest.fixture
def study():
    storage.remove_folder("studies")
    storage.remove_folder("analyses")
    study = make.make_study('Étude "1"\n\'; --')
    segmentation = make.make_segmentation(make.make_case(study))
    for name, value in {"hd95_mm": math.inf, "dice": 0.1 + 0.2, "sensitivity": None}.items():
        segmentation.metrics.create(name=name, value=value)
    stimulus = make.make_stimulus(segmentation)
    study.case_sets.create(name="A").stimuli.add(stimulus)
    reading = make.make_reading(make.make_reader(study), stimulus)
    make.make_rating(reading, 3, comment="größer\u2028→", marks=[{"ras_mm": [1.5, 2, 3]}])
    study.reference = segmentation.source
    study.save()
    return study


@pytest.fixture
def archive(study, tmp_path):
    assert run("backup", tmp_path / "site.zip").exit_code == 0
    return tmp_path / "site.zip"


def rewritten(archive, change):
    with zipfile.ZipFile(archive) as source:
        entries = {name: source.read(name) for name in source.namelist()}
    manifest = json.loads(entries["manifest.json"])
    change(entries, manifest)
    with zipfile.ZipFile(archive, "w") as target:
        for name, data in {**entries, "manifest.json": json.dumps(manifest)}.items():
            target.writestr(name, data)
    return archive


def test_a_restore_gives_back_every_row_and_file(study, archive):
    before = everything()
    wipe()
    assert run("restore", archive).exit_code == 0
    assert everything() == before
    assert make.make_study().pk > study.pk
    assert archive.stat().st_mode & 0o077 == 0


def test_a_rating_that_lands_during_a_backup_is_wholly_absent(study, tmp_path, monkeypatch):
    dump, before = tables.dump, everything()

    def dump_while_readers_work(model):
        make.make_rating(m.Reading.objects.get(), 2)
        return dump(model)

    monkeypatch.setattr(tables, "dump", dump_while_readers_work)
    backup.write_backup(tmp_path / "site.zip")
    assert m.Submission.objects.count() > 10
    wipe()
    run("restore", tmp_path / "site.zip")
    assert everything() == before


def test_a_report_that_is_replaced_during_a_backup_does_not_break_its_page(
    study, client, tmp_path, monkeypatch
):
    other = make.make_study()
    for each in (study, other):
        report = each.reports.create(key=storage.new_key(each.pk, "reports"))
        for name in ("page.html", "results.json"):
            storage.put(f"{report.key}/{name}", b"")
    replaced = study.reports.get().key
    interrupt(monkeypatch, tables, "dump", 1, lambda: storage.remove_folder(replaced))
    backup.write_backup(tmp_path / "site.zip")
    wipe()
    run("restore", tmp_path / "site.zip")
    client.force_login(make.make_member(study, "analyst"))
    assert "No report has been computed" in client.get(f"/studies/{study.pk}/report/").text
    assert other.reports.exists()


def test_nothing_is_overwritten_unasked_and_what_is_replaced_is_kept(study, archive):
    assert "exists" in run("backup", archive).stderr
    saved = everything()
    make.make_case(study, "added later")
    present = everything()
    assert "already has accounts or studies" in run("restore", archive).stderr
    assert everything() == present
    kept = run("restore", archive, "--replace").stdout.split(" is in ")[1].rstrip(".\n")
    assert everything() == saved
    run("restore", kept, "--replace")
    assert everything() == present


def test_replacing_a_site_gives_no_revoked_access_back(study, tmp_path):
    user, reader = make.make_user(), study.readers.get()
    create_token(make.make_user(username="left"), "ends with its account")
    for name in ("leaked", "sound"):
        create_token(user, name)
    reader.invitations.create(digest="leaked", expires_at=study.created_at)
    run("backup", tmp_path / "site.zip")
    revoke_token(user.api_tokens.get(name="leaked"))
    revoke_invitations(reader, by=None)
    run("user", "disable", "left")
    assert run("restore", tmp_path / "site.zip", "--replace").exit_code == 0
    assert m.ApiToken.objects.get().name == "sound"
    assert m.Invitation.objects.get().revoked_at
    assert m.User.objects.get(is_active=False).username == "left"


def test_a_running_site_is_not_restored(study, archive):
    m.Worker.objects.create(name="ours", queue="cpu", seen_at=study.created_at)
    assert "is running" in run("restore", archive, "--replace").stderr


def last_file(entries):
    return max(name for name in entries if name.startswith("files/"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda entries, _: entries.update({last_file(entries): b"x"}), "not as it was saved"),
        (lambda entries, _: entries.pop(last_file(entries)), "damaged"),
        (lambda _, said: said["sha256"].pop("tables/studyapp_answer.jsonl"), "lacks the table"),
        (lambda _, said: said["migrations"].append(["studyapp", "9999_x"]), "newer release"),
        (lambda _, said: said.update(format=2), "newer release"),
    ],
)
def test_an_unsound_archive_changes_nothing(archive, change, message):
    before = everything()
    result = run("restore", rewritten(archive, change), "--replace")
    assert result.exit_code == 1
    assert message in result.stderr
    assert everything() == before


def test_a_truncated_archive_is_refused(archive):
    assert "is sound" in run("restore", archive, "--check").stdout
    archive.write_bytes(archive.read_bytes()[:-100])
    assert "damaged" in run("restore", archive, "--check").stderr


def test_a_backup_leaves_out_sessions_and_uploads_and_reports_lost_files(study, client, tmp_path):
    client.force_login(m.User.objects.get())
    storage.put(f"studies/{study.pk}/temporary/upload-1/Jane Doe.dcm", b"header")
    default_storage.delete(f"{m.Image.objects.get().key}.stack")
    assert "lacks 1 file" in run("backup", tmp_path / "site.zip").stderr
    names = " ".join(zipfile.ZipFile(tmp_path / "site.zip").namelist())
    assert "studyapp_answer" in names
    assert "session" not in names
    assert "Jane" not in names


def test_an_older_database_is_backed_up_and_upgraded_and_its_backup_restores(study):
    before = everything()
    call_command("migrate", "mfa", "zero", verbosity=0)
    saved = schema.upgrade()
    assert schema.applied() == schema.known()
    m.Study.objects.update(name="changed")
    assert run("restore", saved, "--replace").exit_code == 0
    assert schema.applied() == schema.known()
    assert everything() == before


def test_a_newer_database_is_refused():
    recorder = MigrationRecorder(connection)
    recorder.record_applied("studyapp", "9999_later")
    try:
        assert "newer release" in run("user", "list").stderr
        assert "newer release" in run("doctor").stdout
    finally:
        recorder.record_unapplied("studyapp", "9999_later")


def test_doctor_finds_missing_and_damaged_files(study):
    assert run("doctor", "--deep").exit_code == 0
    for name in storage.volume_files(m.Image.objects.get().key):
        sound = storage.get(name)
        storage.put(name, sound[:-20] + bytes([sound[-20] ^ 1]) + sound[-19:])
        assert "1 volume damaged" in run("doctor", "--deep").stdout
        storage.put(name, sound)
    default_storage.delete(name)
    result = run("doctor")
    assert result.exit_code == 1
    assert "1 file missing" in result.stdout
    assert "segpanel restore" in result.stdout


def test_a_lost_or_damaged_model_is_noticed(study, tmp_path):
    model = study.trained_models.create(name="net", training={})
    for name in ("model.json", "weights.safetensors"):
        (tmp_path / name).write_bytes(b"sound bytes")
    model.key = store_folder(model, tmp_path)
    model.save()
    name = f"{model.key}.zip"
    assert "1 model, all read back sound" in run("doctor", "--deep").stdout
    storage.put(name, storage.get(name).replace(b"sound", b"flawy"))
    assert "1 model damaged" in run("doctor", "--deep").stdout
    default_storage.delete(name)
    archive = tmp_path / "site.zip"
    for command in (["doctor"], ["backup", archive], ["restore", archive, "--replace"]):
        result = run(*command)
        assert (result.exit_code, name in result.output) == (1, True)


def test_the_lost_report_of_an_uploaded_table_is_noticed(study):
    m.Report.objects.create(key=f"analyses/{'a' * 32}")
    assert "4 files missing" in run("doctor").stdout


def test_doctor_clears_old_unnamed_files_only_when_asked(study, monkeypatch):
    named = everything()[1]
    storage.put(storage.new_key(study.pk, "volumes") + ".stack", b"left over")
    run("doctor", "--clear")
    assert len(everything()[1]) == len(named) + 1
    later = doctor._probe() + timedelta(days=2)
    monkeypatch.setattr(doctor, "_probe", lambda: later)
    assert "1 file (0.0 MB) that no row names" in run("doctor").stdout
    run("doctor", "--clear")
    assert everything()[1] == named


def test_doctor_fails_when_a_job_has_no_worker(monkeypatch):
    monkeypatch.setattr(doctor, "live_workers", m.Worker.objects.none)
    m.Job.objects.create(kind="scripted", parameters={"sleep": 2})
    result = run("doctor")
    assert result.exit_code == 1
    assert "1 job with no worker" in result.stdout
