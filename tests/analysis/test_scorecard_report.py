import csv
import io
import re
from xml.etree import ElementTree

import openpyxl
import pytest

from analysis.report.html import fragment
from analysis.report.scorecard.compose import compose, compose_measure
from analysis.report.scorecard.files import FILES
from analysis.report.scorecard.text import as_text
from analysis.scorecard.results import Scorecard
from tests.analysis.simulated_scores import card_of, commissioning

HOSTILE = '=1+1 <script>#panic("x")'


def texts(figure):
    return [text for text in ElementTree.fromstring(figure.drawing.svg("")).itertext() if text]


def test_a_cell_has_its_median_its_quartiles_and_its_missing():
    shown = texts(compose(card_of({"a": [0.9, None, 0.7, 0.8, 0.6]})).figures[0])
    assert {"0.70, 1 missing", "0.60 to 0.80"} <= set(shown)


def test_each_dot_names_its_case_structure_source_and_measure():
    links = []
    report = compose_measure(card_of({"a": [2.5, None]}, "hd95_mm"), "hd95_mm")
    fragment(report, lambda to: links.append(to) or "")
    cell = {"structure": ["organ"], "source": ["a"], "measure": ["hd95_mm"]}
    assert all(one in links for one in (cell, cell | {"case": ["c0"]}, cell | {"case": ["c1"]}))


def test_the_opening_claims_a_lead_only_if_the_test_shows_it():
    def opening(a):
        return " ".join(as_text(card_of({"a": a, "b": [0.8] * len(a)})).split())

    assert "test shows that a is better than the next, b" in opening([0.9] * 8)
    assert "test does not show" in opening([0.9] * 5 + [0.7] * 3)
    assert "A test needs 6 patients" in opening([0.9] * 4)
    assert "a and b tie for first" in opening([0.8] * 4)


def test_every_figure_fits_a_page_with_many_structures_and_sources():
    structures, sources = [f"organ {n}" for n in range(40)], [f"product {n}" for n in range(9)]
    figures = compose_measure(commissioning(structures, sources, 2), "dice").figures
    assert all(one.drawing.width <= 680 and one.drawing.height < 900 for one in figures)
    for kind in ("scorecard", "cases", "dose-volume"):
        shown = " ".join(text for one in figures if one.name == kind for text in texts(one))
        assert set(re.findall(r"organ \d+", shown)) == set(structures)


@pytest.fixture(scope="module")
def files():
    people = {"clinical", "Dr B"}
    card = commissioning(["gland", HOSTILE], ["Dr B", HOSTILE, "Structure"], 4, people=people)
    return {name: make(card) for name, make in FILES.items()}


def test_names_stay_text_in_every_file(files):
    assert files["scorecard.pdf"].startswith(b"%PDF")
    assert b"<script>" not in files["scorecard.html"]
    rows = list(csv.DictReader(io.StringIO(files["scorecard-cases.csv"].decode())))
    assert len(rows) == 4 * 2 * 3
    assert {row["source"] for row in rows} == {"Dr B", f"'{HOSTILE}", "Structure"}
    book = openpyxl.load_workbook(io.BytesIO(files["scorecard.xlsx"]))
    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]


def test_the_workbook_holds_the_numbers_of_the_csv(files):
    rows = list(csv.DictReader(io.StringIO(files["scorecard-cases.csv"].decode())))
    book = openpyxl.load_workbook(io.BytesIO(files["scorecard.xlsx"]))
    headings, *cells = list(book["Cases"].values)[3:]
    dice = [row[headings.index("dice")] for row in cells]
    assert dice == pytest.approx([float(row["dice"]) for row in rows])
    assert {"Scorecard", "Means", "Ranks", "Tests by structure", "Yardstick"} < set(book.sheetnames)


@pytest.mark.parametrize("measure", ["dice", "hd95_mm", "mean_dose_change_gy", "mean_dose_gy"])
@pytest.mark.parametrize("cases", [["c0"], ["c1"], ["c1", "c2"]])
def test_any_part_of_the_cases_makes_a_page(measure, cases):
    whole = card_of({"a": [0.5, None, None], "b": [0.5, None, None]}, measure, people={"ref", "b"})
    page = fragment(compose_measure(Scorecard(whole.grid.of_cases(cases)), measure))
    assert ("missing, and rank" in page) == ("c1" in cases)
    assert not re.search(r"\b(nan|inf|None)\b", page)
