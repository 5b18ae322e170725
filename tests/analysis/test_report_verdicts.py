"""Page 1: what it claims, and that it stays one page."""

from dataclasses import replace
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from analysis.report.charts.drawing import shortened_apart
from analysis.report.compose import compose, opening, opening_figure
from analysis.report.document import Finding, Report, Section, table
from analysis.report.html import page
from analysis.report.pdf import pdf_bytes
from analysis.report.wording import cell, count
from analysis.statistics.analyse import analyse
from analysis.statistics.inputs import ColumnRecord, Dataset, Facts, TableRecord
from analysis.statistics.jackknife import undefined
from studyapp.standalone.agreement import DESCRIPTIONS
from tests.analysis.simulated_ratings import SCALE, metrics_for, rich_study, side_by_side, study
from tests.analysis.test_report_bundle import SVG, pdf_pages


def rated(grade, structures=("liver",), sources=("manual", "model"), cases=60, readers=4, **facts):
    """`grade` of a row's case, structure and source is None for "cannot assess", 0 for absent."""
    rows = [
        (
            f"{case} {structure} {source}",
            case,
            structure,
            source,
            f"R{reader}",
            found and str(found),
        )
        for case, structure, source, reader in product(
            range(cases), structures, sources, range(readers)
        )
        if (found := grade(case, structure, source)) != 0
    ]
    ratings = pd.DataFrame(
        rows, columns=["item", "case", "structure", "source", "reader", "rating"]
    )
    return Dataset(SCALE, ratings, facts=Facts(**{"reference": sources[0], "margin": 0.1} | facts))


def finding(data, source):
    blocks = compose(analyse(data)).sections[0].blocks
    return next(b for b in blocks if isinstance(b, Finding) and b.lead.startswith(source))


def figure_texts(data):
    drawing = ElementTree.fromstring(opening_figure(analyse(data)))
    return [text.text for text in drawing.iter(f"{SVG}text")]


def test_a_source_that_is_always_accepted_is_non_inferior():
    assert finding(rated(lambda *_: 4), "model").lead == "model: non-inferior to manual."


def test_a_pooled_verdict_names_the_structure_on_which_it_is_false():
    def grade(case, structure, source):
        return 1 if (structure, source) == ("chiasm", "model") and case % 2 else 4

    data = rated(grade, ["chiasm", *"abcdefghijklmnopqrs"])

    found = finding(data, "model")
    assert found.lead == "model: non-inferior to manual on average, but inferior on chiasm."
    assert "was chiasm: 50% acceptable against 100%." in found.text
    texts = figure_texts(data)
    assert texts[texts.index("chiasm") :][:3] == ["chiasm", "50% (120/240)", "100% (240/240)"]


def test_a_pooled_verdict_says_so_if_it_is_shown_for_no_structure():
    def grade(case, structure, source):
        return 1 if (source, case) == ("model", structure) else 4

    lead = finding(rated(grade, range(20), cases=40, margin=0.12), "model").lead
    assert lead.endswith("on average, but not shown to be so on any single structure.")


@pytest.mark.parametrize(
    ("failure", "words"), [(None, "60 “cannot assess”"), (0, "15 absent segmentations")]
)
def test_failures_decide_the_verdict_and_are_in_the_figure(failure, words):
    data = rated(lambda case, _, source: failure if source == "model" and case < 15 else 4)

    found = finding(data, "model")
    assert found.lead == "model: inferior to manual once failures are counted."
    assert f"Of 240 expected ratings, 60 failed ({words})" in found.text
    assert "−25.0 points" in found.text
    assert {"75% (180/240)", "Cannot assess, or absent"} <= set(figure_texts(data))


def test_a_structure_that_a_source_does_not_draw_is_no_failure_and_is_named():
    data = rated(lambda _, *what: 0 if what == ("lens", "model") else 4, ["eye", "lens", "liver"])
    found = finding(data, "model")
    assert found.lead == "model: non-inferior to manual on every structure compared."
    assert "not rated on lens" in found.text
    assert "failed" not in found.text


@pytest.mark.parametrize(("readers", "qualified"), [(1, True), (2, True), (4, False)])
def test_a_verdict_of_one_or_two_readers_is_for_these_readers(readers, qualified):
    data = rated(lambda case, *_: 2 + bool(case % 9), readers=readers)
    for source in ("model", "manual"):
        assert ("for these readers" in finding(data, source).lead) == qualified


def test_sources_that_no_reader_saw_together_get_no_verdict():
    data = rated(lambda *_: 4, readers=2)
    apart = data.ratings[(data.ratings["reader"] == "R0") == (data.ratings["source"] == "model")]
    found = finding(replace(data, ratings=apart), "model")
    assert found.lead.endswith("non-inferiority to manual could not be tested.")
    assert "no reader rated both" in found.text


def test_a_source_with_nothing_but_failures_still_has_a_report():
    data = rated(lambda _, __, source: None if source == "model" else 4, ["eye", "liver"])
    assert "none of its segmentations has a grade" in finding(data, "model").lead
    assert pdf_bytes(compose(analyse(data)))


def test_agreement_is_given_by_structure_and_for_these_readers():
    results = analyse(rich_study())
    [line] = [text for text in opening(results) if text.startswith("Agreement")]
    assert line.startswith("Agreement, for these readers: by structure")
    assert all(f"({name})" in line for name in ("oedema", "tumour"))


def test_no_metric_is_called_best_unless_it_beats_its_rivals():
    data = study(cases=120, patients=120)
    clear = data.metrics[["item", "hd95_mm", "specificity"]]
    twins = clear.assign(assd_mm=clear["hd95_mm"] / 3)
    best, tied = (" ".join(opening(analyse(replace(data, metrics=m)))) for m in (clear, twins))
    assert "HD95 followed the mean rating more closely than the other metric" in best
    assert "more closely" not in tied
    assert "HD95 and Average symmetric surface distance could not be told apart" in tied


def test_a_comparison_names_a_preference_only_if_there_is_one():
    data = side_by_side({"a": 0, "b": 2, "c": 0})
    assert finding(data, "b").lead == "b: preferred to a and c."
    assert finding(data, "a").lead == "a: less liked than b; not told apart from c."


def test_forty_structures_by_six_sources_fit_page_one_of_six():
    generator = np.random.default_rng(0)
    sources = [f"DeepContour_HeadNeck_v{n}_ensemble_of_all_folds" for n in range(6)]
    structures = [f"Submandibular_gland_{n}_planning_risk_volume" for n in range(40)]
    data = rated(lambda *_: int(generator.integers(1, 5)), structures, sources, cases=8, readers=3)
    items = data.ratings["item"].unique()
    metrics = pd.DataFrame({"item": items, **metrics_for(generator, generator.random(len(items)))})

    pages = pdf_pages(
        pdf_bytes(compose(analyse(replace(data, metrics=metrics, descriptions=DESCRIPTIONS))))
    )

    assert len(pages) <= 6
    assert all(words in pages[0] for words in (*sources, "Figure 1.", "Agreement, for these"))


def test_long_names_stay_distinct_when_they_are_shortened():
    names = [f"DeepContour_HeadNeck_v{n}_ensemble_of_all_folds" for n in (1, 2, 12)]
    short = shortened_apart([*names, "manual"], 160)
    assert [label[:12] for label in short] == [
        "DeepCont…v1_",
        "DeepCont…v2_",
        "DeepCont…v12",
        "manual",
    ]


def test_caveats_and_the_reading_of_a_table_are_in_the_main_pdf():
    record = TableRecord("ratings", ("It is wide.",), (ColumnRecord("B", "Grade", "Not used"),))
    data = rated(lambda *_: 4, caveats=("It was reopened.",), tables=(record,))
    first, *rest = pdf_pages(pdf_bytes(compose(analyse(data))))
    assert "It was reopened." in first
    assert all(text in " ".join(rest) for text in ("It was reopened.", "It is wide.", "Not used"))


def test_pairs_of_readers_have_no_p_values():
    [pairs] = [one for one in compose(analyse(study())).tables if one.name == "Pairs"]
    assert list(pairs.columns) == ["Readers", "Items", "Same grade", "AC2", "Kappa", "Tau"]


def test_a_table_without_a_result_becomes_its_reason():
    rows = [{"Cases": count(3), "ICC": cell(undefined("no patient has two cases"))}]
    assert table("Dependence", "", rows) == ["Dependence. Undefined: no patient has two cases."]


def test_a_document_needs_no_study():
    report = Report("Models", [Section("a", "Dice", [Finding("Good.", "<b>"), "Plain."])])
    assert "<b>Good.</b> &lt;b&gt;" in page(report)
    assert pdf_pages(pdf_bytes(report))[0].startswith("Models Good. <b> Plain.")
