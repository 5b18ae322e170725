"""Ratings and metrics as users bring them."""

import numpy as np
import pandas as pd
import pytest

from analysis.errors import AnalysisError
from analysis.intake.grades import declare_scale
from analysis.report.compose import compose, opening
from analysis.report.html import page
from analysis.report.tidy import tidy_files
from analysis.statistics.analyse import analyse
from analysis.tables import read_table
from studyapp.standalone.agreement import agreement
from tests.analysis.peers import their_ac2, their_alpha, wide
from tests.analysis.simulated_ratings import SCALE, rich_study, study

MATRIX = [[1, 2, 1], [3, 3, np.nan], [4, 3, 4]]
LONG = "a,x,1\na,y,2\na,z,1\nb,x,3\nb,y,3\nc,x,4\nc,y,3\nc,z,4\n"
WIDE = "case,x,y,z\na,1,2,1\nb,3,3,\nc,4,3,4\n"


def table(text, name="ratings.csv"):
    return read_table(text.encode(), name=name)


def read(text, scale="1,2,3,4", metrics=None, **options):
    metrics = metrics and table(metrics, "metrics.csv")
    return agreement(table(text), scale, metrics, keep_names=True, **options)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("case,reader,rating\n" + LONG, {}),
        ("Subject ID,Rater Name,Likert_Score\n" + LONG, {}),
        ("case,reader,margin\n" + LONG, {}),
        (
            "Fall,Arzt,Note\n" + LONG,
            {"columns": {"case": "fall", "reader": "Arzt", "rating": "Note"}},
        ),
        (WIDE, {}),
        (WIDE.replace("case", "Fall"), {}),
        (WIDE.replace("x,y,z", "Radiologist,Resident,Student"), {}),
        ("case,x,y,z,Min,Max\na,1,2,1,1,2\nb,3,3,,3,3\nc,4,3,4,3,4\n", {}),
        (
            "subject,session,x,y,z\np,1,1,2,1\np,2,3,3,\nq,1,4,3,4\n",
            {"columns": {"case": "session"}},
        ),
        ("x,y,z\n1,2,1\n3,3,NA\n4,3,4\n", {}),
        (",x,y,z\n1,1,2,1\n2,3,3,\n3,4,3,4\n", {}),
        ("case;x;y;z\na;1,0;2.0;1 - Bad\nb;3;3;Cannot assess\nc;4;3;4\n", {}),
        ("case,visit,x,y,z,Mean,remark\na,1,1,2,1,1.3,hm\nb,2,3,3,,3,\nc,1,4,3,4,3.7,ok\n", {}),
        (
            "case,w,x,y,z\na,1,1,2,1\nb,2,3,3,9\nc,1,4,3,4\n",
            {"readers": "xyz", "cannot_assess": ["9"]},
        ),
        ("rater,a,b,c\nx,1,3,4\ny,2,3,3\nz,1,,4\n", {}),
        ("patient,lesion,x,y,z\np,1,1,2,1\nq,1,3,3,\nq,2,4,3,4\n", {}),
        ("case,model,x,y,z\na,m,1,2,1\na,n,3,3,\nb,m,4,3,4\n", {}),
    ],
)
def test_layouts_give_the_same_result(text, options):
    results = read(text, **options)
    assert results.alpha.value == pytest.approx(their_alpha(MATRIX, [1, 2, 3, 4]))
    assert (results.conduct.readers, results.conduct.by_kind["main"]) == (3, 8)


@pytest.mark.parametrize("index", [None, ["a", "b", "c"], pd.Index([1, 2, 3], name="case")])
def test_a_dataframe_with_floats_and_an_index(index):
    results = agreement(pd.DataFrame(MATRIX, index=index), [1, 2, 3, 4])
    assert results.ac2.value == pytest.approx(their_ac2(MATRIX, [1, 2, 3, 4]))


@pytest.mark.parametrize("scale", ["none,poor,fair,good", "1=None;2=Poor;3=Fair;4=Good"])
def test_words_in_any_case_and_a_grade_that_looks_like_a_gap(scale):
    results = read("case,x,y,z\na,None,poor,NONE\nb,fair,Fair,\nc,good,fair,good\n", scale)
    assert results.alpha.value == pytest.approx(their_alpha(MATRIX, [1, 2, 3, 4]))


def test_the_lowest_round_is_the_first_read():
    results = read("case,reader,rating,round\na,x,4,10\na,x,1,9\na,y,1,10\na,x,1,11\n")
    assert results.ratings.paper.overall.level.distribution == {"1": 2, "2": 0, "3": 0, "4": 0}
    assert results.ratings.paper.repeats.pooled.exact.value == 0.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("case,reader,rating\na,x,1\na,x,2\n", "row 3: x has rated a already, in row 2"),
        (WIDE + "a,1,1,1\n", "row 5: . has rated a already, in row 2"),
        (WIDE.replace("b,3,3", "b,3,33"), 'row 3: y is "33"'),
        (WIDE.replace("b,3,3", "b,3,2.5"), 'row 3: y is "2.5"'),
        (WIDE.replace("b,3,3", "b,3,2-3"), 'row 3: y is "2-3"'),
        ("case,r1,r2,r3\na,1,2,80\nb,3,3,90\n", 'row 2: r3 is "80"'),
        ("case,Herde,r1,r2\na,1,2,2\n", '"Herde" holds grades, but is not named like "r1"'),
        (WIDE.replace("z", "Max"), '"Max" could be a reader or a summary'),
        ("subject,session,x,y\np,1,1,2\np,2,3,3\n", "a patient's scans or a reader's repeats"),
        ("case,reader,rating\nN/A,x,1\n", "row 2: the case is N/A"),
        ("case,reader,rating\na,,1\n", "row 2: the reader is empty"),
        ("case,reader,rating\na,x,1\nb,x,1\nc,X,1\n", 'row 4: the reader "X" is "x" elsewhere'),
        ("case,reader,score,grade\na,x,1,2\n", "several columns that could hold the rating"),
        ("case,rating\na,1\n", "no column of readers"),
        ("Fall,Arzt,Note\n" + LONG, "Its columns are: Fall, Arzt, Note"),
        ("case,reader,rating\n", "has no rows"),
        ("case,reader,rating\na,x,\n", "holds no ratings"),
        (
            "patient,case,reader,rating\np,a,x,1\nq,a,y,1\np,b,x,1\np,c,x,1\n",
            'row 3: a has the patient "q" here, and "p" in row 2',
        ),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(text, message):
    with pytest.raises(AnalysisError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("grades", "options", "message"),
    [
        ("1", {}, "2 to 12 grades"),
        ("0-99", {}, "at most 12"),
        ("1,2,2", {}, "repeated"),
        ("1-4", {"best": 2}, "at an end"),
        ("1-4", {"acceptable_from": 1}, "one of 2, 3, 4"),
    ],
)
def test_a_bad_scale_is_refused(grades, options, message):
    with pytest.raises(AnalysisError, match=message):
        declare_scale(grades, **options)


@pytest.mark.parametrize(
    "metrics",
    [
        "case,dice,hd95_mm,notes\nc,0.9,1,\na,0.1,inf,missed\nb,0.5,7,\nunrated,1,0,\n",
        "Name;DSC;HD95 (mm)\na;0,1;Inf\nb;0,5;7\nc;0,9;1\n",
        "case,metric,value\na,Dice,0.1\nb,Dice,0.5\nc,Dice,0.9\na,hd95,inf\nb,hd95,7\nc,hd95,1\n",
    ],
)
def test_metrics_are_matched_by_name(metrics):
    found = read(WIDE, metrics=metrics).data.metrics.set_index("item").to_dict("list")
    assert found == {"dice": [0.1, 0.5, 0.9], "hd95_mm": [np.inf, 7, 1]}


@pytest.mark.parametrize(
    ("ratings", "metrics", "message"),
    [
        (WIDE, "case,dice\nA1,0.5\n", 'It has "A1", and the ratings have "a"'),
        (WIDE, "case,dice\na,0.5\na,0.6\n", "row 3: a is listed twice"),
        (WIDE, "case,dice\na,0.5\nb,failed\n", 'row 3: dice is "failed"'),
        (WIDE, "case,dice,hd95\na,0.5,2 mm\n", 'row 2: hd95 is "2 mm"'),
        (WIDE, "case,dice,DSC\na,0.5,0.5\n", "same metric twice"),
        ("case,model,x,y\na,m,1,2\na,n,3,3\n", "case,dice\na,0.5\n", "any of several"),
    ],
)
def test_bad_metrics_are_refused(ratings, metrics, message):
    with pytest.raises(AnalysisError, match=message):
        read(ratings, metrics=metrics)


def test_numbered_cases_are_not_matched_with_numbered_items():
    ratings = "item,case,x,y\n1,2,1,1\n2,1,4,4\n"
    found = read(ratings, metrics="case,dice\n1,0.9\n2,0.1\n").data.metrics
    assert dict(zip(found["item"], found["dice"], strict=True)) == {"1": 0.1, "2": 0.9}


def test_a_decimal_point_in_a_metrics_name_counts():
    names = ["surface_dice_1.0mm", "surface_dice_1.5mm", "surface_dice_15mm"]
    found = read(WIDE, metrics=f"case,{','.join(names)}\na,0.1,0.2,0.3\n").data.metrics
    assert found.set_index("item").loc["a"].to_dict() == dict(
        zip(names, [0.1, 0.2, 0.3], strict=True)
    )


def test_a_span_may_run_downwards():
    assert declare_scale("3-1").worst_first == ("3", "2", "1")


def test_a_studys_export_gives_the_same_results_and_stays_synthetic():
    data = rich_study(reference=None, origins={})
    files = {name: read_table(content, name=name) for name, content in tidy_files(data).items()}
    again = agreement(files["ratings.csv"], SCALE, files["metrics.csv"], keep_names=True)
    assert again.ratings == analyse(data).ratings
    assert again.data.facts.synthetic


def test_pseudonyms_hide_names_and_change_no_figure():
    data = study(cases=300, readers=4, patients=250)
    named = data.ratings.assign(
        reader="Dr " + data.ratings["reader"], patient="MRN" + data.ratings["patient"]
    )
    hidden = agreement(named, SCALE, data.metrics)
    assert hidden.alpha == analyse(data).alpha
    assert hidden.ratings.ranking == analyse(data).ratings.ranking
    text = page(compose(hidden)) + tidy_files(hidden.data)["ratings.csv"].decode()
    assert not any(name in text for name in ("Dr ", "MRN", "S000001"))


@pytest.mark.parametrize(
    ("name", "item", "reader", "rating", "patients"),
    [
        ("aimi_lung_ct", "AISegmentation", "Reviewer", "LikertScore", 343),
        ("aimi_prostate_mr", "AISegmentation", "Reviewer", "LikertScore", 346),
        ("lidc_margin_long", "case", "reader", "rating", 870),
        ("lidc_malignancy_wide", "case", None, None, 2637),
    ],
)
def test_real_tables_are_read_as_they_are(real_data, name, item, reader, rating, patients):
    path, grades = real_data / f"ratings/{name}.csv", [1, 2, 3, 4, 5]
    frame = pd.read_csv(path)
    matrix = (
        frame.pivot(index=item, columns=reader, values=rating) if reader else frame.set_index(item)
    )
    results = agreement(path, grades)
    assert results.conduct.patients == patients
    assert results.ac2.value == pytest.approx(their_ac2(matrix, grades))
    if name == "aimi_prostate_mr":
        assert results.alpha.value is None
        assert "98% of ratings were 5" in page(compose(results))
    else:
        assert results.alpha.value == pytest.approx(their_alpha(matrix, grades))


def test_a_reader_who_only_settled_disputes_is_kept_out_of_agreement():
    table = wide(study(cases=80, readers=3, sets=1, patients=80))[["R01", "R02", "R03"]]
    notes, expected = [], their_alpha(table[["R01", "R02"]], [1, 2, 3, 4])
    settled = table.assign(R03=table["R03"].where(table["R01"] != table["R02"]))
    assert abs(their_alpha(settled, [1, 2, 3, 4]) - expected) > 0.02
    results = agreement(settled, "1-4", note=notes.append)
    assert results.alpha.value == pytest.approx(expected)
    assert results.conduct.by_kind["routed"] == settled["R03"].count()
    assert any(note.startswith("R03 rated only items on which the others") for note in notes)
    assert "picked as doubtful or disputed" in opening(results)[0]
    long = settled.melt(ignore_index=False, var_name="reader", value_name="rating").dropna()
    assert agreement(long.assign(kind="main"), "1-4").conduct.by_kind["routed"] == 0


def test_a_reader_of_some_items_or_of_a_panel_that_always_differs_stays_in():
    some = wide(study(cases=80, readers=3, sets=1, patients=80))[["R01", "R02", "R03"]]
    some.iloc[20:, 2] = None
    always = pd.DataFrame([(1, 2, 3, None, None)] * 40 + [(None, None, None, 4, 4)] * 40)
    for table in (some, always.set_axis(list("ABCDE"), axis=1)):
        assert agreement(table, "1-4").conduct.by_kind["routed"] == 0


@pytest.mark.parametrize("spoilt", ["#REF!", "1.23457E+11"])
@pytest.mark.parametrize("text", ["case,reader,rating\n" + LONG, WIDE])
def test_an_id_that_a_spreadsheet_spoilt_is_refused(tmp_path, text, spoilt):
    (tmp_path / "r.csv").write_text(text.replace("\nb,", f"\n{spoilt},"))
    with pytest.raises(AnalysisError, match="a spreadsheet put in place of the name"):
        agreement(tmp_path / "r.csv", "1-4")
