import pytest

from tests import designs as d
from tests.pages import Visitor, words

pytestmark = pytest.mark.django_db

ONE, TWO = "one@example.org", "two@example.org"


def panel(study):
    return list(study.readers.values_list("name", "email", "specialty", "years"))


@pytest.mark.parametrize(
    "text",
    [
        f"Reader Öne, {ONE}, Radiology, 12\r\n\r\nReader Two\r\n",
        f"Reader Öne\t{ONE}\tRadiology\t12\r\nReader Two\t\t\t\r\n",
        f"Reader Öne;{ONE};Radiology;12\nReader Two",
        f"Years\tFull name\tE-mail\tSpecialty\r\n12\tReader Öne\t{ONE}\tRadiology\r\n\tReader Two",
        f"full_name,email,specialty,years\nReader Öne,{ONE},Radiology,12\nReader Two,,,",
    ],
)
def test_lines_and_cells_are_read_with_or_without_headings(text):
    study = d.draft(0)
    assert "Added 2 readers" in words(Visitor(study).send("readers-upload", text=text))
    assert panel(study) == [("Reader Öne", ONE, "Radiology", 12), ("Reader Two", "", "", None)]


@pytest.mark.parametrize(
    ("text", "people"),
    [
        ("Reader One\nReader Two", [("Reader One", ""), ("Reader Two", "")]),
        (f"One, R <{ONE}>; R O'Two <{TWO}>", [("One, R", ONE), ("R O'Two", TWO)]),
        (f'"One, R" <{ONE}>,\r\n R Two<{TWO}>\r\n', [("One, R", ONE), ("R Two", TWO)]),
    ],
)
def test_bare_names_and_an_emails_recipients_are_read_by_the_api_too(text, people):
    study = d.draft(0)
    assert Visitor(study).api("post", "readers/table/", text=text).status_code == 201
    assert [row[:2] for row in panel(study)] == people


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (f"Reader One, {ONE}\nTwo, Reader", "The pasted list, row 2: Email: Enter a valid email"),
        (f"{ONE}\n{TWO}", f'row 1: the name is "{ONE}". Write the name first'),
        (f"Reader One, {ONE}, Radiology, many", 'row 1: years is "many"'),
        ("  \n", "Either paste a list or choose a file"),
        (",,,", "There is no reader to add"),
    ],
)
def test_a_fault_names_its_line_adds_nobody_and_keeps_the_text(text, told):
    study = d.draft(0)
    reply = Visitor(study).send("readers-upload", text=text)
    assert told in words(reply) and text in reply.text
    assert panel(study) == []
