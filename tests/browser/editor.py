"""Driving the editor in millimetres, on a phantom whose bright block serves as the ruler."""

import re

import nibabel as nib
import numpy as np
from playwright.sync_api import expect

from segmentation.volume import Volume
from studyapp.models import Correction
from studyapp.queries.reading.corrections import mask_of
from tests import factories as f
from tests.browser.reader import coloured, extent, loaded, pictures, rate, saved, start_reading

CORRECTIONS = "**/correction/"
SHAPE, SPACING_MM = np.array([40, 32, 24]), np.array([1, 1.5, 2])
# In RAS, from the first voxel's centre: 13.5-25.5, 15.75-27.75 and 17-29 mm.
BLOCK = np.s_[14:26, 11:19, 9:15]
# The RAS axes that run across the screen, down it and through it. The first two run backwards.
AXES = {"axial": (0, 1, 2), "coronal": (0, 2, 1), "sagittal": (1, 2, 0)}
RAS = [(0, 1), (1, 1), (2, 1)]


def block():
    mask = np.zeros(SHAPE, bool)
    mask[BLOCK] = True
    return mask


def add_phantom(reader, order=RAS, mask=None, turn=None, **reading):
    """Stored in this order of axes, and moved in the world by `turn`."""
    ras = np.where(block(), 300, 100).astype(np.int16)
    ras[:5, 27:, :4] = 0
    affine = (np.eye(4) if turn is None else turn) @ np.diag([*SPACING_MM, 1])
    image, outline = (
        nib.Nifti1Image(array.astype(np.int16), affine).as_reoriented(np.array(order))
        for array in (ras, block() if mask is None else mask)
    )
    case = f.make_case(reader.study, image=Volume(np.asarray(image.dataobj), image.affine))
    outline = Volume(np.asarray(outline.dataobj) > 0, outline.affine)
    return f.make_reading(
        reader, f.make_stimulus(f.make_segmentation(case, mask=outline)), **reading
    )


def correcting_reader(**protocol):
    return f.make_reader(f.make_study(**{"correcting": "below", "correct_below": 3, **protocol}))


def start_correcting(page, reader):
    start_reading(page, reader)
    page.keyboard.type("z")
    rate(page, 2)
    editing(page)
    return page


def editing(page):
    expect(page.locator("#editor")).to_be_visible()
    page.wait_for_selector("#editor[data-ready=true]")
    loaded(page)


def set_brush(page, mm):
    page.get_by_label("Brush, mm").fill(str(mm))
    page.keyboard.press("Enter")


def save(page):
    page.keyboard.press("Control+Enter")


def finish(page):
    """Save the last correction, and return its voxels in RAS order."""
    save(page)
    expect(page.locator("#interval h2")).to_have_text("You have finished")
    saved(page)
    return in_ras(Correction.objects.last())


def in_ras(correction):
    mask = mask_of(correction)
    stored = nib.Nifti1Image(mask.array.astype(np.uint8), mask.affine)
    return np.asarray(nib.as_closest_canonical(stored).dataobj) > 0


class Ruler:
    """Where millimetres lie in one panel, judged by its pixels alone."""

    def __init__(self, page, plane="axial"):
        self.page, self.plane, self.axes = page, plane, list(AXES[plane][:2])
        selector = f"[data-plane={plane}] .picture"
        page.keyboard.down("h")
        (picture,) = pictures(page, selector)
        page.keyboard.up("h")
        box = page.locator(selector).bounding_box()
        edges = extent(coloured(picture, (255, 255, 255))) * box["width"] / picture.shape[1]
        self.first_px = edges[[0, 2]] + [box["x"], box["y"]]
        self.first_mm = np.array([25.5, 27.75, 29])[self.axes]
        self.px_per_mm = (edges[[1, 3]] - edges[[0, 2]]) / 12

    def px(self, mm):
        return (self.first_px + (self.first_mm - mm) * self.px_per_mm).tolist()

    @property
    def slice(self):
        """Its RAS index."""
        pictures(self.page)
        title = self.page.locator(f"[data-plane={self.plane}] .title").inner_text()
        number, count = map(int, re.search(r"(\d+)/(\d+)", title).groups())
        return number - 1 if self.plane == "axial" else count - number

    def drag(self, *places):
        self.page.mouse.move(*self.px(places[0]))
        self.page.mouse.down()
        for place in places[1:]:
            self.page.mouse.move(*self.px(place))
        self.page.mouse.up()

    def distances(self, start, stop):
        """From a stroke to every voxel's centre, in RAS order; infinite off its slice."""
        centres = np.moveaxis(np.indices(SHAPE), 0, -1)
        offsets, way = (centres * SPACING_MM)[..., self.axes] - start, np.subtract(stop, start)
        along = np.clip(offsets @ way / max(way @ way, 1e-9), 0, 1)
        distances = np.linalg.norm(offsets - along[..., None] * way, axis=-1)
        return np.where(centres[..., AXES[self.plane][2]] == self.slice, distances, np.inf)
