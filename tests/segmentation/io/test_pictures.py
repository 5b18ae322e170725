"""2D pictures, written by Pillow, nibabel, pydicom and highdicom."""

import struct
import zlib

import highdicom as hd
import nibabel as nib
import numpy as np
import pytest
from PIL import Image
from pydicom import Dataset, uid

import segpanel
from segmentation.errors import SegmentationError
from segmentation.io.read import list_labels, read_image, read_image_with_notes, read_mask


def bar(shift=0):
    """Row by row: 30 rows of 50 pixels, with a bar that is 20 wide and 6 high."""
    pixels = np.zeros((30, 50), bool)
    pixels[4:10, 8 + shift : 28 + shift] = True
    return pixels


def saved(path, pixels, **options):
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def rows_of(volume):
    return volume.array[:, :, 0].T


def in_palette(numbers, colours):
    picture = Image.fromarray(numbers.astype(np.uint8)).convert("P")
    picture.putpalette([part for colour in colours for part in colour])
    return picture


def painted(inside, outside):
    return np.where(bar()[..., None], inside, outside).astype(np.uint8)


BLACK, WHITE, RED = (0, 0, 0), (255, 255, 255), (255, 0, 0)
MASKS = {
    "bits.png": lambda: bar(),
    "ones.png": lambda: bar().astype(np.uint8),
    "grey.bmp": lambda: bar() * np.uint8(255),
    "grey.gif": lambda: bar() * np.uint8(255),
    "grey.jpg": lambda: bar() * np.uint8(255),
    "white.jpg": lambda: painted(WHITE, BLACK),
    "deep.tif": lambda: bar() * np.uint16(1000),
    "black on white.png": lambda: ~bar(),
    "palette.png": lambda: in_palette(bar(), [BLACK, RED]),
    "nearly black.gif": lambda: in_palette(bar(), [(4, 2, 4), (252, 254, 252)]),
    "white first.png": lambda: in_palette(~bar(), [WHITE, BLACK]),
    "palette on white.png": lambda: in_palette(~bar(), [BLACK, WHITE]),
    "red first.png": lambda: in_palette(~bar(), [RED, BLACK]),
    "red first on white.png": lambda: in_palette(~bar(), [RED, WHITE]),
    "red.png": lambda: painted(RED, BLACK),
    "red on white.png": lambda: painted(RED, WHITE),
    "opaque.png": lambda: painted((*WHITE, 255), (*BLACK, 255)),
    "overlay.png": lambda: painted((*RED, 90), (*WHITE, 0)),
    "black on nothing.png": lambda: painted((*BLACK, 255), (*BLACK, 0)),
}


@pytest.mark.parametrize("name", MASKS)
def test_a_mask_is_the_same_however_it_was_painted(tmp_path, name):
    assert np.array_equal(rows_of(read_mask(saved(tmp_path / name, MASKS[name]()))), bar())


def test_colours_and_a_palettes_numbers_are_labels(tmp_path):
    numbers = bar() + 2 * bar(21)
    picture = in_palette(numbers, [BLACK, RED, (0, 128, 0)])
    palette, rgb = (
        saved(tmp_path / "p.png", picture),
        saved(tmp_path / "c.png", picture.convert("RGB")),
    )
    assert (list_labels(palette), list_labels(rgb)) == (["1", "2"], ["#008000", "#ff0000"])
    assert np.array_equal(rows_of(read_mask(palette, label="2")), bar(21))
    assert np.array_equal(rows_of(read_mask(rgb, label="#FF0000")), bar())


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_colour_and_16_bits_are_kept(tmp_path, name):
    rng = np.random.default_rng(0)
    deep, colour = (
        rng.integers(0, 2**16, (9, 7), np.uint16),
        rng.integers(0, 256, (9, 7, 3), np.uint8),
    )
    assert np.array_equal(rows_of(read_image(saved(tmp_path / name, deep))), deep)
    image = read_image(saved(tmp_path / name, colour, dpi=(300, 300)))
    assert np.array_equal(image.rgb.transpose(1, 0, 2), colour) and image.scan.in_pixels
    assert np.allclose(rows_of(image), Image.fromarray(colour).convert("L"), atol=1)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.jpg"])
def test_a_picture_is_turned_upright(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    path = saved(tmp_path / name, np.rot90(bar() * np.uint8(255)), exif=exif)
    assert np.array_equal(rows_of(read_image(path)) > 128, bar())
    assert np.array_equal(rows_of(read_mask(path)), bar())


def png_header(path, width, height):
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0), b"IDAT")
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def frames(path):
    others = [Image.fromarray(bar(5) * np.uint8(255))]
    saved(path, bar() * np.uint8(255), save_all=True, append_images=others)


NOISE = np.random.default_rng(0).integers(0, 256, (30, 50, 3), np.uint8)


@pytest.mark.parametrize(
    ("name", "write", "reason"),
    [
        ("a.png", lambda path: png_header(path, 8000, 7000), "8,000 x 7,000 pixels. The limit"),
        ("a.png", lambda path: png_header(path, 90_000, 70_000), "whole slide"),
        ("a.png", lambda path: png_header(path, 80, 70), "truncated"),
        ("a.png", lambda path: path.write_text("text"), "is not a PNG"),
        ("a.svs", lambda path: path.write_text("text"), "whole slide"),
        ("a.mp4", lambda path: path.write_text("text"), "video"),
        ("a.gif", frames, "video"),
        ("a.tif", frames, "several pages"),
        ("a.png", lambda path: saved(path, NOISE), "photograph"),
        ("a.jpg", lambda path: saved(path, bar().astype(np.uint8)), "Save it as PNG"),
    ],
)
def test_what_is_no_mask_of_one_picture_is_refused(tmp_path, name, write, reason):
    write(tmp_path / name)
    with pytest.raises(SegmentationError, match=reason):
        read_mask(tmp_path / name)


def test_a_picture_meets_only_pictures_of_its_size(tmp_path):
    whole, half = saved(tmp_path / "a.png", bar()), saved(tmp_path / "b.png", bar()[:15])
    nib.save(nib.Nifti1Image(np.ones((50, 30, 4), np.uint8), np.eye(4)), tmp_path / "c.nii")
    with pytest.raises(SegmentationError, match="50 x 15 pixels, and the other 50 x 30"):
        segpanel.metrics(whole, half)
    with pytest.raises(SegmentationError, match="2D picture, and the other a 3D volume"):
        segpanel.metrics(whole, tmp_path / "c.nii")


@pytest.mark.parametrize(
    ("depth", "sizes", "origin", "distance", "perimeter"),
    [
        ((), (1, 1, 1), 5, {"hd_px": 3}, "perimeter_px"),
        ((), (0.5, 2, 1), 5, {"hd_mm": 1.5}, "perimeter_mm"),
        ((1,), (1, 1, 1), 5, {"hd_px": 3}, "perimeter_px"),
        ((1,), (0.5, 0.5, 1), 0, {"hd_mm": 1.5}, "perimeter_mm"),
        ((1,), (1, 1, 999), 0, {"hd_px": 3}, "perimeter_px"),
        ((1,), (0.5, 0.5, 2.5), 5, {"hd_mm": 1.5}, "surface_area_mm2"),
        ((1,), (0.5, 0.5, 1), 5, {"hd_mm": 1.5}, "surface_area_mm2"),
    ],
)
def test_a_flat_nifti_is_2d_unless_it_is_a_slice_of_a_scan(
    tmp_path, depth, sizes, origin, distance, perimeter
):
    affine = nib.affines.from_matvec(np.diag(sizes), [origin] * 3)
    for name, shift in (("a.nii", 0), ("b.nii", 3)):
        array = bar(shift).T.reshape(50, 30, *depth).astype(np.uint8)
        nib.save(nib.Nifti1Image(array, affine), tmp_path / name)
    row = segpanel.metrics(tmp_path / "a.nii", tmp_path / "b.nii", names="all").iloc[0]
    assert row[list(distance)].to_dict() == distance and perimeter in row
    assert ("one slice" in row["notes"]) == bool(depth)


def test_a_pixel_size_turns_pixels_into_millimetres(tmp_path):
    paths = saved(tmp_path / "a.png", bar()), saved(tmp_path / "b.png", bar(3))
    for masks, spacing in ((paths, (0.5, 2)), ((bar(), bar(3)), (2, 0.5))):
        plain, sized = (segpanel.metrics(*masks, spacing=size).iloc[0] for size in (None, spacing))
        assert (plain["hd_px"], plain["reference_area_px"], "hd_mm" in plain) == (3, 120, False)
        assert (sized["hd_mm"], sized["reference_area_mm2"]) == (1.5, 120)


def dicom(
    path, pixels, kind=uid.DigitalXRayImageStorageForPresentation, shown="MONOCHROME2", **more
):
    dataset = Dataset()
    dataset.SOPClassUID, dataset.Modality, dataset.PatientID = kind, "DX", "p1"
    dataset.StudyInstanceUID, dataset.SeriesInstanceUID = "1.2.3", "1.2.3.4"
    for keyword in ("PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"):
        setattr(dataset, keyword, None)
    dataset.StudyID = dataset.StudyDate = dataset.StudyTime = None
    dataset.PatientOrientation = ["L", "F"]
    dataset.set_pixel_data(pixels, shown, 8 * pixels.itemsize)
    dataset.update(more)
    dataset.save_as(path, enforce_file_format=True)
    return dataset


def region(across_cm, down_cm):
    item = Dataset()
    item.RegionSpatialFormat, item.PhysicalUnitsXDirection, item.PhysicalUnitsYDirection = 1, 3, 3
    item.PhysicalDeltaX, item.PhysicalDeltaY = across_cm, down_cm
    return item


@pytest.mark.parametrize(
    ("header", "pixel_mm", "note"),
    [
        ({"PixelSpacing": [0.2, 0.1], "ImagerPixelSpacing": [0.3, 0.3]}, (0.1, 0.2), ""),
        ({"ImagerPixelSpacing": [0.3, 0.3]}, (0.3, 0.3), "at the detector"),
        (
            {"ImagerPixelSpacing": [0.3, 0.3], "EstimatedRadiographicMagnificationFactor": 1.5},
            (0.2, 0.2),
            "",
        ),
        ({"SequenceOfUltrasoundRegions": [region(0.02, 0.03)]}, (0.2, 0.3), ""),
        ({"SequenceOfUltrasoundRegions": [region(0.02, 0.02), region(0.05, 0.05)]}, None, "scales"),
        ({}, None, ""),
    ],
)
def test_a_dicom_picture_has_its_true_pixel_size(tmp_path, header, pixel_mm, note):
    dicom(tmp_path / "a.dcm", bar() * np.uint16(900), **header)
    image, notes = read_image_with_notes(tmp_path / "a.dcm", None)
    assert np.array_equal(rows_of(image), bar() * 900)
    assert image.scan.in_pixels == (pixel_mm is None)
    assert image.grid.spacing_mm[:2] == pytest.approx(pixel_mm or (1, 1))
    assert note in "".join(notes) and len(notes) == bool(note)


def test_a_dicom_picture_is_shown_as_meant_and_a_cine_is_refused(tmp_path):
    path = tmp_path / "a.dcm"
    dicom(path, ~bar() * np.uint16(900), shown="MONOCHROME1")
    assert np.array_equal(rows_of(read_image(path)), bar() * 900)
    dicom(path, NOISE, uid.UltrasoundImageStorage, "RGB")
    assert np.array_equal(read_image(path).rgb.transpose(1, 0, 2), NOISE)
    dicom(path, np.stack([NOISE] * 3), uid.UltrasoundMultiFrameImageStorage, "RGB")
    with pytest.raises(SegmentationError, match="video"):
        read_image(path)


def test_a_seg_lies_on_its_radiograph(tmp_path):
    source = dicom(tmp_path / "xray.dcm", bar() * np.uint16(900), ImagerPixelSpacing=[0.5, 0.5])
    tissue = hd.sr.CodedConcept("85756007", "SCT", "Tissue")
    segments = [hd.seg.SegmentDescription(n, f"s{n}", tissue, tissue, "MANUAL") for n in (1, 2)]
    pixels = np.stack([bar(10), bar(3)], axis=-1)[None]
    about = ("1.2.5", 1, "1.2.5.1", 1, "maker", "model", "1", "1")
    hd.seg.Segmentation([source], pixels, "BINARY", segments, *about).save_as(tmp_path / "seg.dcm")
    row = segpanel.metrics(
        saved(tmp_path / "a.png", bar()),
        tmp_path / "seg.dcm",
        label="s2",
        image=tmp_path / "xray.dcm",
    ).iloc[0]
    assert (row["dice"], row["hd_mm"]) == (0.85, 1.5)
    dicom(tmp_path / "other.dcm", bar() * np.uint16(900), PatientID="p2")
    with pytest.raises(SegmentationError, match="another patient"):
        read_mask(tmp_path / "seg.dcm", grid=read_image(tmp_path / "other.dcm").grid)


@pytest.mark.filterwarnings("ignore:Matched the pictures")
def test_folders_of_pictures_are_paired_and_a_plot_beside_volumes_is_not(tmp_path):
    for observer, shift in (("1", 0), ("2", 3)):
        (folder := tmp_path / observer).mkdir()
        for case in ("01", "02"):
            saved(folder / f"{case}_manual{observer}.gif", bar(shift))
    table = segpanel.metrics(tmp_path / "1", tmp_path / "2")
    assert table[["case", "dice"]].values.tolist() == [["01", 0.85], ["02", 0.85]]
    for observer in "12":
        volume = nib.Nifti1Image(np.ones((5, 5, 5), np.uint8), np.eye(4))
        nib.save(volume, tmp_path / observer / "p.nii")
    assert segpanel.metrics(tmp_path / "1", tmp_path / "2")["case"].tolist() == ["p"]
