import io
import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from html import unescape
from urllib.parse import parse_qs, urlencode
from xml.etree import ElementTree

import openpyxl
import pandas as pd
import pytest
from PIL import Image
from scipy import stats

from analysis.errors import AnalysisError
from analysis.report.bundle import bundle_files, write_bundle
from analysis.report.compose import compose, opening
from analysis.report.html import fragment
from analysis.report.tidy import tidy_files
from analysis.statistics.analyse import analyse
from analysis.statistics.inputs import Dataset
from tests.analysis.peers import from_matrix
from tests.analysis.simulated_ratings import SCALE, rich_study, side_by_side, study

HOSTILE = '=1+1 <script>alert("x")</script> #panic("x") *_$&'
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def results():
    return analyse(rich_study(finished=False, readings_planned=2000))


@pytest.fixture(scope="module")
def files(results):
    return bundle_files(results)


def pdf_pages(content):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not installed")
    done = subprocess.run(["pdftotext", "-", "-"], input=content, capture_output=True, check=True)
    return [" ".join(page.split()) for page in done.stdout.decode().split("\f")[:-1]]


def sheets(content):
    return openpyxl.load_workbook(io.BytesIO(content))


def recompute(folder):
    pytest.importorskip("irrCAC")
    script = [sys.executable, "-I", str(folder / "recompute.py")]
    return subprocess.run(script, capture_output=True, text=True, check=False)


def test_the_script_recomputes_the_figures_and_notices_a_changed_rating(results, tmp_path):
    write_bundle(results, tmp_path)
    done = recompute(tmp_path)
    assert done.returncode == 0, done.stderr
    assert f"{results.alpha.value:.6f}   reported" in done.stdout
    for figure in (
        "Kruskal-Wallis H of dice",
        "readers random",
        "with failures",
        "alpha of tumour",
    ):
        assert figure in done.stdout
    assert not re.search("import.*(analysis|studyapp)", (tmp_path / "recompute.py").read_text())
    ratings = tmp_path / "data/ratings.csv"
    table = pd.read_csv(ratings, dtype=str)
    table.loc[table["rating"].eq("1").idxmax(), "rating"] = "4"
    table.to_csv(ratings, index=False)
    assert "Krippendorff's alpha" in recompute(tmp_path).stderr


def test_the_script_recomputes_the_intervals_where_one_grade_dominates(tmp_path):
    write_bundle(from_matrix([(4, 4, None)] * 50 + [(3, 4, 4), (2, 2, 3), (4, 3, 3)]), tmp_path)
    done = recompute(tmp_path)
    assert (done.returncode, done.stdout.count("95% limit")) == (0, 4), done.stderr


def test_details_are_in_the_supplement_and_the_main_part_points_to_them(files):
    main, supplement = (" ".join(pdf_pages(files[f"{n}.pdf"])) for n in ("report", "supplement"))
    assert re.search(r"In the supplement: [^.]*Pairs of readers", main)
    assert not re.search("(Table|Figure) S", main)
    assert re.search(r"Table S\d+\. The disputed items", supplement)
    assert "Classical P" not in main + supplement


def test_the_page_has_contents_and_folds_the_supplement(results):
    report = compose(results)
    html = fragment(report)
    contents = re.search("<nav.*</nav>", html)[0]
    for section in [*report.sections, *report.supplement]:
        assert f'href="#{section.anchor}"' in contents
    assert all(html.count(f'id="{anchor}"') == 1 for anchor in re.findall('href="#(.*?)"', html))
    assert html.count('<details class="report-fold">') == len(report.supplement) + 1  # the methods
    assert "<details open" not in html


def test_pairs_that_share_a_few_items_do_not_decide_the_median():
    steady = [(1, 2), (2, 1), (3, 4), (4, 3)] * 3
    matrix = [(*row, n + 1, n + 1) if n < 2 else row for n, row in enumerate(steady)]
    tau = stats.kendalltau(*zip(*steady, strict=True)).statistic
    assert f"tau was {tau:.2f}. That leaves out 5 pairs" in fragment(compose(from_matrix(matrix)))


def test_many_structures_leave_the_pooled_sources_in_the_main_tables():
    data = rich_study()
    data.ratings["structure"] += (data.ratings["case"] % 8).astype(str)
    tables = {table.name: table for table in compose(analyse(data)).tables}
    assert len(tables["Sources"].rows) == 3
    assert len(tables["Source differences by structure"].rows) == 3 * 16
    assert max(map(len, tables)) <= 31  # Excel's limit


def test_a_tiny_study_names_no_best_metric_and_says_once_that_it_has_no_intervals():
    text = " ".join(opening(analyse(study(cases=6, patients=3, sets=1))))
    assert "None of 4 metrics could be shown to follow" in text
    assert text.lower().count("interval") == 1


def test_the_script_recomputes_a_side_by_side_study(tmp_path):
    write_bundle(analyse(side_by_side({"a": 0, "b": 1, "c": 0})), tmp_path)
    done = recompute(tmp_path)
    assert (done.returncode, done.stdout.count("preferred to")) == (0, 3), done.stderr


def test_every_row_of_the_papers_analysis_is_shown():
    report = compose(analyse(study()))
    figures = [figure.name for figure in report.figures]
    assert figures.count("reader-pairs") == figures.count("readers-by-items") == 2
    assert {"metrics-by-reader", "disagreement"} <= set(figures)
    tables = {"Agreement", "Pairs", "Double reads", "Disagreement", "Dependence", "GRRAS"}
    assert tables <= {table.name for table in report.tables}


def test_every_page_sheet_figure_and_file_says_synthetic_and_unfinished(files):
    stamp = "Synthetic images and ratings. Unfinished study."
    assert all(
        stamp in page for n in ("report", "supplement") for page in pdf_pages(files[f"{n}.pdf"])
    )
    assert all(sheet["A2"].value == stamp for sheet in sheets(files["report.xlsx"]).worksheets[1:])
    for name, content in files.items():
        if name.endswith((".csv", ".svg")):
            assert stamp.encode() in content, name
    assert b"1,602 of 2,000 readings are in" in files["report.html"]
    assert files["methods.txt"].startswith(b"All images and ratings are synthetic.")
    assert json.loads(files["results.json"])["synthetic"] is True


def test_a_real_finished_study_carries_no_notice():
    files = bundle_files(from_matrix([(1, 2), (3, 3)]))
    for name in ("report.html", "methods.txt", "data/ratings.csv"):
        assert not re.search(b"(?i)synthetic|unfinished", files[name])


def test_the_methods_tell_what_happened(files):
    text = files["methods.txt"].decode()
    for fact in (
        "6 readers gave 1,438 ratings",
        "median of 15.0 days",
        "washout was 14 days",
        "seed 7",
        "398 had not been done",
        "a reader was added",
        "36 practice readings",
        "SciPy 1.",
    ):
        assert fact in text
    assert "Bradley-Terry" not in text


def test_the_workbook_holds_full_precision(results, files):
    row = [cell.value for cell in sheets(files["report.xlsx"])["Agreement"][5]]
    assert row[1:4] == pytest.approx(
        [results.alpha.value, results.alpha.low, results.alpha.high], abs=1e-14
    )


def test_the_workbook_holds_a_cut_off_as_a_number(results, files):
    row = [cell.value for cell in sheets(files["report.xlsx"])["Cut-offs"][5]]
    assert row[:4] == [
        "oedema",
        "HD95 (mm)",
        "at most",
        pytest.approx(results.ratings.cutoffs[0].value),
    ]


def test_the_dictionary_describes_every_column_and_no_other_column_leaks(files):
    described = (
        pd.read_csv(io.BytesIO(files["data/dictionary.csv"])).groupby("file")["column"].agg(set)
    )
    for name in ("ratings.csv", "metrics.csv", "answers.csv", "scale.csv"):
        assert set(pd.read_csv(io.BytesIO(files[f"data/{name}"]))) == described[name] | {"notice"}
    assert "quality" not in described["ratings.csv"]


def test_each_figure_is_an_svg_and_a_png_for_print(results, files):
    drawings = [name for name in files if name.endswith(".svg")]
    assert len(drawings) == len(compose(results).figures) > 10
    assert files["figures/captions.txt"].count(b"Figure ") == len(drawings)
    for name in drawings:
        width = int(ElementTree.fromstring(files[name]).get("width"))
        picture = Image.open(io.BytesIO(files[name.replace(".svg", ".png")]))
        assert picture.width >= 3 * width
        assert picture.info["dpi"] == pytest.approx((300, 300), abs=0.01)
        assert picture.convert("L").getextrema()[0] < 100


@pytest.mark.parametrize("readers", [2, 50])
def test_every_reader_is_named_legibly(readers):
    report = compose(analyse(study(cases=30, readers=readers, sets=1)))
    for name in (
        "ratings-by-reader",
        "reader-pairs",
        "readers-by-items",
        "reader-thresholds",
        "metrics-by-reader",
    ):
        drawing = next(figure.drawing for figure in report.figures if figure.name == name)
        texts = list(ElementTree.fromstring(drawing.svg("")).iter(f"{SVG}text"))
        assert {f"R{n + 1:02}" for n in range(readers)} <= {text.text for text in texts}
        assert min(float(text.get("font-size")) for text in texts) >= 8.5
        assert (drawing.width, drawing.height) <= (680, 900)


def test_the_page_needs_nothing_else_and_the_fragment_suits_a_strict_policy(results, files):
    assert not re.search(rb'src=|<link|href="[^#]|url\(', files["report.html"])
    assert not re.search(r"<script|<style|\sstyle=|\son\w+=", fragment(compose(results)))


def test_cells_and_points_lead_to_their_cases():
    html = fragment(compose(analyse(study())), lambda to: "/cases?" + urlencode(to, doseq=True))
    links = [parse_qs(unescape(query)) for query in re.findall(r'href="/cases\?([^"]*)"', html)]
    assert {"reader": ["R01", "R03"], "case_set": ["A"]} in links
    assert {"item": ["S000007"]} in links


def test_users_text_stays_text():
    data = rich_study(title=HOSTILE, amendments=(HOSTILE,))
    ratings = data.ratings.replace(
        {"reader": {"R1": HOSTILE}, "structure": {"tumour": "a\x00\x0b<b>"}}
    )
    files = bundle_files(
        analyse(
            replace(data, ratings=ratings, metrics=data.metrics.rename(columns={"dice": HOSTILE}))
        )
    )
    assert b"<script" not in files["report.html"]
    assert pdf_pages(files["report.pdf"])[0].startswith(HOSTILE)
    cells = [cell for sheet in sheets(files["report.xlsx"]) for row in sheet.rows for cell in row]
    assert {cell.data_type for cell in cells if cell.value == HOSTILE} == {"s"}
    assert not re.search(rb'(^|,)"?=', files["data/ratings.csv"] + files["data/metrics.csv"], re.M)
    for name in (name for name in files if name.endswith(".svg")):
        assert not list(ElementTree.fromstring(files[name]).iter(f"{SVG}script"))


@pytest.mark.parametrize(
    "data",
    [
        rich_study(sources_hidden=True),
        side_by_side({"model A": 1, "expert": 0}, sources_hidden=True),
    ],
)
def test_hidden_sources_appear_nowhere(data):
    files = bundle_files(analyse(data))
    texts = [
        content.decode()
        for name, content in files.items()
        if not name.endswith(("png", "pdf", "xlsx"))
    ]
    assert not re.search(r"model [AB]|\bexpert\b(?![?.])", " ".join(texts))
    assert "hidden until the study is unblinded" in files["report.html"].decode()
    assert "data/metrics.csv" not in files
    assert not re.search(rb"<title>S\d+: ", files["report.html"])


def test_single_items_metrics_are_drawn_once_sources_are_known(files):
    assert re.search(rb"<title>S\d+: ", files["report.html"])


def test_a_study_without_ratings_has_a_report_and_a_header():
    files = bundle_files(analyse(Dataset(SCALE)))
    assert b"no first reads" in files["report.html"]
    assert tidy_files(Dataset(SCALE))["ratings.csv"].startswith(b"item,reader")


def test_a_new_bundle_replaces_an_old_one_and_spares_other_files(results, tmp_path):
    write_bundle(results, tmp_path)
    (tmp_path / "figures/mine.png").write_text("mine")
    small = from_matrix([(1, 2), (3, 3)])
    write_bundle(small, tmp_path)
    left = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.*")}
    assert left == {*bundle_files(small), "figures/mine.png"}


def test_a_users_own_file_is_not_overwritten(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/ratings.csv").write_text("mine")
    with pytest.raises(AnalysisError, match="Choose another folder"):
        write_bundle(from_matrix([(1, 2)]), tmp_path)
    assert (tmp_path / "data/ratings.csv").read_text() == "mine"
