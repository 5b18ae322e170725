"""What is on the canvas, pixel by pixel, against places worked out by hand."""

from itertools import permutations, product

import nibabel as nib
import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import ndimage

from segmentation.io.read import read_image
from segmentation.volume import Volume
from tests import factories as f
from tests.browser.reader import (
    coloured,
    extent,
    loaded,
    on_structure,
    pictures,
    rate,
    reader_with_cases,
    ready,
    start_reading,
)

pytestmark = pytest.mark.browser

# A body 20 mm wide, 24 deep and 36 high, in voxels of 1 by 1.5 by 3 mm. Its lesion is 3-8 mm from
# the patient's right, 13.5-19.5 mm from the front and 6-15 mm from the top.
FIELDS_MM = {"axial": (20, 24), "coronal": (20, 36), "sagittal": (24, 36)}
LESIONS_MM = {
    "axial": (3, 8, 13.5, 19.5),
    "coronal": (3, 8, 6, 15),
    "sagittal": (13.5, 19.5, 6, 15),
}
ORDERS = [
    list(zip(axes, signs, strict=True))
    for axes, signs in product(permutations(range(3)), product([1, -1], repeat=3))
]


def add_phantom(reader, order):
    ras = np.full((20, 16, 12), 100, np.int16)
    ras[:5, 12:, :4] = 0
    ras[12:17, 3:7, 7:10] = 300
    stored = nib.Nifti1Image(ras, np.diag([1, 1.5, 3, 1])).as_reoriented(np.array(order))
    image = Volume(np.asarray(stored.dataobj), stored.affine)
    add_case(reader, image, image.array == 300)


def add_case(reader, image, mask):
    case = f.make_case(reader.study, image=image)
    segmentation = f.make_segmentation(case, mask=Volume(mask, image.affine))
    f.make_reading(reader, f.make_stimulus(segmentation))


def check_phantom(picture, plane, note):
    left, right, top, bottom = extent(picture.sum(axis=2) > 0)
    scale = (right - left) / FIELDS_MM[plane][0]
    assert bottom - top == pytest.approx(FIELDS_MM[plane][1] * scale, abs=2), note
    lesion = np.array(LESIONS_MM[plane]) * scale + [left, left, top, top]
    # The outline is 2 pixels wide, half of it over the lesion.
    inset = np.array([1, -1, 1, -1])
    assert extent(coloured(picture, (255, 255, 255))) == pytest.approx(lesion + inset, abs=2), note
    assert extent(coloured(picture)) == pytest.approx(lesion - inset, abs=2), note


@pytest.mark.parametrize(
    "orders",
    [pytest.param(ORDERS[::9], id="6"), pytest.param(ORDERS, id="all 48", marks=pytest.mark.slow)],
)
def test_a_phantom_and_its_outline_are_in_place_in_each_axis_order_and_plane(open_page, orders):
    reader = reader_with_cases(0, planes=list(FIELDS_MM))
    for order in orders:
        add_phantom(reader, order)
    page = start_reading(open_page(reader.user, viewport={"width": 1000, "height": 600}), reader)
    page.keyboard.type("zt")
    for plane, edges in zip(FIELDS_MM, ["RLAP", "RLSI", "APSI"], strict=True):
        for place, letter in zip(["left", "right", "upper", "lower"], edges, strict=True):
            expect(page.locator(f"[data-plane={plane}] .edge.{place}")).to_have_text(letter)
    for number, order in enumerate(orders, 1):
        ready(page, f"Case {number} of {len(orders)}")
        loaded(page)
        for plane, picture in zip(FIELDS_MM, pictures(page), strict=True):
            check_phantom(picture, plane, (order, plane))
        rate(page, 3)


def test_the_outline_keeps_its_width_and_the_scale_bar_its_truth_at_any_zoom(open_page):
    reader = reader_with_cases(0)
    add_phantom(reader, ORDERS[0])
    page = start_reading(open_page(reader.user), reader)
    for keys in ["-", "++++"]:
        page.keyboard.type(keys)
        outline = coloured(pictures(page)[0])
        left, right, top, bottom = extent(outline)
        assert outline[(top + bottom) // 2].sum() == 2 + 2
        bar = page.locator(".scale")
        pixels_per_mm = bar.bounding_box()["width"] / float(bar.inner_text().split()[0])
        assert right - left - 2 == pytest.approx(5 * pixels_per_mm, abs=1.5)


def test_an_outline_follows_holes_islands_and_the_edge_of_the_image(open_page):
    mask = np.random.default_rng(1).random((9, 9, 1)) < 0.5
    reader = reader_with_cases(0)
    add_case(reader, Volume(np.zeros((9, 9, 1), np.uint8), np.diag([-1.0, -1, 1, 1])), mask)
    page = start_reading(open_page(reader.user), reader)
    page.keyboard.type("-f")
    (picture,) = pictures(page)
    left, right, top, bottom = extent(coloured(picture)) + np.array([1, -1, 1, -1])
    # Even places are the voxels' edges, and odd ones their middles.
    rows, columns = np.linspace(top, bottom, 19).round(), np.linspace(left, right, 19).round()
    places = np.ix_(rows.astype(int), columns.astype(int))
    lines = ndimage.binary_dilation(coloured(picture))[places]
    padded = np.pad(mask[:, :, 0].T, 1)
    assert (lines[1::2, ::2] == (padded[1:-1, 1:] != padded[1:-1, :-1])).all()
    assert (lines[::2, 1::2] == (padded[1:, 1:-1] != padded[:-1, 1:-1])).all()
    assert ((picture[places][1::2, 1::2, 0] > 0) == padded[1:-1, 1:-1]).all()


def test_a_smooth_outline_takes_no_voxel_in_and_leaves_none_out(open_page):
    random = np.random.default_rng(2)
    specks = random.random((24, 24, 1)) < 0.5
    blobs = ndimage.gaussian_filter(random.normal(size=(24, 24, 1)), 1.5) > 0
    reader = reader_with_cases(0, smooth_outlines=True)
    for mask in (specks, blobs):
        add_case(reader, Volume(np.zeros(mask.shape, np.uint8), np.diag([-1.0, -1, 1, 1])), mask)
    page = start_reading(open_page(reader.user, viewport={"width": 1400, "height": 1100}), reader)
    page.keyboard.press("f")
    for number, mask in enumerate((specks, blobs), 1):
        ready(page, f"Case {number}")
        (picture,) = pictures(page)
        height, width, _ = picture.shape
        centres = (np.arange(24) - 11.5) * height / 24
        places = np.ix_((height / 2 + centres).astype(int), (width / 2 + centres).astype(int))
        assert ((picture[places][..., 0] > 0) == mask[:, :, 0].T).all()
        rate(page, 3)


def test_a_smooth_outline_of_a_disc_has_the_circles_radius_and_length(open_page):
    x, y, _ = np.ogrid[:30, :30, :1]
    disc = np.hypot(x - 14.5, y - 14.5) < 11.3
    reader = reader_with_cases(0, smooth_outlines=True)
    add_case(reader, Volume(np.zeros(disc.shape, np.uint8), np.diag([-1.0, -1, 1, 1])), disc)
    (picture,) = pictures(start_reading(open_page(reader.user), reader))
    height, width, _ = picture.shape
    rows, columns = np.nonzero(picture[..., 0] > 128)
    radii = np.hypot(rows + 0.5 - height / 2, columns + 0.5 - width / 2) * 30 / height
    radius = np.sqrt(disc.sum() / np.pi)
    assert radii.mean() == pytest.approx(radius, abs=0.05)
    # The line is 2 pixels wide. Along the voxels' edges it would be a quarter longer.
    length = picture[..., 0].sum() / 255 / 2 * 30 / height
    assert length == pytest.approx(2 * np.pi * radius, rel=0.03)


def test_each_structure_of_a_set_comes_centred_and_zoomed_in_every_plane(open_page):
    reader = reader_with_cases(0, planes=list(FIELDS_MM), structure_sets=True)
    affine = np.diag([4.0, 4, 8, 1])
    case = f.make_case(reader.study, image=Volume(np.zeros((100, 100, 50), np.int16), affine))
    # Cubes of 40 mm, in far corners of a 400 mm image.
    for index, (x, y, z) in enumerate([(5, 80, 3), (70, 10, 40)]):
        mask = np.zeros((100, 100, 50), bool)
        mask[x : x + 10, y : y + 10, z : z + 5] = True
        cube = f.make_segmentation(case, structure=f"cube {index}", mask=Volume(mask, affine))
        f.make_reading(reader, f.make_stimulus(cube), index_on_screen=index)
    reader.study.structures.update(colour="#ffb000")
    page = start_reading(open_page(reader.user), reader)
    for name in ["cube 0", "cube 1"]:
        on_structure(page, name)
        for picture in pictures(page):
            height, width, _ = picture.shape
            left, right, top, bottom = extent(coloured(picture))
            assert (left + right, top + bottom) == pytest.approx((width, height), abs=3)
            assert 0.25 < (right - left) / min(width, height) < 0.8
        page.keyboard.press("Home")
        axial = pictures(page)[0]
        left, right, _, _ = extent(coloured(axial))
        assert (right - left - 2) / min(axial.shape[:2]) == pytest.approx(0.1, abs=0.005)
        page.keyboard.press(".")


def test_a_narrow_window_tells_neighbouring_hounsfield_units_apart(open_page):
    units = np.array([-1000, 0, 39, 40, 41, 80, 30000], np.int16).reshape(7, 1, 1)
    reader = reader_with_cases(0, window="brain")
    add_case(reader, Volume(units, np.diag([-1.0, -1, 1, 1])), np.zeros(units.shape, bool))
    page = start_reading(open_page(reader.user), reader)
    page.keyboard.press("z")
    (picture,) = pictures(page)
    height, width, _ = picture.shape
    greys = picture[height // 2, ((np.arange(7) + 0.5) * width / 7).astype(int), 0]
    assert greys.tolist() == [0, 0, 124, 128, 131, 255, 255]
    expect(page.locator(".window")).to_have_text("W 80 L 40")
    expect(page.locator(".remark")).to_contain_text("This segmentation is empty")


def test_the_r_burnt_into_a_real_head_is_on_the_left_of_the_screen(open_page, real_data):
    reader = reader_with_cases(0)
    paths = sorted((real_data / "formats/nifti_orientations").glob("*.nii.gz"))
    for path in paths:
        image = read_image(path)
        add_case(reader, image, np.zeros(image.array.shape, bool))
    page = start_reading(open_page(reader.user), reader)
    page.keyboard.press("z")
    assert len(paths) == 8
    for number, path in enumerate(paths, 1):
        ready(page, f"Case {number} of 8")
        letters = coloured(pictures(page)[0], (255, 255, 255))
        # Of the two letters only the R encloses anything, and that in its upper half.
        _, right, _, bottom = extent(ndimage.binary_fill_holes(letters) & ~letters)
        assert right < letters.shape[1] / 2, path.name
        assert bottom < np.mean(extent(letters)[2:]) + 10, path.name
        rate(page, 3)
