"""Known strokes, against voxels that are worked out in world coordinates."""

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.spatial.transform import Rotation

from studyapp.models import Correction
from studyapp.queries.reading.corrections import mask_of
from tests.browser.editor import (
    AXES,
    SPACING_MM,
    Ruler,
    add_phantom,
    block,
    correcting_reader,
    editing,
    finish,
    save,
    set_brush,
    start_correcting,
)
from tests.browser.reader import rate, saved, start_reading
from tests.browser.test_geometry import ORDERS

pytestmark = pytest.mark.browser

TILT = np.eye(4)
TILT[:3] = np.c_[Rotation.from_euler("xz", [14, -9], degrees=True).as_matrix(), [-80, 31.5, 7]]
# In each plane's millimetres. No voxel's centre is within 0.1 mm of the edge of a 5 mm brush.
STROKES = {
    "axial": ((22.3, 21.1), (27.1, 23.6)),
    "coronal": ((15.2, 20.8), (12.8, 23.1)),
    "sagittal": ((19.8, 25.1), (23.8, 31)),
}


def stored_mm(mask, turn):
    """Its voxels' centres in the world, turned back to the phantom's own frame."""
    voxels = np.argwhere(mask.array)
    world = np.linalg.inv(turn) @ mask.affine @ np.c_[voxels, np.ones(len(voxels))].T
    return sorted(world[:3].T.round(3).tolist())


@pytest.mark.parametrize(
    ("orders", "pixel_ratio"),
    [
        pytest.param(ORDERS[::9], 1, id="6"),
        pytest.param(ORDERS[5::23], 1.5, id="dense screen"),
        pytest.param(ORDERS, 1, id="all 48", marks=pytest.mark.slow),
    ],
)
def test_strokes_give_the_expected_voxels_in_each_plane_axis_order_and_zoom(
    open_page, orders, pixel_ratio
):
    reader = correcting_reader(planes=list(AXES))
    turns = [TILT if at % 2 else np.eye(4) for at in range(len(orders))]
    for order, turn in zip(orders, turns, strict=True):
        add_phantom(reader, order, turn=turn)
    page = start_reading(open_page(reader.user, device_scale_factor=pixel_ratio), reader)
    page.keyboard.type("ze")
    wanted = []
    for at in range(len(orders)):
        rate(page, 1, f"Case {at + 1} of")
        editing(page)
        set_brush(page, 5)
        page.keyboard.type(["", "+++", "-"][at % 3])
        if at % 2:
            page.keyboard.press("Shift+ArrowLeft")
        expected = block()
        for (plane, stroke), tool in zip(STROKES.items(), "132", strict=True):
            page.keyboard.press(tool)
            ruler = Ruler(page, plane)
            distances = ruler.distances(*stroke)
            assert np.abs(distances - 2.5).min() > 0.1
            ruler.drag(*stroke)
            expected[distances < 2.5] = tool != "3"
            page.keyboard.press("v")
        wanted.append(sorted((np.argwhere(expected) * SPACING_MM).tolist()))
        save(page)
    expect(page.locator("#interval h2")).to_have_text("You have finished")
    saved(page)
    stored = zip(Correction.objects.all(), turns, strict=True)
    assert [stored_mm(mask_of(correction), turn) for correction, turn in stored] == wanted


@pytest.fixture
def edit(open_page):
    def edit(mask=None, plane="axial", **options):
        reader = correcting_reader(planes=[plane])
        add_phantom(reader, ORDERS[20], mask)
        page = start_correcting(open_page(reader.user, **options), reader)
        return page, Ruler(page, plane)

    return edit


def test_begun_outside_the_brush_pushes_the_outline_in(edit):
    page, ruler = edit()
    set_brush(page, 5)
    stroke = STROKES["axial"][::-1]
    ruler.drag(*stroke)
    expected = block() & (ruler.distances(*stroke) > 2.5)
    ruler.drag((35, 40))
    expect(page.locator("#editor-hint")).to_contain_text("use Paint")
    assert (finish(page) == expected).all()


def test_a_brush_thinner_than_a_voxel_takes_the_voxels_that_it_crosses(edit):
    page, ruler = edit(plane="coronal")
    set_brush(page, 0.5)
    page.keyboard.press("2")
    ruler.drag((3.2, 8.7), (6.2, 8.7))
    expected = block()
    expected[3:7, ruler.slice, 4] = True
    assert (finish(page) == expected).all()


def test_the_range_brush_adds_only_what_is_in_range_and_with_alt_removes_only_what_is_not(edit):
    shifted = np.roll(block(), 4, axis=0)
    page, ruler = edit(shifted)
    page.keyboard.press("5")
    page.get_by_label("Lowest intensity").fill("250")
    page.get_by_label("Highest intensity").fill("300")
    set_brush(page, 40)
    expected = shifted.copy()
    expected[..., ruler.slice] |= block()[..., ruler.slice]
    ruler.drag((20, 22))
    page.keyboard.press("ArrowUp")
    expected[..., ruler.slice] &= block()[..., ruler.slice]
    page.keyboard.down("Alt")
    ruler.drag((20, 22))
    page.keyboard.up("Alt")
    page.get_by_role("button", name="From outline").click()
    expect(page.get_by_label("Lowest intensity")).to_have_value("300")
    assert (finish(page) == expected).all()


@pytest.mark.parametrize(
    ("line", "changed", "inside"),
    [
        pytest.param(
            [(25.5, 18.75), (30.5, 18.75), (30.5, 24.75), (25.5, 24.75)],
            np.s_[26:31, 13:17],
            True,
            id="bulge",
        ),
        pytest.param(
            [(22, 18.75), (30.5, 18.75), (30.5, 24.75), (22, 24.75)],
            np.s_[26:31, 13:17],
            True,
            id="overshoot",
        ),
        pytest.param(
            [(13.5, 24.75), (17.5, 24.75), (17.5, 18.75), (13.5, 18.75)],
            np.s_[14:18, 13:17],
            False,
            id="dent",
        ),
        pytest.param(
            [(22.5, 8), (22.5, 20), (22.5, 36)], np.s_[23:26, 11:19], False, id="cut across"
        ),
        pytest.param(
            [(2.5, 3.75), (6.5, 3.75), (6.5, 8.25), (2.5, 8.25), (2.5, 4.5)],
            np.s_[3:7, 3:6],
            True,
            id="island",
        ),
        pytest.param(
            [(17.5, 18.75), (21.5, 18.75), (21.5, 23.25), (17.5, 23.25), (17.5, 19)],
            np.s_[18:22, 13:16],
            False,
            id="hole",
        ),
    ],
)
def test_a_freehand_line_replaces_a_stretch_or_closes_on_itself(edit, line, changed, inside):
    page, ruler = edit()
    page.keyboard.press("4")
    expected = block()
    for places in (line, line[::-1]):
        ruler.drag(*places)
        expected[(*changed, ruler.slice)] = inside
        page.keyboard.press("ArrowUp")
    ruler.drag((2, 40), (9, 40))
    expect(page.locator("#editor-hint")).to_contain_text("Begin and end the line on the outline")
    assert (finish(page) == expected).all()


@pytest.mark.parametrize("plane", AXES)
def test_slices_are_cleared_copied_and_interpolated_in_each_plane(edit, plane):
    page, ruler = edit(plane=plane)
    first = ruler.slice
    for key in ["Control+c", "Delete", *["ArrowUp"] * 9, "Control+v"]:
        page.keyboard.press(key)
    expected = block()
    slices = np.moveaxis(expected, AXES[plane][2], 0)
    slices[min(first, ruler.slice) : max(first, ruler.slice) + 1] = slices[first].copy()
    page.keyboard.press("7")
    page.keyboard.press("Delete")
    slices[ruler.slice] = False
    assert (finish(page) == expected).all()


def test_interpolation_follows_an_outline_that_moves_and_grows(edit):
    page, ruler = edit()
    first = ruler.slice
    page.keyboard.press("2")
    for mm, place, steps in [(6, (8, 12), 4), (18, (28, 30), 0)]:
        set_brush(page, mm)
        page.keyboard.press("Delete")
        ruler.drag(place)
        for _ in range(steps):
            page.keyboard.press("ArrowUp")
    page.get_by_role("button", name=f"Between {first + 1} and {first + 5}").click()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    distances = ruler.distances((18, 21), (18, 21))[..., first + 2]
    halfway = finish(page)[..., first + 2]
    assert halfway[distances < 5.25].all()
    assert not halfway[distances > 6.75].any()


def test_an_island_goes_from_all_slices_but_the_main_part_or_with_alt_from_one(edit):
    mask = block()
    mask[2:5, 2:5, 5:20] = mask[35:40, 2:5, 5:20] = True
    # A neighbour in memory, but at the far side of the image.
    mask[0, 3, 12] = True
    page, ruler = edit(mask)
    page.keyboard.press("6")
    ruler.drag((37, 4.5))
    expect(page.locator("#editor-hint")).to_have_text("Removed 0.68 mL.")
    page.keyboard.down("Alt")
    ruler.drag((3, 4.5))
    page.keyboard.up("Alt")
    ruler.drag((20, 22))
    expect(page.locator("#editor-hint")).to_contain_text("this slice only")
    mask[35:] = mask[2:, :, ruler.slice] = False
    assert (finish(page) == mask).all()


def test_specks_and_holes_go_at_once_and_the_largest_part_never_does(edit):
    mask = block()
    mask[18:20, 14, 9:15] = False
    # 0.096 and 0.108 mL, and a thread that a click just misses.
    mask[2:6, 2:6, 2:4] = mask[30:36, 2:5, 2:4] = mask[35, 20, 9:15] = True
    page, ruler = edit(mask)
    page.keyboard.press("6")
    ruler.drag((35.9, 30))
    page.get_by_role("button", name="Under 0.1 mL").click()
    expect(page.locator("#editor-hint")).to_have_text("Removed 1 island.")
    page.get_by_role("button", name="All but largest").click()
    expect(page.locator("#editor-hint")).to_have_text("Removed 1 island.")
    page.get_by_role("button", name="Fill holes").click()
    expected = mask & block()
    expected[18:20, 14, ruler.slice] = True
    assert (finish(page) == expected).all()


def test_undo_goes_back_to_the_slice_of_each_edit_and_a_new_edit_ends_redo(edit):
    page, ruler = edit()
    first = ruler.slice
    for key in ["Delete", "ArrowUp", "Delete", "ArrowUp", "Delete", *["Control+z"] * 4]:
        page.keyboard.press(key)
    assert ruler.slice == first
    expect(page.locator("#volume")).to_have_text("1.73 mL, was 1.73 mL")
    for key in ["Control+y", "ArrowDown", "Delete", "Control+y"]:
        page.keyboard.press(key)
    expected = block()
    expected[..., first - 1 : first + 1] = False
    assert (finish(page) == expected).all()


def test_a_finger_and_a_pen_draw_and_a_pinch_or_a_palm_does_not(edit):
    page, ruler = edit(has_touch=True)
    devtools = page.context.new_cdp_session(page)

    def touch(kind, *places):
        points = [
            dict(zip(["x", "y", "id"], [*ruler.px(mm), at], strict=True))
            for at, mm in enumerate(places)
        ]
        devtools.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})

    def pen(kind, place):
        x, y = ruler.px(place)
        event = {"type": f"mouse{kind}", "x": x, "y": y, "button": "left", "pointerType": "pen"}
        devtools.send(
            "Input.dispatchMouseEvent",
            {**event, "buttons": int(kind != "Released"), "clickCount": 1},
        )

    set_brush(page, 5)
    start, stop = STROKES["axial"]
    expected = block() | (ruler.distances(start, stop) < 2.5)
    touch("Start", start)
    touch("Move", stop)
    touch("End")
    first = ruler.slice
    page.get_by_role("button", name="Next slice").tap()
    expect(page.locator(".title")).to_contain_text(f"axial {first + 2}/")
    expected |= ruler.distances(start, stop) < 2.5
    pen("Pressed", start)
    touch("Start", (15, 17))
    pen("Moved", stop)
    touch("End")
    pen("Released", stop)
    page.get_by_role("button", name="Eraser").tap()
    touch("Start", (18, 20))
    touch("Start", (18, 20), (24, 24))
    touch("Move", (16, 18), (26, 26))
    touch("End")
    assert (finish(page) == expected).all()
