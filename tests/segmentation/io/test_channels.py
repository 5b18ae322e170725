import numpy as np
import pytest
import SimpleITK as sitk

from segmentation.errors import SegmentationError
from segmentation.io.cases import label_problems, load_case
from segmentation.io.manifest_rows import build_manifest
from segmentation.io.read import channel_count, list_labels, read_mask
from tests.segmentation.io.samples import cube, head, save

LABELS = cube() + np.roll(cube(2), 15, 0)[:, ::-1]
ONE_HOT = np.eye(3, dtype=np.uint8)[LABELS]


def written(path, array, *, vector):
    if vector:
        image = sitk.GetImageFromArray(array.transpose(2, 1, 0, 3), isVector=True)
    else:
        image = sitk.GetImageFromArray(array.T, isVector=False)
    sitk.WriteImage(image, path, True)
    return path


@pytest.mark.parametrize("vector", [False, True])
@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd", "a.mha"])
def test_a_one_hot_mask_gives_each_channel_and_is_a_label_map(tmp_path, name, vector):
    path = written(tmp_path / name, ONE_HOT, vector=vector)
    assert channel_count(path) == 3
    assert list_labels(path) == ["1", "2"]
    assert np.array_equal(read_mask(path, channel=2).array, LABELS == 2)
    assert np.array_equal(read_mask(path, label="2").array, LABELS == 2)
    assert np.array_equal(read_mask(path).array, LABELS != 0)
    with pytest.raises(SegmentationError, match="channels are 0 to 2"):
        read_mask(path, channel=3)


@pytest.mark.parametrize(
    "array",
    [ONE_HOT[..., 1:], ONE_HOT[..., ::-1], ONE_HOT * np.float32(0.7) + 0.1],
    ids=["no background", "background last", "softmax"],
)
def test_any_other_4d_mask_needs_its_channel(tmp_path, array):
    path = save(tmp_path / "a.nii", array)
    with pytest.raises(SegmentationError, match="Choose one as the channel"):
        read_mask(path)
    assert read_mask(path, channel=1, threshold=0.5).array.sum() == 1000


def test_channels_that_come_first_are_not_taken_for_slices(tmp_path):
    with pytest.raises(SegmentationError, match="channels first"):
        read_mask(save(tmp_path / "a.nii", np.moveaxis(ONE_HOT, 3, 0)), channel=1)


def test_a_manifest_chooses_a_masks_channel(tmp_path):
    save(tmp_path / "ct.nii", head())
    save(tmp_path / "m.nii", ONE_HOT[..., 1:])
    mask = {"case": "a", "source": "model", "file": "m.nii", "label": "1"}
    rows = [
        {"case": "a", "sequence": "CT", "file": "ct.nii"},
        mask | {"structure": "liver", "channel": "0"},
        mask | {"structure": "spleen", "channel": "1"},
    ]
    manifest = build_manifest(enumerate(rows, 2), tmp_path, name="manifest.csv")
    case = load_case(manifest.cases[0])
    assert not (manifest.problems or case.problems or label_problems(manifest.cases))
    assert np.array_equal(case.masks["model", "liver"].array, LABELS == 1)
    assert np.array_equal(case.masks["model", "spleen"].array, LABELS == 2)
