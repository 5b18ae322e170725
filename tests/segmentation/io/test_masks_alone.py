from itertools import product

import pytest

from segmentation.errors import SegmentationError
from segmentation.io.layouts.propose import propose
from tests.segmentation.io.samples import cube, save


def proposed(folder, pattern, cases, sources, structures):
    expected = {}
    for case, source, structure in product(cases, sources, structures):
        file = pattern.format(case=case, source=source, structure=structure) + ".nii.gz"
        save(folder / file, cube())
        expected[file] = (case, source, structure)
    rows = propose(folder, masks_alone=True).rows
    assert len(rows) == len(expected)
    return [(expected[row["file"]], (row["case"], row["source"], row["structure"])) for row in rows]


@pytest.mark.parametrize(
    ("pattern", "cases", "sources", "structures"),
    [
        (
            "{source}/{case}/segmentations/{structure}",
            ["0522c0014", "TCGA-CV-5977"],
            ["oncologist", "radiographer"],
            ["Brain", "Lens-Lt", "Lens-Rt"],
        ),
        ("{case}/{source}/{structure}", ["p1", "p2"], ["alice", "bob"], ["liver", "spleen"]),
        ("{case}/{source}/{structure}", ["p1"], ["gt", "model_1", "model_2"], ["PTV54", "PTV70"]),
        ("{source}/{case}", ["case_001", "case_002"], ["labelsTs", "nnunet_3d"], [""]),
        ("{source}/{case}", ["a1", "a2", "a3"], ["run1", "run2"], [""]),
        ("{case}_{source}", ["HN-01", "HN-02"], ["gt", "rater_1", "rater_2"], [""]),
        ("{source}/{case}_{structure}", ["s01", "s02"], ["manual", "vendorA"], ["liver", "rib_3"]),
        ("{source}/{case}/{structure}", ["ann", "ben"], ["manual", "acme"], ["liver", "spleen"]),
        ("{case}/{source}", ["ann", "ben"], ["gt", "model"], [""]),
    ],
)
def test_paths_tell_cases_sources_and_structures(tmp_path, pattern, cases, sources, structures):
    pairs = proposed(tmp_path, pattern, cases, sources, structures)
    assert all(meant[0] == found[0] for meant, found in pairs)
    for part, names in ((1, sources), (2, structures)):
        assert len({(meant[part], found[part]) for meant, found in pairs}) == len(names)
        assert len({found[part] for _, found in pairs}) == len(names)


def test_folders_of_sources_alone_are_one_case(tmp_path):
    pairs = proposed(
        tmp_path / "p", "{source}/{structure}", ["p"], ["gt", "model"], ["lung", "gut"]
    )
    assert {found[:2] for _, found in pairs} == {("p", "reference"), ("p", "model")}


def test_names_that_may_be_cases_or_sources_are_refused(tmp_path):
    with pytest.raises(SegmentationError, match="ann and ben may be cases or sources"):
        proposed(tmp_path, "{case}/{source}/{structure}", ["ann", "ben"], ["cy", "di"], ["liver"])


def test_an_import_still_needs_images(tmp_path):
    save(tmp_path / "gt/p1.nii.gz", cube())
    with pytest.raises(SegmentationError, match="no image was found"):
        propose(tmp_path)
