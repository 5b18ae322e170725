import base64
import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from analysis.report import html
from segmentation.models.cases import CaseData
from segmentation.models.correlation import spearman
from segmentation.models.description import read_description
from segmentation.models.evaluation import (
    comparison,
    evaluations_from_json,
    evaluations_to_json,
    start_evaluations,
    validation_evaluations,
)
from segmentation.models.pictures import error_picture
from segmentation.models.prediction import Predictor
from segmentation.models.result import Prediction
from segmentation.volume import Volume
from studyapp.standalone.model_report import model_report
from tests.segmentation.models.blobs import blob, case_of


def test_the_table_counts_flags_against_the_acceptable_dice(model):
    [evaluation] = validation_evaluations("m", read_description(model))
    given = [(0.0, True), (0.7, False), (0.8, False), (0.9, False), (1.0, True)]
    evaluation.rows = [evaluation.rows[0] | {"dice": d, "flagged": f} for d, f in given]
    (row,) = comparison([evaluation])
    assert row["mean_dice"] == pytest.approx(0.68)
    assert (row["flag_sensitivity"], row["flag_specificity"]) == pytest.approx((1 / 2, 2 / 3))
    assert row["rho_pairwise_dice"] is None  # a constant


def test_spearman_leaves_out_only_undefined_pairs():
    rows = [{"a": a, "b": b} for a, b in [(1, 10), (2, 30), (3, 20), (4, 40), (None, 0)]]
    found = spearman(rows, "a", "b")
    assert (found.rho, found.n) == (pytest.approx(1 - 6 * 2 / (4 * 15)), 4)


def test_the_report_scores_unseen_patients_and_keeps_names_as_text(model):
    predictor = Predictor(model)
    evaluation = start_evaluations("<i>model</i>", predictor.description)["ball"]
    for case in (case_of(blob(0), "0"), case_of(blob(99), "<script>")):
        evaluation.add(case, *next(predictor.predict_case(case)))
    assert [row["case"] for row in evaluation.reported] == list(evaluation.pictures) == ["<script>"]
    [restored] = evaluations_from_json(evaluations_to_json([evaluation]))
    page = html.page(model_report([restored, replace(restored, name="unscored", rows=[])]))
    assert "<script>" not in page and "<i>" not in page and "&lt;script&gt;" in page
    assert "different cases" in page
    assert page.count("data:image/png") == 1


@pytest.mark.parametrize("sign", [1, -1])
def test_the_patients_right_front_is_at_the_pictures_top_left(sign):
    image = np.zeros((8, 8, 1), np.float32)
    image[6:, 6:] = 1  # with RAS axes, right and anterior
    volume = Volume(image[::sign], np.diag([sign, 1.0, 1, 1]))
    mask = Volume(volume.array > 0, volume.affine)
    found = Prediction("ball", mask, volume, volume, {})
    png = error_picture(CaseData({"CT": volume}, {"ball": mask}), found)
    picture = Image.open(io.BytesIO(base64.b64decode(png))).convert("L")
    assert [picture.getpixel(at) for at in ((30, 30), (210, 30), (30, 210))] == [255, 0, 0]
