import io
import math

import openpyxl
import pandas as pd
import pytest
import xlsxwriter

from analysis import sheets
from analysis.errors import AnalysisError
from analysis.tables import csv_bytes, read_table

CLEAN = "case,reader,dice\n007,Müller,0.5\n8,Øye,0.75\n"


def read(content, expect=("case", "reader")):
    data = content.encode() if isinstance(content, str) else content
    return read_table(data, name="t.csv", expect=expect)


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            sheet.set_column(0, 0, None, book.add_format({"num_format": "000"}))
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return file.getvalue()


SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SHEET = [["Round 1"], [], ["Case", "Reader", "Dice"], [7, "Müller", 0.5], ["8", "Øye", 0.75]]
SAVED_AS = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows": SEMICOLONS.replace("\n", "\r\n").encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "title": "Ratings, round 1\nReader:,Smith\n\n" + CLEAN,
    "padded title": "Ratings;;\n;;\n" + SEMICOLONS,
    "spaces and capitals": ' CASE , Reader,Dice \n 007 , "Müller" ,0.5\n8,Øye\xa0,0.75',
    "blank rows and columns": ",case,reader,dice,\n\n,007,Müller,0.5,\n,,,,\n,8,Øye,0.75,\n",
    "joined files": CLEAN.replace("8,", "case,reader,dice\n8,"),
    "units and totals": CLEAN.replace("dice\n", "dice\n,,(%)\n") + "Mean,,0.625",
    "text guards": CLEAN.replace("007", '"=""007"""'),
    "quoted decimal commas": 'case,reader,dice\n007,Müller,"0,5"\n8,Øye,"0,75"',
    "xlsx": workbook(Notes=[["Rated in May"]], Ratings=SHEET),
}


@pytest.mark.parametrize("expect", [(), ("case", "reader")])
@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(form, expect):
    table = read(SAVED_AS[form], expect)
    assert table.columns == ("case", "reader", "dice")
    assert [(row["case"], row["reader"]) for row in table.rows] == [("007", "Müller"), ("8", "Øye")]
    assert table.numbers("dice") == [0.5, 0.75]


def test_rows_keep_the_numbers_that_a_spreadsheet_shows():
    table = read('Title\n\ncase,note\na,"two\nlines"\n\nb,\n')
    assert table.row_numbers == [4, 6]
    assert table.where(1) == "t.csv, row 6"


def test_columns_are_spelt_as_expected_and_headings_as_written():
    table = read("Case Set,Dr Lee\na,1", expect=["case_set"])
    assert (table.columns, table.headings) == (("case_set", "dr lee"), ("Case Set", "Dr Lee"))


def test_a_single_column_and_an_unnamed_one():
    assert read("Cases to rate\ncase\na\nb").rows == [{"case": "a"}, {"case": "b"}]
    assert read(",A,B\nx,1,2\ny,3,4").columns == ("column 1", "a", "b")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("1.234;2", [1.234, 2]),
        ("1,234;0,5", [1.234, 0.5]),
        ("1,234;0.5", [1234, 0.5]),
        ("1.234,5;1 000", [1234.5, 1000]),
        ("−2;1,5E-3;inf", [-2, 0.0015, math.inf]),
        ("NA;n/a;85 %", [None, None, 0.85]),
    ],
)
def test_numbers(cells, values):
    text = "case\tx\n" + "".join(f"c\t{cell}\n" for cell in cells.split(";"))
    assert read(text).numbers("x") == values


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("case;x\na;1,234", r"row 2: x is \"1,234\", which could mean 1234 or 1\.234"),
        ("case,x\na,1\nb,1_0", 'row 3: x is "1_0", which is not a number'),
        ("case,x\na,1\nb,0,5", "row 3 has 3 cells"),
        ("case,X,x\na,1,2", '"x" twice'),
        ('case,x\na,"1\nb,2\nc,3', "row 2 or below: a quote"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a table"),
        (b"\xd0\xcf\x11\xe0", r"Save it as \.xlsx"),
        (workbook(A=SHEET)[:-50], "damaged"),
        (workbook(May=SHEET, June=SHEET), "several sheets.*May, June"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_an_ambiguous_or_broken_table_names_the_cause(content, cause):
    with pytest.raises(AnalysisError, match=cause):
        read(content).numbers("x")


def test_a_guess_at_the_encoding_and_rows_that_were_passed_over_are_noted():
    assert read(CLEAN).notes == ()
    assert "read as Windows-1252" in read(SAVED_AS["windows"]).notes[0]
    assert read(SAVED_AS["units and totals"]).notes[0].endswith("rows 2, 5.")


def merged(rows, *ranges):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in ranges:
        book.active.merge_cells(cells)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_a_merged_cell_holds_for_all_of_its_rows_and_columns():
    rows = [
        ["Ratings of May"],
        ["patient", "case", "Readers", None, "note"],
        [None, None, "ann", "ben"],
        ["p", "a", 1, 2],
        [None, "b", "cannot assess"],
        [None, "c", 3, 4],
    ]
    ranges = ["A1:E1", "A2:A3", "B2:B3", "C2:D2", "E2:E3", "A4:A5", "C5:D5"]
    assert read(merged(rows, *ranges), ["patient", "case"]).cells == {
        "patient": ["p", "p", ""],
        "case": ["a", "b", "c"],
        "ann": ["1", "cannot assess", "3"],
        "ben": ["2", "cannot assess", "4"],
        "note": ["", "", ""],
    }


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(sheets, "MAX_ROWS", 2)
    assert len(read(CLEAN).rows) == 2
    with pytest.raises(AnalysisError, match="too large"):
        read(CLEAN + "9,Lee,1")


def test_written_text_never_starts_a_formula_and_reads_back_unchanged():
    texts = ["=1+1", "@SUM(A1)", "+A1", "-A1", "-2", "007", "Müller"]
    data = csv_bytes(pd.DataFrame({"=note": pd.Categorical(texts), "x": -0.5}))
    cells = [line.split(",")[0] for line in data.decode("utf-8-sig").splitlines()]
    assert cells == ["'=note", "'=1+1", "'@SUM(A1)", "'+A1", "'-A1", "-2", "007", "Müller"]
    assert [row["=note"] for row in read(data).rows] == texts
    assert read(data).numbers("x") == [-0.5] * 7
