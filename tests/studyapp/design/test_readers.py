import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from studyapp.errors import USER_ERRORS, Refused
from studyapp.queries.design.balance import reader_groups
from studyapp.services.design.assignments import assign, balance_readers
from studyapp.services.design.reader_tables import add_readers_from_table, reader_table
from studyapp.services.design.readers import NewReader, add_readers, remove_reader
from studyapp.services.studies.members import add_member, remove_member
from tests import designs as d
from tests.factories import make_user

pytestmark = pytest.mark.django_db


def upload(study, text, encoding="utf-8"):
    return add_readers_from_table(
        study, reader_table(SimpleUploadedFile("readers.csv", text.encode(encoding)), ""), by=None
    )


def test_a_table_as_a_spreadsheet_saves_it():
    text = (
        "Our panel\r\n\r\nFull Name;E-Mail;Speciality;Years of experience;Double reads;Phone\r\n"
        "Reader  Ä;a@example.org;Radiology;7,5;Yes;1\r\n;;;;;\r\nReader B;;radiology;n/a;no;2\r\n"
    )
    readers, unused = upload(d.draft(0), text, "utf-8-sig")
    assert [(r.pseudonym, r.name, r.specialty, r.years, r.double_reads) for r in readers] == [
        ("R1", "Reader Ä", "Radiology", 7, True),
        ("R2", "Reader B", "Radiology", None, False),
    ]
    assert (readers[0].email, unused) == ("a@example.org", ["Phone"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("who,site\nA,X\n", "no column called name"),
        ("name,years\nA,1\nB,many\n", 'row 3: years is "many"'),
        ("name,years\nA,1998\n", "row 2: .*not a number of years"),
        ("name,double reads\nA,maybe\n", "row 2: .*yes or no"),
        ("name,account\nA,nobody\n", 'row 2: There is no account "nobody"'),
        ("name,email\nA,\nB,b@\na,\n", "row 3: Email.*\n.*row 4: .*already a reader called A"),
    ],
)
def test_a_faulty_table_is_explained_by_row_and_adds_nobody(text, message):
    study = d.draft(0)
    with pytest.raises(USER_ERRORS, match=message):
        upload(study, text)
    assert not study.readers.exists()


def test_an_email_address_alone_never_ties_a_reader_to_someones_account():
    user = make_user(email="a@example.org")
    [reader] = add_readers(d.draft(0), [NewReader("A", email=user.email)], by=None)
    assert reader.by_link and reader.user != user and not reader.user.has_usable_password()


def test_removing_a_reader_leaves_a_members_other_role():
    study = d.draft(0)
    member = d.coordinator(study)
    people = [NewReader("A"), NewReader("B", account=member.username.upper())]
    for reader in add_readers(study, people, by=None):
        remove_reader(reader, by=None)
    assert list(study.memberships.values_list("user", "role")) == [(member.pk, "coordinator")]
    assert d.coordinator(study).is_active


def test_the_balance_is_shown_by_set():
    groups = reader_groups(d.designed(readers=8))
    assert [(g.readers, g.specialties, g.mean_years) for g in groups] == [
        (4, {"Oncology": 2, "Radiology": 2}, 4.5)
    ] * 2
    with pytest.raises(Refused, match="1 reader cannot cover 2 case sets"):
        balance_readers(d.designed(readers=1), by=None)


def test_readers_and_sets_of_another_study_cannot_be_assigned():
    study, other = d.designed(), d.designed()
    for reader, case_set in [(study, other), (other, study)]:
        with pytest.raises(Refused, match="Only this study's"):
            assign(study, {reader.readers.first(): [case_set.case_sets.first()]}, by=None)


def test_a_study_keeps_a_coordinator():
    study = d.draft(0)
    first = study.memberships.get()
    with pytest.raises(Refused, match="needs a coordinator"):
        remove_member(first, by=None)
    second = make_user(email="second@example.org")
    add_member(study, "Second@example.org", "coordinator", by=None)
    remove_member(first, by=None)
    assert d.coordinator(study) == second


@pytest.mark.parametrize("line", ["```", "---", "***"])
def test_a_closing_line_of_marks_is_no_reader(line):
    with pytest.raises(Refused, match=r"row 3: .* is not a name"):
        upload(d.draft(0), f"name,email\nReader A,a@example.org\n{line},\n")
